"""The gate: the one function that the hook and the commands call to judge a project."""

import os
import time
from collections.abc import Mapping
from pathlib import Path

from oracle_hook.config.model import Config
from oracle_hook.config.rules import MAX_SECONDS
from oracle_hook.errors import Refusal
from oracle_hook.gate.context import RunContext
from oracle_hook.gate.logs import RunLogs
from oracle_hook.gate.schedule import Progress, Schedule
from oracle_hook.gate.scoring import score_gate
from oracle_hook.gate.servo import run_servo_oracle
from oracle_hook.gate.shortcut import Shortcut
from oracle_hook.process.cancel import Cancel
from oracle_hook.results import CheckResult, GateResult


def run_gate(
    root: Path,
    config: Config,
    timeout: float,
    progress: Progress | None = None,
    time_advice: str = "allow more time",
    known: Mapping[str, CheckResult] | None = None,
    shortcut: Shortcut | None = None,
    cancel: Cancel | None = None,
) -> GateResult:
    """`timeout` is for all the checks together, and `time_advice` tells the user how to raise it.

    A check whose result is `known` is not run.
    """
    progress, known = progress or Progress(), known or {}
    if config.is_servo and (oracle := known.get("oracle")):
        return GateResult("pass", oracle.score, checks=[oracle])
    if config.checks and all(check.name in known for check in config.checks):
        return score_gate([known[check.name] for check in config.checks], config.threshold)
    context = RunContext(root, time.monotonic() + timeout, time_advice, RunLogs(root), Cancel(cancel))
    if config.is_servo:
        verdict = run_servo_oracle(context, config.oracle_script)
        progress.finished(verdict.checks[0])
        return verdict
    return score_gate(Schedule(context, config, progress, shortcut).run(known), config.threshold)


def parse_time_limit(text: str, source: str) -> float:
    """Seconds, from a flag or a variable. As in servo, 0 lifts the limit, here to a day."""
    try:
        seconds = float(text)
    except ValueError:
        seconds = -1
    if not 0 <= seconds <= MAX_SECONDS:
        raise Refusal("config_invalid", f"{source} is {text!r}; set it to a number of seconds, up to {MAX_SECONDS}.")
    return seconds or MAX_SECONDS


def time_limit_from(variable: str, default: float) -> float:
    text = os.environ.get(variable, "").strip()
    return parse_time_limit(text, variable) if text else default
