"""Python's unittest, also as Django starts it."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path, PurePosixPath

from oracle_hook.evidence.model import (
    MAX_FAILURES,
    MAX_NAMED_TESTS,
    TRACEBACK_FRAME,
    Details,
    Evidence,
    RunReader,
    Where,
)
from oracle_hook.results import Failure, Outcome, TestId
from oracle_hook.runners import _django
from oracle_hook.runners.base import Runner, Selection, SourceTest, start_after
from oracle_hook.settings import Tool
from oracle_hook.text import regex

_HEADING = regex(r"(FAIL|ERROR|UNEXPECTED SUCCESS): (\S+) \(([\w.]+)\)(.*)")
_STARTED = regex(r"(\w+) \(([\w.]+)\)(?: \.\.\. |$)")
_RESULT = regex(r"(?:^| \.\.\. )(ok|FAIL|ERROR|skipped ['\"].*|expected failure|unexpected success)$")
_RAN = regex(r"Ran (\d{1,9}) tests? in [\d.]+s")
_VERDICT = regex(r"(?:OK|FAILED|NO TESTS RAN)(?: \((.*)\))?")
_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "sk": "skipped", "ex": "skipped"}
_NOT_LOADED = "unittest.loader._FailedTest"
_FIXTURES = ("setUpClass", "setUpModule", "tearDownClass", "tearDownModule")


class UnittestReader(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("unittest", where)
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
                _read_traceback_line(self._open[1], line)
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
            details.add_line(f"in subtest{subtest}")
        if is_test:
            self._outcomes[id] = "failed"
        if id not in self._failures and len(self._failures) < MAX_FAILURES:
            self._failures[id] = self.places.failure(id, details.message or word.lower(), details.frames[::-1], is_test)

    def finish(self) -> Evidence | None:
        self._close()
        if not (self._totals or self._failures or self._outcomes):
            return None
        errors = [failure for failure in self._failures.values() if failure.kind == "error"]
        self.failures += errors
        for id, outcome in self._outcomes.items():
            unexplained = Failure(id, "failed", kind="test") if outcome == "failed" else None
            self.add(id, outcome, self._failures.get(id, unexplained))
        if self._totals:
            # The summary counts each failed subtest, and "Ran" counts a module that did not load but no fixture.
            failed, skipped = self.counted["failed"], self._totals["skipped"]
            not_loaded = sum(not (error.id or "").endswith(_FIXTURES) for error in errors)
            self.add_summary(max(self._totals["ran"] - failed - not_loaded - skipped, 0), failed + len(errors), skipped)
        return self.evidence(ran_to_end=bool(self._totals) and not errors)


def _id(name: str, owner: str) -> str:
    """Before Python 3.11 the brackets held only the class."""
    return owner if owner.endswith(f".{name}") else f"{owner}.{name}"


def _read_traceback_line(details: Details, line: str) -> None:
    """Leaves the last exception of a chain as the message, and the frames outermost first."""
    if line.startswith("Traceback (most recent call last)"):
        details.lines.clear()
    elif frame := TRACEBACK_FRAME.match(line):
        details.add_frame(frame[1], frame[2])
    elif details.lines or not line.startswith(" "):
        details.add_line(line)


def _django_start(words: Sequence[str]) -> int | None:
    return start_after(words, _django.PROGRAM, "test")


class Unittest(Runner):
    name = "unittest"
    language = "python"
    reader = UnittestReader
    wake_words = ("=" * 70, "-" * 70, " ... ")
    notation = "."
    prints_only_marks = True
    program = "unittest"
    takes_paths = False
    no_tests_pattern = "Ran 0 tests in "
    bail_options = "-[bcqv]*f[bcqv]*|--failfast"
    tools = (Tool("unittest", "tests", "-k= -p= --pattern=", "", "-t=", aliases=("trial", "twisted.trial")),)

    def arguments_start(self, words: Sequence[str]) -> int | None:
        return _django_start(words) or super().arguments_start(words)

    def ended_early(self, words: Sequence[str], cwd: Path, own: Sequence[Evidence], output_end: str) -> bool:
        runs_tests = "-m unittest" in " ".join(words) and not {"-h", "--help"} & set(words)
        return runs_tests and not (any(part.ran_to_end for part in own) or _RAN.search(output_end))

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        if selection.files or any(word.startswith("-k") for word in words):
            return None
        for test in selection.tests:
            # unittest's own discovery may start inside the package, and then leaves it out of the names.
            package = f"{test.file}." if test.file and _django_start(words) else ""
            words += ["-k", f"*{package}{test}"]
        if selection.early_stop and not selection.early_stop.known_failures:
            words.append("--failfast")
        return words

    def has_own_filter(self, words: Sequence[str]) -> bool:
        return False  # `-k` chooses among the tests that the command names

    def survives_a_kill(self, words: Sequence[str], cwd: Path) -> bool:
        return not _django_start(words) or _django.survives_a_kill(words, cwd)

    def select_likely(self, root: Path, cwd: str, failed: Sequence[TestId], near: Sequence[SourceTest]) -> Selection:
        tests = list(failed)
        for file, names in near:
            pattern = ".".join((PurePosixPath(file).stem, *names))
            [test] = self.parse_ids([pattern if len(names) > 1 else f"{pattern}.*"])  # a test is a method of a class
            tests.append(replace(test, file=_django.app_package(root, file)))
        return Selection(cwd, list(dict.fromkeys(tests)))
