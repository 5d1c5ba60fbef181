"""Finds a failure's place among the project's own files.

A reader that knows its tool's stack traces hands over the frames. A report file may come from any tool, so its traces
are searched for whatever looks like a path and a line. Either way only a file that exists counts: a trace also holds
the paths of libraries and of other machines.
"""

import os
import re
from collections.abc import Iterable, Iterator
from functools import cached_property, lru_cache
from typing import Literal
from urllib.parse import unquote

from oracle_hook.evidence.model import Where
from oracle_hook.results import Failure
from oracle_hook.text import clip, plain

Frame = tuple[str, int | None]

MESSAGE_LIMIT = 1000
TRACEBACK_FRAME = re.compile(r' +File "([^"]+)", line (\d{1,9})')
_SKIPPED_FOLDERS = {"node_modules", "target", "vendor", "venv", "__pycache__", "dist", "build"}
_MAX_FOLDERS = 2000
_STANDARD_LIBRARY = re.compile(r"(^|/)lib/python\d")
# The end of a path and its line: a.js:3, "a.py", line 3, a.cs:line 3, a.t line 3, a.bats, line 3.
_PATH_END = re.compile(r'\.[A-Za-z]\w{0,9}(?=(?::|:line |"?,? line )(\d{1,9}))')
_PATH_START = re.compile(r"""(?:^|[ ("'\[])(?=[^ ("'])""")
_JVM_FRAME = re.compile(r"at (?:\S*/)?((?:[a-z_]\w*\.)*)[^(]*\((\w+\.(java|kt|groovy|scala))$")
_JVM_FOLDERS = {"java": ["java"], "kt": ["kotlin", "java"], "groovy": ["groovy"], "scala": ["scala"]}
_INNERMOST_FRAME_LAST = ".py"
_MAX_LINE = 600
_MAX_STARTS = 8


def tidy(message: str) -> str:
    lines = (line.rstrip() for line in plain(message).strip().splitlines())
    return clip("\n".join(line for line in lines if line), MESSAGE_LIMIT)


def path_of(printed: str) -> str:
    """A path, from a path or a file URL."""
    if not printed.startswith("file:"):
        return printed
    path = printed.removeprefix("file:").removeprefix("//localhost").partition("?")[0]
    return "/" + unquote(path).lstrip("/")


class Places:
    """Each file that it gives is relative to the project."""

    def __init__(self, where: Where, module: str = "") -> None:
        self.where = where
        self._module = module  # the Maven or Gradle module that wrote a report
        self.file = lru_cache(maxsize=4096)(self._file)
        self.exact_file = lru_cache(maxsize=4096)(self._exact_file)
        self._file_ending = lru_cache(maxsize=4096)(self._find_file_ending)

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
        """For a path that a runner printed. It may be relative to any one of the `folders`."""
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
        return None if file is None or _STANDARD_LIBRARY.search(file) else file

    def _exact_file(self, text: str) -> str | None:
        """For text that may be no path at all, and so is not worth a search."""
        for base in (self.where.cwd, self.where.root):
            if os.path.isfile(path := os.path.join(base, path_of(text))):
                return self.where.project_path(path)
        return None

    def failure(
        self, id: str | None, message: str, frames: Iterable[Frame], kind: Literal["test", "error"] = "test"
    ) -> Failure:
        """`frames` go from the innermost outwards; the first in the project is the failure's place."""
        own = [(file, line) for printed, line in frames if (file := self.file(printed))]
        innermost, number = own[0] if own else (None, None)
        trace = tuple(dict.fromkeys(file for file, _ in own))
        return Failure(id, tidy(message) or "failed", innermost, number, trace, kind)

    def failure_from_trace(
        self, message: str, stack: str, file: str | None = None, line: int | None = None, package: str = ""
    ) -> Failure:
        """It is at the innermost frame in the test's own `file`, else at `line` there, else at the innermost frame."""
        frames: list[Frame] = []
        for text in stack.splitlines():
            for end in _PATH_END.finditer(text, 0, _MAX_LINE):
                if found := self._file_ending(text[: end.end()].lstrip(), package):
                    frames.append((found, int(end[1])))
        trace = tuple(dict.fromkeys(found for found, _ in frames))
        if trace and trace[0].endswith(_INNERMOST_FRAME_LAST):
            frames.reverse()
        places: list[tuple[str | None, int | None]] = [frame for frame in frames if frame[0] == file]
        if file and line:
            places.append((file, line))
        places += [*frames, (file, None)]
        return Failure(None, tidy(message), *places[0], trace, "test")

    def _find_file_ending(self, text: str, package: str) -> str | None:
        """The file whose path the text ends with."""
        for candidate in self._candidates(text, package):
            if found := self.exact_file(candidate):
                return found
            if candidate.startswith(("/", "file:")):
                break  # the rest would be pieces of a library's path
        return None

    def _candidates(self, text: str, package: str) -> Iterator[str]:
        if frame := _JVM_FRAME.match(text):
            for language in _JVM_FOLDERS[frame[3]]:
                for source_set in ("test", "main"):
                    yield os.path.join(self._module, "src", source_set, language, *frame[1].split("."), frame[2])
        if "/" not in text:  # a bare name, whose folder may be the end of the test's import path
            folders = package.split("/")[-_MAX_STARTS:]
            yield from (os.path.join(*folders[start:], text) for start in range(len(folders)))
        # A path may hold spaces, so each word may start it.
        yield from (text[start.end() :] for start in list(_PATH_START.finditer(text))[-_MAX_STARTS:])
