"""`retries`: runs what failed again, and calls it flaky if it then passes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, replace

from oracle_hook.config.model import Check
from oracle_hook.evidence.narrowing import Narrowing, narrow
from oracle_hook.gate.execution import Execution
from oracle_hook.gate.outcome import failing_score
from oracle_hook.results import CheckResult, Counts, Failure


@dataclass(frozen=True)
class Attempt:
    result: CheckResult
    complete_runs: int = 0  # how often the runner ran; 0 unless it got through all its tests each time
    timed_out: bool = False
    execution: Execution | None = None  # None when the command did not start


def with_retries(check: Check, run: Callable[[Narrowing | None], Attempt]) -> CheckResult:
    attempt = run(None)
    seconds = attempt.result.duration_seconds
    for _ in range(check.retries):
        before = attempt.result
        if before.status != "failed" or attempt.timed_out:
            break
        retried = None
        if narrowing := _just_the_failures(check, attempt):
            again = run(narrowing)
            seconds += again.result.duration_seconds
            retried = _after_some(attempt, again, same_command=narrowing.run == check.run)
        if retried is None:
            again = run(None)
            seconds += again.result.duration_seconds
            retried = _after_all(attempt, again)
        attempt = retried
    return replace(attempt.result, duration_seconds=seconds)


def _just_the_failures(check: Check, attempt: Attempt) -> Narrowing | None:
    """None unless every other test is known to have run."""
    result = attempt.result
    ids = [failure.id for failure in result.failures if failure.id and failure.kind == "test"]
    if not attempt.complete_runs or len(ids) < len(result.failures):
        return None
    return narrow(check, result, ids, runs=attempt.complete_runs)


def _after_all(before: Attempt, again: Attempt) -> Attempt:
    if _inconclusive(again):
        return replace(before, timed_out=True)
    old, new = before.result, again.result
    if new.status == "passed":
        recovered = [f.id or old.name for f in old.failures if new.tests.get(f.id or "") != "skipped"]
    else:
        recovered = _recovered(old.failures, new)
    still_failing = {failure.id for failure in new.failures}
    flaky = [id for id in dict.fromkeys([*old.flaky, *recovered]) if id not in still_failing]
    return replace(again, result=replace(new, flaky=flaky, log=old.log if new.status == "passed" else new.log))


def _after_some(before: Attempt, again: Attempt, same_command: bool) -> Attempt | None:
    """None when the narrowed run settles nothing, as when a coverage limit fails it."""
    if _inconclusive(again):
        return replace(before, timed_out=True) if again.timed_out or again.result.reason == "timeout" else None
    old, new = before.result, again.result
    recovered = set(_recovered(old.failures, new))
    failures = [failure for failure in old.failures if failure.id not in recovered]
    if {failure.id for failure in failures} != {failure.id for failure in new.failures}:
        return None
    # The same command may have got further this time, to tests that the failure had kept from running.
    later = {id: outcome for id, outcome in new.tests.items() if id not in old.tests} if same_command else {}
    added, counts = Counter(later.values()), old.counts or Counts(failed=len(old.failures))
    counts = Counts(
        counts.passed + len(recovered) + added["passed"],
        max(counts.failed - len(recovered), 0),
        counts.skipped + added["skipped"],
    )
    # With no failure left, a parent that failed only through its subtests has passed too.
    passing = recovered if failures else [id for id, outcome in old.tests.items() if outcome == "failed"]
    tests = old.tests | later
    for id in passing:
        tests[id] = "passed"
    result = replace(old, counts=counts, tests=tests, failures=failures, flaky=[*old.flaky, *sorted(recovered)])
    if failures:
        result.score = failing_score(counts)
    else:
        result.status, result.score = "passed", 1.0
        result.ran_to_end = new.ran_to_end
        result.names_all_tests &= new.names_all_tests or not same_command
    return replace(before, result=result)


def _inconclusive(again: Attempt) -> bool:
    return again.timed_out or again.result.status == "missing"


def _recovered(failures: list[Failure], new: CheckResult) -> list[str]:
    """Those that are known to have passed. Where the runner names no passes, its count has to show it."""
    ids = [failure.id for failure in failures if failure.id and failure.kind == "test"]
    unnamed = sum(id not in new.tests for id in ids)
    counted = not new.names_all_tests and new.ran_to_end and new.counts is not None and new.counts.passed >= unnamed
    return [id for id in ids if new.tests.get(id, "passed" if counted else None) == "passed"]
