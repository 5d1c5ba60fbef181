"""Finds a folder's git repository by reading `.git`, which is far cheaper than asking git."""

import os


class Repository:
    def __init__(self, top: str, git_dir: str, common_dir: str) -> None:
        self.top = top  # the root of this work tree
        self.git_dir = git_dir
        self.common_dir = common_dir  # shared by all the worktrees of one repository


def ancestors(folder: str) -> list[str]:
    """An absolute folder and those above it, nearest first."""
    chain = [folder]
    while (parent := os.path.dirname(chain[-1])) != chain[-1]:
        chain.append(parent)
    return chain


def contains(folder: str, path: str) -> bool:
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def repository_at(top: str) -> Repository | None:
    git_dir = os.path.join(top, ".git")
    if os.path.isfile(git_dir):
        git_dir = _follow(git_dir, "gitdir: ")
    if not os.path.isfile(os.path.join(git_dir, "HEAD")):
        return None
    pointer = os.path.join(git_dir, "commondir")
    return Repository(top, git_dir, _follow(pointer) if os.path.isfile(pointer) else os.path.realpath(git_dir))


def find_repository(folder: str) -> Repository | None:
    return next(filter(None, map(repository_at, ancestors(folder))), None)


def is_known_to_git(repository: Repository) -> bool:
    """Any unpacked archive can hold a `.git` that points at the user's repository. Only for a worktree does that
    repository point back."""
    dot_git = os.path.join(repository.top, ".git")
    if dot_git == repository.common_dir:
        return True
    pointer = os.path.join(repository.git_dir, "gitdir")
    is_listed = os.path.dirname(repository.git_dir) == os.path.join(repository.common_dir, "worktrees")
    return is_listed and os.path.isfile(pointer) and _follow(pointer) == dot_git


def _follow(pointer_file: str, prefix: str = "") -> str:
    with open(pointer_file, "rb") as file:
        target = os.fsdecode(file.read(4096)).rstrip("\r\n").removeprefix(prefix)
    return os.path.realpath(os.path.join(os.path.dirname(pointer_file), target))
