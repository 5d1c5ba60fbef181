"""A gate result in words, for a person at a terminal."""

import textwrap

from oracle_hook.evidence.grouping import group_failures
from oracle_hook.results import CheckResult, Counts, Failure, GateResult
from oracle_hook.text import counted, one_line, plain

_MAX_GROUPS = 10
_MAX_MESSAGE_LINES = 8


def describe_checks(result: GateResult) -> list[str]:
    """Lines about each check that did not pass at once."""
    lines = []
    for check in result.checks:
        if check.status == "passed" and not check.flaky:
            continue
        lines += ["", _heading(check)]
        groups = group_failures(check.failures)
        lines += [textwrap.indent(_describe(group), "  ") for group in groups[:_MAX_GROUPS]]
        if hidden := sum(map(len, groups[_MAX_GROUPS:])):
            lines.append(f"  And {counted(hidden, 'more failure')}.")
        lines += [f"  Flaky: {one_line(id, 200)}" for id in check.flaky[:_MAX_GROUPS]]
        if hidden := len(check.flaky[_MAX_GROUPS:]):
            lines.append(f"  And {counted(hidden, 'more flaky test')}.")
        if check.log:
            lines.append(f"  Full output: {check.log}")
    return [*lines, ""] if lines else []


def describe_counts(counts: Counts) -> str:
    numbers = {"failed": counts.failed, "passed": counts.passed, "skipped": counts.skipped}
    return ", ".join(f"{number:,} {word}" for word, number in numbers.items() if number) or "no tests"


def _heading(check: CheckResult) -> str:
    if check.status == "passed":
        return f"`{check.name}` passed only on a retry."
    return check.message or f"`{check.name}` failed: {one_line(check.command, 200)}"


def _describe(group: list[Failure]) -> str:
    first = group[0]
    place = one_line(f"{first.file}:{first.line}" if first.line else first.file or "", 200)
    message = plain(first.message)
    if first.id is None:
        text = f"{place}\n{textwrap.indent(message, '  ')}" if place else message
    elif first.kind == "finding":  # its id only repeats the place and the message
        text = f"{place}  {message}".strip()
    else:
        shown = "\n".join(message.splitlines()[:_MAX_MESSAGE_LINES])
        text = one_line(first.id, 200) + (f"  ({place})" if place else "") + "\n" + textwrap.indent(shown, "  ")
    return text + (f"\n  And {len(group) - 1:,} more like it." if len(group) > 1 else "")
