"""Runs a command in isolation. Each back end turns an argument list into another."""
