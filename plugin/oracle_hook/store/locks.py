"""Locks that the kernel drops when their holder dies, so none is ever stale."""

import fcntl
import os
import time


class Busy(Exception):
    """Another process holds the lock."""


class Lock:
    """An exclusive lock on a file, which is created, or on an existing folder, which leaves nothing behind."""

    def __init__(self, path: str | os.PathLike[str], wait_seconds: float = 0.0) -> None:
        self._path, self._wait_seconds = path, wait_seconds

    def __enter__(self) -> "Lock":
        flags = os.O_RDONLY if os.path.isdir(self._path) else os.O_RDWR | os.O_CREAT
        self.descriptor = os.open(self._path, flags, 0o600)
        deadline = time.monotonic() + self._wait_seconds
        while True:
            try:
                fcntl.flock(self.descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                return self
            except BlockingIOError:
                if time.monotonic() >= deadline:
                    os.close(self.descriptor)
                    raise Busy(os.fspath(self._path)) from None
                time.sleep(0.01)

    def __exit__(self, *exception: object) -> None:
        os.close(self.descriptor)


def is_held(path: str | os.PathLike[str]) -> bool:
    """Whether a living process holds the lock. Those who only ask do not get in each other's way."""
    try:
        descriptor = os.open(path, os.O_RDONLY)
    except FileNotFoundError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    finally:
        os.close(descriptor)
    return False
