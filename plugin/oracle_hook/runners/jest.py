"""jest. Its default reporter names every test only for a single file or with --verbose."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle_hook.evidence.model import Details, Evidence, RunReader, Where, numbers_in
from oracle_hook.folder import Table, section
from oracle_hook.runners import _javascript as js
from oracle_hook.settings import Loss, Pair, Tool
from oracle_hook.text import regex

_FILE = regex(r" ?(?:PASS|FAIL) +(\S.*?\.[cm]?[jt]sx?)(?: \(.*\))?")
_TEST = regex(r"( +)(✓|✕|○ skipped|✎ todo) (.*?)(?: \([\d.]+ m?s\))?")
_SYNTAX_ERROR = regex(r"SyntaxError: (/.+?): .*\((\d{1,9}):\d+\)")
_TYPE_ERROR = regex(r"(\S+):(\d{1,9}):\d+ - error ")
_SOME_SUITES = regex(r" (\d{1,9}) of (\d{1,9}) total")
_PLAIN_OPTIONS = "--reporters= --maxWorkers= --outputFile= --config= -c= --env="


class JestReader(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("jest", where)
        self._file = ""
        self._suites: list[str] = []
        self._open: tuple[str, Details] | None = None
        self._listing = self._repeating = self._sums_up = False
        self._last_failed = ""

    @property
    def quoting(self) -> bool:
        return self._open is not None

    def read_line(self, line: str) -> None:
        if line[:1].strip() or line.startswith((" PASS ", " FAIL ")):
            self._close()
            self._read_margin(line)
        elif not self._file or self._repeating:
            return
        elif line.startswith("  ● "):
            self._close()
            self._listing = False
            self._open = None if line == "  ● Console" else (line[4:], Details())
        elif self._open:
            _read_detail(self._open[1], line)
        elif self._listing:
            self._read_listing(line)

    def _read_margin(self, line: str) -> None:
        self._listing = False
        if file := _FILE.fullmatch(line):
            without_project = file[1].partition(" ")[2]
            found = self.places.file(file[1]) or (without_project and self.places.file(without_project))
            self._file, self._suites, self._listing = found or file[1].removeprefix("./"), [], True
        elif line == "Summary of all failing tests":
            self._repeating = True
        elif line.startswith("Test Suites: "):
            self._sums_up = True
            if suites := _SOME_SUITES.search(line):
                self.bailed |= int(suites[1]) + numbers_in(line)["skipped"] < int(suites[2])
        elif line.startswith("Tests: ") and (
            self._file or self._sums_up
        ):  # under an agent, no file that passes is named
            n = numbers_in(line)
            self.add_summary(n["passed"], n["failed"], n["skipped"] + n["todo"])
            self._repeating = False

    def _read_listing(self, line: str) -> None:
        depth = max((len(line) - len(line.lstrip())) // 2 - 1, 0)
        if not line.strip():
            self._listing = False
        elif test := _TEST.fullmatch(line):
            if test[2] != "✕":
                id = " > ".join([self._file, *self._suites[:depth], test[3]])
                self.add(id, "passed" if test[2] == "✓" else "skipped")
        else:
            self._suites[depth:] = [line.strip()]
            del self._suites[50:]

    def _close(self) -> None:
        opened, self._open = self._open, None
        if opened is None:
            return
        title, details = opened
        frames = [*details.frames, (str(self.places.where.root / self._file), None)]
        id = " > ".join([self._file, *title.split(" \u203a ")])
        if title == "Test suite failed to run":
            self.fail(self._file, details.message, frames, is_test=False)
        elif id != self._last_failed:  # a test with two errors is printed twice
            self.fail(id, details.message, frames)
        self._last_failed = id

    def finish(self) -> Evidence | None:
        self._close()
        return self.summed_up()


def _read_detail(details: Details, line: str) -> None:
    text = line.strip()
    if text == "Details:":  # what came before is general advice
        details.lines.clear()
    elif text.startswith("at "):
        js.read_frame(details, text[3:])
    elif place := _SYNTAX_ERROR.match(text) or _TYPE_ERROR.match(text):
        details.add_line(text)
        details.add_frame(place[1], place[2])
    elif not details.frames and not js.is_source_line(line):
        details.add_line(line[4:])


class Jest(js.ConfiguredRunner):
    name = "jest"
    reader = JestReader
    wake_words = ("PASS ", "FAIL ", "Test Suites: ")
    program = r"jest(\.js)?"
    no_tests_pattern = "No tests found"
    choosing_options = "-o|--onlyChanged|--lastCommit|--changedSince(=.*)?|-f|--onlyFailures|--findRelatedTests"
    bail_options = r"(-b|--bail)([= ](\d+|true))?"
    no_bail = ("--bail=0",)
    coverage_options = "--(coverage|collectCoverage|collect-coverage)([= ]true)?"
    no_coverage = ("--coverage=false",)
    tools = (Tool("jest", "tests", js.NARROWING_OPTIONS, "", _PLAIN_OPTIONS),)
    config_files = (*(f"jest.config.{ending}" for ending in (*js.CONFIG_ENDINGS, "json")), "package.json")
    config_pattern = r"jest\.config\.\w+|package\.json"

    def ended_early(self, words: Sequence[str], cwd: Path, own: Sequence[Evidence], output_end: str) -> bool:
        _, complaint, rest = output_end.rpartition("●  process.exit called with")
        return bool(complaint) and "Tests: " not in rest

    def own_table(self, name: str, config: Table) -> Table | None:
        if name != "package.json":
            return config
        return section(config, "jest") if "jest" in config else None

    def config_losses(self, pair: Pair) -> Iterator[Loss]:
        chosen = [*pair.excludes("testPathIgnorePatterns", "modulePathIgnorePatterns")]
        for key in ("testMatch", "testRegex", "roots", "projects"):
            chosen += pair.includes(key)
        yield from pair.edit.unless_all_tests_ran([*chosen, *js.name_filter_losses(pair)])
        yield from pair.stays_off("passWithNoTests")
        if str(pair.new.get("testFailureExitCode")) in ("0", "0.0") and "testFailureExitCode" not in pair.old:
            yield pair.loss("testFailureExitCode", "is now 0")
        thresholds = pair.inside("coverageThreshold")
        for scope in thresholds.old:
            yield from js.coverage_losses(thresholds.inside(scope))
