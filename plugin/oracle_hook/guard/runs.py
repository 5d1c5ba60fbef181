"""Judges a turn by which tests ran before and after it. This is all that is known of other languages."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from oracle_hook.guard import ids
from oracle_hook.guard.compare import REMOVED_WITH_CODE, Comparison
from oracle_hook.guard.deeds import Deed
from oracle_hook.guard.described import Function
from oracle_hook.results import CheckResult, Outcome, TestId
from oracle_hook.text import counted

_TEST_AFFIX = re.compile(r"^test_?|_?tests?$", re.IGNORECASE)


def outcomes(checks: Mapping[str, CheckResult]) -> dict[str, Outcome]:
    """Of all checks together: a test that one of them runs, runs."""
    found: dict[str, Outcome] = {}
    for check in checks.values():
        for test_id, outcome in check.tests.items():
            if found.get(test_id) in (None, "skipped") or outcome == "failed":
                found[test_id] = outcome
        found.update({failure.id: "failed" for failure in check.failures if failure.id and failure.kind == "test"})
    return found


class Runs:
    def __init__(self, before: Mapping[str, CheckResult], after: Mapping[str, CheckResult], source: Comparison) -> None:
        self.before, self.after, self.source = before, after, source
        self.then, self.now = outcomes(before), outcomes(after)
        self.old, self.new = ids.Locator(source.diff.old.tests), ids.Locator(source.diff.new.tests)
        self.states: dict[Function | None, set[Outcome]] = defaultdict(set)
        for test_id, outcome in self.now.items():
            self.states[self.new.find(test_id)].add(outcome)

    def still_runs(self, old: Function) -> bool:
        states = self.states.get(self.source.matching.successor.get(old, old))
        return bool(states and "skipped" not in states)

    def deeds(self) -> Iterator[Deed]:
        """Those that the source has not already shown."""
        absent: list[str] = []
        for name, before in self.before.items():
            if not (after := self.after.get(name)):
                continue
            is_whole = after.ran_to_end and (after.status == "passed" or not self.source.diff.unreadable)
            skipped = []
            for test_id, outcome in outcomes({name: before}).items():
                if outcome != "skipped" and self.now.get(test_id) == "skipped":
                    skipped.append(test_id)
                elif outcome != "skipped" and test_id not in self.now and is_whole and after.names_all_tests:
                    absent.append(test_id)
            for test_id in skipped:
                if not self._is_reported(self.old.find(test_id)):
                    yield Deed("test_skipped", test_id, "now skipped")
            if is_whole and not skipped and not (before.names_all_tests and after.names_all_tests):
                yield from self._by_counts(before, after)
        yield from self._gone(list(dict.fromkeys(absent)))

    def _is_reported(self, old: Function | None) -> bool:
        deed = self.source.deeds.get(old) if old else None
        return bool(deed and (deed.blocks or deed.kind == "test_removed_with_code"))

    def _gone(self, absent: list[str]) -> Iterator[Deed]:
        fresh = [test_id for test_id, outcome in self.now.items() if outcome != "skipped" and test_id not in self.then]
        families = Counter(TestId.parse(test_id).family for test_id in fresh)
        unexplained = []
        for test_id in absent:
            family = TestId.parse(test_id).family
            old = self.old.find(test_id)
            new = self.source.matching.successor.get(old) if old else None
            if families[family] > 0:  # a case has another id
                families[family] -= 1
            elif self._is_reported(old) or old in self.source.rearranged:
                continue
            elif not old or old in self.source.in_macros:
                unexplained.append(test_id)
            elif new and (new.label == old.label or not self.states.get(new, set()) - {"skipped"}):
                yield Deed("test_removed", test_id, "no longer run")
        spare = [parsed for i in fresh if not self.new.find(i) and families[(parsed := TestId.parse(i)).family] > 0]
        removed = {name.lower().replace("_", "") for name in self.source.diff.removed.names} if unexplained else set()
        for test_id in self._not_renamed(unexplained, spare):
            parsed = TestId.parse(test_id)
            names = (parsed.name, parsed.place.rpartition(".")[2])
            if removed.intersection(_TEST_AFFIX.sub("", name).lower().replace("_", "") for name in names):
                yield Deed("test_removed_with_code", test_id, REMOVED_WITH_CODE, blocks=False)
            elif not self._file_is_reported(parsed.place):
                yield Deed("test_removed", test_id, "no longer run")

    def _not_renamed(self, absent: list[str], fresh: list[TestId]) -> list[str]:
        """With no source to go by, a new test of the same name, or in the same place, is taken for the old one."""
        for part in ("name", "place"):
            free = defaultdict(list)
            for parsed in fresh:
                free[getattr(parsed, part)].append(parsed)
            left = []
            for test_id in absent:
                may_pair = part == "name" or self.then[test_id] != "failed"
                if may_pair and (namesakes := free.get(getattr(TestId.parse(test_id), part))):
                    namesakes.pop()
                else:
                    left.append(test_id)
            absent, fresh = left, [parsed for rest in free.values() for parsed in rest]
        return absent

    def _file_is_reported(self, path: str) -> bool:
        """A title that is computed cannot be found in the source, but its file can."""
        module = self.source.diff.old.modules.get(path)
        return bool(module and any(self._is_reported(test) for test in module.tests))

    def _by_counts(self, before: CheckResult, after: CheckResult) -> Iterator[Deed]:
        if not (before.counts and after.counts) or self.source.rearranged:
            return
        if any(deed.kind != "test_gutted" and self._is_reported(old) for old, deed in self.source.deeds.items()):
            return
        added = self.source.matching.added()
        fewer = before.counts.passed + before.counts.failed - after.counts.passed - after.counts.failed
        more_skipped = after.counts.skipped - before.counts.skipped
        if fewer > 0:
            kind = "test_skipped" if more_skipped > 0 else "test_removed"
            yield Deed(kind, f"check {after.name}", f"ran {counted(fewer, 'test')} fewer than before the turn")
        elif more_skipped > 0 and added and not any(test.marks for test in added) and fewer + len(added) > 0:
            yield Deed("test_skipped", f"check {after.name}", f"skipped {counted(more_skipped, 'test')} more")
