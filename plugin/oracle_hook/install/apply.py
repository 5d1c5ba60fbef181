"""Writes planned changes: each file whole or not at all, and after a failure, none of them."""

import glob
import os
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.install.changes import Change
from oracle_hook.install.place import read_file, shown
from oracle_hook.store.files import remove_if_present, write_atomically
from oracle_hook.store.locks import Busy, Lock

TEMPORARY_FILES = ".*.oracle-tmp"  # as write_atomically names them
LOCK_WAIT_SECONDS = 60


@contextmanager
def locked(root: Path) -> Iterator[None]:
    """Hold this from the first read to the last write."""
    with ExitStack() as stack:
        try:
            stack.enter_context(Lock(root, LOCK_WAIT_SECONDS))
        except Busy:
            raise Refusal("settings_unwritable", f"Another install is still at work in {root}; try again.") from None
        except OSError:
            pass  # Some network file systems cannot lock a folder. Each write still checks for a change first.
        yield


def check_writable(root: Path, changes: Sequence[Change]) -> None:
    """A rename would replace a read-only file without complaint, so ask before any write."""
    for change in changes:
        if change.old == change.new:
            continue
        folder = next(parent for parent in change.path.parents if os.path.lexists(parent))
        if not folder.is_dir():
            raise Refusal("settings_unwritable", f"{shown(root, folder)} is not a folder; move it away.")
        for path in (folder, change.path):
            # The mode is asked too, because access() lets root write anything.
            if os.path.exists(path) and not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):
                raise Refusal(
                    "settings_unwritable", f"{shown(root, path)} is read-only; make it writable and try again."
                )


def apply_changes(root: Path, changes: Sequence[Change]) -> None:
    """In the order given, which must leave a working project wherever a kill cuts it short."""
    done: list[Change] = []
    existing = {folder for change in changes for folder in change.path.parents if folder.is_dir()}
    try:
        for change in changes:
            _apply(root, change)
            done.append(change)
    except BaseException:
        with suppress(Refusal):
            for change in reversed(done):
                _apply(root, change.reversed())
        for change in changes:
            remove_empty_folders(root, change.path, keep=existing)
        raise


def remove_empty_folders(root: Path, file: Path, keep: Collection[Path] = ()) -> None:
    with suppress(OSError):
        for folder in file.parents:
            if folder == root or folder in keep:
                break
            folder.rmdir()


def _apply(root: Path, change: Change) -> None:
    name = shown(root, change.path)
    # Our lock does not hold back an editor or the host itself.
    if read_file(change.path, name) != change.old:
        raise Refusal("settings_unwritable", f"Another program changed {name} just now; try again.")
    try:
        for leftover in change.path.parent.glob(f".{glob.escape(change.path.name)}{TEMPORARY_FILES}"):
            remove_if_present(leftover)
        if change.new is None:
            change.path.unlink()
        elif change.new == change.old and change.new_mode is not None and not change.path.is_symlink():
            change.path.chmod(change.new_mode)
        else:
            write_atomically(change.path, change.new, mode=change.new_mode, durable=True)
    except OSError as error:
        raise Refusal(
            "settings_unwritable", f"{name} cannot be written ({error.strerror}); fix that and try again."
        ) from None
