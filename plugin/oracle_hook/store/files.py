"""The one way to write a file: whole, or not at all."""

import os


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
