"""Lists a project's files."""

from contextlib import suppress
from os import fsdecode

from oracle_hook.workspace.git import Git, GitFailed
from oracle_hook.workspace.tree import Tree


def list_files(root: str, tree: Tree | None) -> set[str]:
    """Those that git tracks, and the others that `tree` holds. Some may have been deleted."""
    files = set(tree.files if tree else ())
    with suppress(GitFailed):
        files.update(fsdecode(Git(root, "ls-files", "-z").output()).split("\0")[:-1])
    return files
