"""`cargo nextest run`. Its output is read, since only its settings can ask for a report. The ids are `cargo test`'s."""

import posixpath
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from oracle_hook.evidence.model import MAX_FAILURES, Details, Evidence, RunReader, Where, numbers_in
from oracle_hook.folder import Folder, Table, UnreadableFile, section, sections
from oracle_hook.process.runner import Finished
from oracle_hook.results import Outcome
from oracle_hook.runners.base import Launch, LossFinder, Preparation, start_after
from oracle_hook.runners.cargo import CargoTest, read_test_output
from oracle_hook.text import regex

_START = regex(r" *Starting \d+ tests? across \d+ binar")
_STATUS = regex(r" *(TRY \d+ )?([A-Z][A-Z\d/+ -]*) \[[ >\d.s]*\] +(?:\([ \d/─-]*\) +)?(\S+) +(\S.*)")
_SUMMARY = regex(r" *Summary \[[ \d.s]*\] +(\d+/)?\d+ tests? run: (.*)")
_INTERRUPTED = regex(r" *Cancell?ing due to (?:signal|interrupt)")
_STREAM = regex(r" *(?:stdout|stderr|output|execfail) [─-]+|[─-]+ (?:TRY \d+ )?(?:STDOUT|STDERR|OUTPUT): .*")
_PASSED = regex(r"PASS|LEAK|FLAKY.*|SLOW *\+ *LEAK|TIMEOUT-PASS|TMPASS")
_NOT_AN_OUTCOME = regex(r"SLOW|RETRY.*|DELAY.*|TERMINATING|TRMNTG|SETUP.*")
_HARNESS = regex(r"running \d+ tests?|test .* \.\.\..*|test result: .*|failures:|---- .* stdout ----")
_FOLDERS = {"test": "tests", "bin": "src/bin", "example": "examples", "bench": "benches"}
# Otherwise a profile may hide the tests that pass or are skipped, and why one failed.
_SHOW_ALL = {"NEXTEST_STATUS_LEVEL": "skip", "NEXTEST_FAILURE_OUTPUT": "immediate"}


@dataclass
class _NextestEvidence(Evidence):
    terminated: set[str] = field(default_factory=set)  # the tests that SIGTERM ended


class NextestReader(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("nextest", where)
        self._outcomes: dict[tuple[str, str], Outcome] = {}  # by binary and name; the last attempt decides
        self._failures: dict[tuple[str, str], Details] = {}
        self._retried: set[tuple[str, str]] = set()
        self._got_sigterm: set[tuple[str, str]] = set()
        self._terminated: set[str] = set()
        self._details: Details | None = None
        self._name = ""
        self._is_running = self._has_begun = self._is_interrupted = False

    @property
    def quoting(self) -> bool:
        """A test's output is that of `cargo test`."""
        return self._is_running

    def read_line(self, line: str) -> None:
        if _START.match(line):
            self._end_run()
            self._is_running = self._has_begun = True
        elif not self._has_begun or self._is_interrupted:
            return
        elif _INTERRUPTED.match(line):  # the tests that it then stops have not failed
            self._is_interrupted = True
        elif summary := _SUMMARY.fullmatch(line):
            numbers = numbers_in(summary[2])
            self.add_summary(numbers["passed"], numbers["failed"] + numbers["timed"], numbers["skipped"])
            self.bailed |= bool(summary[1])
            self._is_running, self._details = False, None
        elif status := _STATUS.fullmatch(line):
            self._read_status(status[2].strip(), (status[3], status[4]), bool(status[1]))
        elif line.startswith(("error: test run failed", "────", "  Cancelling ")):
            self._details = None
        elif self._details and not _STREAM.fullmatch(line):
            self._read_output(self._details, line.removeprefix("    "))

    def _read_status(self, status: str, test: tuple[str, str], is_attempt: bool) -> None:
        self._details, self._name = None, test[1]
        if _NOT_AN_OUTCOME.fullmatch(status):
            return
        if status == "START":  # with --no-capture, its output comes before its result
            self._open(test)
            return
        if status == "SKIP" or _PASSED.fullmatch(status):
            self._outcomes[test] = "skipped" if status == "SKIP" else "passed"
            self._failures.pop(test, None)
            return
        self._outcomes[test] = "failed"
        if status == "SIGTERM":
            self._got_sigterm.add(test)
        if is_attempt:
            self._retried.add(test)
        self._open(test)
        if self._details and status != "FAIL":
            self._details.add_line(f"nextest says {status}")

    def _open(self, test: tuple[str, str]) -> None:
        """The first output of a test is kept. Its later attempts and the summary repeat it."""
        if len(self._failures) < MAX_FAILURES and not self._failures.setdefault(test, Details()).lines:
            self._details = self._failures[test]

    def _read_output(self, details: Details, line: str) -> None:
        if not _HARNESS.fullmatch(line) and line.strip() != self._name:
            read_test_output(details, line)

    def _end_run(self) -> None:
        self.is_cut_short |= self._is_running
        for test, outcome in self._outcomes.items():
            target = self._target_file(test[0])
            id = f"{target}::{test[1]}"
            if outcome != "failed":
                self.add(id, outcome)
            elif not (self._is_running and test in self._retried):  # a later attempt might have passed
                details = self._failures.get(test, Details())
                self.fail(id, details.message, [*details.frames, (str(self.places.where.root / target), None)])
                if test in self._got_sigterm:
                    self._terminated.add(id)
        self._outcomes, self._failures, self._retried, self._got_sigterm = {}, {}, set(), set()

    @cached_property
    def _packages(self) -> dict[str, tuple[str, Table]]:
        """The folder and the manifest of each."""
        packages: dict[str, tuple[str, Table]] = {}
        for folder in self.places.folders:
            with suppress(UnreadableFile):
                manifest = Folder(Path(folder)).toml("Cargo.toml")
                packages.setdefault(str(section(manifest, "package").get("name")), (folder, manifest))
        return packages

    def _target_file(self, binary: str) -> str:
        """`binary` is `package` for a library, `package::name` for a test, and else `package::kind/name`."""
        package, _, target = binary.partition("::")
        folder, manifest = self._packages.get(package, (package, {}))
        kind, _, name = target.rpartition("/")
        if target:
            declared = [each for each in sections(manifest.get(kind or "test")) if each.get("name") == name]
            stem = f"{_FOLDERS.get(kind or 'test')}/{name}"
            usual = [f"{stem}.rs", f"{stem}/main.rs", *["src/main.rs"] * (kind == "bin")]
        else:
            declared, usual = [section(manifest, "lib")], ["src/lib.rs"]
        paths = [*(str(each["path"]) for each in declared if "path" in each), *usual]
        files = (self.places.exact_file(posixpath.join(folder, path)) for path in paths)
        return next(filter(None, files), f"{package}/{paths[0]}")

    def finish(self) -> Evidence | None:
        self._end_run()
        if not self._has_begun:
            return None
        return _NextestEvidence(**vars(self.evidence(ran_to_end=not self.is_cut_short)), terminated=self._terminated)


class _NextestPreparation(Preparation):
    env = _SHOW_ALL

    def revise(self, printed: list[Evidence], finished: Finished, output_end: str) -> list[Evidence]:
        """At a time-out, nextest may see a test die of our signal before it sees its own."""
        for part in printed:
            if finished.timed_out and isinstance(part, _NextestEvidence) and part.counts and part.terminated:
                part.failures = [failure for failure in part.failures if failure.id not in part.terminated]
                part.tests = {id: outcome for id, outcome in part.tests.items() if id not in part.terminated}
                part.counts = replace(part.counts, failed=part.counts.failed - len(part.terminated))
                part.names_all_tests = part.ran_to_end = False
        return printed


class Nextest(CargoTest):
    """The compiler's errors are read as those of `cargo test` are, and the guard takes the two for one tool."""

    name = "nextest"
    reader = NextestReader
    wake_words = (" test across ", " tests across ")
    valued_options = (*CargoTest.valued_options, "-P", "--cargo-profile", "--config-file", "--run-ignored", "--color")
    filter_options = ("-E", "--filterset", "--filter-expr", "--partition")
    no_tests_pattern = r" *Starting 0 tests across"
    bail_options = r"--fail-fast|--ff|--max-fail[= ]\d\S*"
    tools = ()

    def arguments_start(self, words: Sequence[str]) -> int | None:
        start = start_after(words, "cargo(-nextest)?", "nextest")
        if start is None or {"run", "r"}.isdisjoint(words[start : start + 1]):
            return None
        return start + 1

    def prepare(self, launch: Launch) -> Preparation | None:
        if not any(self.arguments_start(words) for words in launch.steps):
            return None
        return _NextestPreparation()

    def without_bail(self, words: Sequence[str], cwd: Path, bailed: bool) -> list[str] | None:
        """By default it stops at the first failure, which may have been its last test."""
        return super().without_bail(words, cwd, bailed) if bailed else None

    def ended_early(self, words: Sequence[str], cwd: Path, own: Sequence[Evidence], output_end: str) -> bool:
        return False  # each test has a process of its own

    def loss_finders(self) -> Sequence[LossFinder]:
        return ()
