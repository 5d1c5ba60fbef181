"""Finds the checks that a project already has, for `init`."""
