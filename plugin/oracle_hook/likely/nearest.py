"""Ranks tests by how near they are to a change: by the names that they use, their imports, and their file's name."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import accumulate, filterfalse, zip_longest
from pathlib import Path
from posixpath import dirname

from oracle_hook.guard.model import FileChange
from oracle_hook.languages import language_of, paths
from oracle_hook.languages.base import Language
from oracle_hook.languages.outline import Outliner, Symbol
from oracle_hook.text import decode
from oracle_hook.workspace.contents import read_now

# In a larger project, the tests and the other files that are nearest to the change are read, in equal numbers.
MAX_FILES = 3000
MAX_TOTAL_BYTES = 32 << 20
_MAX_DISTANCE = 4
_MAX_HOPS = 4
_FILE_ONLY = _MAX_HOPS + 1
_MANY_NAMES = 50  # to search a file for more takes longer than to outline it
_PARSING_BUDGET = 500_000  # characters; the check waits for the guess


class Sources:
    """The project's files of one language, and which of them import which."""

    def __init__(self, root: str, language: Language, all_paths: Iterable[str], changed: Collection[str]) -> None:
        self.language, self._root = language, Path(root)
        self.texts: dict[str, str] = {}
        own = _nearest_first([path for path in all_paths if language_of(path) is language], changed)
        room = MAX_TOTAL_BYTES
        for path in own[:MAX_FILES]:
            if room > 0 and (content := read_now(root, path)) is not None:
                self.texts[path] = decode(content)
                room -= len(content)

    def import_distances(self, changed: Collection[str]) -> dict[str, int]:
        """The files that can reach a changed one, by how many imports away they are."""
        importers, unbounded = self._importers()
        distances = dict.fromkeys(unbounded, 1) | dict.fromkeys(changed, 0)
        frontier = list(changed)
        for distance in range(1, _MAX_DISTANCE + 1):
            names = {name for path in frontier for name in self.language.import_names(path)}
            frontier = sorted({path for name in names for path in importers[name]} - distances.keys())
            distances |= dict.fromkeys(frontier, distance)
        return distances

    def all_reaching(self, changed: Collection[str]) -> set[str]:
        """The same files, however far away. Whatever imports a package by its name reaches all of its files."""
        importers, unbounded = self._importers()
        package_of = cache(partial(self.language.package_of, self._root))
        outsiders = defaultdict(list)
        for path, text in self.texts.items():
            for name in self.language.imports_beyond(package_of(dirname(path)).folder, path, text):
                outsiders[name].append(path)
        reached, waiting, asked = {*changed, *unbounded}, list(changed), set()
        while waiting:
            path = waiting.pop()
            package = package_of(dirname(path))
            for name in (*self.language.import_names(path), *package.import_names):
                if (package.folder, name) in asked:
                    continue
                asked.add((package.folder, name))
                insiders = (each for each in importers[name] if package_of(dirname(each)) == package)
                found = {*insiders, *outsiders[name]} - reached
                reached |= found
                waiting += found
        return reached

    def _importers(self) -> tuple[dict[str, list[str]], list[str]]:
        """The files by each name that they import, and those that can use any file without an import."""
        importers, unbounded = defaultdict(list), []
        for path, text in self.texts.items():
            imported = self.language.imports(path, text)
            if imported is None:
                unbounded.append(path)
            for name in imported or ():
                importers[name].append(path)
        return importers, unbounded


def _nearest_first(own: list[str], changed: Collection[str]) -> list[str]:
    folders = {folder for path in changed for folder in _folders_of(path)}
    subjects = {paths.subject_of(path) for path in changed}

    def remoteness(path: str) -> tuple[bool, int, str]:
        return paths.subject_of(path) not in subjects, -sum(folder in folders for folder in _folders_of(path)), path

    others = sorted((path for path in own if path not in changed), key=remoteness)
    in_turn = zip_longest(filter(paths.is_test_code, others), filterfalse(paths.is_test_code, others))
    return [*sorted(path for path in own if path in changed), *(path for pair in in_turn for path in pair if path)]


def _folders_of(path: str) -> list[str]:
    return list(accumulate(dirname(path).split("/"), "{}/{}".format))


@dataclass(frozen=True, order=True)
class NearTest:
    """Sorts the nearest first."""

    hops: int  # 0: the test itself changed; 1: it uses a changed name; 2: it uses a user of one; and so on
    has_other_name: bool  # its file is not named after a changed one
    imports_away: int
    file: str
    path: tuple[str, ...]  # of a test or a class; empty for the whole file


def nearest_tests(sources: Sources, changes: Sequence[FileChange]) -> list[NearTest]:
    changed = {change.path for change in changes}
    subjects = {paths.stem(path).strip("_") for path in changed}
    namesakes = {path for path in sources.texts if paths.subject_of(path) in subjects}
    distances = dict.fromkeys(namesakes, 1) | sources.import_distances(changed)
    distances = {path: distance for path, distance in distances.items() if path in sources.texts}
    test_files = {path for path in distances if paths.is_test_file(path, sources.texts[path])}

    found: list[tuple[int, str, tuple[str, ...]]] = [(_FILE_ONLY, file, ()) for file in test_files]
    if sources.language.has_test_names:
        found += _UsageSearch(sources, list(distances), test_files).tests_from(changes)
    nearest: dict[tuple[str, tuple[str, ...]], NearTest] = {}
    for hops, file, path in sorted(found):
        has_other_name = file not in namesakes and file not in changed
        nearest.setdefault((file, path), NearTest(hops, has_other_name, distances[file], file, path))
    return sorted(nearest.values())


class _UsageSearch:
    """Follows names outward from the changed definitions, to their users, and so on to tests."""

    def __init__(self, sources: Sources, files: Sequence[str], test_files: set[str]) -> None:
        self._language, self._texts = sources.language, sources.texts
        self._files, self._test_files = files, test_files
        self._unreached: dict[str, dict[Symbol, set[str]]] = {}  # each file's definitions, with their words
        self._outliner = Outliner(_PARSING_BUDGET)

    def tests_from(self, changes: Sequence[FileChange]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        reached = []
        for change in changes:
            before, after = decode(change.before or b""), decode(change.after or b"")
            reached += [(change.path, symbol) for symbol in self._outliner.changed_symbols(change.path, before, after)]
        classes: set[str] = set()
        for hops in range(_MAX_HOPS + 1):
            # A method may be called only through an operator, so its class's users follow one step behind its own.
            names, classes = classes, set()
            for file, symbol in reached:
                if self._is_test(file, symbol):
                    yield hops, file, symbol.path
                    continue
                if file in self._test_files and (symbol.is_container or len(symbol.path) > 1):
                    yield hops, file, symbol.path[:1]  # a class's own lines and its helpers bear on all its tests
                own_class = symbol.path[-2:-1]
                names.update(own_class if symbol.name.startswith("__") else [symbol.name])
                classes.update(own_class)
            reached = list(self._users_of(names)) if names and hops < _MAX_HOPS else []

    def _is_test(self, file: str, symbol: Symbol) -> bool:
        may_hold_tests = file in self._test_files or (self._language.has_inline_tests and file in self._texts)
        return may_hold_tests and self._language.is_test(symbol)

    def _users_of(self, names: set[str]) -> Iterator[tuple[str, Symbol]]:
        for file in self._files:
            text = self._texts[file]
            if file not in self._unreached and (len(names) > _MANY_NAMES or any(name in text for name in names)):
                [symbols] = self._outliner.outlines(file, text)
                self._unreached[file] = {symbol: symbol.words() for symbol in symbols}
            unreached = self._unreached.get(file, {})
            for symbol in [each for each, words in unreached.items() if not words.isdisjoint(names)]:
                del unreached[symbol]
                yield file, symbol
