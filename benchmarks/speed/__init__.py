"""`make bench`. The method is in docs/speed.md."""
