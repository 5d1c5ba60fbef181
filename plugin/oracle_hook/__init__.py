"""oracle-hook. Nothing is imported here, because every stop of every turn pays for this file."""
