"""What Claude Code loads before each command: its snapshot, the user's `CLAUDE_ENV_FILE`, and its hooks' files."""

import os
import re
import shlex
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from oracle_hook.hosts.shell import after_sourcing

_EVENTS = ("setup", "sessionstart", "cwdchanged", "filechanged")  # in the order of loading
_HOOKS_FILE = re.compile(rf"({'|'.join(_EVENTS)})-hook-(\d+)\.sh")


def shell_environment(home: str, session: str, ours: Mapping[str, str], folder: str, seconds: float) -> dict[str, str]:
    hooks_files = []
    with suppress(OSError, ValueError):
        directory = os.path.join(home, "session-env", os.path.basename(session))
        found = filter(None, map(_HOOKS_FILE.fullmatch, os.listdir(directory)))
        in_order = sorted(found, key=lambda match: (_EVENTS.index(match[1]), int(match[2])))
        hooks_files = [os.path.join(directory, match[0]) for match in in_order]
    files = [os.path.abspath(file) for file in (ours.get("CLAUDE_ENV_FILE", ""), *hooks_files) if os.path.isfile(file)]
    shell = ours.get("CLAUDE_CODE_SHELL") or ours.get("SHELL", "")
    variables = {**ours, "PATH": _snapshots_path(home, ours.get("PATH", ""))}
    return after_sourcing([file for file in files if os.path.getsize(file)], shell, variables, folder, seconds)


def _snapshots_path(home: str, ours: str) -> str:
    """It is the hook's PATH, followed by the plugins' `bin` folders. Nothing says which session a snapshot is of."""
    with suppress(OSError, ValueError):
        for file in sorted(Path(home, "shell-snapshots").glob("snapshot-*.sh"), key=os.path.getmtime)[:-9:-1]:
            last = os.fsdecode(file.read_bytes()).rpartition("\nexport PATH=")[2] if file.is_file() else ""
            path = "".join(shlex.split(last.partition("\n")[0]))
            if f"{path}{os.pathsep}".startswith(f"{ours}{os.pathsep}"):
                return path
    return ours
