"""Which test files a check's command would run. A shortcut must not run others: they may need a server, or be red."""

import os
import re
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.evidence.commands import named_paths, runner_position

_NODE_FINDS = re.compile(r"(?:(?:^|/)test/.*|(?:^|/)test(?:-[^/]*)?|[._-]test)\.[cm]?js$")
_FILTER = re.compile(r"--?(?:test\.)?run=|--testPathPattern|--(?:findRelatedTests|onlyChanged|changed|shard)")
_TAKE_A_VALUE = frozenset(
    "-c --config --reporter --reporters --project --selectProjects --env --environment --import --require --loader "  # noqa: SIM905
    "--test-reporter -t --testNamePattern -tags -timeout -coverprofile -skip -p --package --features -F --profile "
    "--target --manifest-path --exclude --test --bin --skip".split()
)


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


def has_own_filter(runner: str, words: Sequence[str]) -> bool:
    """Ours would replace such a filter, or be added to it, and so run tests that the user left out."""
    if runner in ("pytest", "unittest"):
        return False
    options = [word for word in words[runner_position(words, runner) or 0 :] if (runner, word) != ("vitest", "run")]
    return any(
        bool(_FILTER.match(word)) or not (word.startswith("-") or before in _TAKE_A_VALUE or word.isdecimal())
        for before, word in zip(["", *options], options, strict=False)
    )


def _in_go_pattern(folder: str, pattern: str) -> bool:
    if not pattern.endswith("..."):
        return folder == pattern
    is_hidden = any(part == "testdata" or part.startswith("_") for part in folder.split("/"))
    return f"{folder}/".startswith(pattern.removesuffix("...")) and not is_hidden
