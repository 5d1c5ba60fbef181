"""What `oracle-hook loop` prints: JSON lines on stdout, and on stderr words for a person."""

import json
import shlex
import sys
from contextlib import suppress
from typing import Any

from oracle_hook.cli.progress import PrintedProgress
from oracle_hook.loop.engine import Ending
from oracle_hook.loop.run import Watcher
from oracle_hook.loop.state import RunState
from oracle_hook.process.cancel import Cancel
from oracle_hook.results import CheckResult
from oracle_hook.text import counted, one_line

# Endings that a resume would only repeat.
_FINAL = ("oracle_passed", "internal_error")


class PrintedWatcher(Watcher):
    def __init__(self, cancel: Cancel) -> None:
        self._cancel = cancel

    def iteration_ended(self, line: dict[str, Any]) -> None:
        try:
            print_json(line)
        except OSError:  # the reader has gone
            self._cancel.set()


class LiveWatcher(PrintedProgress, PrintedWatcher):
    def __init__(self, cancel: Cancel) -> None:
        PrintedProgress.__init__(self, sys.stderr)
        PrintedWatcher.__init__(self, cancel)

    def finished(self, result: CheckResult) -> None:
        with suppress(OSError):
            super().finished(result)

    def say(self, line: str) -> None:
        tell(line[: len(line) - len(line.lstrip())] + one_line(line, 110))


def print_json(line: dict[str, Any]) -> None:
    print(json.dumps(line), flush=True)


def tell(text: str) -> None:
    with suppress(OSError):  # the terminal may have closed
        print(text, file=sys.stderr, flush=True)


def summary_line(state: RunState, ending: Ending) -> dict[str, Any]:
    return {
        "schema_version": 1,
        "driver": state.driver,
        "terminal_reason": ending.reason,
        "cause": ending.cause,
        "message": ending.message,
        "iterations_completed": state.iteration_count,
        "cumulative_cost_usd": state.cumulative_cost_usd,
        "cumulative_tokens": state.tokens,
        "max_iterations": state.max_iterations,
        "cost_ceiling_usd": state.cost_ceiling_usd,
        "max_tokens": state.max_tokens,
        "guard_findings": state.others.get("guard_findings", []),
        "resume_command": resume_command(state, ending),
        "run_id": state.run_id or None,
    }


def tell_ending(state: RunState, ending: Ending) -> None:
    if sys.stderr.isatty() or not ending.is_pass:
        tell(f"oracle-hook: {one_line(ending.message, 1500)}")
    if not (sys.stderr.isatty() and state.run_id):
        return
    spend = f"${state.cumulative_cost_usd:.2f}" if state.host == "claude" else f"{state.tokens:,} tokens"
    tell(f"  {ending.reason}: {counted(state.iteration_count, 'iteration')}, {spend}; state in {state.folder}")
    for finding in state.others.get("guard_findings", []) if ending.reason != "check_weakened" else ():
        tell(f"  Look at this: {one_line(finding, 300)}")
    if command := resume_command(state, ending):
        tell(f"  To go on: {command}")


def resume_command(state: RunState, ending: Ending) -> str | None:
    """With the flag that lifts whatever stopped the run."""
    if state.driver != "loop" or not state.run_id or ending.reason in _FINAL:
        return None
    words = ["oracle-hook", "loop", state.target_path, "--resume", state.run_id]
    if state.iteration_count >= state.max_iterations:
        words += ["--max-iterations", str(state.iteration_count + RunState.max_iterations)]
    if ending.cause == "tokens":
        words += ["--max-tokens", str(state.tokens + (state.max_tokens or 0))]
    elif ending.reason == "cost_ceiling_reached":
        words += ["--cost-ceiling", f"{state.cumulative_cost_usd + state.cost_ceiling_usd:.2f}"]
    lifts = {"oracle_plateau": ["--plateau-window", "0"], "context_full": ["--resume-anyway"]}
    return shlex.join(words + lifts.get(ending.reason, []))
