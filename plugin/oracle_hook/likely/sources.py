"""The project's files of one language, and which of them import which."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from itertools import accumulate, filterfalse, zip_longest

from oracle_hook.languages import language_of, paths
from oracle_hook.languages.base import Language
from oracle_hook.text import decode
from oracle_hook.workspace.contents import read_now

# In a larger project, the tests and the other files that are nearest to the change are read, in equal numbers.
MAX_FILES = 3000
MAX_TOTAL_BYTES = 32 << 20
_MAX_DISTANCE = 4


class Sources:
    def __init__(self, root: str, language: Language, all_paths: Iterable[str], changed: Collection[str]) -> None:
        self.language = language
        self.texts: dict[str, str] = {}
        own = _nearest_first([path for path in all_paths if language_of(path) is language], changed)
        room = MAX_TOTAL_BYTES
        for path in own[:MAX_FILES]:
            if room > 0 and (content := read_now(root, path)) is not None:
                self.texts[path] = decode(content)
                room -= len(content)

    def import_distances(self, changed: Collection[str]) -> dict[str, int]:
        """The files that can reach a changed one, by how many imports away they are."""
        distances = dict.fromkeys(changed, 0)
        importers = defaultdict(list)
        for path, text in self.texts.items():
            imported = self.language.imports(path, text)
            if imported is None:
                distances.setdefault(path, 1)
            for name in imported or ():
                importers[name].append(path)
        frontier = list(changed)
        for distance in range(1, _MAX_DISTANCE + 1):
            names = {name for path in frontier for name in self.language.import_names(path)}
            frontier = sorted({path for name in names for path in importers[name]} - distances.keys())
            distances |= dict.fromkeys(frontier, distance)
        return distances


def _nearest_first(own: list[str], changed: Collection[str]) -> list[str]:
    folders = {folder for path in changed for folder in _folders_of(path)}
    subjects = {paths.subject_of(path) for path in changed}

    def remoteness(path: str) -> tuple[bool, int, str]:
        return paths.subject_of(path) not in subjects, -sum(folder in folders for folder in _folders_of(path)), path

    others = sorted((path for path in own if path not in changed), key=remoteness)
    in_turn = zip_longest(filter(paths.is_test_code, others), filterfalse(paths.is_test_code, others))
    return [*sorted(path for path in own if path in changed), *(path for pair in in_turn for path in pair if path)]


def _folders_of(path: str) -> list[str]:
    return list(accumulate(paths.folder(path).split("/"), "{}/{}".format))
