"""A log of bounded size that keeps the start and the end of a program's output."""

from collections import deque
from contextlib import suppress
from typing import IO

HEAD_BYTES = 6 << 20
TAIL_BYTES = 2 << 20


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
