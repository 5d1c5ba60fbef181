"""Tells which failures are the same, across runs and within one."""

import os
import re
from collections.abc import Hashable, Iterable

from oracle_hook.results import Failure
from oracle_hook.text import regex

_VOLATILE = [
    (regex(pattern), replacement)
    for pattern, replacement in (
        (r"\b0x[0-9a-fA-F]{6,16}\b", "0x…"),
        (r"\bid='\d+'", "id='…'"),
        (r"\b[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}\b", "UUID"),
        (r"(?<![\w.])(?:/private)?/(?:tmp|var/tmp|var/folders)/[^\s'\"),:]*", "TEMP"),
        (r"\btmp(?:\.[A-Za-z0-9]{6,10}|(?=[a-z_]*\d)[a-z0-9_]{8})\b", "TEMP"),
        (r"\b(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun),? (?:\w{3} +\d\d?|\d\d? \w{3})\b|\b\d{4}/\d\d/\d\d(?= \d\d:)", "DAY"),
        (r"\b1[6-9]\d{8}(?:\d{3}|\d{6}|\d{9}|\.\d+)\b|\b(?:\d+h)?\d+m ?[\d.]+s\b", "TIME"),
        (r"\b\d{4}-\d\d-\d\d[T ]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?|\b\d\d?:\d\d:\d\d(?:\.\d{1,9})?", "TIME"),
        (r"(?<![\w.])\d{1,9}(?:\.\d{1,9})? ?(?:[nµum]?s|secs?|seconds?)\b", "TIME"),
        (r"(\.[A-Za-z]{1,4})(?:(?::\d{1,9}){1,2}\b|\(\d{1,9}[,:]\d{1,9}\))", r"\1"),
        (r"\b(line|pid|PID|process|goroutine)[ =]\d+", r"\1 N"),
        (r"\(node:\d+\)|\bThread-\d+|(?<=[a-z])@[0-9a-f]{6,8}\b", "@N"),
        (r"(?i)(seed\b[\"']?[ :=(]{1,3})-?(?:0x[0-9a-f]+|\d+)", r"\1N"),
        (r"(\blocalhost|\b127\.0\.0\.1|\b0\.0\.0\.0|::1?\]?):\d+", r"\1"),
        (r"(\b(?i:port)[ =:]{1,2}|\.\d{1,3}(?::|', )|'localhost', )[3-6]\d{4}\b", r"\1N"),  # one that the system chose
    )
]
_VALUE = re.compile(r"""'[^'\n]{0,200}'|"[^"\n]{0,200}"|\d+""")
# These name what is wrong in quotes, so two with different names have different causes.
_NAMES_ITS_CAUSE = re.compile(r"(?:Name|Attribute|Import|ModuleNotFound|Reference)Error\b")


def stable_message(message: str, roots: Iterable[str] = ()) -> str:
    """Without what changes from run to run, or between the worktrees at `roots`. The compared values stay."""
    for root in sorted(roots, key=len, reverse=True):
        message = re.sub(rf"{re.escape(root)}(?![\w-])", "ROOT", message) if root in message else message
    if (temporary := os.environ.get("TMPDIR", "").rstrip("/")) and temporary in message:
        message = message.replace(f"{temporary}/", "/tmp/")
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
