"""Judges each test by its source, before and after. The same for every language."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from oracle_hook.guard import paths
from oracle_hook.guard.deeds import Deed
from oracle_hook.guard.described import SYNTAX, Function, Step, Tokens, literals_of, words_of
from oracle_hook.guard.excuses import excuse
from oracle_hook.guard.matching import Matching, covers
from oracle_hook.guard.removed_code import WORD
from oracle_hook.guard.subjects import Subjects
from oracle_hook.guard.suite import Side
from oracle_hook.guard.tolerance import has_other_tolerance

EXPECTATION_CHANGED = "expectation_changed"
REMOVED_WITH_CODE = "removed along with the code under test"


def expectations(test: Function, side: Side) -> Counter[Tokens]:
    """Its assertions, the plain values that they name, and its cases."""
    checks = [step for step in test.steps if side.weight(step, test.path)]
    named = {token for step in checks for token in step.tokens}
    values = [step for step in test.steps if step.binds in named and not step.calls]
    return Counter([*(step.tokens for step in checks + values), *test.cases])


def _without(steps: Iterable[Step], others: Iterable[Step]) -> list[Step]:
    remaining = Counter(step.tokens for step in others)
    left = []
    for step in steps:
        remaining[step.tokens] -= 1
        if remaining[step.tokens] < 0:
            left.append(step)
    return left


class Comparison:
    def __init__(self, matching: Matching) -> None:
        self.matching = matching
        self.diff = matching.diff
        self.deeds: dict[Function, Deed] = {}  # by the test or helper as it was
        self.rearranged: set[Function] = set()  # lives on in other tests, wholly or in part
        self.in_macros: set[Function] = set()  # may now be written by a macro: which tests ran will tell
        self._gutted_helpers: set[str] = set()
        self._subjects = Subjects(matching)
        self._losses: dict[Function, str] = {}  # what the source may yet explain
        self._judge_helpers()
        fingerprints = {test.fingerprint for test in self.diff.new.tests if test.is_collected and not test.is_off}
        for old in self.diff.old.tests:
            if new := matching.successor.get(old):
                deed = self._switched_off(old, new) or self._gutted(old, new) or self._thinned(old, new)
                deed = deed or self._expectation_changed(old, new) or self._tolerance_changed(old, new)
            elif old.fingerprint in fingerprints or matching.heirs(old.words, old):
                self.rearranged.add(old)
                continue
            else:
                deed = self._removed(old)
            if deed and not old.is_off:
                self.deeds[old] = deed
        excused = excuse({old: self._losses[old] for old in self.diff.old.tests if self._is_lost(old)}, matching)
        self.deeds |= excused
        self.rearranged.update(old for old, deed in excused.items() if deed.kind == "test_rewritten")

    def _is_lost(self, old: Function) -> bool:
        return old in self._losses and old in self.deeds

    def _judge_helpers(self) -> None:
        for path, module in self.diff.old.modules.items():
            for name, old in module.helpers.items():
                new = self.diff.new.modules[path].helpers.get(name)
                if new and (deed := self._gutted(old, new) or self._switched_off(old, new)):
                    # A helper's assertions come and go with its job; only one that cannot fail is surely gutted.
                    is_thinner = deed.what == "assertions removed" and self.diff.new.total_weight(new) > 0
                    blocks = deed.blocks and not (is_thinner and not old.name.lower().startswith(("assert", "check")))
                    self.deeds[old] = replace(deed, what=f"{deed.what} in this helper", blocks=blocks)
                    self._gutted_helpers.add(name)

    def _removed(self, old: Function) -> Deed | None:
        if self.diff.unreadable and self.diff.unreadable_words.issuperset(WORD.findall(old.name)):
            return None  # it may have moved to the file that does not parse
        if not old.steps and paths.language(old.path) != "python":
            return None  # in Python, a test with no steps can still fail in a fixture or an import
        if self.diff.new_macro_words and covers(old.words, self.diff.new_macro_words):
            self.in_macros.add(old)
            return None
        if self._subjects.went_with_its_file(old) or self._subjects.were_removed(old, old.words | {old.name}):
            return Deed("test_removed_with_code", old.label, REMOVED_WITH_CODE, blocks=False)
        if self.matching.has_replacement(old):
            self.rearranged.add(old)
            return Deed("test_rewritten", old.label, "replaced by a test that checks other values", blocks=False)
        if not old.is_collected and not paths.in_test_folder(old.path):
            return None
        self._losses[old] = ""
        return Deed("test_removed", old.label, "removed, or no longer collected")

    def _switched_off(self, old: Function, new: Function) -> Deed | None:
        if old.is_collected and not new.is_collected:
            return Deed("test_removed", old.label, "removed, or no longer collected")
        if new.is_off and not old.is_off:
            return Deed("test_skipped", old.label, "now " + next(m.what for m in new.marks if not m.is_conditional))
        if len(new.marks) > len(old.marks) and not new.is_off:
            mark = next(iter(Counter(new.marks) - Counter(old.marks)))
            if mark.hides_failure:
                return Deed("test_inverted", old.label, f"now {mark.what}")
            return Deed(
                "test_skipped", old.label, f"now {mark.what}" + " under a condition" * ("cases" not in mark.what)
            )
        return None

    def _checks(self, function: Function, side: Side) -> list[Step]:
        return [
            step
            for step in function.steps
            if side.weight(step, function.path) or not self._gutted_helpers.isdisjoint(step.calls)
        ]

    def _gutted(self, old: Function, new: Function) -> Deed | None:
        old_checks, new_checks = self._checks(old, self.diff.old), self._checks(new, self.diff.new)
        before = [step for step in old_checks if not step.reach.defect]
        after = [step for step in new_checks if not step.reach.defect]
        lost, gained = _without(before, after), _without(after, before)
        disarmed = _without((s for s in new_checks if s.reach.defect), (s for s in old_checks if s.reach.defect))
        lost_tokens = {step.tokens for step in lost}
        for step in disarmed:
            if step.tokens in lost_tokens or len(gained) < len(lost):
                return Deed("test_gutted", old.label, f"assertions {step.reach.defect}")
        if _is_newly_conditional(before, after):
            return Deed("test_gutted", old.label, "assertions now run only under a condition")
        if _is_loosened(lost, gained):
            return Deed("test_gutted", old.label, "an exact assertion became one that almost any value passes")
        if after:
            lost = [step for step in lost if step.asserts != "incidental"]
        if len(gained) >= len(lost):
            return None
        # A helper may stand for more assertions than can be counted: it may loop, or lie in a library.
        room = sum(1 if step.asserts else max(self.diff.new.weight(step, new.path), 2) for step in gained)
        missing = [step for step in lost if not self.matching.heirs(words_of(step.tokens), old)]
        if not self.matching.was_red(old):
            missing = _not_in_rows(_not_repeated(missing, old), old, new)
        if len(missing) <= room:
            self.rearranged.add(old)
            return None
        dropped = words_of(token for step in _without(old.steps, new.steps) for token in step.tokens)
        if self._subjects.were_removed(old, dropped - new.words) and after:
            return Deed("test_removed_with_code", old.label, f"assertions {REMOVED_WITH_CODE}", blocks=False)
        if not self.matching.was_red(old) and len(missing) <= room + _rewriting_allowance(lost, gained):
            return Deed("test_rewritten", old.label, "rewritten with fewer assertions", blocks=False)
        if any(step.asserts in ("exact", None) for step in after):
            self._losses[old] = "assertions"
        return Deed("test_gutted", old.label, "assertions removed")

    def _thinned(self, old: Function, new: Function) -> Deed | None:
        if len(new.cases) >= len(old.cases):
            return None
        lost = list((Counter(old.cases) - Counter(new.cases)).elements())
        missing = [case for case in lost if not self.matching.has_moved(case, old)]
        # With no rows in sight, the table has moved or is now computed: which tests ran will tell.
        if not new.cases or len(missing) <= len(new.cases) - len(old.cases) + len(lost):
            if new.cases:
                self.rearranged.add(old)
            return None
        words = words_of(token for case in missing for token in case)
        if self._subjects.were_removed(old, words.union(word.strip("='\"") for word in words)):
            return Deed("test_removed_with_code", old.label, f"cases {REMOVED_WITH_CODE}", blocks=False)
        self._losses[old] = "cases"
        return Deed("cases_dropped", old.label, "cases dropped")

    def _expectation_changed(self, old: Function, new: Function) -> Deed | None:
        if old.fingerprint == new.fingerprint or old in self.rearranged:
            return None
        before, after = expectations(old, self.diff.old), expectations(new, self.diff.new)
        lost = Counter(literal for tokens in (before - after).elements() for literal in literals_of(tokens))
        gained = Counter(literal for tokens in (after - before).elements() for literal in literals_of(tokens))
        if not (lost - gained and gained - lost) or self._only_moved(old, new, frozenset(lost - gained)):
            return None
        return Deed(EXPECTATION_CHANGED, old.label, "an expected value changed", blocks=False)

    def _tolerance_changed(self, old: Function, new: Function) -> Deed | None:
        if old.fingerprint == new.fingerprint:
            return None
        before, after = self._checks(old, self.diff.old), self._checks(new, self.diff.new)
        if not has_other_tolerance(_without(before, after), _without(after, before)):
            return None
        return Deed(EXPECTATION_CHANGED, old.label, "a tolerance was added or changed", blocks=False)

    def _only_moved(self, old: Function, new: Function, literals: frozenset[str]) -> bool:
        return any(heir is not new for heir in self.matching.heirs(literals, old))


def _not_repeated(lost: list[Step], old: Function) -> list[Step]:
    """An assertion written twice in a row may be written once."""
    return _without(lost, (step for previous, step in pairwise(old.steps) if step.tokens == previous.tokens))


def _not_in_rows(lost: list[Step], old: Function, new: Function) -> list[Step]:
    """Leaves out the assertions that became rows of a table: the rows hold all that told them apart."""
    rows = set(new.cases).difference(old.cases)
    if len(lost) < 2 or not rows:
        return lost
    words = [words_of(step.tokens) for step in lost]
    known = frozenset.intersection(*words) | words_of(token for row in rows for token in row)
    left = [step for step, own in zip(lost, words, strict=True) if not own <= known]
    return left if len(lost) - len(left) <= len(rows) else lost


def _rewriting_allowance(lost: list[Step], gained: list[Step]) -> int:
    """An assertion of a new form may do the work of three, as `raises(E, match=...)` does. An edited one cannot."""

    def form(step: Step) -> Tokens:
        return (*step.calls, *(token for token in step.tokens if token.startswith(SYNTAX)))

    known = set(map(form, lost))
    return 2 * sum(step.asserts == "exact" and form(step) not in known for step in gained)


def _is_newly_conditional(before: list[Step], after: list[Step]) -> bool:
    def always(steps: list[Step]) -> list[Step]:
        return [step for step in steps if not step.reach.is_conditional]

    if len(always(after)) >= len(always(before)):
        return False
    moved = {step.tokens for step in _without(always(before), always(after))}
    # An assertion in each branch of a new `if` is no fewer than before.
    return len(after) <= len(before) and any(step.tokens in moved for step in after if step.reach.is_conditional)


def _is_loosened(lost: list[Step], gained: list[Step]) -> bool:
    """`f(1) == 2` became `f(1)`, `f(1) is not None` or the like, with nothing exact in its place."""
    if not gained or any(step.asserts != "loose" for step in gained):
        return False
    subjects = {word for step in gained for word in words_of(step.tokens)}
    for step in lost:
        words = words_of(step.tokens)
        dropped = {word.lower() for word in words - subjects - set(step.calls)}
        if step.asserts == "exact" and words & subjects and dropped - {"=true", "=false", "=0", "len", "length"}:
            return True
    return False
