"""Starts one of our own commands so that it outlives us, and our terminal."""

import os
import signal
import subprocess
import sys
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from oracle_hook.assets import PACKAGE


def own_command(words: Sequence[str]) -> list[str]:
    return [sys.executable, "-E", "-P", "-S", str(PACKAGE / "launch.py"), *words]


def start_detached(words: Sequence[str], log: Path, keep_open: Sequence[int] = ()) -> subprocess.Popen[bytes]:
    """Raises OSError. A lock among `keep_open` passes to the new process with no gap."""
    with open(log, "ab") as output:
        return subprocess.Popen(
            own_command(words),
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
            pass_fds=keep_open,
            start_new_session=True,
        )


def stop_process(pid: int, by_force: bool = False) -> None:
    """For one of our own commands, which is not our child. It may have ended already."""
    with suppress(OSError):
        os.kill(pid, signal.SIGKILL if by_force else signal.SIGTERM)
