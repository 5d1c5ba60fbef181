"""Finds the project's own files in a stack trace of any language."""

import os
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import unquote

from oracle_hook.evidence.model import Where

# The end of a path and its line: a.js:3, "a.py", line 3, a.cs:line 3, a.t line 3, a.bats, line 3.
_PATH_END = re.compile(r'\.[A-Za-z]\w{0,9}(?=(?::|:line |"?,? line )(\d{1,9}))')
_PATH_START = re.compile(r"""(?:^|[ ("'\[])(?=[^ ("'])""")
_JVM_FRAME = re.compile(r"at (?:\S*/)?((?:[a-z_]\w*\.)*)[^(]*\((\w+\.(java|kt|groovy|scala))$")
_JVM_FOLDERS = {"java": ["java"], "kt": ["kotlin", "java"], "groovy": ["groovy"], "scala": ["scala"]}
_MAX_LINE = 600
_MAX_STARTS = 8


class Place(NamedTuple):
    file: str | None = None
    line: int | None = None
    trace: tuple[str, ...] = ()


def path_of(printed: str) -> str:
    """A path, from a path or a file URL."""
    if not printed.startswith("file:"):
        return printed
    return "/" + unquote(printed.removeprefix("file:").removeprefix("//localhost")).lstrip("/")


class Places:
    """Only a file that exists counts: a trace also holds paths of other machines, and text that looks like one."""

    def __init__(self, where: Where, module: str = "") -> None:
        self._where = where
        self._module = module  # the Maven or Gradle module that wrote the report
        self.file = lru_cache(maxsize=4096)(self._file)
        self._frame_file = lru_cache(maxsize=4096)(self._find_frame_file)

    def locate(self, stack: str, file: str | None = None, line: int | None = None, package: str = "") -> Place:
        """The innermost frame in the test's own `file`, else that file's `line`, else the innermost in the project."""
        frames = [
            (found, int(end[1]))
            for text in stack.splitlines()
            for end in _PATH_END.finditer(text, 0, _MAX_LINE)
            if (found := self._frame_file(text[: end.end()].lstrip(), package))
        ]
        trace = tuple(dict.fromkeys(found for found, _ in frames))
        if frames and frames[0][0].endswith(".py"):
            frames.reverse()  # Python prints the innermost frame last
        own = [frame for frame in frames if frame[0] == file] + ([(file, line)] if file and line else [])
        return Place(*[*own, *frames, (file, None)][0], trace)

    def _file(self, printed: str) -> str | None:
        path = path_of(printed)
        for base in (self._where.cwd, self._where.root):
            if os.path.isfile(full := os.path.join(base, path)):
                return self._where.project_path(full)
        return None

    def _find_frame_file(self, text: str, package: str) -> str | None:
        for candidate in self._candidates(text, package):
            if found := self.file(candidate):
                return found
            if candidate.startswith(("/", "file:")):
                break  # the rest would be pieces of a library's path
        return None

    def _candidates(self, text: str, package: str) -> Iterator[str]:
        if frame := _JVM_FRAME.match(text):
            for language in _JVM_FOLDERS[frame[3]]:
                for source_set in ("test", "main"):
                    yield os.path.join(self._module, "src", source_set, language, *frame[1].split("."), frame[2])
        if text.endswith(".go") and "/" not in text:  # go prints the bare name; the import path holds the folder
            folders = package.split("/")[-_MAX_STARTS:]
            yield from (os.path.join(*folders[start:], text) for start in range(len(folders)))
        # A path may hold spaces, so each word may start it.
        yield from (text[start.end() :] for start in list(_PATH_START.finditer(text))[-_MAX_STARTS:])
