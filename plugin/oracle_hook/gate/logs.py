"""Where each run's full output goes: inside the project, where the agent may read it, but invisible to git."""

import io
import os
import re
import shutil
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import IO

from oracle_hook.store.files import write_atomically

HEAD_BYTES = 6 << 20
TAIL_BYTES = 2 << 20
LOGS_FOLDER = ".servo/logs"
KEPT_RUNS = 20
_RUN_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


class CappedLog:
    """A full disk loses the log, never the verdict."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._room = HEAD_BYTES
        self._tail: deque[bytes] = deque()
        self._tail_bytes = 0
        self._dropped_bytes = 0

    def write(self, chunk: bytes) -> None:
        if self._room > 0:
            self._room -= len(chunk)
            self._append(chunk)
            return
        self._tail.append(chunk)
        self._tail_bytes += len(chunk)
        while self._tail_bytes > TAIL_BYTES:
            dropped = len(self._tail.popleft())
            self._tail_bytes -= dropped
            self._dropped_bytes += dropped

    def close(self) -> None:
        if self._dropped_bytes:
            self._append(f"\n[oracle-hook left out {self._dropped_bytes:,} bytes here]\n".encode())
        self._append(b"".join(self._tail))
        with suppress(OSError):
            self._file.close()

    def _append(self, data: bytes) -> None:
        with suppress(OSError):
            self._file.write(data)


class RunLogs:
    def __init__(self, root: Path) -> None:
        self._root = root
        self._folder = f"{LOGS_FOLDER}/{time.strftime('%Y%m%d-%H%M%S', time.gmtime())}-{os.urandom(2).hex()}"
        with suppress(OSError):
            self._make_room()
            (root / self._folder).mkdir()

    def open(self, check_name: str) -> tuple[CappedLog, str | None]:
        """The log and its path. Where it cannot be written the check still runs, and the path is None."""
        stem = re.sub(r"[^\w-]+", "-", check_name, flags=re.ASCII).strip("-") or "check"
        path, copy = f"{self._folder}/{stem}.log", 1
        while True:
            try:
                return CappedLog(open(self._root / path, "xb")), path
            except FileExistsError:
                copy += 1
                path = f"{self._folder}/{stem}-{copy}.log"
            except OSError:
                return CappedLog(io.BytesIO()), None

    def _make_room(self) -> None:
        logs = self._root / LOGS_FOLDER
        if not (logs / ".gitignore").exists():
            write_atomically(logs / ".gitignore", b"*\n")
        runs = [run for run in logs.iterdir() if _RUN_NAME.fullmatch(run.name)]
        for run in sorted(runs, key=lambda run: run.stat().st_mtime_ns, reverse=True)[KEPT_RUNS - 1 :]:
            shutil.rmtree(run, ignore_errors=True)
