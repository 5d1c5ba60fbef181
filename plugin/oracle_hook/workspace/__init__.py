"""The project's folder: finding it, and what git knows about it."""
