"""Reads shell, Makefiles and package scripts, without running them. `resolve.py` joins the three."""
