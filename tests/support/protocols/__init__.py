"""One module per model API. Each has `answer(path, request, model)`, which returns a content type and a body."""
