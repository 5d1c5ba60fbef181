"""Which files differ between two snapshots. Content decides, so a commit of the same bytes is no change."""

import os

from oracle_hook.store.records import project_dir, read_or_none, write_if_possible
from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.kinds import is_bookkeeping, is_code
from oracle_hook.workspace.snapshot import ABSENT, Hasher, Snapshot, committed_id

# Each changed path, with the content id that it had. None, where one is expected, means that anything may have changed.
Differences = dict[str, str]
_OUTPUT_ENDINGS = (".log", ".pyc", ".tsbuildinfo", ".lcov", ".sarif", ".tap", ".coverage", ".eslintcache")
_OUTPUT_WORDS = ("coverage", "junit", "report", "result")


def differences(
    root: str, old: Snapshot | None, new: Snapshot | None, *, new_is_now: bool = True
) -> Differences | None:
    if old is None or new is None:
        return None
    if old.heads == new.heads and old.files == new.files:
        return {}
    # Where no commit moved a path, the id that one tree knows from its commit holds for the other too.
    old_commit, new_commit = new.committed | old.committed, old.committed | new.committed
    changed = {}
    for prefix in old.heads.keys() | new.heads.keys():
        try:
            moved = between_commits(os.path.join(root, prefix), old.heads.get(prefix), new.heads.get(prefix))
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


def between_commits(folder: str, old: str | None, new: str | None) -> list[tuple[str, str, str]]:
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


def changed_files(
    root: str, old: Snapshot | None, new: Snapshot | None, *, new_is_now: bool = True
) -> Differences | None:
    """What differs between two snapshots, apart from litter."""
    changed = differences(root, old, new, new_is_now=new_is_now)
    if not (changed and old and new):
        return changed
    return Litter(root).leave_out(changed, old, new)


class Litter:
    """The files that the checks write, learned by watching them run. They are no change, ignored by git or not.

    Someone may save a file while the checks run, and a formatter rewrites real files. So litter is never tracked and
    never code. A run must have written it, and either its name says what it is, or the next run changed it again
    although nobody had touched it between the two. A generator does that, and a formatter does not.
    """

    def __init__(self, root: str) -> None:
        self._root, self._path = root, os.path.join(project_dir(root), "litter.json")
        record = read_or_none(self._path) or {}
        # An earlier release put files in `paths` on less evidence.
        self._paths: set[str] = {*filter(_is_named_as_output, record.get("paths", ())), *record.get("generated", ())}
        self._written: dict[str, str] = record.get("written", {})  # the other files, as the last run left them

    def leave_out(self, changed: Differences, old: Snapshot, new: Snapshot) -> Differences:
        litter = self._untracked({path: changed[path] for path in self._paths & changed.keys()}, old, new)
        return {path: old_id for path, old_id in changed.items() if path not in litter}

    def learn(self, during_run: Differences, before: Snapshot, after: Snapshot, *, all_checks_ran: bool) -> None:
        candidates = {path for path in self._untracked(during_run, before, after) if not is_code(path)}
        paths = {
            path
            for path in candidates
            if path in self._paths or _is_named_as_output(path) or self._written.get(path) == during_run[path]
        }
        written = {path: after.files[path] for path in candidates - paths if path in after.files}
        # What a whole run left untouched is the checks' no longer.
        paths |= {
            path
            for path in self._paths
            if path in after.files and (not all_checks_ran or before.stamps.get(path) != after.stamps.get(path))
        }
        if (paths, written) != (self._paths, self._written):
            self._paths, self._written = paths, written
            named = set(filter(_is_named_as_output, paths))
            write_if_possible(
                self._path, {"paths": sorted(named), "generated": sorted(paths - named), "written": written}
            )

    def _untracked(self, changed: Differences, old: Snapshot, new: Snapshot) -> set[str]:
        """At both moments. A file that exists, and that a snapshot does not list, is as it was committed."""
        untracked = set()
        for path in changed.keys() - old.committed.keys() - new.committed.keys():
            was_untracked = path in old.files or changed[path] == ABSENT
            if was_untracked and (path in new.files or not os.path.lexists(os.path.join(self._root, path))):
                untracked.add(path)
        return untracked


def _is_named_as_output(path: str) -> bool:
    return path.endswith(_OUTPUT_ENDINGS) or (path.endswith(".xml") and any(word in path for word in _OUTPUT_WORDS))
