"""Tells a check that could not run from one that ran and failed. The exit code alone cannot."""

import re
from pathlib import Path

_NOT_FOUND = re.compile(
    r"^(?:\S*sh|\S*env|make(?:\[\d+\])?): (?:line )?(?:\d+: )?(?:exec: )?['\u2018]?(?P<name>[^\s:]+?)['\u2019]?: "
    r"(?:command not found|Command not found|not found|No such file or directory|Permission denied)$",
    re.MULTILINE,
)
_MAKE_MET_127 = re.compile(r"^make(\[\d+\])?: \*\*\* .*Error 12[67]$", re.MULTILINE)
# Launchers that report a missing program with an exit code of their own. Each message ends their output.
_LAUNCHER_MESSAGES = (
    # `python -m NAME`. An import error in the project comes with a traceback and quotes instead.
    r"(?:/.*/)?(?:python|pypy)[\d.]*: No module named (?P<name>[\w.]+)",
    r"error: Failed to spawn: `(?P<name>[^`]+)`\n.*",
    r"(?i:Command not found): (?P<name>\S+)",
    # yarn and pnpm. Each script on the way out then adds a line or two.
    r"(?:error|\s?ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\s) Command \"(?P<name>[^\"]+)\" not found.*(?:\n.*){0,8}",
    r"error: no such command: `(?P<name>[^`]+)`(?:\n.*){0,8}",
    r"error: '(?P<name>[\w-]+)' is not installed for the toolchain(?:.*\n?){1,4}",
    r"error: (?P<name>rustup) could not choose a version(?:.*\n?){1,4}",
    r"npm (?:error|ERR!) npx canceled due to missing packages[^\[]*\[\"(?P<name>[^\"]+)\"(?:.*\n?){1,4}",
)
_LAUNCHER_ENDINGS = [re.compile(rf"^{text}(?:\nmake.*)*\Z", re.MULTILINE) for text in _LAUNCHER_MESSAGES]


def missing_program(exit_code: int, output: str, cwd: Path) -> str | None:
    """What the check needed and did not find, or None when the check really ran."""
    end = output[-2000:].strip()
    not_found = [match["name"] for match in _NOT_FOUND.finditer(end)]
    wrapped = _MAKE_MET_127.search(end) or "ELIFECYCLE" in end or "spawn ENOENT" in end
    if not_found and (exit_code in (126, 127) or wrapped):
        return str(not_found[-1])
    if exit_code == 127:
        return "a program that it runs"
    match = next(filter(None, (pattern.search(end) for pattern in _LAUNCHER_ENDINGS)), None)
    if match is None or ("No module named" in match[0] and _is_own_module(match["name"], cwd)):
        return None
    return str(match["name"])


def _is_own_module(name: str, cwd: Path) -> bool:
    """A bare name that is also a folder here, such as `build` or `coverage`, is still a tool."""
    package, dot, _ = name.partition(".")
    folders = [cwd / package, cwd / "src" / package]
    return any((folder / "__init__.py").exists() or (dot and any(folder.glob("*.py"))) for folder in folders)
