"""Google's Gemini API, for Gemini CLI."""

import json

from .streams import data_events

USAGE = {"promptTokenCount": 1000, "candidatesTokenCount": 10, "totalTokenCount": 1010}


def answer(path, request, model):
    if ":countTokens" in path:
        return "application/json", '{"totalTokens": 10}'
    step = model.next_step(request)
    if isinstance(step, str):
        part = {"text": step}
    else:
        part = {"functionCall": {"name": "run_shell_command", "args": {"command": step["shell"]}}}
    candidate = {"content": {"role": "model", "parts": [part]}, "finishReason": "STOP"}
    reply = {"candidates": [candidate], "usageMetadata": USAGE}
    return data_events([reply]) if ":stream" in path else ("application/json", json.dumps(reply))
