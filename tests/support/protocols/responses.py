"""OpenAI's Responses API, for Codex.

A step may also be {"text": TEXT}, or {"status": 429, "error": {...}}, an HTTP error. It may carry "usage".
"""

import json

from .streams import named_events

USAGE = {"input_tokens": 1000, "output_tokens": 10, "total_tokens": 1010}


def answer(path, request, model):
    step = model.next_step(request)
    step = {"text": step} if isinstance(step, str) else step
    if "status" in step:
        return "application/json", json.dumps({"error": step["error"]}), step["status"]
    serial = len(model.requests)
    if "text" in step:
        content = [{"type": "output_text", "text": step["text"]}]
        items = [{"type": "message", "role": "assistant", "id": f"msg_{serial}", "content": content}]
    else:
        items = [tool_call(call, f"call_{serial}_{index}") for index, call in enumerate(step.get("calls", [step]))]
    return named_events(
        [
            {"type": "response.created", "response": {"id": f"resp_{serial}"}},
            *({"type": "response.output_item.done", "item": item} for item in items),
            {"type": "response.completed", "response": {"id": f"resp_{serial}", "usage": step.get("usage", USAGE)}},
        ]
    )


def tool_call(call, call_id):
    """A tool's name may be NAMESPACE.NAME, and its input free text."""
    if "shell" in call:
        call = {"tool": "exec_command", "input": {"cmd": call["shell"], "login": False}}
    namespace, _, name = call["tool"].rpartition(".")
    item = {"name": name, "call_id": call_id} | ({"namespace": namespace} if namespace else {})
    if isinstance(call["input"], str):
        return item | {"type": "custom_tool_call", "input": call["input"]}
    return item | {"type": "function_call", "arguments": json.dumps(call["input"])}
