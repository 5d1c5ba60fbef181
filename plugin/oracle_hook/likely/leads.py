"""What there is to go on. Nothing is read until a slow check asks."""

from functools import cached_property
from pathlib import Path

from oracle_hook.gate.file_changes import file_changes
from oracle_hook.guard.model import FileChange
from oracle_hook.workspace.compare import Differences, differences
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.listing import list_files
from oracle_hook.workspace.tree import Tree

_MOST_CHANGES = 1000  # past this, nothing is nearer than anything else


class Leads:
    def __init__(
        self, root: Path, start: Tree | None, now: Tree | None, changed: Differences | None, copies: Copies
    ) -> None:
        self.root = root
        self._start, self._now, self._changed, self._copies = start, now, changed, copies

    @cached_property
    def changed_paths(self) -> list[str]:
        return sorted(self._since[1])

    @cached_property
    def changes(self) -> list[FileChange]:
        start, changed = self._since
        return file_changes(str(self.root), start, changed, self._copies) if len(changed) <= _MOST_CHANGES else []

    @cached_property
    def _since(self) -> tuple[Tree, Differences]:
        """With no record of the turn's start, whatever is not committed."""
        if self._start is not None and self._changed is not None:
            return self._start, self._changed
        start = Tree()
        start.heads = self._now.heads if self._now else {}
        return start, differences(str(self.root), start, self._now) or {}

    @cached_property
    def files(self) -> set[str]:
        return list_files(str(self.root), self._now)
