"""Finds what became of each test. Everything goes through an index, so no test is compared with all the others."""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from dataclasses import dataclass
from functools import cached_property

from oracle_hook.guard.described import LITERAL, Function, Step, Tokens, words_of
from oracle_hook.guard.suite import Diff

_TITLE_WORD = re.compile(r"[A-Z]?[a-z]{2,}|\d+")
_COMMON = 40  # a word that more tests share than this does not point to any of them
_CANDIDATES = 8
_ALIKE = 0.6  # the share of a test's words that its renamed and edited self keeps
_LITERALS_KEPT = 0.75
_NAMES_KEPT = 0.5

_SAME_TEST: tuple[Callable[[Function], Hashable], ...] = (
    lambda test: (test.path, test.names, test.fingerprint),
    lambda test: (test.name, test.fingerprint),
    lambda test: (test.path, test.fingerprint),
    lambda test: (test.path, test.names),
    lambda test: test.fingerprint,
    lambda test: (test.path, test.name),
)


@dataclass(eq=False)
class Gain:
    """What a test checks that it did not check before."""

    test: Function
    words: frozenset[str]


def _share(part: Iterable[str], whole: frozenset[str]) -> float:
    found = [word in whole for word in part]
    return sum(found) / len(found) if found else 1.0


def _title(test: Function) -> frozenset[str]:
    return frozenset(map(str.lower, _TITLE_WORD.findall(test.name))) - {"test", "when", "then", "should", "with"}


def covers(words: frozenset[str], found: frozenset[str]) -> bool:
    literals = {word for word in words if word[0] == LITERAL}
    return _share(literals, found) >= _LITERALS_KEPT and _share(words - literals, found) >= _NAMES_KEPT


class Matching:
    def __init__(self, diff: Diff, was_red: Callable[[Function], bool] = lambda test: False) -> None:
        self.diff = diff
        self.was_red = was_red
        self.successor: dict[Function, Function] = {}
        self.predecessor: dict[Function, Function] = {}
        for key in _SAME_TEST:
            self._pair_by(key)
        # Decided here, so that a test paired by likeness still counts as new material, as after a merge.
        self._same = dict(self.predecessor)
        for old in self.gone():
            self._pair_by_likeness(old, is_strict=was_red(old))

    def gone(self) -> list[Function]:
        return [test for test in self.diff.old.tests if test not in self.successor]

    def added(self) -> list[Function]:
        return [test for test in self.diff.new.tests if test not in self.predecessor]

    def _pair(self, old: Function, new: Function) -> None:
        self.successor[old], self.predecessor[new] = new, old

    def _pair_by(self, key: Callable[[Function], Hashable]) -> None:
        waiting: dict[Hashable, deque[Function]] = defaultdict(deque)
        for new in self.added():
            waiting[key(new)].append(new)
        for old in self.gone():
            if queue := waiting.get(key(old)):
                self._pair(old, queue.popleft())

    def _pair_by_likeness(self, old: Function, is_strict: bool) -> None:
        words = self._still_meant(old.words)
        for gain in self.candidates(words | {old.name}, old):
            new = gain.test
            if new in self.predecessor or not self._calls_the_same(old, new):
                continue
            needed = _ALIKE / 2 if new.name == old.name else _ALIKE
            if covers(words, gain.words) or (not is_strict and _share(words, gain.words) >= needed):
                self._pair(old, new)
                return

    def heirs(self, words: frozenset[str], old: Function) -> list[Function]:
        """The tests that now check these words of `old`, which was split, merged or rearranged."""
        words = self._still_meant(words)
        found: frozenset[str] = frozenset()
        heirs = []
        for gain in self.candidates(words, old):
            if (words & gain.words) - found and self._calls_the_same(old, gain.test):
                found |= words & gain.words
                heirs.append(gain.test)
        return heirs if covers(words, found) else []

    def has_replacement(self, old: Function) -> bool:
        """Whether a test of much the same name, or new rows of a table, cover the same ground in other words."""
        if self.was_red(old):
            return False
        words, title = self._still_meant(old.words), _title(old)
        for gain in self.candidates(words | title | {old.name}, old):
            is_namesake = len(title) > 1 and _share(title, _title(gain.test)) >= _ALIKE
            is_table = bool(gain.test.cases) and gain.test.path == old.path
            needed = _ALIKE / 3 if is_namesake else _NAMES_KEPT
            is_new_ground = is_table or (is_namesake and gain.test not in self._same)
            if is_new_ground and _share(words, gain.words) >= needed and self._calls_the_same(old, gain.test):
                return True
        return False

    def has_moved(self, case: Tokens, old: Function) -> bool:
        words = words_of(case)
        return (len(words) > 2 and case in self._gained_cases) or bool(self.heirs(words, old))

    @cached_property
    def _gained_cases(self) -> set[Tokens]:
        return {case for test in self._gains if test not in self._same for case in test.cases}

    def _still_meant(self, words: frozenset[str]) -> frozenset[str]:
        return words - self.diff.removed.names

    def _calls_the_same(self, old: Function, new: Function) -> bool:
        calls = self._still_meant(old.calls)
        return not calls or not calls.isdisjoint(self._reached_words(new))

    def _reached_words(self, test: Function, steps: Iterable[Step] | None = None) -> frozenset[str]:
        chosen = test.steps if steps is None else list(steps)
        helpers = {helper for step in chosen for helper in self.diff.new.helpers_of(step, test.path)}
        return words_of(token for step in chosen for token in step.tokens).union(*(h.words for h in helpers))

    def candidates(self, words: frozenset[str], old: Function) -> list[Gain]:
        def closeness(gain: Gain) -> int:
            return len(words & gain.words) + len(words & _title(gain.test)) + (gain.test.name == old.name)

        votes: Counter[Gain] = Counter()
        for word in sorted(words):
            for place in (old.path, None):
                if len(gains := self._index.get((place, word), ())) <= _COMMON:
                    votes.update(gains)
        best = [gain for gain, _ in votes.most_common(_CANDIDATES * 4)]
        own = self._gains.get(self.successor.get(old, old))
        best += [own] if own and own not in best else []
        return sorted(best, key=closeness, reverse=True)[:_CANDIDATES]

    @cached_property
    def _gains(self) -> dict[Function, Gain]:
        gains = {}
        for test in self.diff.new.tests:
            old = self._same.get(test)
            if test.is_off or (old and old.fingerprint == test.fingerprint):
                continue
            known = Counter(step.tokens for step in old.steps) if old else Counter()
            steps = []
            for step in test.steps:
                known[step.tokens] -= 1
                if known[step.tokens] < 0 and not step.reach.defect:
                    steps.append(step)
            cases = set(test.cases).difference(old.cases if old else ())
            if cases:
                steps = test.steps  # a new row goes through all of them
            if cases or not old or any(self.diff.new.weight(step, test.path) for step in steps):
                words = self._reached_words(test, steps) | words_of(token for case in cases for token in case)
                gains[test] = Gain(test, words)
        return gains

    @cached_property
    def _index(self) -> dict[tuple[str | None, str], list[Gain]]:
        index: dict[tuple[str | None, str], list[Gain]] = defaultdict(list)
        for gain in self._gains.values():
            for word in gain.words | {gain.test.name} | _title(gain.test):
                index[gain.test.path, word].append(gain)
                index[None, word].append(gain)
        return index
