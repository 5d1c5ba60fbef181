"""The details that a decision keeps: all that a person needs to see why it fell as it did, and never a prompt."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict

from oracle_hook.gate.judgement import Edits, FailedRun
from oracle_hook.hook.attribution import (
    ASKED,
    ENVIRONMENT,
    INHERITED,
    NOT_ITS_DOING,
    REPORTED,
    REQUESTED,
    AttributedFailure,
    Verdict,
)
from oracle_hook.process.deadline import OutOfTime, in_time
from oracle_hook.results import CheckResult
from oracle_hook.store.records import Record
from oracle_hook.text import clip, one_line, plain

MOST_LISTED = 50  # of failures, findings, checks, flaky tests and changed files
_FINDINGS_WITH_EXCERPTS = 6
_LONGEST_MESSAGE = 1500
_LONGEST_NAME = 300
_EXCUSES = {
    INHERITED: "`inherited` lets it stand",
    REPORTED: "an earlier turn already reported it",
    REQUESTED: "the turn changed no source, so a failing test may have been the task",
    NOT_ITS_DOING: "the agent does not answer for it",
    ENVIRONMENT: "the agent cannot mend that",
    ASKED: "the agent was already asked about it once",
}


def verdict_details(verdict: Verdict, edits: Edits, failed_runs: Sequence[FailedRun]) -> Record:
    findings, flaky = verdict.judgement.findings, verdict.flaky
    checks = sorted(verdict.result.checks, key=lambda check: check.status == "passed")
    changed = sorted(edits.change.paths or ())
    listed = {
        "failures": [_failure(each) for each in verdict.failures[:MOST_LISTED]],
        "findings": _findings(verdict, edits, failed_runs),
        "checks": [_check(check) for check in checks[:MOST_LISTED]],
        "flaky": [{"check": check, "id": _name(test)} for check, test in flaky[:MOST_LISTED]],
        "changed": [_name(path) for path in changed[:MOST_LISTED]],
    }
    totals = zip(listed, map(len, (verdict.failures, findings, checks, flaky, changed)), strict=True)
    return listed | {"left_out": {name: total - MOST_LISTED for name, total in totals if total > MOST_LISTED}}


def _failure(attributed: AttributedFailure) -> Record:
    failure, (whose, reason) = attributed.failure, _whose(attributed)
    if attributed.excuse:
        reason += f" Excused: {_EXCUSES[attributed.excuse]}."
    if attributed.cause and attributed.cause.remedy:
        reason += f" {attributed.cause.remedy}."
    return {
        "check": attributed.check,
        "id": failure.id and _name(failure.id),
        "file": failure.file and _name(failure.file),
        "line": failure.line,
        "message": clip(plain(failure.message), _LONGEST_MESSAGE).strip("\n"),
        "whose": whose,
        "excuse": attributed.excuse,
        "reason": one_line(reason, _LONGEST_MESSAGE),
    }


def _whose(failure: AttributedFailure) -> tuple[str, str]:
    """A code, and the same as a sentence."""
    cause = failure.cause
    if failure.is_turns_own:
        return "turn", "It is new in this turn."
    if cause and failure.excuse == ENVIRONMENT:
        return "environment", f"The environment fails it: {cause.text}."
    if failure.is_left_behind:
        return "earlier_turn", "The agent left it failing in an earlier turn."
    if failure.is_old:
        return "old", "It failed before this turn" + (", and the prompt names it." if failure.is_in_scope else ".")
    if cause and cause.is_certain:
        return "others", f"It is not this turn's doing: {cause.text}."
    if cause:
        return "uncertain", f"It is uncertain whether this turn caused it: {cause.text}."
    return "new_test", "This turn added the test."


def _findings(verdict: Verdict, edits: Edits, failed_runs: Sequence[FailedRun]) -> list[Record]:
    findings = verdict.judgement.findings[:MOST_LISTED]
    listed: list[Record] = [
        {"kind": each.kind, "message": one_line(each.message, 400), "blocks": each.blocks, "edits": []}
        for each in findings
    ]

    def find_edits() -> list[list[Record]]:
        from oracle_hook.guard.excerpts import excerpts_of

        versions = [edits.since_pin, *(edits.since(run).changes_since for run in failed_runs if run.was_sent)]
        return [list(map(asdict, excerpts_of(each, versions))) for each in findings[:_FINDINGS_WITH_EXCERPTS]]

    with suppress(OutOfTime):
        for finding, excerpts in zip(listed, in_time(find_edits, share=0.3) if findings else (), strict=False):
            finding["edits"] = excerpts
    return listed


def _check(check: CheckResult) -> Record:
    return {
        "name": check.name,
        "command": one_line(check.command, _LONGEST_NAME),
        "status": check.status,
        "duration_seconds": round(check.duration_seconds, 3),
        "counts": asdict(check.counts) if check.counts else None,
        "is_reused": check.is_reused,
        "is_partial": check.is_partial,
        "reason": check.reason,
        "message": check.message and one_line(check.message, 400),
        "log": check.log,
    }


def _name(text: str) -> str:
    return one_line(text, _LONGEST_NAME)
