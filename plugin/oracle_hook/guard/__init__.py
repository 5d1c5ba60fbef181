"""Looks for signs that a turn got to green by weakening a check. No I/O: it is given the files and the results."""
