"""Changes to a project's files: showing one as a diff, writing all of them or none, and keeping them from git."""

import difflib
import glob
import io
import os
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.hosts.settings import read_file, shown
from oracle_hook.store.files import Lock, remove_if_present, write_atomically
from oracle_hook.workspace.locate import find_worktree

TEMPORARY_FILES = ".*.oracle-tmp"  # as write_atomically names them
LOCK_WAIT_SECONDS = 60


@dataclass(frozen=True)
class PlannedChange:
    path: Path  # a real path
    old: bytes | None  # None: there is no file
    new: bytes | None
    old_mode: int | None = None
    new_mode: int | None = None  # None: a new file's default

    def reversed(self) -> "PlannedChange":
        return PlannedChange(self.path, self.new, self.old, self.new_mode, self.old_mode)

    def diff(self, root: Path) -> bytes:
        """In git's format, byte for byte, so that `git apply` makes the same change."""
        name = os.fsencode(self.path.relative_to(root if root in self.path.parents else "/"))
        old_name, new_name = b"a/" + name, b"b/" + name
        old_mode, new_mode = _git_mode(self.old_mode), _git_mode(self.new_mode)
        lines = [b"diff --git %s %s\n" % (old_name, new_name)]
        if self.old is None:
            old_name = b"/dev/null"
            lines.append(b"new file mode %s\n" % new_mode)
        elif self.new is None:
            new_name = b"/dev/null"
            lines.append(b"deleted file mode %s\n" % old_mode)
        elif old_mode != new_mode:
            lines.append(b"old mode %s\nnew mode %s\n" % (old_mode, new_mode))
        # Unlike splitlines, this ends a line only at LF, as patch does.
        old, new = (io.BytesIO(data or b"").readlines() for data in (self.old, self.new))
        if old != new:
            lines.append(b"--- %s\n+++ %s\n" % (old_name, new_name))
        for line in _hunks(old, new):
            lines.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        return b"".join(lines)


def mode_of(path: Path) -> int | None:
    return path.stat().st_mode & 0o7777 if os.path.exists(path) else None


def real_path_inside(root: Path, name: str) -> Path:
    """Follows links, but a repository that someone else wrote must not steer our writes out of it."""
    real = Path(os.path.realpath(root / name))
    if not real.is_relative_to(root):
        raise Refusal(
            "settings_symlink",
            f"{name} leads through a link to {real}, outside the project; replace the link with a copy.",
        )
    if real.is_symlink():
        raise Refusal("settings_symlink", f"{name} is a link that leads back to itself; remove it.")
    return real


def check_writable(root: Path, changes: Sequence[PlannedChange]) -> None:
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


def apply_changes(root: Path, changes: Sequence[PlannedChange]) -> None:
    """In the order given, which must leave a working project wherever a kill cuts it short."""
    done: list[PlannedChange] = []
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


def _apply(root: Path, change: PlannedChange) -> None:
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


class _LineMatcher(difflib.SequenceMatcher[bytes]):
    """Searches only between the shared start and end, because difflib is quadratic on repeated lines."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, old, new)
        head, tail, shorter = 0, 0, min(len(old), len(new))
        while head < shorter and old[head] == new[head]:
            head += 1
        while head + tail < shorter and old[-1 - tail] == new[-1 - tail]:
            tail += 1
        middle = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
        blocks = [(a + head, b + head, size) for a, b, size in middle.get_matching_blocks()[:-1]]
        blocks = [(0, 0, head), *blocks, (len(old) - tail, len(new) - tail, tail), (len(old), len(new), 0)]
        self._blocks = [difflib.Match(*block) for block in blocks]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for group in _LineMatcher(old, new).get_grouped_opcodes():
        yield b"@@ -%s +%s @@\n" % (_range(group[0][1], group[-1][2]), _range(group[0][3], group[-1][4]))
        for action, old_start, old_end, new_start, new_end in group:
            if action == "equal":
                yield from (b" " + line for line in old[old_start:old_end])
            else:
                yield from (b"-" + line for line in old[old_start:old_end])
                yield from (b"+" + line for line in new[new_start:new_end])


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _git_mode(mode: int | None) -> bytes:
    return b"100755" if mode and mode & 0o100 else b"100644"


def hide_from_git(root: Path, files: Iterable[Path]) -> None:
    """Hides `files` and our temporary files. Does nothing outside a repository."""
    repository = find_worktree(str(root))
    if repository is None:
        return
    patterns = [TEMPORARY_FILES, *(_pattern(os.path.relpath(file, repository.top)) for file in files)]
    exclude = Path(os.path.realpath(Path(repository.common_dir, "info", "exclude")))
    # The repository's other worktrees and projects share this file.
    with Lock(repository.common_dir, LOCK_WAIT_SECONDS):
        old = exclude.read_bytes() if exclude.exists() else b""
        present = set(old.splitlines())
        if added := [line + b"\n" for line in map(os.fsencode, patterns) if line not in present]:
            separator = b"\n" if old and not old.endswith(b"\n") else b""
            write_atomically(exclude, old + separator + b"".join(added), durable=True)


def _pattern(path: str) -> str:
    # A pattern cannot spell a line break, but `?` matches one.
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[]", r"\\\g<0>", path))
