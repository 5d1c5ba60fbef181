"""Tells which failures are the same, across runs and within one."""

import re
from collections.abc import Hashable, Iterable

from oracle_hook.results import Failure

_VOLATILE = [
    (re.compile(pattern), replacement)
    for pattern, replacement in (
        (r"\b0x[0-9a-fA-F]{6,16}\b", "0x…"),
        (r"\bid='\d+'", "id='…'"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "UUID"),
        (r"(?<![\w.])(?:/private)?/(?:tmp|var/tmp|var/folders)/[^\s'\"),:]*", "TEMP"),
        (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?|\b\d\d?:\d\d:\d\d(?:\.\d{1,9})?", "TIME"),
        (r"(?<![\w.])\d{1,9}(?:\.\d{1,9})? ?(?:[nµum]?s|secs?|seconds?)\b", "TIME"),
        (r"(\.[A-Za-z]{1,4})(?:(?::\d{1,9}){1,2}\b|\(\d{1,9}[,:]\d{1,9}\))", r"\1"),
        (r"\b(line|pid|goroutine) \d+", r"\1 N"),
        (r"\b(localhost|127\.0\.0\.1):\d+", r"\1"),
    )
]
_VALUE = re.compile(r"""'[^'\n]{0,200}'|"[^"\n]{0,200}"|\d+""")
# These name what is wrong in quotes, so two with different names have different causes.
_NAMES_ITS_CAUSE = re.compile(r"(?:Name|Attribute|Import|ModuleNotFound|Reference)Error\b")


def stable_message(message: str) -> str:
    """The message without what changes from run to run. The values that were compared stay."""
    for pattern, replacement in _VOLATILE:
        message = pattern.sub(replacement, message)
    return message.strip()


def group_failures(failures: Iterable[Failure]) -> list[list[Failure]]:
    groups: dict[Hashable, list[Failure]] = {}
    for failure in failures:
        groups.setdefault(_cause(failure), []).append(failure)
    return list(groups.values())


def _cause(failure: Failure) -> Hashable:
    headline = stable_message(failure.message.partition("\n")[0])
    if failure.id is None:
        return stable_message(failure.message), failure.file
    if failure.kind == "finding":
        return "finding", headline
    if _NAMES_ITS_CAUSE.match(headline):
        return headline
    if failure.line is None:
        return stable_message(failure.message)
    if headline.lower().startswith(("assert", "expect")):  # one line that fails for many values
        return failure.file, failure.line
    return failure.file, failure.line, _VALUE.sub("", headline)
