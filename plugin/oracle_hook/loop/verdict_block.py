"""The fenced `verdict` block that ends an agent's reply."""

import re
from textwrap import dedent
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.text import clip, one_line

_OPENING = re.compile(r"^[ \t]*```verdict[ \t]*\r?$", re.MULTILINE)
_FIELD = re.compile(r"(\w{1,40}):[ \t]*(.*)")
_LONGEST_VALUE = 2000
_MOST_FIELDS = 20


def read_verdict(reply: str) -> dict[str, Any] | None:
    """From the last block. None for a reply without one."""
    *before, rest = _OPENING.split(reply)
    if not before:
        return None
    values: dict[str, list[str]] = {}
    lines: list[str] = []
    for line in dedent(re.split(r"(?m)^[ \t]*```", rest.replace("\r", ""), maxsplit=1)[0]).splitlines():
        if (match := _FIELD.fullmatch(line.rstrip())) and match[1] not in values and len(values) < _MOST_FIELDS:
            lines = values[match[1]] = [match[2].lstrip("|>")]
        else:
            lines.append(line.strip())
    verdict = {key: clip(" ".join(filter(None, value)), _LONGEST_VALUE) for key, value in values.items()}
    if (version := verdict.get("schema_version")) != "1":
        found = "has no schema_version" if version is None else f"has schema_version {one_line(version, 40)}"
        raise Refusal(
            "verdict_schema_mismatch", f"The agent's verdict block {found}, and 1 was expected; resume to ask again."
        )
    return {**verdict, "schema_version": 1}
