"""One checkout of a repository among its other worktrees: whose file a path is, and where we have the same one."""

import os
from functools import cached_property
from pathlib import Path

from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.locate import Worktree, find_worktree, in_every_worktree, is_known_to_git

_INSTALLED_NAMES = ("node_modules", "site-packages", ".git")
_INSTALLED_MARKS = ("pyvenv.cfg", "conda-meta")


class Checkout:
    def __init__(self, worktree: Worktree, others: list[Path]) -> None:
        self.top, self.others = Path(worktree.top), others
        self.scratch = Path(worktree.git_dir, "oracle-hook")  # git deletes it with the worktree
        self.is_linked = os.path.realpath(worktree.git_dir) != worktree.common_dir
        main = Path(worktree.common_dir).parent
        self.main = main if self.is_linked and main in others else None  # a bare repository has none
        self.nested = [other for other in others if other.is_relative_to(self.top)]
        self._innermost_first = sorted([self.top, *others], key=lambda top: -len(top.parts))

    @staticmethod
    def among_others(root: Path) -> "Checkout | None":
        """None unless the repository has other worktrees."""
        worktree = find_worktree(os.path.realpath(root))
        if worktree is None or not (worktree.git_dir == worktree.common_dir or is_known_to_git(worktree)):
            return None
        others = [Path(top) for top in in_every_worktree(worktree.top) if top != worktree.top]
        return Checkout(worktree, others) if others else None

    def owner(self, path: Path) -> Path | None:
        """The top of the checkout that the path leads into."""
        real = Path(os.path.realpath(path))
        return next((top for top in self._innermost_first if real.is_relative_to(top)), None)

    def twin(self, path: Path) -> Path | None:
        """Our place for what is another checkout's own, whether or not we have it. None for any other path, such as
        that of a third party's package which is installed there."""
        owner = self.owner(path)
        if owner is None or owner == self.top:
            return None
        relative = Path(os.path.realpath(path)).relative_to(owner)
        for folder in (relative, *relative.parents)[:-1]:
            has_mark = any(os.path.exists(owner / folder / mark) for mark in _INSTALLED_MARKS)
            if has_mark or folder.name in _INSTALLED_NAMES:
                return None
        return self.top / relative

    def in_main(self, ours: Path) -> Path | None:
        return self.main / ours.relative_to(self.top) if self.main else None

    def files_named(self, name: str) -> list[Path]:
        return [path for path in self._files.get(name, ()) if os.path.isfile(path)]

    def files_with(self, texts: list[str]) -> list[str]:
        patterns = [word for text in texts for word in ("-e", text)]
        return _ask(self.top, "grep", "-zlIF", "--untracked", *patterns)

    @cached_property
    def not_generated(self) -> list[Path]:
        """Our places for what git ignores in the main checkout, and we lack."""
        ignored = _ask(self.main, "ls-files", "-zoi", "--exclude-standard", "--directory") if self.main else []
        return [self.top / path for path in ignored if not os.path.lexists(self.top / path)]

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        by_name: dict[str, list[Path]] = {}
        for path in _ask(self.top, "ls-files", "-zco", "--exclude-standard", *(f"-x{n}" for n in _INSTALLED_NAMES)):
            by_name.setdefault(os.path.basename(path), []).append(self.top / path)
        return by_name


def _ask(folder: Path, *words: str) -> list[str]:
    try:
        return os.fsdecode(Git(str(folder), *words).output()).split("\0")[:-1]
    except GitFailed:  # which is also how `grep` finds nothing
        return []
