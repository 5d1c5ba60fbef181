"""Our own files: written whole or not at all, locked while in use, and pruned."""

import fcntl
import os
import time


def write_atomically(
    path: str | os.PathLike[str], data: bytes, *, mode: int | None = None, durable: bool = False
) -> None:
    """Replaces `path`, making its folder if need be. An existing file keeps its owner and, unless given, its mode.

    `durable` also survives a power cut. It costs a disk flush, so it is for the user's files, not for our own state.
    """
    folder, name = os.path.split(os.path.abspath(path))
    os.makedirs(folder, exist_ok=True)
    try:
        old = os.stat(path)
    except FileNotFoundError:
        old = None
    if mode is None and old is not None:
        mode = old.st_mode & 0o7777
    temporary = os.path.join(folder, f".{name[:100]}.{os.urandom(4).hex()}.oracle-tmp")
    descriptor = os.open(temporary, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o666 if mode is None else 0o600)
    try:
        with open(descriptor, "wb") as file:
            file.write(data)
            file.flush()
            if old is not None and os.geteuid() == 0:
                os.fchown(descriptor, old.st_uid, old.st_gid)
            if mode is not None:
                os.fchmod(descriptor, mode)
            if durable:
                os.fsync(descriptor)
        os.replace(temporary, path)
    except BaseException:
        remove_if_present(temporary)
        raise


def remove_if_present(path: str | os.PathLike[str]) -> None:
    try:  # noqa: SIM105 (contextlib is too slow to import on the silent path)
        os.unlink(path)
    except FileNotFoundError:
        pass


def make_private_dirs(folder: str) -> None:
    """Like makedirs, for state that holds prompts and source: only the user may look inside."""
    if not os.path.isdir(folder):
        make_private_dirs(os.path.dirname(folder))
        os.makedirs(folder, mode=0o700, exist_ok=True)


def keep_newest(folder: str, count: int, but: str | None = None, slack: int = 0) -> None:
    """Removes the older entries once there are `slack` too many, so that few callers pay for it."""
    try:
        entries = [entry for entry in os.scandir(folder) if entry.name != but]
        if len(entries) > count + slack:
            import shutil

            for entry in sorted(entries, key=lambda entry: entry.stat().st_mtime_ns)[:-count]:
                if entry.is_dir(follow_symlinks=False):
                    shutil.rmtree(entry.path, ignore_errors=True)
                else:
                    remove_if_present(entry.path)
    except OSError:
        pass  # it is not there yet, or another process is doing the same


class Busy(Exception):
    """Another process holds the lock."""


class Lock:
    """An exclusive lock on a file, which is created, or on an existing folder, which leaves nothing behind.

    The kernel drops it when its holder dies, so none is ever stale.
    """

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
