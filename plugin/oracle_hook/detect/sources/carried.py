"""The variables that a step on GitHub leaves for the later ones, by writing them to `$GITHUB_ENV`."""

import re
from collections import Counter
from collections.abc import Mapping

from oracle_hook.commands.tasks.base import output_of
from oracle_hook.text import regex

_WRITING = regex(r"""^([ \t]*+)echo (["']?)(\w++)=(.{0,1000}?)\2 ?>> ?"?\$\{?GITHUB_ENV\b""", re.MULTILINE)
_ASSIGNMENT = regex(r"""^(?:export )?"?(\w++)="?(.{0,1000}?)"?$""", re.MULTILINE)
_ANY_ASSIGNMENT = regex(r"""(?<![\w"'])(?<!echo )(\w++)\+?=""")
_VARIABLE = regex(r"\$(?:(\w++)|\{(\w++)\})")
_KNOWN = regex(r"[\w ./:=,@+-]*+|\$\(.*\)")
_MOST_USES = 50


def carried_after(text: str, before: Mapping[str, str]) -> Mapping[str, str]:
    """Only plain words and lists of files are known, and only if no condition surrounds the line."""
    if "GITHUB_ENV" not in text:
        return before
    carried, own = dict(before), dict(_ASSIGNMENT.findall(text))
    counts = Counter(_ANY_ASSIGNMENT.findall(text))
    own = {name: value for name, value in own.items() if counts[name] <= 1}
    for indent, _, name, written in _WRITING.findall(text):
        value = with_carried(written, own)
        if value.startswith("$(") and value.endswith(")"):
            value = output_of(value[2:-1])
        carried.pop(name, None)
        if not indent and _KNOWN.fullmatch(value):
            carried[name] = value
    return carried


def with_carried(text: str, carried: Mapping[str, str]) -> str:
    if not carried:
        return text
    own = dict(_ASSIGNMENT.findall(text))

    def value(variable: re.Match[str]) -> str:
        name = variable[1] or variable[2]
        return variable[0] if name in own else carried.get(name, variable[0])

    return _VARIABLE.sub(value, text, count=_MOST_USES)
