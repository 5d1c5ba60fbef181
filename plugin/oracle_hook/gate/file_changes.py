"""Turns the differences between two trees into what the guard reads."""

import os

from oracle_hook.guard.model import FileChange
from oracle_hook.workspace.compare import Differences
from oracle_hook.workspace.contents import MAX_TOTAL_BYTES, read_earlier, read_now
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.kinds import is_worth_reading
from oracle_hook.workspace.tree import ABSENT, Tree


def file_changes(root: str, old: Tree, changed: Differences, copies: Copies) -> list[FileChange]:
    wanted = {path: old_id for path, old_id in sorted(changed.items()) if old_id != ABSENT and is_worth_reading(path)}
    earlier = read_earlier(root, old, wanted, copies)
    changes, room = [], MAX_TOTAL_BYTES
    for path in sorted(changed):
        existed, exists = changed[path] != ABSENT, os.path.isfile(os.path.join(root, path))
        before = earlier.get(path)
        after = read_now(root, path) if is_worth_reading(path) and room > 0 else None
        room -= len(after or b"")
        if (existed and before is None) or (exists and after is None):
            changes.append(FileChange(path, b"" if existed else None, b"" if exists else None, is_opaque=True))
        else:
            changes.append(FileChange(path, before, after))
    return changes
