"""Collects the results of one runner or report, and joins those of several."""

import re
import sys
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

from oracle_hook.evidence.model import Evidence
from oracle_hook.evidence.places import MESSAGE_LIMIT, Frame
from oracle_hook.results import Counts, Failure, Outcome
from oracle_hook.text import clip, plain

MAX_NAMED_TESTS = 250_000
MAX_FAILURES = 10_000
_MAX_NAME_CHARACTERS = 30_000_000
_NAME_LIMIT = 1000
_LIBRARY = re.compile(r"^node:|^/rustc/|node_modules/|/lib/python\d")
_COUNT = re.compile(r"(?<!\d)(\d{1,9}) (subtests )?([a-z]+)")


def tidy_name(name: str) -> str:
    """A name from a report, which may hold anything."""
    return clip(plain(name).replace("\n", " "), _NAME_LIMIT)


def numbers_in(summary: str) -> Counter[str]:
    """`1 failed, 2 passed` as a table."""
    return Counter({word: int(number) for number, subtests, word in _COUNT.findall(summary) if not subtests})


class Details:
    """What a runner printed about one failure."""

    def __init__(self) -> None:
        self.lines: list[str] = []
        self.frames: list[Frame] = []

    def add_line(self, line: str) -> None:
        if line.strip() and len(self.lines) < 30 and sum(map(len, self.lines)) < MESSAGE_LIMIT:
            self.lines.append(line[:300])

    def add_frame(self, file: str, line: str | int | None) -> None:
        if self.frames and _LIBRARY.search(file):
            return
        if len(self.frames) >= 24:
            del self.frames[12]  # either end of a deep stack may be the innermost
        self.frames.append((sys.intern(file[:500]), None if line is None else int(line)))

    @property
    def message(self) -> str:
        return "\n".join(self.lines)


class Tally:
    def __init__(self, runner: str | None = None) -> None:
        self.runner = runner
        self.tests: dict[str, Outcome] = {}
        self.failures: list[Failure] = []
        self.counted: Counter[str] = Counter()  # by `add`
        self.stated: Counter[str] | None = None  # by the runner's own summaries
        self._is_bounded = runner is not None  # a runner may print without end, but a report has a limit of its own
        self._repeats: dict[str, int] = {}
        self._name_characters = 0
        self._names_dropped = False
        self._failures_dropped = 0

    def add(self, name: str, outcome: Outcome, failure: Failure | None = None, counts: bool = True) -> str:
        """Returns the test's id: its name, with a number if that is taken."""
        self.counted[outcome] += counts
        id = name
        while id in self.tests:
            self._repeats[name] = self._repeats.get(name, 1) + 1
            id = f"{name} #{self._repeats[name]}"
        if self._is_bounded and (len(self.tests) >= MAX_NAMED_TESTS or self._name_characters >= _MAX_NAME_CHARACTERS):
            self._names_dropped = True
        else:
            self.tests[id] = outcome
            self._name_characters += len(id)
        if failure:
            self.add_error(replace(failure, id=id))
        return id

    def add_error(self, failure: Failure) -> None:
        """For what is not a test, such as a file that does not compile."""
        if self._is_bounded and len(self.failures) >= MAX_FAILURES:
            self._failures_dropped += 1
        else:
            self.failures.append(failure)

    def absorb(self, evidence: Evidence) -> None:
        ids = {name: self.add(name, outcome) for name, outcome in evidence.tests.items()}
        self.failures += [replace(each, id=ids[each.id]) if each.id in ids else each for each in evidence.failures]

    def add_summary(self, passed: int, failed: int, skipped: int) -> None:
        self.stated = self.stated or Counter()
        self.stated.update(passed=passed, failed=failed, skipped=skipped)

    def evidence(self, *, ran_to_end: bool, names_all_tests: bool | None = None) -> Evidence:
        """Unless told, all tests count as named when there are as many names as the runner's summaries state."""
        if names_all_tests is None:
            names_all_tests = self.stated is not None and self.counted.total() >= self.stated.total()
        numbers = (self.stated or Counter()) | self.counted
        counts = Counts(numbers["passed"], numbers["failed"], numbers["skipped"])
        failures = list(self.failures)
        if self._failures_dropped:
            failures.append(Failure(None, f"{self._failures_dropped:,} more failures are only in the full output"))
        return Evidence(
            failures, self.tests, counts, names_all_tests and not self._names_dropped, ran_to_end, self.runner
        )


def merge(parts: Sequence[Evidence]) -> Evidence:
    """Joins the evidence of the tools that one command ran. The runner is that of the first part with failures."""
    if len(parts) == 1:
        return parts[0]
    tally = Tally()
    for part in parts:
        tally.absorb(part)
    merged = Evidence(tally.failures, tally.tests, cut_off=next((part.cut_off for part in parts if part.cut_off), None))
    if counts := [part.counts for part in parts if part.counts]:
        merged.counts = Counts(*(sum(getattr(c, name) for c in counts) for name in ("passed", "failed", "skipped")))
    if runs := [part for part in parts if part.is_of_tests]:
        merged.names_all_tests = all(run.names_all_tests for run in runs)
        merged.ran_to_end = all(run.ran_to_end for run in runs)
        merged.runner = next((run for run in runs if run.failures), runs[0]).runner
    return merged
