"""Which files differ between two trees. Content decides, so a commit of the same bytes is no change."""

import os

from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.hashing import Hasher
from oracle_hook.workspace.kinds import is_bookkeeping
from oracle_hook.workspace.tree import ABSENT, Tree, committed_id

# Each changed path, with the content id that it had. None, where one is expected, means that anything may have changed.
Differences = dict[str, str]


def differences(root: str, old: Tree | None, new: Tree | None, *, new_is_now: bool = True) -> Differences | None:
    if old is None or new is None:
        return None
    if old.heads == new.heads and old.files == new.files:
        return {}
    # Where no commit moved a path, the id that one tree knows from its commit holds for the other too.
    old_commit, new_commit = new.committed | old.committed, old.committed | new.committed
    changed = {}
    for prefix in old.heads.keys() | new.heads.keys():
        try:
            moved = _between(os.path.join(root, prefix), old.heads.get(prefix), new.heads.get(prefix))
        except GitFailed:
            if not prefix:
                return None
            moved, changed[prefix[:-1]] = [], old.heads.get(prefix, ABSENT)  # a nested repository has gone
        for path, before, after in moved:
            old_commit[prefix + path], new_commit[prefix + path] = before, after
    hasher = Hasher(root, old, None)
    for path in {*old.files, *new.files, *old_commit}:
        before = old.files.get(path, old_commit.get(path, ABSENT))
        if before == new.files.get(path, new_commit.get(path, ABSENT)) or is_bookkeeping(path):
            continue
        # git may have converted the file's line ends when it was committed, or may now ignore it.
        if new_is_now and path in old.files and path not in new.files and hasher.identify(path)[0] == before:
            continue
        changed[path] = before
    return changed


def _between(folder: str, old: str | None, new: str | None) -> list[tuple[str, str, str]]:
    """Each path under `folder` that differs between two commits, with both ids."""
    if old == new:
        return []
    if not (old and new):
        empty = Git(folder, "hash-object", "-t", "tree", os.devnull).output().decode().strip()
        old, new = old or empty, new or empty
    output = Git(folder, "diff-tree", "-r", "-z", "--no-renames", "--relative", old, new, "--").output()
    words = os.fsdecode(output).split("\0")
    moved = []
    for summary, path in zip(words[::2], words[1::2], strict=False):
        old_mode, new_mode, old_id, new_id, _ = summary[1:].split(" ")
        moved.append((path, committed_id(old_mode, old_id), committed_id(new_mode, new_id)))
    return moved
