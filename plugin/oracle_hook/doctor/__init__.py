"""Finds what keeps an installed hook from firing or from judging. Changes nothing, and runs no check."""
