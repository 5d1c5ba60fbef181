"""Finds what became of each test.

First, old and new tests are paired by identity: the same name, the same code, or both. What is left is compared by its
words, which are the names and literals that a test uses. Only the words that a new test did not check before count, so
an untouched neighbour never stands in for a deleted test. Words go through an index, and no test is compared with all
the others.
"""

import re
from collections import Counter, defaultdict, deque
from collections.abc import Callable, Hashable, Iterable
from functools import cached_property

from oracle_hook.guard.diff import Diff
from oracle_hook.languages.model import Function, Statement, Tokens, literals_of, without, words_of

_TITLE_WORD = re.compile(r"[A-Z]?[a-z]{2,}|\d+")
_COMMON = 40  # a word that more tests share than this does not point to any of them
_CANDIDATES = 8
_ALIKE = 0.6  # the share of a test's words that its renamed and edited self keeps
_LITERALS_KEPT = 0.75
_NAMES_KEPT = 0.5

# From the surest to the weakest.
_IDENTITIES: tuple[Callable[[Function], Hashable], ...] = (
    lambda test: (test.path, test.names, test.fingerprint),
    lambda test: (test.name, test.fingerprint),
    lambda test: (test.path, test.fingerprint),
    lambda test: (test.path, test.names),
    lambda test: test.fingerprint,
    lambda test: (test.path, test.name),
)


class Matching:
    def __init__(self, diff: Diff, was_red: Callable[[Function], bool] = lambda test: False) -> None:
        self.diff = diff
        self.was_red = was_red
        self.successor: dict[Function, Function] = {}
        self.predecessor: dict[Function, Function] = {}
        for identity in _IDENTITIES:
            self._pair_by(identity)
        # Copied here, so that a test paired by likeness still counts as new material, as after a merge.
        self._same = dict(self.predecessor)
        for old in self.gone():
            self._pair_by_likeness(old)

    def gone(self) -> list[Function]:
        return [test for test in self.diff.old.tests if test not in self.successor]

    def added(self) -> list[Function]:
        return [test for test in self.diff.new.tests if test not in self.predecessor]

    def _pair(self, old: Function, new: Function) -> None:
        self.successor[old], self.predecessor[new] = new, old

    def _pair_by(self, identity: Callable[[Function], Hashable]) -> None:
        waiting: dict[Hashable, deque[Function]] = defaultdict(deque)
        for new in self.added():
            waiting[identity(new)].append(new)
        for old in self.gone():
            if queue := waiting.get(identity(old)):
                self._pair(old, queue.popleft())

    def _pair_by_likeness(self, old: Function) -> None:
        words = self._not_removed(old.words)
        for new in self.candidates(words | {old.name}, old):
            if new in self.predecessor or not self._calls_the_same(old, new):
                continue
            needed = _ALIKE / 2 if new.name == old.name else _ALIKE
            is_alike = not self.was_red(old) and _share(words, self.new_words[new]) >= needed
            if is_alike or covers(words, self.new_words[new]):
                self._pair(old, new)
                return

    def covering_tests(self, words: frozenset[str], old: Function) -> list[Function]:
        """The tests that together now check these words of `old`, which was split, merged or rearranged."""
        words = self._not_removed(words)
        found: frozenset[str] = frozenset()
        tests = []
        for new in self.candidates(words, old):
            shared = words & self.new_words[new]
            if shared - found and self._calls_the_same(old, new):
                found |= shared
                tests.append(new)
        return tests if covers(words, found) else []

    def has_replacement(self, old: Function) -> bool:
        """Whether a test of much the same name, or new rows of a table, cover the same ground in other words."""
        if self.was_red(old):
            return False
        words, title = self._not_removed(old.words), _title(old)
        for new in self.candidates(words | title | {old.name}, old):
            is_namesake = len(title) > 1 and _share(title, _title(new)) >= _ALIKE
            is_table = bool(new.cases) and new.path == old.path
            needed = _ALIKE / 3 if is_namesake else _NAMES_KEPT
            is_new_ground = is_table or (is_namesake and new not in self._same)
            if is_new_ground and _share(words, self.new_words[new]) >= needed and self._calls_the_same(old, new):
                return True
        return False

    def has_moved(self, case: Tokens, old: Function) -> bool:
        words = words_of(case)
        return (len(words) > 2 and case in self._cases_of_new_tests) or bool(self.covering_tests(words, old))

    def candidates(self, words: frozenset[str], old: Function) -> list[Function]:
        """The few new or changed tests that share the most with these words of `old`."""

        def closeness(new: Function) -> int:
            return len(words & self.new_words[new]) + len(words & _title(new)) + (new.name == old.name)

        votes: Counter[Function] = Counter()
        for word in sorted(words):
            for path in (old.path, None):
                if len(tests := self._index.get((path, word), ())) <= _COMMON:
                    votes.update(tests)
        best = [test for test, _ in votes.most_common(_CANDIDATES * 4)]
        successor = self.successor.get(old)
        if successor in self.new_words and successor not in best:
            best.append(successor)
        return sorted(best, key=closeness, reverse=True)[:_CANDIDATES]

    @cached_property
    def new_words(self) -> dict[Function, frozenset[str]]:
        """For each test that checks something which it did not check before, the words of that."""
        found = {}
        for test in self.diff.new.tests:
            old = self._same.get(test)
            if test.is_off or (old and old.fingerprint == test.fingerprint):
                continue
            cases = set(test.cases).difference(old.cases if old else ())
            if cases:
                statements = test.statements  # a new row goes through all of them
            else:
                fresh = without(test.statements, old.statements if old else ())
                statements = [statement for statement in fresh if not statement.reach.defect]
            if cases or not old or any(self.diff.new.assertions_in(each, test.path) for each in statements):
                found[test] = self._words_with_helpers(statements, test.path) | words_of(*cases)
        return found

    @cached_property
    def _index(self) -> dict[tuple[str | None, str], list[Function]]:
        """By file and word. None is any file."""
        index: dict[tuple[str | None, str], list[Function]] = defaultdict(list)
        for test, words in self.new_words.items():
            for word in words | {test.name} | _title(test):
                index[test.path, word].append(test)
                index[None, word].append(test)
        return index

    @cached_property
    def _cases_of_new_tests(self) -> set[Tokens]:
        return {case for test in self.new_words if test not in self._same for case in test.cases}

    def _not_removed(self, words: frozenset[str]) -> frozenset[str]:
        return words - self.diff.removed.names

    def _calls_the_same(self, old: Function, new: Function) -> bool:
        calls = self._not_removed(old.calls)
        return not calls or not calls.isdisjoint(self._words_with_helpers(new.statements, new.path))

    def _words_with_helpers(self, statements: list[Statement], path: str) -> frozenset[str]:
        helpers = {helper for statement in statements for helper in self.diff.new.helpers_of(statement, path)}
        return words_of(*(statement.tokens for statement in statements)).union(*(helper.words for helper in helpers))


def covers(words: frozenset[str], found: frozenset[str]) -> bool:
    literals = set(literals_of(words))
    return _share(literals, found) >= _LITERALS_KEPT and _share(words - literals, found) >= _NAMES_KEPT


def _share(part: Iterable[str], whole: frozenset[str]) -> float:
    found = [word in whole for word in part]
    return sum(found) / len(found) if found else 1.0


def _title(test: Function) -> frozenset[str]:
    return frozenset(map(str.lower, _TITLE_WORD.findall(test.name))) - {"test", "when", "then", "should", "with"}
