"""Which test files a check's command would run. A shortcut must not run others: they may need a server, or be red."""

import os
import re
from fnmatch import fnmatch
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.evidence.commands import named_paths

_NODE_FINDS = re.compile(r"(?:(?:^|/)test/.*|(?:^|/)test(?:-[^/]*)?|[._-]test)\.[cm]?js$")


class Scope:
    def __init__(self, root: Path, check: Check, runner: str) -> None:
        self._cwd, self._runner = check.cwd, runner
        # These keep their own command, and are only filtered.
        self._filters_itself = runner in ("pytest", "unittest", "cargo")
        self._named = [os.path.normpath(path) for path in named_paths(check.run, runner, root / check.cwd)]

    def holds(self, file: str) -> bool:
        if self._filters_itself:
            return True
        path = os.path.relpath(f"/{file}", f"/{self._cwd}")
        if path.startswith("../"):
            return False
        if self._runner == "go":
            return any(_in_go_pattern(os.path.dirname(path) or ".", pattern) for pattern in self._named or ["."])
        if any(fnmatch(path, named) or fnmatch(path, named.replace("**/", "")) for named in self._named):
            return True
        is_inside = not self._named or any(named == "." or path.startswith(f"{named}/") for named in self._named)
        return is_inside and (self._runner != "node" or bool(_NODE_FINDS.search(path)))


def _in_go_pattern(folder: str, pattern: str) -> bool:
    if not pattern.endswith("..."):
        return folder == pattern
    is_hidden = any(part == "testdata" or part.startswith("_") for part in folder.split("/"))
    return f"{folder}/".startswith(pattern.removesuffix("...")) and not is_hidden
