"""Ranks tests by how near they are to a change: by the names that they use, their imports, and their file's name."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from oracle_hook.guard import paths
from oracle_hook.guard.languages import decode
from oracle_hook.guard.model import FileChange
from oracle_hook.likely.outline import Definition, changed_definitions, outline
from oracle_hook.likely.sources import Sources, subject_of

_MAX_HOPS = 4
_FILE_ONLY = _MAX_HOPS + 1
_TEST_FILE = {
    "python": re.compile(r"(?:^|/)test[^/]*$|_test\.py$"),
    "javascript": re.compile(r"[._-](?:test|spec)\.\w+$|(?:^|/)(?:__tests__|tests?)/"),
    "go": re.compile(r"_test\.go$"),
    "rust": re.compile(""),  # any file may hold tests
}


@dataclass(frozen=True, order=True)
class Candidate:
    """Sorts the nearest first."""

    hops: int  # 0: the test itself changed; 1: it uses a changed name; 2: it uses a user of one; and so on
    is_stranger: bool  # its file is not named after a changed one
    imports_away: int
    file: str
    path: tuple[str, ...]  # of a test or a class; empty for the whole file


def nearest_tests(sources: Sources, changes: Sequence[FileChange]) -> list[Candidate]:
    changed = {change.path for change in changes}
    subjects = {paths.stem(path).lstrip("_") for path in changed}
    namesakes = {path for path in sources.texts if subject_of(path) in subjects}
    distances = dict.fromkeys(namesakes, 1) | sources.import_distances(changed)
    distances = {path: distance for path, distance in distances.items() if path in sources.texts}
    is_test_file = _TEST_FILE[sources.language].search

    def candidate(hops: int, file: str, path: tuple[str, ...]) -> Candidate:
        return Candidate(hops, file not in namesakes and file not in changed, distances[file], file, path)

    found = []
    if sources.language != "javascript":  # its tests have no names to select them by, short of running the file
        reach = _Reach(sources, list(distances))
        found = [candidate(hops, file, path) for hops, file, path in reach.tests_from(changes)]
    if sources.language != "rust":  # cargo cannot be given a file
        found += [candidate(_FILE_ONLY, file, ()) for file in distances if is_test_file(file)]
    at_its_nearest = {(each.file, each.path): each for each in sorted(found, reverse=True)}
    return sorted(at_its_nearest.values())


class _Reach:
    """Follows names outward from the changed definitions, to their users, and so on to tests."""

    def __init__(self, sources: Sources, files: Sequence[str]) -> None:
        self._sources, self._files = sources, files
        self._unreached: dict[str, dict[Definition, set[str]]] = {}

    def tests_from(self, changes: Sequence[FileChange]) -> Iterator[tuple[int, str, tuple[str, ...]]]:
        reached = [
            (change.path, definition)
            for change in changes
            for definition in changed_definitions(decode(change.before or b""), decode(change.after or b""))
        ]
        classes: set[str] = set()
        for hops in range(_MAX_HOPS + 1):
            # A method may be called only through an operator, so its class's users follow one step behind its own.
            names, classes = classes, set()
            for file, definition in reached:
                if (path := self._test_path(file, definition)) and file in self._sources.texts:
                    yield hops, file, path
                if not (path and definition.is_named_as_test):
                    is_special = definition.name.startswith("__")
                    names.update(definition.path[-2:-1] if is_special else [definition.name])
                    classes.update(definition.path[-2:-1])
            reached = list(self._users_of(names)) if names and hops < _MAX_HOPS else []

    def _test_path(self, file: str, definition: Definition) -> tuple[str, ...] | None:
        language = self._sources.language
        if language == "rust":
            return definition.path if definition.is_marked_as_test else None
        if not _TEST_FILE[language].search(file):
            return None
        if definition.is_named_as_test:
            return definition.path
        # A class's own lines, its set-up and its helpers bear on all its tests.
        in_class = language == "python" and (definition.is_container or len(definition.path) > 1)
        return definition.path[:1] if in_class else None

    def _users_of(self, names: set[str]) -> Iterator[tuple[str, Definition]]:
        for file in self._files:
            text = self._sources.texts[file]
            if file not in self._unreached and (len(names) > 50 or any(name in text for name in names)):
                self._unreached[file] = {definition: definition.words() for definition in outline(text)}
            unreached = self._unreached.get(file, {})
            for definition in [each for each, words in unreached.items() if not words.isdisjoint(names)]:
                del unreached[definition]
                yield file, definition
