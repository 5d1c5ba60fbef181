"""`init`'s one run of the checks: how long it took, and whether the code or the machine is to blame for what fails."""

import sys
import time
from pathlib import Path

from oracle_hook.cli.check import PrintedProgress
from oracle_hook.cli.report import describe_checks
from oracle_hook.commands.shell import words_of
from oracle_hook.config.model import Check, Config
from oracle_hook.detect.writer import NO_SUITE
from oracle_hook.evidence.outages import DEPENDENCY, Outage
from oracle_hook.gate.environment import as_declared, find_outage
from oracle_hook.gate.gaps import gaps_in
from oracle_hook.gate.memory import RecordedRun
from oracle_hook.gate.run import RunOptions
from oracle_hook.linters import checker_of
from oracle_hook.results import CheckResult, Failure, GateResult
from oracle_hook.text import counted, one_line

_MOST_FAILURES_READ = 200
_MOST_CAUSES = 3


class _Stopwatch(PrintedProgress):
    """From the first check's start, since the run may have had to wait for another."""

    began: float | None = None

    def started(self, check: Check) -> None:
        self.began = self.began or time.monotonic()
        super().started(check)


def run_first(root: Path, config: Config, time_limit: float) -> tuple[GateResult, float]:
    """Also gives the seconds on the clock, which are fewer than the checks' own when they run side by side."""
    with _Stopwatch(sys.stdout) as progress:
        result = RecordedRun(root, config).run(RunOptions(time_limit, progress=progress))
    elapsed = time.monotonic() - progress.began if progress.began else 0
    return result, max(elapsed, *(check.duration_seconds for check in result.checks))


def print_outcome(root: Path, config: Config, result: GateResult, has_suite: bool) -> None:
    print("\n".join(describe_checks(result)))
    checks = {check.name: check for check in config.checks}
    for failed in result.failed_checks:
        print(*_diagnosis(root, checks[failed.name], failed), sep="\n")
    doubts = gaps_in(config, result, {}, [], [])
    if not (has_suite or any(check.runner or check.counts for check in result.checks)):
        doubts.append(NO_SUITE)
    for doubt in doubts:
        print(doubt.replace("so the change went unchecked there", "so it checks nothing"))
    if result.missing:
        print(f"Could not run: {', '.join(result.missing)}. The hook cannot judge what does not run.")
    if not (result.failed_checks or result.missing or doubts):
        print("All checks pass.")


def _diagnosis(root: Path, check: Check, result: CheckResult) -> list[str]:
    outages = [_outage(root, check, failure) for failure in result.failures[:_MOST_FAILURES_READ]]
    causes = list(dict.fromkeys(filter(None, outages)))[:_MOST_CAUSES]
    lines = [
        one_line(f"`{check.name}` fails because of the environment: {each.cause}. {each.remedy}.", 500)
        for each in causes
    ]
    if all(outages):
        return [*lines, "That says nothing of the code. Then run `oracle-hook check`."]
    named = [failure for failure, outage in zip(result.failures, outages, strict=False) if failure.id and not outage]
    if named:
        found = counted(len(named) + len(result.failures[_MOST_FAILURES_READ:]), "failure")
        advice = "Fix that, or edit the file. Until then, the agent is sent back for it once in each session."
        return [*lines, f"`{check.name}` fails because of the code, with {found}. {advice}"]
    checker = checker_of(words_of(check.command.removeprefix("! ")))
    if checker and checker.kind == "format":
        return [*lines, f"`{check.name}` seems to fail because of the code, which is not formatted. Run the formatter."]
    return [
        *lines,
        f"`{check.name}` fails, and its output does not show whether the code or the environment is the cause. "
        "Run its command yourself: if it passes there, give the check the `env` or the `cwd` that it lacks.",
    ]


def _outage(root: Path, check: Check, failure: Failure) -> Outage | None:
    outage = find_outage(failure, root)
    if outage and outage.kind == DEPENDENCY:
        return as_declared(outage, root, check.cwd, failure) or outage
    return outage
