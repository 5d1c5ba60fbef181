"""Gives a working file the id that git would, reading as little as it can."""

import os
import stat
import time

from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.kinds import is_worth_reading
from oracle_hook.workspace.tree import ABSENT, Tree

# Past either limit a file's size and time stand for its content.
MAX_FILE_BYTES = 8 << 20
MAX_TOTAL_BYTES = 128 << 20
_SECOND = 10**9


class Hasher:
    def __init__(self, root: str, known: Tree | None, copies: Copies | None, algorithm: str = "sha1") -> None:
        self._root, self._known, self._copies, self._algorithm = root, known or Tree(), copies, algorithm
        self._bytes_left = MAX_TOTAL_BYTES
        self._began = time.time_ns()

    def identify(self, path: str) -> tuple[str, str | None]:
        """The content id, and the stamp under which it may be trusted next time."""
        try:
            status = os.lstat(f"{self._root}/{path}")
        except OSError:
            return ABSENT, None
        if not (stat.S_ISREG(status.st_mode) or stat.S_ISLNK(status.st_mode)):
            return ABSENT, None
        stamp = f"{status.st_size}-{status.st_mtime_ns}-{status.st_ctime_ns}-{status.st_ino}"
        if self._known.stamps.get(path) == stamp and path in self._known.files:
            return self._known.files[path], stamp
        content_id = self._read(path, status) or f"size-{status.st_size}-time-{status.st_mtime_ns}"
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick = _SECOND // 50 if status.st_ctime_ns % _SECOND else 2 * _SECOND
        return content_id, stamp if status.st_ctime_ns + tick < self._began else None

    def _read(self, path: str, status: os.stat_result) -> str | None:
        if status.st_size > min(MAX_FILE_BYTES, self._bytes_left):
            return None
        self._bytes_left -= status.st_size
        is_link = stat.S_ISLNK(status.st_mode)
        try:
            if is_link:
                data = os.fsencode(os.readlink(f"{self._root}/{path}"))
            else:
                with open(f"{self._root}/{path}", "rb") as file:
                    data = file.read(MAX_FILE_BYTES + 1)
        except OSError:
            return None
        import hashlib  # a quiet turn reads no file, and should not pay for this

        digest = hashlib.new(self._algorithm, b"blob %d\0" % len(data), usedforsecurity=False)
        digest.update(data)
        content_id = digest.hexdigest() + ("x" if status.st_mode & 0o100 and not is_link else "")
        if self._copies and is_worth_reading(path):
            self._copies.keep(content_id, data)
        return content_id
