"""Google's Gemini API, for Gemini CLI."""

import json

from .streams import data_events

USAGE = {"promptTokenCount": 1000, "candidatesTokenCount": 10, "totalTokenCount": 1010}


def answer(path, request, model):
    if ":countTokens" in path:
        return "application/json", '{"totalTokens": 10}'
    step = model.next_step(request)
    parts = [{"text": step}] if isinstance(step, str) else [function_call(call) for call in step.get("calls", [step])]
    candidate = {"content": {"role": "model", "parts": parts}, "finishReason": "STOP"}
    reply = {"candidates": [candidate], "usageMetadata": USAGE}
    return data_events([reply]) if ":stream" in path else ("application/json", json.dumps(reply))


def function_call(call):
    if "shell" in call:
        call = {"tool": "run_shell_command", "input": {"command": call["shell"]}}
    return {"functionCall": {"name": call["tool"], "args": call["input"]}}
