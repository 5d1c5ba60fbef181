"""Turns what a check printed into failures."""
