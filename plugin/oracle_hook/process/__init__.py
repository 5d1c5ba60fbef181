"""The one place where programs are started."""
