"""Tells a check that could not run from one that ran and failed. The exit code alone cannot."""

import re
from pathlib import Path

from oracle_hook.languages import LANGUAGES

_NOT_FOUND = re.compile(
    r"^(?:\S*sh|\S*env|make(?:\[\d+\])?): (?:line )?(?:\d+: )?(?:exec: )?['\u2018]?(?P<name>[^\s:]+?)['\u2019]?: "
    r"(?:command not found|Command not found|not found|No such file or directory|Permission denied)$",
    re.MULTILINE,
)
_MAKE_MET_127 = re.compile(r"^make(\[\d+\])?: \*\*\* .*Error 12[67]$", re.MULTILINE)


def missing_program(exit_code: int, output: str, cwd: Path) -> str | None:
    """What the check needed and did not find, or None when the check really ran."""
    end = output[-2000:].strip()
    not_found = [match["name"] for match in _NOT_FOUND.finditer(end)]
    wrapped = _MAKE_MET_127.search(end) or "ELIFECYCLE" in end or "spawn ENOENT" in end
    if not_found and (exit_code in (126, 127) or wrapped):
        return str(not_found[-1])
    if exit_code == 127:
        return "a program that it runs"
    for language in LANGUAGES:
        if tool := language.missing_tool(end, cwd):
            return tool
    return None
