"""The changed files' contents, before and after. The guard and the guess at likely failures share one reading."""

import os
from functools import cached_property, partial
from pathlib import Path

from oracle_hook.config.set_up import bytes_of
from oracle_hook.gate.pin import Change
from oracle_hook.guard.model import FileChange
from oracle_hook.workspace.compare import Differences, differences
from oracle_hook.workspace.contents import MAX_TOTAL_BYTES, read_earlier, read_now
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.kinds import is_worth_reading
from oracle_hook.workspace.listing import list_files
from oracle_hook.workspace.litter import changed_files
from oracle_hook.workspace.tree import ABSENT, Tree

_MOST_CHANGES_TO_GUESS_FROM = 1000  # past this, no test is nearer than any other


class Edits:
    """Nothing is read until it is asked for."""

    def __init__(self, change: Change) -> None:
        self.change = change
        self.root = Path(change.pin.root)

    @cached_property
    def since_pin(self) -> list[FileChange]:
        """With the gate's own files, even where git ignores them."""
        pin, now = self.change.pin, self.change.set_up
        changes = self._read(pin.snapshot, self.change.paths)
        before = pin.set_up or {}
        for name in before.keys() - {each.path for each in changes}:
            if before[name] != now.get(name):
                changes.append(FileChange(name, bytes_of(before, name), bytes_of(now, name)))
        return changes

    def since(self, snapshot: Tree | None) -> list[FileChange]:
        return self._read(snapshot, changed_files(str(self.root), snapshot, self.change.now))

    @cached_property
    def changed_paths(self) -> list[str]:
        """For a guess: with no pin to compare with, whatever is not committed."""
        if self.change.paths is None:
            return sorted(self._uncommitted)
        return sorted(self.change.paths)

    @cached_property
    def changes(self) -> list[FileChange]:
        """The contents of `changed_paths`."""
        if len(self.changed_paths) > _MOST_CHANGES_TO_GUESS_FROM:
            return []
        if self.change.paths is None:
            return self._read(self._committed, self._uncommitted)
        return self.since_pin

    @cached_property
    def files(self) -> set[str]:
        """All of the project's."""
        return list_files(str(self.root), self.change.now)

    @cached_property
    def _committed(self) -> Tree:
        committed = Tree()
        if self.change.now:
            committed.heads = self.change.now.heads
        return committed

    @cached_property
    def _uncommitted(self) -> Differences:
        return differences(str(self.root), self._committed, self.change.now) or {}

    def _read(self, old: Tree | None, changed: Differences | None) -> list[FileChange]:
        if not old or not changed:
            return []
        return file_changes(str(self.root), old, changed, self.change.pin.copies)


def file_changes(root: str, old: Tree, changed: Differences, copies: Copies) -> list[FileChange]:
    wanted = {path: old_id for path, old_id in sorted(changed.items()) if old_id != ABSENT and is_worth_reading(path)}
    earlier = read_earlier(root, old, wanted, copies)
    changes, room = [], MAX_TOTAL_BYTES
    for path in sorted(changed):
        existed, exists = changed[path] != ABSENT, os.path.isfile(os.path.join(root, path))
        before, after = earlier.get(path), None
        if is_worth_reading(path) and room > 0:
            after = read_now(root, path)
            room -= len(after or b"")
        if (existed and before is None) or (exists and after is None):
            read_before = partial(_read_one, root, old, path, changed[path], copies)
            changes.append(FileChange(path, b"" if existed else None, b"" if exists else None, True, read_before))
        else:
            changes.append(FileChange(path, before, after))
    return changes


def _read_one(root: str, old: Tree, path: str, content_id: str, copies: Copies) -> bytes | None:
    return read_earlier(root, old, {path: content_id}, copies).get(path)
