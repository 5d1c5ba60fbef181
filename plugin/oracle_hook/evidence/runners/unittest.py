"""Reads the output of Python's unittest."""

import re
from collections import Counter

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.places import Places
from oracle_hook.evidence.runners.python_traceback import read_traceback_line
from oracle_hook.evidence.runners.tally import MAX_FAILURES, MAX_NAMED_TESTS, Details, Tally
from oracle_hook.results import Failure, Outcome

_HEADING = re.compile(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)(.*)")
_STARTED = re.compile(r"(\w+) \(([\w.]+)\)(?: \.\.\. |$)")
_RESULT = re.compile(r"(?:^| \.\.\. )(ok|FAIL|ERROR|skipped ['\"].*|expected failure|unexpected success)$")
_RAN = re.compile(r"Ran (\d{1,9}) tests? in [\d.]+s")
_VERDICT = re.compile(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "sk": "skipped", "ex": "skipped"}
_NOT_LOADED = "unittest.loader._FailedTest"
_FIXTURES = ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule")


class UnittestReader:
    def __init__(self, where: Where) -> None:
        self._places = Places(where)
        self._outcomes: dict[str, Outcome] = {}
        self._failures: dict[str, Failure] = {}
        self._open: tuple[re.Match[str], Details] | None = None
        self._in_traceback = False
        self._running: str | None = None
        self._previous = ""
        self._ran: int | None = None
        self._totals: Counter[str] = Counter()

    @property
    def quoting(self) -> bool:
        return self._open is not None

    def read_line(self, line: str) -> None:
        previous, self._previous = self._previous, line
        if line == "=" * 70 or (line == "-" * 70 and self._in_traceback):
            self._close()
        elif previous == "=" * 70 and (heading := _HEADING.fullmatch(line)):
            self._open = heading, Details()
        elif previous == "-" * 70 and (ran := _RAN.fullmatch(line)):
            self._close()
            self._ran = int(ran[1])
        elif self._open:
            if self._in_traceback:
                read_traceback_line(self._open[1], line)
            self._in_traceback |= line == "-" * 70
        elif self._ran is not None and (verdict := _VERDICT.fullmatch(line)):
            skipped = re.findall(r"(?:skipped|expected failures)=(\d{1,9})", verdict[1] or "")
            self._totals.update(runs=1, ran=self._ran, skipped=sum(map(int, skipped)))
            self._ran = None
        else:
            self._read_progress(line)

    def _read_progress(self, line: str) -> None:
        if (started := _STARTED.match(line)) and started[1] not in _FIXTURES and _NOT_LOADED not in started[2]:
            self._running = _id(started[1], started[2])
        if self._running and (result := _RESULT.search(line)):
            if len(self._outcomes) <= MAX_NAMED_TESTS:
                self._outcomes[self._running] = _OUTCOMES.get(result[1][:2], "failed")
            self._running = None

    def _close(self) -> None:
        opened, self._open, self._in_traceback = self._open, None, False
        if opened is None:
            return
        (word, name, owner, subtest), details = opened[0].groups(), opened[1]
        is_test = name not in _FIXTURES and not owner.startswith(_NOT_LOADED)
        id = name if owner.startswith(_NOT_LOADED) else _id(name, owner)
        if subtest:
            details.say(f"in subtest{subtest}")
        if is_test:
            self._outcomes[id] = "failed"
        if id not in self._failures and len(self._failures) < MAX_FAILURES:
            message, frames = details.message or word.lower(), reversed(details.frames)
            self._failures[id] = self._places.failure(id, message, frames, "test" if is_test else "error")

    def finish(self) -> Evidence | None:
        self._close()
        if not (self._totals or self._failures or self._outcomes):
            return None
        tally = Tally("unittest")
        errors = [failure for failure in self._failures.values() if failure.kind == "error"]
        for error in errors:
            tally.add_error(error)
        for id, outcome in self._outcomes.items():
            unexplained = Failure(id, "failed", kind="test") if outcome == "failed" else None
            tally.add(id, outcome, self._failures.get(id, unexplained))
        if self._totals:
            # The summary counts each failed subtest, and "Ran" counts a module that did not load but no fixture.
            failed, skipped = tally.counted["failed"], self._totals["skipped"]
            not_loaded = sum(not (error.id or "").endswith(_FIXTURES) for error in errors)
            tally.state(max(self._totals["ran"] - failed - not_loaded - skipped, 0), failed + len(errors), skipped)
        return tally.evidence(names_all_tests=tally.named_all_stated, ran_to_end=bool(self._totals) and not errors)


def _id(name: str, owner: str) -> str:
    """Before Python 3.11 the brackets held only the class."""
    return owner if owner.endswith(f".{name}") else f"{owner}.{name}"
