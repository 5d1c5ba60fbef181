"""Reads the JUnit XML, TAP and SARIF files that a check writes."""
