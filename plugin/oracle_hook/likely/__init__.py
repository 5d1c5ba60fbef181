"""Guesses which tests a turn broke, so that they can run first. A wrong guess costs time, never a verdict."""
