"""Turns what a run left behind into a check's failures, counts and score."""

import re

from oracle_hook.evidence.merging import merge
from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.go import exits_caused_by
from oracle_hook.evidence.runners.places import Places
from oracle_hook.evidence.runners.python_traceback import FRAME
from oracle_hook.gate.execution import Execution
from oracle_hook.results import CheckResult, Counts, Failure

_DIGITS = 6
_HIGHEST_FAILING_SCORE = 0.999
# All that unittest has printed when it is stopped.
_PROGRESS = re.compile(r"^(?:\S+\.py )?([.FEsxu]+)(?: +\[ *\d+%\]|make.*|Terminated)?$", re.MULTILINE)


def gather(execution: Execution, report: Evidence | None = None, runner: str | None = None) -> Evidence:
    """A report takes the place of the output of the same kind, unless the run failed and it does not say why."""
    parts = execution.evidence
    if report and (report.failures or execution.finished.exit_code == 0 or not any(p.failures for p in parts)):
        parts = [report, *(part for part in parts if bool(part.runner or part.counts) != bool(report.counts))]
    evidence = merge(parts)
    if execution.finished.timed_out:
        evidence.ran_to_end, evidence.cut_off = False, None
        our_doing = exits_caused_by(execution.finished.killed_first, evidence.bad_exits)
        evidence.failures = [each for each in evidence.failures if each.id and each.id not in our_doing]
        if not evidence.failures and not evidence.tests:
            _read_progress(evidence, execution.output_end, runner)
    return evidence


def _read_progress(evidence: Evidence, output: str, runner: str | None) -> None:
    marks = "".join(_PROGRESS.findall(output))
    failed = marks.count("F") + marks.count("E")
    # Any program may print dots while it waits, or a lone letter.
    if marks and (runner == "unittest" or (failed and "." in marks)):
        evidence.counts = Counts(marks.count("."), failed, marks.count("s") + marks.count("x"))
        if failed:
            evidence.failures = [Failure(None, f"{failed:,} of the tests had failed when the time ran out")]


def record(result: CheckResult, evidence: Evidence) -> None:
    result.counts, result.tests, result.runner = evidence.counts, evidence.tests, evidence.runner
    result.names_all_tests, result.ran_to_end = evidence.names_all_tests, evidence.ran_to_end


def failures_of(execution: Execution, evidence: Evidence, where: Where) -> list[Failure]:
    """For a run that failed. Never empty."""
    if failures := [*evidence.failures, *filter(None, [evidence.cut_off])]:
        return failures
    exited = f"exited with {execution.finished.exit_code}"
    message = execution.summary or f"{exited} and printed no message"
    if evidence.counts and evidence.counts.passed and not evidence.counts.failed:
        message = f"No test failed, but the command {exited}:\n{message}"
    frames = [(file, int(line)) for file, line in FRAME.findall(execution.output_end[-8000:])]
    crash = Places(where).failure(None, "", reversed(frames), "error")
    return [Failure(None, message, crash.file, crash.line, crash.trace)]


def failing_score(counts: Counts | None) -> float:
    """The share of the tests that passed. A failure outside any test weighs as one test."""
    if not counts:
        return 0.0
    return min(round(counts.passed / (counts.passed + max(counts.failed, 1)), _DIGITS), _HIGHEST_FAILING_SCORE)
