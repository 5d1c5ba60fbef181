"""What git knows of a turn's past: which commits the turn wrote, and what a worktree held when the turn began.

A pull, a merge, a rebase or a checkout moves HEAD to commits that someone else wrote. Their changes lie between the
turn's two snapshots, but they are not its work. A commit is the turn's *own* if the reflog says that it was written in
one of the session's worktrees during the turn, or if it is new and neither a fetch nor another worktree accounts for
it. Walking down from HEAD through the turn's own commits ends at its *bases*: what the turn built on.
"""

import os
import tempfile
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass

from oracle_hook.config import CONFIG_FILE, SERVO_MANIFEST, SERVO_ORACLE, SetUp, read_set_up
from oracle_hook.workspace.compare import Differences, between_commits, differences
from oracle_hook.workspace.contents import read_earlier, read_now
from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.kinds import is_worth_reading
from oracle_hook.workspace.locate import find_worktree
from oracle_hook.workspace.snapshot import ABSENT, Copies, Snapshot, take_snapshot

_MOST_COMMITS = 1000
_MOST_FILES_TO_MERGE = 200
_FORMAT = "--format=%H%x00%P%x00%at%x00%s%x00%gd%x00%gs"


@dataclass(frozen=True)
class _Commit:
    """As `git log` shows it. From the reflog, it also has when and how HEAD came to it."""

    id: str
    parents: list[str]
    authored: int
    subject: str
    reached: int
    action: str

    @property
    def identity(self) -> tuple[int, str]:
        """What stays the same when it is rebased or cherry-picked."""
        return self.authored, self.subject

    @property
    def was_written(self) -> bool:
        return self.action.startswith(("commit", "revert", "am:")) or ": Merge made by" in self.action


def _ask(folder: str, *words: str) -> list[str]:
    return os.fsdecode(Git(folder, *words).output()).split("\n")[:-1]


def _log(folder: str, *words: str) -> list[_Commit]:
    commits = []
    for line in _ask(folder, "log", "--no-show-signature", "--date=unix", f"-{_MOST_COMMITS}", _FORMAT, *words, "--"):
        id, parents, authored, subject, selector, action = line.split("\0")
        reached = selector.partition("{")[2].rstrip("}")
        commits.append(_Commit(id, parents.split(), int(authored or 0), subject, int(reached or 0), action))
    return commits


def _reflog(folder: str, since: float) -> tuple[list[_Commit], list[_Commit]]:
    """HEAD's moves since then, and those before. Both have the newest first."""
    moves: list[_Commit] = []
    with suppress(GitFailed):
        moves = _log(folder, "--walk-reflogs", "HEAD")
    for index, move in enumerate(moves):
        is_too_close_to_tell = move.reached == int(since)
        if move.reached < int(since) or (is_too_close_to_tell and move.was_written and _is_older(folder, move, since)):
            return moves[:index], moves[index:]
    return moves, []


def _is_older(folder: str, commit: _Commit, since: float) -> bool:
    """git's own times are whole seconds. The file that holds a new commit has a finer one."""
    worktree = find_worktree(folder)
    try:
        return (
            not worktree or os.path.getmtime(f"{worktree.common_dir}/objects/{commit.id[:2]}/{commit.id[2:]}") < since
        )
    except OSError:
        return True


def last_changed(root: str, path: str) -> float:
    """For a file that has gone, this is its folder's time: the latest at which it can have gone."""
    full = os.path.join(root, path)
    while not os.path.lexists(full):
        full = os.path.dirname(full)
    return os.lstat(full).st_ctime


def snapshot_as_of(root: str, since: float, copies: Copies) -> Snapshot | None:
    """For a worktree of which none was taken then. A file that has changed since is taken to have been as committed."""
    now, then = take_snapshot(root, None, copies), Snapshot()
    if now is None or "" not in now.heads:
        return None
    for prefix, head in now.heads.items():
        later, earlier = _reflog(os.path.join(root, prefix), since)
        then.heads[prefix] = head
        if earlier:
            then.heads[prefix] = earlier[0].id
        elif later:  # the worktree is younger than that, and began with this commit
            then.heads[prefix] = later[-1].id
    then.files = {path: content for path, content in now.files.items() if last_changed(root, path) < since}
    then.committed = {path: content for path, content in now.committed.items() if path in then.files}
    return then


def set_up_as_of(root: str, snapshot: Snapshot | None, copies: Copies) -> SetUp:
    """The gate's own files in that snapshot. One that git ignores is taken as it is now."""
    set_up = read_set_up(root)
    changed = differences(root, snapshot, take_snapshot(root, snapshot)) or {}
    wanted = {name: changed[name] for name in (CONFIG_FILE, SERVO_MANIFEST, SERVO_ORACLE) if name in changed}
    if snapshot is None or not wanted:
        return set_up
    earlier = read_earlier(root, snapshot, {name: old for name, old in wanted.items() if old != ABSENT}, copies)
    set_up = {name: text for name, text in set_up.items() if name not in wanted}
    set_up |= {name: data.decode("latin-1") for name, data in earlier.items()}
    return {CONFIG_FILE: set_up[CONFIG_FILE]} if CONFIG_FILE in set_up else set_up


def is_merged(snapshot: Snapshot | None, into: str, commit: str = "HEAD") -> bool:
    """Whether all that a worktree holds is committed, and part of the history of the other."""
    if snapshot is None or snapshot.files or "" not in snapshot.heads:
        return False
    try:
        Git(into, "merge-base", "--is-ancestor", snapshot.heads[""], commit).output()
    except GitFailed:
        return False
    return True


@dataclass(frozen=True)
class TurnHistory:
    root: str
    start: Snapshot
    now: Snapshot
    since: float
    copies: Copies
    own_worktrees: Sequence[str]  # the others in which this session has worked
    other_worktrees: Sequence[str]

    def without_imports(self, changed: Differences) -> Differences:
        """What is left of `changed` for the turn to answer for, each path with the version that it started from."""
        left = dict(changed)
        for prefix in self.now.heads.keys() & self.start.heads.keys():
            with suppress(GitFailed):
                self._leave_out_imports(prefix, left)
        return left

    def _leave_out_imports(self, prefix: str, left: Differences) -> None:
        folder, pinned = os.path.join(self.root, prefix), self.start.heads[prefix]
        tips = _ask(folder, "rev-list", "--no-walk", "--ignore-missing", "HEAD", "MERGE_HEAD")
        if tips == [pinned]:
            return
        bases, buried = self._bases(folder, pinned, tips)
        # The turn's own work, which came back under someone else's commits.
        own_files: set[str] = set()
        for commit in buried:
            own_files.update(path for path, _, _ in between_commits(folder, commit.parents[0], commit.id))
        versions: dict[str, list[tuple[str, str]]] = {}  # a base's version of a file, and the one that it grew from
        for base in bases:
            forked = {path: old for path, old, _ in between_commits(folder, _fork(folder, pinned, base), base)}
            for path, _, new in between_commits(folder, pinned, base):
                if prefix + path in left and path not in own_files:
                    versions.setdefault(prefix + path, []).append((new, forked.get(path, new)))
        committed = {prefix + path: new for path, _, new in between_commits(folder, pinned, self.now.heads[prefix])}
        room = _MOST_FILES_TO_MERGE
        for path, imported in versions.items():
            if self.now.files.get(path, committed.get(path, ABSENT)) in (version for version, _ in imported):
                del left[path]
            elif room and is_worth_reading(path):
                room -= 1
                self._start_from_the_nearest(path, imported, left)

    def _bases(self, folder: str, pinned: str, tips: list[str]) -> tuple[list[str], list[_Commit]]:
        """The bases other than the pinned commit, and the turn's own commits that lie below them."""
        new = _log(folder, "--topo-order", *tips, f"^{pinned}")
        own = self._own_commits(folder, pinned, tips, new)
        reached, buried = dict.fromkeys(tips), []
        for commit in new:
            if commit.id in own and commit.id in reached:
                reached.update(dict.fromkeys(commit.parents))
            elif commit.id in own and len(commit.parents) == 1:
                buried.append(commit)
        bases = [id for id in reached if id not in own]
        if len(bases) > 1:
            bases = _ask(folder, "merge-base", "--independent", *bases)
        return [base for base in bases if base != pinned], buried

    def _own_commits(self, folder: str, pinned: str, tips: list[str], new: list[_Commit]) -> set[str]:
        moves, earlier_moves = _reflog(folder, self.since)
        moves += [move for other in self.own_worktrees for move in _reflog(other, self.since)[0]]
        written = {move.identity for move in moves if move.was_written}
        own = {commit.id for commit in new if commit.identity in written}
        recent = [commit for commit in new if commit.id not in own and commit.authored >= int(self.since)]
        if not recent:
            return own
        not_fetched = _ask(folder, "rev-list", "--ignore-missing", *tips, "--not", pinned, "--remotes", "FETCH_HEAD")
        known = {move.identity for move in earlier_moves}
        for other in self.other_worktrees:
            known.update(move.identity for move in _reflog(other, 0)[0] if move.was_written)
        for commit in recent:
            is_new = commit.authored > int(self.since) or not _is_older(folder, commit, self.since)
            if is_new and commit.id in not_fetched and commit.identity not in known:
                own.add(commit.id)
        return own

    def _start_from_the_nearest(self, path: str, imported: list[tuple[str, str]], left: Differences) -> None:
        """Both sides changed the file. The turn began from its own version, an imported one, or their merge."""

        def read(content_id: str) -> bytes:
            if content_id == ABSENT:
                return b""
            return read_earlier(self.root, self.start, {path: content_id}, self.copies).get(path, b"")

        pinned, now = read(left[path]), read_now(self.root, path) or b""
        candidates = {left[path]: pinned}
        for version, ancestor in imported:
            candidates[version] = read(version)
            if merged := _merged(pinned, read(ancestor), candidates[version]):
                name = f"merged-{os.urandom(8).hex()}"
                self.copies.keep(name, merged)
                candidates[name] = merged
        left[path] = min(candidates, key=lambda name: _distance(candidates[name], now))
        if candidates[left[path]] == now:
            del left[path]


def _fork(folder: str, first: str, second: str) -> str:
    try:
        return _ask(folder, "merge-base", first, second)[0]
    except GitFailed:
        return first  # their histories never meet


def _merged(ours: bytes, ancestor: bytes, theirs: bytes) -> bytes | None:
    """Where they conflict, theirs stands."""
    with tempfile.TemporaryDirectory(prefix="oracle-hook-") as scratch:
        for name, data in (("ours", ours), ("ancestor", ancestor), ("theirs", theirs)):
            with open(os.path.join(scratch, name), "wb") as file:
                file.write(data)
        try:
            return Git(scratch, "merge-file", "--stdout", "--theirs", "ours", "ancestor", "theirs").output()
        except GitFailed:
            return None


def _distance(first: bytes, second: bytes) -> int:
    lines = Counter(first.splitlines())
    lines.subtract(second.splitlines())
    return sum(map(abs, lines.values()))
