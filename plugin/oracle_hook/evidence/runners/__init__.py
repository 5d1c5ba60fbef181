"""One reader for each test runner."""
