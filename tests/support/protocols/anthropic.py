"""Anthropic's Messages API, for Claude Code.

Beside the kinds that every protocol has, a step may be
    {"text": TEXT}
    {"status": 401, "message": TEXT}  an HTTP error; the message is optional
    {"goal": True or False}           what the /goal evaluator says when it is next asked
and any of those may carry "usage" (default: USAGE), "model" (the one that answers), "stop_reason",
"delay" (in seconds) and "touch" (a file that is made as the request comes in).
An evaluator with no step of its own goes by the last gate verdict in the conversation, and costs USAGE too.
"""

import json
import re
import time
from pathlib import Path

from .streams import named_events

USAGE = {"input_tokens": 1000, "output_tokens": 0}
ERRORS = {400: "invalid_request_error", 401: "authentication_error", 429: "rate_limit_error", 529: "overloaded_error"}
_GATE_VERDICT = re.compile(r"SERVO_ORACLE_VERDICT exit=\d status=(\w+) composite=\d")


def answer(path, request, model):
    if "count_tokens" in path:
        return "application/json", '{"input_tokens": 10}'
    step = next_step(request, model)
    step = {"text": step} if isinstance(step, str) else step
    if "touch" in step:
        Path(step["touch"]).touch()
    time.sleep(step.get("delay", 0))
    if "status" in step:
        error = {"type": ERRORS.get(step["status"], "api_error"), "message": step.get("message", "scripted")}
        return "application/json", json.dumps({"type": "error", "error": error}), step["status"]
    return stream(step, len(model.requests), request)


def next_step(request, model):
    is_for_the_evaluator = bool(model.script) and isinstance(model.script[0], dict) and "goal" in model.script[0]
    if not request.get("tools") and "evaluating a stop-condition hook" in json.dumps(request.get("system")):
        step = model.script.pop(0) if is_for_the_evaluator else {"goal": shows_a_pass(request)}
        return step | {"text": json.dumps({"ok": step["goal"], "reason": "scripted"})}
    if is_for_the_evaluator and request.get("tools"):
        model.script.insert(0, "Done.")  # the agent has to stop before the evaluator is asked
    return model.next_step(request)


def shows_a_pass(request):
    """A goal that is not about the gate is met."""
    conversation = json.dumps(request["messages"])
    return _GATE_VERDICT.findall(conversation)[-1:] == ["pass"] or "SERVO_ORACLE_VERDICT" not in conversation


def stream(step, serial, request):
    if "text" in step:
        blocks, reason = [({"type": "text", "text": ""}, {"type": "text_delta", "text": step["text"]})], "end_turn"
    else:
        calls = step.get("calls", [step])
        blocks, reason = [tool_use(call, f"toolu_{serial}_{index}") for index, call in enumerate(calls)], "tool_use"
    reason = step.get("stop_reason", reason)
    usage, name = USAGE | step.get("usage", {}), step.get("model", request["model"])
    message = {"id": f"msg_{serial}", "type": "message", "role": "assistant", "model": name, "content": []}
    output = {"output_tokens": usage["output_tokens"]}
    events = [{"type": "message_start", "message": message | {"usage": usage | {"output_tokens": 0}}}]
    for index, (block, delta) in enumerate(blocks):
        events += [
            {"type": "content_block_start", "index": index, "content_block": block},
            {"type": "content_block_delta", "index": index, "delta": delta},
            {"type": "content_block_stop", "index": index},
        ]
    events += [{"type": "message_delta", "delta": {"stop_reason": reason}, "usage": output}, {"type": "message_stop"}]
    return named_events(events)


def tool_use(call, call_id):
    name, given = ("Bash", {"command": call["shell"]}) if "shell" in call else (call["tool"], call["input"])
    block = {"type": "tool_use", "id": call_id, "name": name, "input": {}}
    return block, {"type": "input_json_delta", "partial_json": json.dumps(given)}
