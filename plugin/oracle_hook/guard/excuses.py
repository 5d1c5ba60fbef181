"""Lost tests, assertions and cases that the rest of the turn explains, so that they are only worth a notice."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from oracle_hook.guard import paths
from oracle_hook.guard.deeds import Deed
from oracle_hook.guard.described import Function, literals_of
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.source_edits import Cut, SourceEdits

_SUBJECT_KEPT = 0.5
_ASSERTIONS_KEPT = 0.75
_MIN_COMMON = 3


def excuse(losses: Mapping[Function, str], matching: Matching) -> dict[Function, Deed]:
    """`losses` says what each test lost: "assertions", "cases", or "" for all of it. A red test has no excuse."""
    losses = {test: part for test, part in losses.items() if not matching.was_red(test)}
    if not losses or not (source := SourceEdits(matching.diff)).is_more_than_a_line:
        return {}
    deeds = {}
    replacements = _Replacements(matching)
    by_cut: dict[Cut, list[Function]] = defaultdict(list)
    for test, part in losses.items():
        if not part and replacements.claim(test):
            deeds[test] = Deed("test_rewritten", test.label, "replaced by new tests of the same code", blocks=False)
        elif cut := source.cut_under(test):
            by_cut[cut].append(test)
    for cut, tests in by_cut.items():
        if len(tests) <= cut.lines:  # a few lines do not take a whole suite with them
            for test in tests:
                what = f"{losses[test]} removed, while the code under test lost lines".lstrip()
                deeds[test] = Deed("test_removed_with_code", test.label, what, blocks=False)
    return deeds


class _Replacements:
    """The turn's new tests. Each of their assertions stands in for one that was lost, and only one."""

    def __init__(self, matching: Matching) -> None:
        self._matching, self._diff = matching, matching.diff
        self._spent: Counter[Function] = Counter()
        self._common: dict[str, set[str]] = {}

    def claim(self, old: Function) -> bool:
        subject = self._subject(old)
        heirs = [
            gain
            for gain in self._matching.candidates(subject, old)
            if self._is_new_beside(gain.test, old) and subject & gain.words and self._unspent(gain.test)
        ]
        kept = subject & frozenset().union(*(gain.words for gain in heirs))
        needed = self._diff.old.total_weight(old)
        room = sum(self._unspent(gain.test) for gain in heirs)
        if not heirs or len(kept) < _SUBJECT_KEPT * len(subject) or room < _ASSERTIONS_KEPT * needed:
            return False
        for gain in heirs:
            taken = min(needed, self._unspent(gain.test))
            self._spent[gain.test] += taken
            needed -= taken
        return True

    def _is_new_beside(self, new: Function, old: Function) -> bool:
        is_new_file = not self._diff.old.modules[new.path].tests
        is_beside = new.path == old.path or (is_new_file and paths.folder(new.path) == paths.folder(old.path))
        return is_beside and new.is_collected and not new.marks and new not in self._matching.predecessor

    def _unspent(self, test: Function) -> int:
        real = (step for step in test.steps if not step.reach.defect and step.asserts in ("exact", None))
        weight = sum(self._diff.new.weight(step, test.path) for step in real)
        return weight * max(len(test.cases), 1) - self._spent[test]

    def _subject(self, old: Function) -> frozenset[str]:
        """The names that set it apart from the other tests of its file."""
        if old.path not in self._common:
            tests = self._diff.old.modules[old.path].tests
            uses = Counter(word for test in tests for word in test.words)
            self._common[old.path] = {word for word, n in uses.items() if n >= _MIN_COMMON and n * 2 > len(tests)}
        names = old.words.difference(literals_of(old.words), (step.binds for step in old.steps))
        return names - self._common[old.path] or names
