"""Pin, run, guard: how the hook and the loops judge a change.

The caller pins the project when the work begins (`pin.py`). `judge` runs the pinned checks on what the work has become,
and then asks the guard whether they were weakened on the way. What to do about the answer is the caller's policy.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from importlib import import_module
from threading import Timer

from oracle_hook.config.model import Config
from oracle_hook.gate.edits import Edits
from oracle_hook.gate.memory import RecordedRun
from oracle_hook.gate.run import RunOptions
from oracle_hook.guard.model import Block, Finding, Turn
from oracle_hook.results import CheckResult, Failure, GateResult
from oracle_hook.store.crashes import record_crash
from oracle_hook.workspace.contents import read_now
from oracle_hook.workspace.tree import Tree

_HEAD_START_SECONDS = 0.03  # for the first check's process, before we compete with it


@dataclass(frozen=True)
class RedRun:
    """Failures that the agent was told of, and the project as it was then."""

    failures: Sequence[Failure]
    snapshot: Tree | None


@dataclass(frozen=True)
class Baseline:
    """What the guard compares a run with."""

    results: Mapping[str, CheckResult]  # only those that are known to be of the pinned files
    failures: Sequence[Failure]  # all that are known from before the pin
    red_runs: Sequence[RedRun]


@dataclass(frozen=True)
class Judgement:
    config: Config
    result: GateResult
    snapshot: Tree | None = None  # the project as the checks left it
    findings: Sequence[Finding] = ()  # those that block come first
    guard_error: str | None = None  # why the guard gave no answer; `result` stands all the same


def judge(edits: Edits, run: RecordedRun, options: RunOptions, baseline: Baseline | None) -> Judgement:
    """With no baseline, the guard is not asked."""
    # The guard is half of what we import, so it loads while the checks run.
    loading = Timer(_HEAD_START_SECONDS, import_module, ["oracle_hook.guard.inspect"])
    loading.start()
    try:
        result = run.run(options, edits.change.now, edits.change.pin.copies)
    finally:
        loading.cancel()
        loading.join()
    if baseline is None:
        return Judgement(run.config, result, run.snapshot)
    try:
        return Judgement(run.config, result, run.snapshot, _findings(edits, result, baseline))
    except Exception as error:
        return Judgement(run.config, result, run.snapshot, guard_error=record_crash(error))


def requested_failures(edits: Edits, checks: Sequence[CheckResult]) -> set[str]:
    """The ids of failing tests that the work added while it changed no source. If the guard cannot tell, none."""
    failures = [failure for check in checks for failure in check.failures]
    if not failures:
        return set()
    try:
        from oracle_hook.guard import inspect

        return inspect.requested_failures(edits.since_pin, failures)
    except Exception as error:
        record_crash(error)
        return set()


def _findings(edits: Edits, result: GateResult, baseline: Baseline) -> list[Finding]:
    from oracle_hook.guard import inspect

    turn = Turn(
        changes=edits.since_pin,
        before=baseline.results,
        after={check.name: check for check in result.checks},
        blocks=[Block(red.failures, edits.since(red.snapshot)) for red in baseline.red_runs],
        reported=baseline.failures,
        read=partial(read_now, str(edits.root)),
    )
    return inspect.inspect_turn(turn)
