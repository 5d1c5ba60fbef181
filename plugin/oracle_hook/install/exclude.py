"""Keeps files out of `git status` through `.git/info/exclude`, which nobody commits."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

from oracle_hook.install.changes import LOCK_WAIT_SECONDS, TEMPORARY_FILES
from oracle_hook.store.files import Lock, write_atomically
from oracle_hook.workspace.locate import find_worktree


def hide_from_git(root: Path, files: Iterable[Path]) -> None:
    """Hides `files` and our temporary files. Does nothing outside a repository."""
    repository = find_worktree(str(root))
    if repository is None:
        return
    patterns = [TEMPORARY_FILES, *(_pattern(os.path.relpath(file, repository.top)) for file in files)]
    exclude = Path(os.path.realpath(Path(repository.common_dir, "info", "exclude")))
    # The repository's other worktrees and projects share this file.
    with Lock(repository.common_dir, LOCK_WAIT_SECONDS):
        old = exclude.read_bytes() if exclude.exists() else b""
        present = set(old.splitlines())
        if added := [line + b"\n" for line in map(os.fsencode, patterns) if line not in present]:
            separator = b"\n" if old and not old.endswith(b"\n") else b""
            write_atomically(exclude, old + separator + b"".join(added), durable=True)


def _pattern(path: str) -> str:
    # A pattern cannot spell a line break, but `?` matches one.
    return "/" + re.sub(r"[\r\n]", "?", re.sub(r"[\\*?\[]", r"\\\g<0>", path))
