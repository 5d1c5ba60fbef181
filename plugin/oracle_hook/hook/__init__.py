"""The Stop and turn-start handlers."""
