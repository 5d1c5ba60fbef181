"""The hook's way in, and its fail-open boundary: whatever goes wrong, the session goes on, and we never exit 2."""

import os
import sys
import time

from oracle_hook.errors import Refusal
from oracle_hook.hook.call import Arguments, BadArguments, Call, Reply
from oracle_hook.hosts.base import STOP, Host, InvalidPayload, Payload
from oracle_hook.process.deadline import Watch, set_deadline
from oracle_hook.store import light_json

MAX_PAYLOAD_BYTES = 8 << 20
_BOM = b"\xef\xbb\xbf"
USAGE = """usage: oracle-hook stop|turn-start [--host HOST] [--workspace DIR | --scope plugin] [--host-timeout S]
                                   [--workflow check|verify [--claude PROGRAM]] [--wake 1]

The handlers that an agent host calls, with its payload on stdin. `oracle-hook install` sets them up."""


def run_hook(handler: str, words: list[str], payload: Payload | None = None) -> int:
    started = time.monotonic()
    if words in (["--help"], ["-h"]):
        print(USAGE)
        return 0
    try:
        arguments = Arguments(words)
        payload = payload or read_payload()
        call = Call(handler, arguments, payload, started)
    except (BadArguments, InvalidPayload) as problem:
        if handler != STOP:
            return 0
        if payload and isinstance(problem, InvalidPayload):
            from oracle_hook.hook.strangers import note_unknown_host

            note_unknown_host(arguments, payload)
        print(f"oracle-hook stop: {problem}; see `oracle-hook stop --help`.", file=sys.stderr)
        return 1
    if call.arguments.is_wake:
        return _run_wake(call)
    set_deadline(call.before_the_limit(margins=0.45))
    with Watch(call.before_the_limit(margins=0.25), lambda: _give_up(call)):
        reply = _answer(call)
    set_deadline(None)
    _send(call.host, handler, reply)
    return 0


def _run_wake(call: Call) -> int:
    from oracle_hook.hook.wake import MARKER, wait_for_late_hint

    with Watch(None, lambda: None):
        hint = wait_for_late_hint(call)
    if hint:
        _write(MARKER + hint)
    return 0


def run_in_background() -> int:
    """The copy of the hook that `background.hand_over` starts."""
    from oracle_hook.hook.background import Background

    with Background.from_stdin() as background:
        background.conclude(_answer(background.call))
    return 0


def read_payload() -> Payload:
    try:
        if os.isatty(0):
            raise InvalidPayload("the host's payload is expected on stdin")
        with open(0, "rb", closefd=False) as stdin:
            data = stdin.read(MAX_PAYLOAD_BYTES + 1)
        if len(data) > MAX_PAYLOAD_BYTES:
            raise InvalidPayload("the payload is over the limit of 8 MiB")
        payload = light_json.loads(data.lstrip(_BOM))  # PowerShell may add two
    except (OSError, ValueError, RecursionError):
        raise InvalidPayload("stdin is not JSON") from None
    if not isinstance(payload, dict):
        raise InvalidPayload("stdin is not a JSON object")
    return payload


def _answer(call: Call) -> Reply:
    if call.event.is_subagents or call.event.is_mid_turn:
        return Reply()
    try:
        if call.arguments.workflow:
            from oracle_hook.hook.workflow_stop import handle_workflow

            return handle_workflow(call)
        if call.handler == STOP:
            from oracle_hook.hook.stop import handle_stop

            return handle_stop(call)
        from oracle_hook.hook.turn import handle_turn_start

        return handle_turn_start(call)
    except Refusal as refusal:
        cause = refusal.message
    except Exception as error:
        from oracle_hook.store.crashes import record_crash

        cause = record_crash(error)
    if call.handler != STOP:
        return Reply()  # the stop meets the same trouble, and says so
    reply = Reply(notice=f"oracle-hook: this turn was not checked. {cause}")
    _keep_unjudged(call, reply, cause)
    return reply


def _give_up(call: Call) -> None:
    reply = _out_of_time(call)
    _send(call.host, call.handler, reply)
    _keep_unjudged(call, reply, "timeout")


def _keep_unjudged(call: Call, reply: Reply, cause: str) -> None:
    """The trouble that ended the stop may also keep it from being logged, and must not cost the notice."""
    try:
        if call.root:
            from oracle_hook.hook.decision import NOT_JUDGED
            from oracle_hook.hook.keeping import keep_decision

            keep_decision(call, call.root, NOT_JUDGED, reply, detail=cause[:300])
    except Exception:
        pass


def _out_of_time(call: Call) -> Reply:
    """The turn's record stays open, so the next stop answers for this turn too."""
    if call.handler != STOP:
        return Reply()
    return Reply(
        notice=f"oracle-hook: this turn was not checked (timeout). The host's limit of {call.arguments.host_timeout} s "
        "came first; run `oracle-hook check`, or raise it with `oracle-hook install --timeout S`."
    )


def _send(host: Host, handler: str, reply: Reply) -> None:
    if reply.halt:
        document: Payload = {"continue": False, "stopReason": reply.halt, "systemMessage": reply.halt}
    elif handler == STOP:
        document = host.stop_reply(reply.hint, reply.notice, reply.as_context)
    elif reply.hint or reply.notice:
        document = host.prompt_reply(reply.hint, reply.notice)
    else:
        return
    if text := light_json.dumps(document) if document else host.silence:
        _write(text)


def _write(text: str) -> None:
    try:
        with open(1, "wb", closefd=False) as stdout:
            stdout.write(text.encode(errors="replace") + b"\n")
    except OSError:
        pass  # the host has gone, and there is nobody left to tell
