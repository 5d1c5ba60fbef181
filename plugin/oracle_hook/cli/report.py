"""A gate result in words, for a person at a terminal."""

import textwrap

from oracle_hook.results import GateResult
from oracle_hook.text import one_line


def describe_checks(result: GateResult) -> list[str]:
    """Lines about each check that did not pass."""
    lines = []
    for check in result.checks:
        if check.status == "passed":
            continue
        lines += ["", check.message or f"`{check.name}` failed: {one_line(check.command, 200)}"]
        lines += [textwrap.indent(failure.message, "  ") for failure in check.failures]
        if check.log:
            lines.append(f"  Full output: {check.log}")
    return [*lines, ""] if lines else []
