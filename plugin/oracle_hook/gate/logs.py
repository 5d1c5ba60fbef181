"""Where each run's full output goes: inside the project, where the agent may read it, but invisible to git."""

import io
import os
import re
import shutil
import time
from contextlib import suppress
from pathlib import Path

from oracle_hook.process.capped_log import CappedLog
from oracle_hook.store.files import write_atomically

LOGS_FOLDER = ".servo/logs"
KEPT_RUNS = 20
_RUN_NAME = re.compile(r"\d{8}-\d{6}-[0-9a-f]{4}")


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
