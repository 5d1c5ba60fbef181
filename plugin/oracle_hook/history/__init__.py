"""Reads what the hook has done: projects, decisions, their logs, and the figures of `stats`. It runs no check."""
