"""Calls an agent CLI under supervision, and tries again while its API is overloaded or once a usage limit resets."""

import json
import os
import re
import shutil
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oracle_hook.agents.base import Agent, AgentSession, Answer, Request
from oracle_hook.agents.resets import reset_time
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE
from oracle_hook.process.runner import Cancel, run
from oracle_hook.text import one_line

_MAX_LINE_BYTES = 32 << 20
_NOT_UNDERSTOOD = (ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError)
_ERRORS_KEPT_BYTES = 4000
_LONGEST_PAUSE_SECONDS = 60
_LONGEST_RETRYING_SECONDS = 1800
_VERSION_SECONDS = 30


def call_with_retries(
    agent: type[Agent], request: Request, seconds: float, cancel: Cancel, spent: Callable[[Answer], None]
) -> Answer:
    """`spent` is told of every attempt as it ends. The answer is the last attempt's."""
    began, pause = time.monotonic(), 1
    latest_reset = time.time() + request.wait_seconds
    while True:
        answer = call_agent(agent, request, began + seconds - time.monotonic(), cancel)
        spent(answer)
        if request.budget_usd is not None:
            request = replace(request, budget_usd=request.budget_usd - answer.cost_usd)
        if request.max_rounds:
            request = replace(request, max_rounds=request.max_rounds - answer.rounds)
        if answer.trouble == "session_missing" and request.session.is_started:
            vars(request.session).update(vars(AgentSession()))  # the prompt holds all that a new one needs
            continue
        if answer.trouble == "usage_limit" and answer.resets_at:
            wait = max(answer.resets_at - time.time(), pause)
            has_time, why = time.time() + wait < latest_reset, "waiting for a usage limit to reset"
            began += wait  # the call's own time stands still
        elif answer.trouble == "overloaded":
            wait, why = pause, "the API is overloaded"
            has_time = time.monotonic() + wait < began + min(seconds, _LONGEST_RETRYING_SECONDS)
        else:
            return answer
        if not has_time:
            return answer
        if request.budget_usd is not None and request.budget_usd <= 0:
            return replace(answer, trouble=None, cap="budget")
        request.on_activity(f"{why}; trying again in {wait:,.0f} s")
        if cancel.wait(wait):
            return replace(answer, trouble="interrupted")
        pause = min(pause * 2, _LONGEST_PAUSE_SECONDS)


def call_agent(agent: type[Agent], request: Request, seconds: float, cancel: Cancel) -> Answer:
    program = shutil.which(request.program or agent.program)
    if program is None:
        return Answer(trouble="not_started", detail=f"`{request.program or agent.program}` was not found")
    stop = Cancel(cancel)
    call = agent(request)
    stream = _EventStream(call, stop)
    with tempfile.TemporaryDirectory(prefix="oracle-hook-") as scratch:
        try:
            finished = run(
                [os.path.abspath(program), *call.arguments(Path(scratch))],
                cwd=request.cwd,
                env={**os.environ, **request.env, "PWD": str(request.cwd), OWN_AGENT_VARIABLE: "1"},
                stdin=call.prompt().encode(errors="replace"),
                timeout=seconds,
                output=stream.write,
                errors=stream.write_errors,
                cancel=stop,
                is_agent=True,
            )
        except OSError as error:
            return Answer(trouble="not_started", detail=f"{program} could not start ({error.strerror})")
    answer = stream.finish()
    if answer is None:
        errors = one_line(stream.errors.decode(errors="replace"), 400) or "it printed no result"
        is_gone = "No conversation found" in errors or "no rollout found" in errors
        answer = Answer(trouble="session_missing" if is_gone else "failed")
        answer.has_uncounted_spend = stream.has_begun and not is_gone
        answer.detail = f"it exited with {finished.exit_code}: {errors}"
        stream.count_tokens(answer)
    if answer.trouble == "usage_limit":
        answer.resets_at = answer.resets_at or reset_time(answer.detail, time.time())
    if finished.timed_out:
        answer.has_uncounted_spend |= not answer.result and answer.trouble != "authentication_failed"
    if finished.timed_out and cancel.is_set():
        answer.trouble = "interrupted"
    elif finished.timed_out and not stop.is_set() and call.overload:
        answer.trouble, answer.detail = "overloaded", call.overload
    elif finished.timed_out and not stop.is_set():
        answer.trouble, answer.detail = "timeout", f"it did not finish in {seconds:.0f} s"
    return answer


def agent_version(agent: type[Agent], program: str | None = None) -> str | None:
    """What `--version` prints. None when the program is absent or fails."""
    printed = bytearray()
    with suppress(OSError):
        argv = [program or agent.program, "--version"]
        finished = run(argv, cwd=Path(), env=os.environ, timeout=_VERSION_SECONDS, output=printed.extend, errors=len)
        if finished.exit_code == 0:
            return one_line(printed.decode(errors="replace"), 100)
    return None


def is_at_least(version: str | None, oldest: str) -> bool:
    found = re.search(r"\d+\.\d+\.\d+", version or "")
    return found is not None and [*map(int, found[0].split("."))] >= [*map(int, oldest.split("."))]


class _EventStream:
    def __init__(self, call: Agent, stop: Cancel) -> None:
        self._call, self._stop = call, stop
        self._line = bytearray()
        self.errors = b""
        self.has_begun = False

    def write(self, chunk: bytes) -> None:
        self.has_begun = True
        *ends, rest = chunk.split(b"\n")
        for end in ends:
            self._line += end
            # A line that we do not understand is passed over. A missing ending is what fails the call.
            with suppress(*_NOT_UNDERSTOOD):
                if self._call.read(json.loads(self._line)):
                    self._stop.set()
            self._line.clear()
        if len(self._line) < _MAX_LINE_BYTES:
            self._line += rest

    def write_errors(self, chunk: bytes) -> None:
        self.errors = (self.errors + chunk)[-_ERRORS_KEPT_BYTES:]

    def finish(self) -> Answer | None:
        if self._line:
            self.write(b"\n")
        with suppress(*_NOT_UNDERSTOOD):
            answer = self._call.finish()
            if answer and _is_spend(answer.cost_usd) and self.count_tokens(answer):
                return answer
        return None

    def count_tokens(self, answer: Answer) -> bool:
        """False when the CLI's figures make no sense."""
        with suppress(*_NOT_UNDERSTOOD):
            tokens = self._call.count_tokens()
            if all(map(_is_spend, tokens)):
                answer.input_tokens, answer.output_tokens = tokens
                return True
        return False


def _is_spend(amount: float) -> bool:
    """One that is negative or NaN would slip under every ceiling."""
    return 0 <= amount < 1e15
