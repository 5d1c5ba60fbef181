"""OpenAI's Chat Completions API, for Copilot CLI."""

import json

from .streams import data_events


def answer(path, request, model):
    step = model.next_step(request)
    serial = len(model.requests)
    if isinstance(step, str):
        delta, reason = {"content": step}, "stop"
    else:
        function = {"name": "bash", "arguments": json.dumps({"command": step["shell"], "description": "A step"})}
        call = {"index": 0, "id": f"call_{serial}", "type": "function", "function": function}
        delta, reason = {"tool_calls": [call]}, "tool_calls"
    choice = {"index": 0, "delta": {"role": "assistant", **delta}, "finish_reason": reason}
    chunk = {"id": f"chat_{serial}", "object": "chat.completion.chunk", "model": request["model"], "choices": [choice]}
    return data_events([chunk], end="data: [DONE]\n\n")
