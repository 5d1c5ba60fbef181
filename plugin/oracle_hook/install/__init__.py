"""Registers the hook in a host's settings, and takes it out again, without disturbing anything else."""
