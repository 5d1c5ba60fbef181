"""Tells which file a test of node's runner is in. The runner says so only for a test that fails."""

import os
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from oracle_hook.evidence.runners.places import Places

_TITLE = re.compile(r"""\b(?:test|it|describe|suite)(?:\.\w+)?\(\s*(['"`])((?:\\.|(?!\1)[^\\\n]){0,300})\1""")
_SOURCE = re.compile(r"\.[cm]?[jt]sx?$")
_MAX_BYTES = 1 << 20


class NodeFiles:
    def __init__(self, places: Places) -> None:
        self._places = places
        self._last = ""

    @cached_property
    def _unclaimed(self) -> dict[str, list[str]]:
        """For each title, the files that declare it, in the order in which node runs them."""
        titles: dict[str, list[str]] = {}
        for path in sorted(self._test_files()):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as source:
                text = source.read(_MAX_BYTES)
                if "node:test" in text and (file := self._places.file(path)):
                    for _, title in _TITLE.findall(text):
                        titles.setdefault(re.sub(r"\\(.)", r"\1", title), []).append(file)
        return titles

    def _test_files(self) -> list[str]:
        paths = []
        for folder in self._places.folders:
            with suppress(OSError):
                paths += [f"{folder}/{name}" for name in os.listdir(folder) if _SOURCE.search(name)]
        start = len(str(self._places.where.root))
        return [path for path in paths if re.search("test|spec", path[start:]) and Path(path).is_file()]

    def claim(self, title: str, known: str | None) -> str | None:
        """The file of the next top-level test or suite. `known` is what the runner said."""
        files = self._unclaimed.get(title, [])
        file = known or next((file for file in files if file >= self._last), files[0] if files else None)
        if file in files and len(files) > 1:
            files.remove(file)
        self._last = file or self._last
        return file
