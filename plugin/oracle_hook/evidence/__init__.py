"""The toolkit for turning a check's output and report files into failures. It is handed the readers of the tools."""
