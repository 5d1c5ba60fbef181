"""Entries in a file outside the project. They name the tool and the workspace by absolute path, and use no script."""

import os
import shlex
import shutil
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import STOP, TURN_START, Host, Payload

PROGRAM = "oracle-hook"


@dataclass(frozen=True)
class DirectCall:
    program: str
    workspace: str  # a real path
    words: Sequence[str]

    @property
    def workflow_flags(self) -> dict[str, str]:
        """Empty for an entry that runs the gate."""
        flags = zip(self.words[2::2], self.words[3::2], strict=True)
        return {flag: value for flag, value in flags if flag in ("--workflow", "--claude")}


def own_program() -> str:
    """The one in our own environment, whose path outlives upgrades."""
    found = shutil.which(PROGRAM, path=os.path.dirname(sys.executable)) or shutil.which(PROGRAM)
    if found is None:
        raise Refusal("program_missing", f"The `{PROGRAM}` program was not found; put its folder on PATH.")
    return os.path.abspath(found)


def direct_entry(host: Host, handler: str, root: Path, seconds: int, extra: Sequence[str] = ()) -> Payload:
    program, words = own_program(), [handler, "--host", host.name, "--workspace", str(root), *extra]
    if handler == STOP:
        words += ["--host-timeout", str(seconds)]
    if host.has_exec_form:
        return host.settings_entry(handler, program, seconds) | {"args": words}
    command = shlex.join([program, *words])
    if host.expands_variables:
        command = command.replace("$", "$''")  # the same word to the shell, but no longer a variable to the host
    # Some hosts read "command not found" as a block, and would loop for ever once the tool has gone.
    return host.settings_entry(handler, f"{command} 2>/dev/null || true", seconds)


def read_direct_call(command: str) -> DirectCall | None:
    """None for a command that is not ours, or that does anything more."""
    if PROGRAM not in command:
        return None
    try:
        words = shlex.split(command.removesuffix(" || true").removesuffix(" 2>/dev/null"))
    except ValueError:
        return None
    flags = dict(zip(words[2::2], words[3::2], strict=False))
    is_ours = len(words) % 2 == 0 and os.path.basename(words[0]) == PROGRAM and words[1] in (STOP, TURN_START)
    if not (is_ours and all(flag.startswith("--") for flag in flags) and flags.get("--workspace")):
        return None
    return DirectCall(words[0], os.path.realpath(flags["--workspace"].replace("\0", "")), words)
