"""Saved loops: named definitions that run on the loop engine, each run in a process of its own."""
