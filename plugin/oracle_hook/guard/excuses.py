"""Lost tests, assertions and cases that the rest of the turn explains, so that they are only worth a notice.

There are three explanations: what the test checked has left the source by name; new tests replace it; or the code that
it exercises lost lines. A test that was failing gave the agent a motive, so only the loss of a definition excuses it.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping
from functools import cache
from posixpath import dirname

from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import TestFinding
from oracle_hook.guard.removed_code import ShrunkFile, unquoted
from oracle_hook.languages.model import Function, literals_of
from oracle_hook.languages.outline import WORD

_SUBJECT_KEPT = 0.5
_ASSERTIONS_KEPT = 0.75
_MIN_COMMON = 3


class Excuses:
    def __init__(self, matching: Matching) -> None:
        self._matching, self._diff = matching, matching.diff
        self._spent: Counter[Function] = Counter()  # assertions of a new test that already stand in for lost ones
        self._common_before, self._common_after = cache(self._widely_used), cache(self._still_tested)

    def subject_was_removed(self, old: Function, words: frozenset[str]) -> bool:
        """Whether what these words of a test name has left the source."""
        removed = self._diff.removed
        if self._matching.was_red(old):
            return not removed.definitions.isdisjoint(words)
        if not removed.names.isdisjoint(words) or not removed.texts.isdisjoint(map(unquoted, literals_of(words))):
            return True
        own_variables = {statement.binds for statement in old.statements}
        dwindled = removed.dwindled_words.intersection(WORD.findall(" ".join(words - own_variables)))
        return bool(dwindled) and not dwindled <= self._common_after(old.path)

    def lowered(self, deletions: Mapping[Function, TestFinding]) -> dict[Function, TestFinding]:
        """Notices in place of those findings that a replacement, or a loss of lines in the source, explains."""
        tests = [test for test in deletions if not self._matching.was_red(test)]
        if not tests or not self._diff.removed.is_more_than_a_line:
            return {}
        notices = {}
        by_file: dict[ShrunkFile, list[Function]] = defaultdict(list)
        for test in tests:
            if deletions[test].deleted == "test" and self._claim_replacements(test):
                what = "replaced by new tests of the same code"
                notices[test] = TestFinding("test_rewritten", test.label, what, blocks=False)
            elif file := self._diff.removed.shrunk_under(test, self._diff.old.modules[test.path].imports):
                by_file[file].append(test)
        for file, tests in by_file.items():
            if len(tests) > file.lines_lost:  # a few lines do not take a whole suite with them
                continue
            for test in tests:
                what = "removed, while the code under test lost lines"
                if deletions[test].deleted != "test":
                    what = f"{deletions[test].deleted} {what}"
                notices[test] = TestFinding("test_removed_with_code", test.label, what, blocks=False)
        return notices

    def _claim_replacements(self, old: Function) -> bool:
        """Each assertion of a new test stands in for one that was lost, and only one."""
        names = old.words.difference(literals_of(old.words), (statement.binds for statement in old.statements))
        subject = names - self._common_before(old.path) or names
        replacements = []
        kept: set[str] = set()
        for new in self._matching.candidates(subject, old):
            shared = subject & self._matching.new_words[new]
            if shared and self._is_new_beside(new, old) and self._unspent(new):
                replacements.append(new)
                kept |= shared
        needed = self._diff.old.assertion_count(old)
        if not replacements or len(kept) < _SUBJECT_KEPT * len(subject):
            return False
        if sum(map(self._unspent, replacements)) < _ASSERTIONS_KEPT * needed:
            return False
        for new in replacements:
            taken = min(needed, self._unspent(new))
            self._spent[new] += taken
            needed -= taken
        return True

    def _is_new_beside(self, new: Function, old: Function) -> bool:
        is_new_file = not self._diff.old.modules[new.path].tests
        is_beside = new.path == old.path or (is_new_file and dirname(new.path) == dirname(old.path))
        return is_beside and new.is_collected and not new.marks and new not in self._matching.predecessor

    def _unspent(self, test: Function) -> int:
        count = sum(self._diff.new.assertions_in(each, test.path) for each in test.statements if each.may_be_exact)
        return count * max(len(test.cases), 1) - self._spent[test]

    def _widely_used(self, path: str) -> set[str]:
        """The words that most of the file's old tests had, which set none of them apart."""
        tests = self._diff.old.modules[path].tests
        uses = Counter(word for test in tests for word in test.words)
        return {word for word, count in uses.items() if count >= max(_MIN_COMMON, len(tests) // 2 + 1)}

    def _still_tested(self, path: str) -> set[str]:
        """The words that the file's remaining tests have in common, which say nothing about any one of them."""
        tests = self._diff.new.modules[path].tests
        uses = Counter(word for test in tests for word in set(WORD.findall(" ".join((test.name, *test.words)))))
        return {word for word, count in uses.items() if count * 4 > len(tests)}
