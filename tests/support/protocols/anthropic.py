"""Anthropic's Messages API, for Claude Code."""

import json

from .streams import named_events


def answer(path, request, model):
    if "count_tokens" in path:
        return "application/json", '{"input_tokens": 10}'
    step = model.next_step(request)
    return stream(step, len(model.requests), request)


def stream(step, serial, request):
    if isinstance(step, str):
        block, delta, reason = {"type": "text", "text": ""}, {"type": "text_delta", "text": step}, "end_turn"
    else:
        block = {"type": "tool_use", "id": f"toolu_{serial}", "name": "Bash", "input": {}}
        delta = {"type": "input_json_delta", "partial_json": json.dumps({"command": step["shell"]})}
        reason = "tool_use"
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": request["model"], "content": []}
    return named_events(
        [
            {"type": "message_start", "message": message | {"usage": {"input_tokens": 1000, "output_tokens": 0}}},
            {"type": "content_block_start", "index": 0, "content_block": block},
            {"type": "content_block_delta", "index": 0, "delta": delta},
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": {"stop_reason": reason}, "usage": {"output_tokens": 0}},
            {"type": "message_stop"},
        ]
    )
