"""OpenAI's Responses API, for Codex."""

import json

from .streams import named_events

USAGE = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}


def answer(path, request, model):
    step = model.next_step(request)
    serial = len(model.requests)
    if isinstance(step, str):
        content = [{"type": "output_text", "text": step}]
        item = {"type": "message", "role": "assistant", "id": f"msg_{serial}", "content": content}
    else:
        arguments = json.dumps({"cmd": step["shell"], "login": False})
        item = {"type": "function_call", "name": "exec_command", "call_id": f"call_{serial}", "arguments": arguments}
    return named_events(
        [
            {"type": "response.created", "response": {"id": f"resp_{serial}"}},
            {"type": "response.output_item.done", "item": item},
            {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": USAGE}},
        ]
    )
