"""Prints a gate's result, for `check`, `init` and the vendored gate."""

import argparse
import json
import sys
import textwrap

from oracle_hook.evidence.grouping import group_failures
from oracle_hook.results import CheckResult, Counts, Failure, GateResult
from oracle_hook.text import counted, one_line, plain

DEFAULT_TIMEOUT = 300
_MAX_GROUPS = 10
_MAX_MESSAGE_LINES = 8


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")
    parser.add_argument("--sentinel", action="store_true", help="end with a SERVO_ORACLE_VERDICT line")


def print_answer(result: GateResult, arguments: argparse.Namespace) -> int:
    if result.message:
        print(f"oracle-hook: {one_line(result.message, 1000)}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(result.to_json()))
    else:
        details = f"composite={result.composite} threshold={result.threshold}"
        if result.status == "env_error":
            details = f"reason={result.reason}"
        print(*describe_checks(result), f"oracle-hook: status={result.status} {details}", sep="\n")
    if arguments.sentinel:
        print(result.sentinel)
    return result.exit_code


def describe_checks(result: GateResult) -> list[str]:
    """Lines about each check that did not pass at once, with an empty line around each check."""
    lines = []
    for check in result.checks:
        if check.status != "passed" or check.flaky:
            lines += ["", *_describe_check(check)]
    return [*lines, ""] if lines else []


def describe_counts(counts: Counts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def _describe_check(check: CheckResult) -> list[str]:
    if check.status == "passed":
        heading = f"`{check.name}` passed only on a retry."
    else:
        heading = check.message or f"`{check.name}` failed: {one_line(check.command, 200)}"
    lines = [heading]
    groups = group_failures(check.failures)
    for first, *others in groups[:_MAX_GROUPS]:
        lines.append(_indent(_describe_failure(first)))
        if others:
            lines.append(f"    And {len(others):,} more like it.")
    if hidden := sum(map(len, groups[_MAX_GROUPS:])):
        lines.append(f"  And {counted(hidden, 'more failure')}.")
    lines += [f"  Flaky: {one_line(id, 200)}" for id in check.flaky[:_MAX_GROUPS]]
    if hidden := len(check.flaky[_MAX_GROUPS:]):
        lines.append(f"  And {counted(hidden, 'more flaky test')}.")
    if check.log:
        lines.append(f"  Full output: {check.log}")
    return lines


def _describe_failure(failure: Failure) -> str:
    place = f"{failure.file}:{failure.line}" if failure.line else failure.file
    place = one_line(place or "", 200)
    message = plain(failure.message)
    if failure.id is None:
        return f"{place}\n{_indent(message)}" if place else message
    if failure.kind == "finding":  # its id only repeats the place and the message
        return f"{place}  {message}".strip()
    title = one_line(failure.id, 200)
    if place:
        title += f"  ({place})"
    start = "\n".join(message.splitlines()[:_MAX_MESSAGE_LINES])
    return f"{title}\n{_indent(start)}"


def _indent(text: str) -> str:
    return textwrap.indent(text, "  ")
