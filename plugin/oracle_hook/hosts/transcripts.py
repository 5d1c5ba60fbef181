"""What an agent did, as a host's transcript tells it.

A quiet stop reads one only in a repository with several worktrees, to learn where to look. So this stays light too.
"""

import os
from datetime import datetime

from oracle_hook.store import light_json
from oracle_hook.store.records import Record

MAX_BYTES = 64 << 20  # of one turn
_FIRST_READ_BYTES = 256 << 10


class Action:
    """One call of a tool that may have written files."""

    def __init__(self, started: float, cwd: str) -> None:
        self.started = started
        self.ended = float("inf")  # while it may still be running
        self.cwd = cwd
        self.files: list[str] = []  # those that an editing tool names
        self.command: str | None = None  # a shell's; empty for an editing tool, and None for a tool that we do not know


def seconds_of(timestamp: object) -> float:
    """Raises ValueError for anything but an ISO 8601 time."""
    return datetime.fromisoformat(str(timestamp)).timestamp()


def rows_since(path: str, since: float, word: bytes) -> list[Record] | None:
    """The JSON lines that hold `word` and have a `timestamp` from then on. None for a file that cannot be read.

    A long session's file is large, so this reads back from the end only as far as it must.
    """
    length = _FIRST_READ_BYTES
    while length <= MAX_BYTES and os.path.isfile(path):
        try:
            with open(path, "rb") as file:
                start = file.seek(max(os.path.getsize(path) - length, 0))
                lines = file.read().split(b"\n")
        except OSError:
            break
        timed = [pair for line in lines if word in line and (pair := _timed_row(line))]
        if start == 0 or (timed and timed[0][0] < since):
            return [row for when, row in timed if when >= since]
        length *= 4
    return None


def _timed_row(line: bytes) -> tuple[float, Record] | None:
    try:
        row = light_json.loads(line)
        return seconds_of(row["timestamp"]), row
    except (ValueError, KeyError, TypeError, RecursionError):
        return None  # it has no time, is cut off by where we began, or is still being written
