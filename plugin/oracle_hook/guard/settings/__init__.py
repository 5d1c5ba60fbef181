"""Finds settings that were changed so that less is checked. It compares meaning, never text."""
