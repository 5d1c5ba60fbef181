"""Records a project's content, through git where there is one. Nothing in the project or its repository is written."""

import os

from oracle_hook.workspace import kinds
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.hashing import Hasher
from oracle_hook.workspace.index import read_index
from oracle_hook.workspace.repository import Repository, find_repository, repository_at
from oracle_hook.workspace.tree import ABSENT, Tree, committed_id

MAX_LOOSE_FILES = 200_000  # that no commit holds
_STATUS = ("status", "--porcelain=v2", "-z", "-uall", "--branch", "--no-ahead-behind", "--no-renames")


class _TooManyFiles(Exception):
    pass


def take_snapshot(root: str, known: Tree | None = None, copies: Copies | None = None) -> Tree | None:
    """None past the limit. `known` is an earlier tree: its unchanged files are neither read nor copied again."""
    scan = _Scan(root)
    try:
        scan.folder("", scan.home)
    except _TooManyFiles:
        return None
    tree = scan.tree
    hasher = Hasher(root, known, copies, "sha256" if len(tree.heads.get("", "")) == 64 else "sha1")
    for path in sorted(scan.paths, key=_urgency):
        tree.files[path], stamp = hasher.identify(path)
        if stamp:
            tree.stamps[path] = stamp
    return tree


def _urgency(path: str) -> tuple[bool, bool, str]:
    """The room for reading and for copies is limited, and the guard needs tests and top-level settings most."""
    return not kinds.is_worth_reading(path), "/" in path and "test" not in path and "spec" not in path, path


class _Scan:
    """Collects the commits, and the paths that may differ from them."""

    def __init__(self, root: str) -> None:
        self.root = root
        self.home = find_repository(root)
        self.tree = Tree()
        self.paths: set[str] = set()

    def folder(self, prefix: str, repository: Repository | None) -> None:
        try:
            if repository and self._ask_git(prefix, repository):
                return
        except GitFailed:
            pass  # git is absent, or refuses this repository
        self._walk(prefix)

    def _ask_git(self, prefix: str, repository: Repository) -> bool:
        """False for a folder of which git knows nothing, because the repository around it ignores it."""
        folder = os.path.join(self.root, prefix)
        inside = folder[len(repository.top) :].lstrip("/")  # git's paths start at its own top
        status = Git(folder, *_STATUS, "--ignore-submodules=all", *(("--", ".") if inside else ()))
        try:
            index = read_index(self.root, prefix, repository)
        finally:
            head, tracked, untracked = _read_status(status.output(), len(inside))
        if inside and index["is_empty"] and not tracked and not untracked:
            return False
        if head:
            self.tree.heads[prefix] = head
        for path, content_id in (index["hidden"] | tracked).items():
            if self._add(prefix + path) and content_id != ABSENT:
                self.tree.committed[prefix + path] = content_id
        marked = tuple(
            path.rpartition("/")[0] + "/" for path in untracked if path.rpartition("/")[2] in kinds.TOOL_FOLDER_MARKS
        )
        nested = [f"{path}/" for path in index["submodules"]]
        for path in untracked:
            if not (path.startswith(marked) or kinds.is_in_tool_folder(path)):
                nested.append(path) if path.endswith("/") else self._add(prefix + path)
        for path in nested:
            self._nested(prefix + path)
        return True

    def _nested(self, prefix: str) -> None:
        repository = repository_at(os.path.join(self.root, prefix[:-1]))
        # Another worktree of this repository is another session's workspace.
        is_worktree = repository and self.home and repository.common_dir == self.home.common_dir
        if not is_worktree and not kinds.is_bookkeeping(prefix):
            self.folder(prefix, repository)

    def _walk(self, top: str) -> None:
        pending = [top]
        while pending:
            prefix = pending.pop()
            try:
                entries = {entry.name: entry for entry in os.scandir(os.path.join(self.root, prefix))}
            except OSError:
                continue
            if prefix != top and any(mark in entries for mark in kinds.TOOL_FOLDER_MARKS):
                continue
            if prefix != top and ".git" in entries:
                self._nested(prefix)
                continue
            for name, entry in entries.items():
                if name in kinds.TOOL_FOLDERS:
                    continue
                if not entry.is_dir(follow_symlinks=False):
                    self._add(prefix + name)
                elif not kinds.is_bookkeeping(f"{prefix}{name}/"):
                    pending.append(f"{prefix}{name}/")

    def _add(self, path: str) -> bool:
        if kinds.is_bookkeeping(path):
            return False
        self.paths.add(path)
        if len(self.paths) > MAX_LOOSE_FILES:
            raise _TooManyFiles
        return True


def _read_status(output: bytes, skip: int) -> tuple[str | None, dict[str, str], list[str]]:
    """The commit; each changed path with its id in that commit; and the untracked paths."""
    head, tracked, untracked = None, {}, []
    for line in os.fsdecode(output).split("\0"):
        if line.startswith("? "):
            untracked.append(line[2 + skip :])
        elif line.startswith("1 "):
            fields = line.split(" ", 8)
            tracked[fields[8][skip:]] = committed_id(fields[3], fields[6])
        elif line.startswith("u "):
            fields = line.split(" ", 10)
            tracked[fields[10][skip:]] = committed_id(fields[4], fields[8])
        elif line.startswith("# branch.oid ") and not line.endswith("(initial)"):
            head = line.rpartition(" ")[2]
    return head, tracked, untracked
