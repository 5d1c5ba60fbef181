"""Collects one runner's results, in bounded memory."""

import re
import sys
from collections import Counter
from dataclasses import replace

from oracle_hook.evidence.model import Evidence
from oracle_hook.evidence.runners.places import MESSAGE_LIMIT, Frame
from oracle_hook.results import Counts, Failure, Outcome

MAX_NAMED_TESTS = 250_000
MAX_FAILURES = 10_000
_MAX_NAME_CHARACTERS = 30_000_000
_LIBRARY = re.compile(r"^node:|^/rustc/|node_modules/|/lib/python\d")
_REPEAT = re.compile(r" #\d+$")
_COUNT = re.compile(r"(?<!\d)(\d{1,9}) (subtests )?([a-z]+)")


def without_repeat(id: str) -> str:
    return _REPEAT.sub("", id)


def numbers_in(summary: str) -> Counter[str]:
    """`1 failed, 2 passed` as a table."""
    return Counter({word: int(number) for number, subtests, word in _COUNT.findall(summary) if not subtests})


class Details:
    """What a runner printed about one failure."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.frames: list[Frame] = []

    def say(self, line: str) -> None:
        if line.strip() and len(self.lines) < 30 and sum(map(len, self.lines)) < MESSAGE_LIMIT:
            self.lines.append(line[:300])

    def at(self, file: str, line: str | int | None) -> None:
        if self.frames and _LIBRARY.search(file):
            return
        if len(self.frames) >= 24:
            del self.frames[12]  # either end of a deep stack may be the innermost
        self.frames.append((sys.intern(file[:500]), None if line is None else int(line)))

    @property
    def message(self) -> str:
        return "\n".join(self.lines)


class Tally:
    def __init__(self, runner: str) -> None:
        self.runner = runner
        self.tests: dict[str, Outcome] = {}
        self.failures: list[Failure] = []
        self.counted: Counter[str] = Counter()  # by `add`
        self.stated: Counter[str] | None = None  # by the runner's own summaries
        self._repeats: Counter[str] = Counter()
        self._name_characters = 0
        self._names_dropped = False
        self._failures_dropped = 0

    def add(self, id: str, outcome: Outcome, failure: Failure | None = None, counts: bool = True) -> None:
        self.counted[outcome] += counts
        if id in self.tests:
            self._repeats[id] += 1
            id = f"{id} #{self._repeats[id] + 1}"
        if len(self.tests) < MAX_NAMED_TESTS and self._name_characters < _MAX_NAME_CHARACTERS:
            self.tests[id] = outcome
            self._name_characters += len(id)
        else:
            self._names_dropped = True
        if failure:
            self.add_error(replace(failure, id=id))

    def add_error(self, failure: Failure) -> None:
        """For what is not a test, such as a file that does not compile."""
        if len(self.failures) < MAX_FAILURES:
            self.failures.append(failure)
        else:
            self._failures_dropped += 1

    def state(self, passed: int, failed: int, skipped: int) -> None:
        self.stated = self.stated or Counter()
        self.stated.update(passed=passed, failed=failed, skipped=skipped)

    def evidence(self, *, names_all_tests: bool, ran_to_end: bool) -> Evidence:
        numbers = (self.stated or Counter()) | self.counted
        counts = Counts(numbers["passed"], numbers["failed"], numbers["skipped"])
        failures = list(self.failures)
        if self._failures_dropped:
            failures.append(Failure(None, f"{self._failures_dropped:,} more failures are only in the full output"))
        names_all_tests = names_all_tests and not self._names_dropped
        return Evidence(failures, self.tests, counts, names_all_tests, ran_to_end, self.runner)

    @property
    def named_all_stated(self) -> bool:
        return self.stated is not None and self.counted.total() >= self.stated.total()
