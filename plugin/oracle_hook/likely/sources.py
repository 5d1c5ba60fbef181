"""The project's files of one language, and which of them import which."""

import os
import re
from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import filterfalse, zip_longest

from oracle_hook.guard import paths
from oracle_hook.guard.languages import decode
from oracle_hook.workspace.contents import read_now

# In a larger project, the tests and the other files that are nearest to the change are read, in equal numbers.
MAX_FILES = 3000
MAX_TOTAL_BYTES = 32 << 20
_MAX_DISTANCE = 4
_FOLDER_STANDS_FOR = ("__init__", "index", "mod", "lib")
_IMPORTS = {
    "python": re.compile(r"^[ \t]*(?:from [\w.]+ )?import (?:\([^)]{0,2000}|.*)", re.MULTILINE),
    "javascript": re.compile(r"""(?:from|import|require|mock)[ (]{0,3}["'][^"'\n]{1,300}"""),
    "go": re.compile(r"^import (?:\([^)]{0,5000}|.*)", re.MULTILINE),
}
_TEST_MARKS = re.compile(r"^test_?|[._-](?:tests?|spec)$")
_WORD = re.compile(r"[\w-]+")


class Sources:
    def __init__(self, root: str, language: str, all_paths: Iterable[str], changed: Collection[str]) -> None:
        self.language = language
        self.texts: dict[str, str] = {}
        own = _nearest_first([path for path in all_paths if paths.language(path) == language], changed)
        room = MAX_TOTAL_BYTES
        for path in own[:MAX_FILES]:
            if room > 0 and (content := read_now(root, path)) is not None:
                self.texts[path] = decode(content)
                room -= len(content)

    def import_distances(self, changed: Iterable[str]) -> dict[str, int]:
        """The files that can reach a changed one, by how many imports away they are."""
        distances = dict.fromkeys(changed, 0)
        if self.language not in _IMPORTS:  # in a crate, any path can be named without an import
            return dict.fromkeys(self.texts, 1) | distances
        importers = self._importers()
        frontier = list(distances)
        for distance in range(1, _MAX_DISTANCE + 1):
            names = {name for path in frontier for name in self._names_of(path)}
            frontier = sorted({path for name in names for path in importers[name]} - distances.keys())
            distances |= dict.fromkeys(frontier, distance)
        return distances

    def _importers(self) -> dict[str, list[str]]:
        importers = defaultdict(list)
        for path, text in self.texts.items():
            statements = "\n".join(_IMPORTS[self.language].findall(text))
            words = set(_WORD.findall(statements))
            # A Go file sees its whole folder; `from . import x` and `require("..")` name a folder too.
            words.add(f"{paths.folder(path)}/")
            if re.search(r"""["']\.\./?$""", statements, re.MULTILINE):
                words.add(f"{paths.folder(paths.folder(path))}/")
            for word in words:
                importers[word].append(path)
        return importers

    def _names_of(self, path: str) -> list[str]:
        """What an import of this file would say."""
        folder, stem = paths.folder(path), paths.file_name(path).partition(".")[0]
        if self.language == "go" or stem in _FOLDER_STANDS_FOR:
            return [paths.file_name(folder), f"{folder}/", stem]
        return [stem]


def _nearest_first(own: list[str], changed: Collection[str]) -> list[str]:
    folders = {folder for path in changed for folder in _folders_of(path)}
    subjects = {subject_of(path) for path in changed}

    def remoteness(path: str) -> tuple[bool, int, str]:
        return subject_of(path) not in subjects, -sum(folder in folders for folder in _folders_of(path)), path

    others = sorted((path for path in own if path not in changed), key=remoteness)
    in_turn = zip_longest(filter(paths.is_test_code, others), filterfalse(paths.is_test_code, others))
    return [*sorted(path for path in own if path in changed), *(path for pair in in_turn for path in pair if path)]


def subject_of(path: str) -> str:
    """The same for a file and for the tests that are named after it."""
    return _TEST_MARKS.sub("", paths.file_name(path).rpartition(".")[0]).lstrip("_")


def _folders_of(path: str) -> list[str]:
    parts = os.path.dirname(path).split("/")
    return ["/".join(parts[: depth + 1]) for depth in range(len(parts))]
