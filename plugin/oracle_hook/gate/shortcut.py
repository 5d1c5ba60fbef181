"""Runs a few of a check's tests before the whole check. They can show that it fails, never that it passes."""

import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Protocol

from oracle_hook.config.model import Check
from oracle_hook.evidence.narrowing import Narrowing
from oracle_hook.gate.check_run import run_check, run_once
from oracle_hook.gate.context import RunContext
from oracle_hook.gate.retries import with_retries
from oracle_hook.results import CheckResult

_FOUND_NO_TESTS = ("no tests ran", "no tests found", "no test files found")


@dataclass(frozen=True)
class Stage:
    narrowing: Narrowing
    seconds: float


class Shortcut(Protocol):
    def is_slow(self, check: Check) -> bool: ...

    def stages(self, check: Check, seconds_left: float) -> Iterator[Stage]: ...

    def settles(self, partial: CheckResult) -> bool:
        """Whether these failures make the rest of the run needless."""


def run_with_shortcut(context: RunContext, check: Check, shortcut: Shortcut, settle: Callable[[], None]) -> CheckResult:
    failed = None
    for stage in shortcut.stages(check, min(context.seconds_left, check.timeout or context.seconds_left)):
        failed = _failing_part(context, check, stage) or failed
        if failed and shortcut.settles(failed):
            settle()
            return failed
    whole = run_check(context, check)
    # The whole run may have met its deadline before it came to those tests.
    if failed and whole.reason == "timeout":
        return replace(failed, message=whole.message, duration_seconds=whole.duration_seconds)
    return whole


def _failing_part(context: RunContext, check: Check, stage: Stage) -> CheckResult | None:
    brief = replace(context, deadline=min(context.deadline, time.monotonic() + stage.seconds))
    result = with_retries(check, lambda narrowing: run_once(brief, check, narrowing or stage.narrowing))
    # A run of a few tests fails for reasons of its own, such as a coverage limit. Those have no id.
    failures = [failure for failure in result.failures if failure.id]
    if not isinstance(check.quick, bool) and not result.runner and not result.message:
        failures = [each for each in result.failures if not any(w in each.message.lower() for w in _FOUND_NO_TESTS)]
    # A failure that had no time for its retries may be flaky.
    if result.status != "failed" or not failures or (check.retries and brief.seconds_left <= 0):
        return None
    return replace(result, failures=failures, is_partial=True, ran_to_end=False, message=None, flaky=[])
