"""Finds the project's files from the paths that a runner prints."""

import os
import re
from collections.abc import Iterable
from functools import cached_property, lru_cache
from typing import Literal

from oracle_hook.evidence.model import Where
from oracle_hook.results import Failure
from oracle_hook.text import clip, plain

Frame = tuple[str, int | None]

MESSAGE_LIMIT = 1000
_SKIPPED_FOLDERS = {"node_modules", "target", "vendor", "venv", "__pycache__", "dist", "build"}
_MAX_FOLDERS = 2000
_INSTALLED_PYTHON = re.compile(r"(^|/)lib/python\d")


class Places:
    def __init__(self, where: Where) -> None:
        self.where = where
        self.file = lru_cache(maxsize=4096)(self._file)

    @cached_property
    def folders(self) -> list[str]:
        """Where a wrapper may have gone before it started the runner, nearest first."""
        found = [str(self.where.cwd)]
        for folder in found:
            try:
                with os.scandir(folder) as entries:
                    names = sorted(entry.name for entry in entries if entry.is_dir(follow_symlinks=False))
            except OSError:
                continue
            found += [f"{folder}/{name}" for name in names if name[0] != "." and name not in _SKIPPED_FOLDERS]
            if len(found) > _MAX_FOLDERS:
                break
        return found[:_MAX_FOLDERS]

    def _file(self, printed: str) -> str | None:
        """Relative to the project. None unless it is a file of the project."""
        path = os.path.join(self.where.cwd, printed)
        if not os.path.isfile(path):
            if os.path.isabs(printed) or printed.startswith(("..", "<", "node:")):
                return None
            matches = [match for folder in self.folders if os.path.isfile(match := f"{folder}/{printed}")]
            if len(matches) != 1:
                return None
            path = matches[0]
        real = Where(self.where.root.resolve(), self.where.cwd)
        file = self.where.project_path(path) or real.project_path(os.path.realpath(path))
        return None if file is None or _INSTALLED_PYTHON.search(file) else file

    def failure(
        self, id: str | None, message: str, frames: Iterable[Frame], kind: Literal["test", "error"] = "test"
    ) -> Failure:
        """`frames` go from the innermost outwards; the first in the project is the failure's place."""
        own = [(file, line) for printed, line in frames if (file := self.file(printed))]
        innermost, number = own[0] if own else (None, None)
        trace = tuple(dict.fromkeys(file for file, _ in own))
        lines = [line.rstrip() for line in plain(message).splitlines() if line.strip()]
        return Failure(id, clip("\n".join(lines).strip(), MESSAGE_LIMIT) or "failed", innermost, number, trace, kind)
