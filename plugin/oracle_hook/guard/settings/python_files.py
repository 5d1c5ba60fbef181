"""Finds the table that a Python tool would read: the first of its files that has one."""

import posixpath
from collections.abc import Callable, Sequence

from oracle_hook.guard.settings.edit import Edit
from oracle_hook.guard.settings.pair import Pair
from oracle_hook.guard.settings.tree import Table, Tree, folders_up, join

# Given a file's name and content, the tool's settings in it, or None when the tool would look further.
Picker = Callable[[str, Table], Table | None]


def settings_pair(edit: Edit, folder: str, names: Sequence[str], pick: Picker) -> Pair | None:
    """None when the turn left the settings for that folder alone. A new file that shadows the old one counts."""
    paths = [join(above, name) for above in folders_up(folder) for name in names]
    if not any(path in edit.changes for path in paths):
        return None
    (old_path, old), (new_path, new) = (_first(tree, paths, pick) for tree in (edit.old, edit.new))
    if old == new:
        return None
    return Pair(edit, new_path if new_path in edit.changes else old_path, old, new)


def _first(tree: Tree, paths: Sequence[str], pick: Picker) -> tuple[str, Table]:
    for path in paths:
        if tree.has(path) and (table := pick(posixpath.basename(path), tree.table(path))) is not None:
            return path, table
    return "", {}
