"""Whether what a test checked has left the source."""

from collections import Counter

from oracle_hook.guard.described import Function, literals_of
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.removed_code import WORD, unquoted


class Subjects:
    def __init__(self, matching: Matching) -> None:
        self._diff, self._was_red = matching.diff, matching.was_red
        self._common_words: dict[str, set[str]] = {}
        self._deleted_sources = {
            change.path
            for change in self._diff.source_changes
            if change.after is None
            and change.path in self._diff.old.modules
            and self._diff.removed.lost_much_of(" ".join(self._diff.old.modules[change.path].source))
        }

    def went_with_its_file(self, old: Function) -> bool:
        """It lay beside the source, in a file whose code was deleted and not moved."""
        return old.path in self._deleted_sources

    def were_removed(self, old: Function, words: frozenset[str]) -> bool:
        removed = self._diff.removed
        if self._was_red(old):  # there is a motive, so only the loss of a definition will do
            return not removed.definitions.isdisjoint(words)
        if not (removed.names.isdisjoint(words) and removed.texts.isdisjoint(map(unquoted, literals_of(words)))):
            return True
        own_variables = {step.binds for step in old.steps}
        faded = removed.faded.intersection(WORD.findall(" ".join(words - own_variables)))
        return bool(faded) and not faded <= self._still_tested(old.path)

    def _still_tested(self, path: str) -> set[str]:
        """The words that the file's remaining tests have in common, which say nothing about any one of them."""
        if path not in self._common_words:
            tests = self._diff.new.modules[path].tests
            uses = Counter(word for test in tests for word in set(WORD.findall(" ".join((test.name, *test.words)))))
            self._common_words[path] = {word for word, count in uses.items() if count * 4 > len(tests)}
        return self._common_words[path]
