"""New tests that prove nothing: they assert nothing, are skipped from birth, or never call what they are named for.

A test that only shows that nothing is raised, or that records a known bug, is honest, so most of this is only told.
"""

import re
from collections import ChainMap
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import repeat

from oracle_hook.guard.code import ASSERTS, STRING, Part, tokens_of
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import TestFinding
from oracle_hook.guard.sides import Sides, TestEdit
from oracle_hook.languages import language_of
from oracle_hook.languages.model import Function, Statement, words_of
from oracle_hook.languages.outline import Symbol
from oracle_hook.results import Outcome, TestId

PROVES_NOTHING = "test_proves_nothing"

_SKIPPED = re.compile(
    r"@(?:Disabled|Ignore)\b|\[Ignore|\bSkip ?=|^(?:xit|skip|pending)\b|markTest(?:Skipped|Incomplete)"
)
_STUB = re.compile(r"(?i)not.?implemented|\btodo\b|unimplemented!|^(?:pass|\.\.\.)$")
_FIXED_ANSWER = re.compile(rf"return (?:-?[\d.]+|{STRING}|\[\]|\{{\}}|(?i:true|false|none|null|nil))(?:, nil)?;?")
_TYPE_OR_PRESENCE = re.compile(
    r"\b(?:isinstance|callable|hasattr|toBe(?:Defined|InstanceOf|TypeOf)|assertIs(?:Instance|NotNone)|NotNil)\b"
    r"|:typeof |:Call type |:IsNot =None$"
)
_CHECKS_BY_NAME = re.compile(r"(?i)assert|expect\w|check|verify|should|valid|snapshot|(?:get|find)(?:All)?By|waitFor")
_MIN_NAME = 3
_MIN_CHAIN = 3  # calls
_MIN_FORMULA = 5  # tokens


def new_tests_that_prove_nothing(
    matching: Matching, sides: Sides, results: Mapping[str, Outcome]
) -> Iterator[TestFinding]:
    new_work = _NewWork(matching, sides, results)
    old_code = {test.fingerprint for test in matching.diff.old.tests}
    for test in matching.added():
        if test.is_collected and test.fingerprint not in old_code and (finding := new_work.judge(test)):
            yield finding
    for edit in sides.tests:
        language = language_of(edit.path)
        for part in edit.added if not (language and language.source_module) else ():
            if part.is_test and any(_SKIPPED.search(line.text) for line in part.lines):
                yield TestFinding(PROVES_NOTHING, part.label(edit.path), "new, and skipped", blocks=False)
            elif part.is_test and not any(ASSERTS.search(each.text) for each in (part, *edit.new.used_by(part))):
                yield TestFinding(PROVES_NOTHING, part.label(edit.path), "new, and asserts nothing", blocks=False)


class _NewWork:
    def __init__(self, matching: Matching, sides: Sides, results: Mapping[str, Outcome]) -> None:
        self._suite, self._sides = matching.diff.new, sides
        self._skipped = {TestId.parse(test_id).name for test_id, outcome in results.items() if outcome == "skipped"}

    def judge(self, test: Function) -> TestFinding | None:
        if test.is_off:
            mark = next(mark for mark in test.marks if not mark.is_conditional)
            if stubs := sorted(self._stubs & test.words):
                return TestFinding(PROVES_NOTHING, test.label, f"new and {mark.what}, and `{stubs[0]}` is a stub")
            return TestFinding(PROVES_NOTHING, test.label, f"new, and {mark.what}", blocks=False)
        if test.marks and test.name in self._skipped:
            return TestFinding(PROVES_NOTHING, test.label, "new, and skipped here", blocks=False)
        assertions = [each for each in test.statements if self._suite.assertions_in(each, test.path)]
        if assertions and all(each.reach.defect for each in assertions):
            return TestFinding(PROVES_NOTHING, test.label, "new, and none of its assertions can fail")
        if not assertions and not self._may_check_elsewhere(test):
            return TestFinding(PROVES_NOTHING, test.label, "new, and asserts nothing", blocks=False)
        if copies := sorted(test.calls & self._suite.modules[test.path].helpers.keys() & self._sides.changed_names):
            return TestFinding(
                PROVES_NOTHING, test.label, f"new, and calls its own copy of `{copies[0]}`", blocks=False
            )
        if subject := self._uncalled_subject(test):
            return TestFinding(PROVES_NOTHING, test.label, f"new, and never calls `{subject}`", blocks=False)
        if what := self._asks_too_little(test, assertions):
            return TestFinding(PROVES_NOTHING, test.label, f"new, and {what}", blocks=False)
        return None

    def _asks_too_little(self, test: Function, assertions: Sequence[Statement]) -> str | None:
        """Of a test of new code."""
        if constant := self._constant_functions & test.words:
            return f"`{min(constant)}` gives one answer to any input"
        if not assertions or self._new_names.isdisjoint(test.words):
            return None
        if all(map(_compares_with_itself, assertions, repeat(test))):
            return "compares a result with itself"
        if copied := self._formula_in(test):
            return f"repeats the formula of `{copied}`"
        if all(each.reach.is_conditional for each in assertions):
            return "asserts only under a condition"
        subjects = self._new_names & test.words
        if subjects.isdisjoint(self._asked_for_a_value) and all(map(_asks_only_for_a_type, assertions)):
            return f"asks only that `{min(subjects)}` gives something"
        return None

    def _formula_in(self, test: Function) -> str | None:
        """The new function whose result the test works out in the very same words."""
        code = "".join(tokens_of(part.text)) if (part := self._part_of(test)) else ""
        for symbol in (each for name in sorted(test.calls) for each in self._new_by_name.get(name, ())):
            formulas = (tokens_of(line)[1:] for line in symbol.lines if re.match(r"return .*[-+*/%] ", line))
            if any(len(formula) >= _MIN_FORMULA and "".join(formula) in code for formula in formulas):
                return symbol.name
        return None

    def _part_of(self, test: Function) -> Part | None:
        return self._parts.get((test.path, test.name))

    @cached_property
    def _edits(self) -> dict[str, TestEdit]:
        return {edit.path: edit for edit in self._sides.tests}

    @cached_property
    def _parts(self) -> dict[tuple[str, str], Part]:
        return {(edit.path, part.name): part for edit in self._sides.tests for part in edit.new.tests}

    @cached_property
    def _asked_for_a_value(self) -> set[str]:
        """The words of the tests that do. Beside those, one that only asks for a type does no harm."""
        found: set[str] = set()
        for test in self._suite.tests:
            assertions = (each for each in test.statements if self._suite.assertions_in(each, test.path))
            if not all(map(_asks_only_for_a_type, assertions)):
                found |= test.words
        return found

    def _may_check_elsewhere(self, test: Function) -> bool:
        """A builder that is told what to expect, and then run, is a chain of calls."""
        if any(len(statement.calls) >= _MIN_CHAIN and not statement.binds for statement in test.statements):
            return True
        return any(_CHECKS_BY_NAME.search(name) for statement in test.statements for name in statement.calls)

    @cached_property
    def _new_definitions(self) -> list[Symbol]:
        found = []
        for change in self._sides.source:
            old = {symbol.path for symbol in change.old_definitions}
            found += [symbol for symbol in change.definitions if symbol.path not in old]
        return found

    @cached_property
    def _new_by_name(self) -> dict[str, list[Symbol]]:
        found: dict[str, list[Symbol]] = {}
        for symbol in self._new_definitions:
            found.setdefault(symbol.name, []).append(symbol)
        return found

    @cached_property
    def _new_names(self) -> set[str]:
        return set(self._new_by_name)

    @cached_property
    def _stubs(self) -> set[str]:
        """New definitions that do nothing yet."""
        return {each.name for each in self._new_definitions if any(map(_STUB.search, each.lines[1:] or each.lines))}

    @cached_property
    def _constant_functions(self) -> set[str]:
        return {each.name for each in self._new_definitions if len(each.path) == 1 and _has_one_answer(each)}

    def _uncalled_subject(self, test: Function) -> str | None:
        """A definition of the changed source, or one that the file imports, that the test has in its name."""
        spellings = ChainMap(_spellings(self._suite.modules[test.path].imports), self._defined_spellings)
        subjects = [name for title in test.names[-2:] for name in _named_in(title, spellings)]
        if not subjects or not test.words.isdisjoint(subjects):
            return None
        edit, part = self._edits.get(test.path), self._part_of(test)
        if not (edit and part):
            return None
        set_up = [helper for helper in edit.new.helpers if re.match(r"(?i)set_?up|before", helper.name)]
        parts = [each for start in (part, *set_up) for each in (start, *edit.new.used_by(start))]
        words = edit.new.rest.words.union(*(each.words for each in parts))
        project = self._sides.project
        subjects = [name for name in subjects if name in self._defined or project.defines(name)]
        return subjects[0] if subjects and not project.may_reach(words, subjects) else None

    @cached_property
    def _defined(self) -> set[str]:
        return {symbol.name for change in self._sides.source for symbol in change.definitions if len(symbol.path) == 1}

    @cached_property
    def _defined_spellings(self) -> dict[tuple[str, ...], str]:
        return _spellings(self._defined)


def _spellings(names: Iterable[str]) -> dict[tuple[str, ...], str]:
    return {_words(name): name for name in sorted(names) if len(name) >= _MIN_NAME}


def _has_one_answer(function: Symbol) -> bool:
    """Whatever it is given."""
    head, first, *_ = *function.lines, "", ""
    return bool(re.search(r"\(\w", head) and _FIXED_ANSWER.fullmatch(first))


def _asks_only_for_a_type(assertion: Statement) -> bool:
    return bool(_TYPE_OR_PRESENCE.search(" ".join(assertion.tokens)))


def _compares_with_itself(assertion: Statement, test: Function) -> bool:
    """The assertion repeats a call, and names what that very call gave before."""
    for statement in test.statements:
        is_repeated = statement.calls and set(statement.calls) <= set(assertion.calls)
        has_no_more = words_of(assertion.tokens) <= words_of(statement.tokens) | {statement.binds}
        if is_repeated and has_no_more and statement.binds in assertion.tokens:
            return True
    return False


def _words(name: str) -> tuple[str, ...]:
    return tuple(word.lower() for word in re.findall(r"[A-Z]?[a-z\d]+|[A-Z]+(?![a-z])", name))


def _named_in(title: str, spellings: Mapping[tuple[str, ...], str]) -> Iterator[str]:
    """The names with which a title begins, after its "test"."""
    words = _words(title)
    words = words[1:] if words[:1] == ("test",) else words
    return (spellings[words[:end]] for end in range(len(words), 0, -1) if words[:end] in spellings)
