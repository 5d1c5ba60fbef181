"""Reads the default output of linters and type checkers."""
