"""Runs a check, and runs again what failed if it has `retries` or is known to be flaky. What then passes is flaky.

At a stop, a test must pass among the same tests as before where the time allows, since passing alone would not show
that the turn has not made it depend on their order.
"""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.config.model import Check
from oracle_hook.gate.check_run import Attempt, RunContext, failing_score, run_once
from oracle_hook.results import CheckResult, Counts, Failure
from oracle_hook.runners import runner_named
from oracle_hook.runners.base import Narrowing, Selection

_RERUNS_OF_THE_KNOWN = 2


def run_check(context: RunContext, check: Check, part: Narrowing | None = None) -> CheckResult:
    """The whole check, or just that `part` of it."""
    attempt = run_once(context, check, part)
    seconds = attempt.result.duration_seconds
    for number in range(max(check.retries, _RERUNS_OF_THE_KNOWN)):
        if attempt.result.status != "failed" or attempt.timed_out:
            break
        asked = attempt.result.failures
        if number < check.retries:
            narrowing = _just_the_failures(check, attempt, asked)
        elif known := known_flaky_names(context, attempt.result):
            asked = [failure for failure in asked if failure.id in known]
            narrowing = None if _can_repeat(context, attempt) else _just_the_failures(check, attempt, asked)
        else:
            break
        if narrowing:
            again = run_once(context, check, narrowing)
            seconds += again.result.duration_seconds
            if again.timed_out:
                break
            result = _after_some(attempt.result, again.result, asked, same_command=narrowing.run == check.run)
            passed_alone = result is not None and result.flaky != attempt.result.flaky
            if result and not (passed_alone and context.flaky is not None and _can_repeat(context, attempt)):
                attempt = attempt._replace(result=result)
                continue
        again = run_once(context, check, part)
        seconds += again.result.duration_seconds
        if again.timed_out or again.result.status == "missing":
            break
        attempt = again._replace(result=_after_all(attempt.result, again.result))
    return replace(attempt.result, duration_seconds=seconds)


def _can_repeat(context: RunContext, attempt: Attempt) -> bool:
    return context.seconds_left > 1.2 * attempt.result.duration_seconds


def flaky_name(result: CheckResult, failure: Failure) -> str:
    return failure.id or result.name


def known_flaky_names(context: RunContext, result: CheckResult) -> list[str]:
    """Among its failures."""
    names = (flaky_name(result, failure) for failure in result.failures)
    return [name for name in names if (result.name, name) in (context.flaky or ())]


def now_passing(names: Sequence[str], new: CheckResult) -> list[str]:
    """Of what failed in an earlier run with the same inputs."""
    if new.status == "passed":
        names = [name for name in names if name not in new.failed_only_alone]
        return [name for name in names if new.tests.get(name) != "skipped"]
    return _recovered([Failure(name, "", kind="test") for name in names if name != new.name], new)


def _just_the_failures(check: Check, attempt: Attempt, failures: list[Failure]) -> Narrowing | None:
    """None unless every other test is known to have run."""
    result, runner = attempt.result, runner_named(attempt.result.runner)
    ids = [failure.id for failure in failures if failure.id and failure.kind == "test"]
    if runner is None or not attempt.complete_runs or not ids or len(ids) < len(failures):
        return None
    selection = Selection(check.cwd, runner.parse_ids(ids), runs=attempt.complete_runs)
    return runner.narrow(check, result.runner_command, selection)


def _after_all(old: CheckResult, new: CheckResult) -> CheckResult:
    if new.status == "passed":
        recovered = now_passing([flaky_name(old, failure) for failure in old.failures], new)
    else:
        recovered = _recovered(old.failures, new)
    still_failing = {failure.id for failure in new.failures}
    flaky = [id for id in dict.fromkeys([*old.flaky, *recovered]) if id not in still_failing]
    return replace(new, flaky=flaky, log=old.log if new.status == "passed" else new.log)


def _after_some(old: CheckResult, new: CheckResult, asked: list[Failure], same_command: bool) -> CheckResult | None:
    """None when the narrowed run settles nothing, as when a coverage limit fails it."""
    if new.status == "missing":
        return None
    recovered = set(_recovered(asked, new))
    failures = [failure for failure in old.failures if failure.id not in recovered]
    if {failure.id for failure in asked} - recovered != {failure.id for failure in new.failures}:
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
    return result


def _recovered(failures: list[Failure], new: CheckResult) -> list[str]:
    """Those that are known to have passed. Where the runner names no passes, its count has to show it."""
    ids = [failure.id for failure in failures if failure.id and failure.kind == "test"]
    unnamed = sum(id not in new.tests for id in ids)
    counted = not new.names_all_tests and new.ran_to_end and new.counts is not None and new.counts.passed >= unnamed
    return [id for id in ids if new.tests.get(id, "passed" if counted else None) == "passed"]
