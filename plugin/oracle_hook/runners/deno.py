"""`deno test`. What is read is its console output, which alone has type errors and files that do not load."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from oracle_hook.evidence.model import MAX_FAILURES, Details, Evidence, RunReader, Where, numbers_in, path_of
from oracle_hook.runners import _javascript as js
from oracle_hook.runners.base import Command, Selection, any_of, command_words
from oracle_hook.settings import Loss, Pair, Tool
from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_RUNNING = regex(r"running \d+ tests? from (.+)")
_PARALLEL = regex(r"(\.\.?/.+?|file:.+?) => (.+ \.\.\. .+)")
_RESULT = regex(r"( *)(.+) \.\.\. (ok|FAILED|ignored|cancelled|INCOMPLETE)( \(due to .*?\))?(?: \([\dhms]+\))?")
_STARTED = regex(r"( *)(.+) \.\.\.")
_SECTION = regex(r"(.+) => (\S.*):(\d{1,9}):\d+")
_UNCAUGHT = regex(r"(\S.*) \(uncaught error\)")
_SUMMARY = regex(r"(?:ok|FAILED) \| \d+ passed.* \| \d+ failed.*")
_NOT_FAILED = regex(r"\| (\d{1,9}) (?:passed|ignored)(?: \((\d{1,9}) steps?\))?")
# An uncaught error, in any file, ends a test's output without the usual mark. Either may follow half a line.
_OUTPUT_END = regex(r"output end -----$|Uncaught error from .{1,1000} FAILED$")
_LOAD_ERROR = regex(r"(?:error: )?TS\d+ \[ERROR\]: .*|error: .*")
_MODULE_PLACE = regex(r" at (file:.+):(\d{1,9}):\d+$")
_DOC_TEST = regex(r"(.+)[$#]\d+-\d+\.\w+")
_EXAMPLE = "(doc)"  # deno names an example by its path and its lines, which change
_MAX_DEPTH = 50


class DenoReader(RunReader):
    """Every test and step is listed as it ends. The errors follow, after the last file."""

    def __init__(self, where: Where) -> None:
        super().__init__("deno", where)
        self._file = ""
        self._parents: list[str] = []
        self._parent_titles: set[tuple[str, ...]] = set()
        self._failed: dict[str, list[str]] = {}  # the files of those whose errors are still to come, by title
        self._section: tuple[str | None, str, int | None] | None = None  # the title, and where it is declared
        self._details: Details | None = None
        self._part = "start"
        self._is_output = False
        self._names_all = True
        self._announced = 0  # tests, without their steps
        self._not_failed = 0  # tests and steps that were listed so

    @property
    def quoting(self) -> bool:
        return self._part == "errors"

    def read_line(self, line: str) -> None:
        if _SUMMARY.fullmatch(line):
            self._end_run(line)
        elif line in (" ERRORS ", " FAILURES "):
            self._close()
            self._part = line.strip().lower()
        elif self._part == "errors":
            self._read_errors(line)
        elif line.startswith("------- ") and line.endswith("output -------"):
            self._is_output = True
        elif self._is_output:
            self._is_output = not _OUTPUT_END.search(line)
        elif running := _RUNNING.fullmatch(line):
            self._part, self._file, self._parents = "tests", self._file_of(running[1]), []
            self._announced += int(line.split()[1])
        elif (parallel := _PARALLEL.fullmatch(line)) and (result := _RESULT.fullmatch(parallel[2])):
            self._part, self._file = "tests", self._file_of(parallel[1])
            self._add_result(tuple(result[2].split(" ... ")), result[3], bool(result[4]))
        elif self._part == "tests":
            self._read_listing(line)
        elif self._part == "start":
            self._read_load_error(line)

    def _file_of(self, printed: str) -> str:
        path = path_of(printed)
        if doc_test := _DOC_TEST.fullmatch(path):
            path = doc_test[1]
        return self.places.file(path) or path.removeprefix("./")

    def _read_listing(self, line: str) -> None:
        if result := _RESULT.fullmatch(line):
            self._add_result((*self._parents[: len(result[1]) // 2], result[2]), result[3], bool(result[4]))
        elif started := _STARTED.fullmatch(line):
            self._parents[min(len(started[1]) // 2, _MAX_DEPTH) :] = [started[2]]

    def _add_result(self, titles: tuple[str, ...], outcome: str, is_due_to_steps: bool) -> None:
        """Steps are counted, and their parent only if it fails by itself."""
        titles = tuple(map(_stable, titles))
        self._not_failed += outcome in ("ok", "ignored")
        is_parent = (self._file, *titles) in self._parent_titles
        self._parent_titles.discard((self._file, *titles))
        if titles[1:]:
            self._parent_titles.add((self._file, *titles[:-1]))
        if outcome == "cancelled":
            self.is_cut_short = True
        elif outcome in ("FAILED", "INCOMPLETE"):
            if not is_due_to_steps and len(self._failed) <= MAX_FAILURES:
                self._failed.setdefault(" > ".join(titles), []).append(self._file)
        elif not is_parent:
            self.add(" > ".join([self._file, *titles]), "passed" if outcome == "ok" else "skipped")

    def _read_errors(self, line: str) -> None:
        section, uncaught = _SECTION.fullmatch(line), _UNCAUGHT.fullmatch(line)
        if section and not line.startswith((" ", "error: ")):
            self._close()
            title = _stable(section[1].replace(" ... ", " > "))
            self._section, self._details = (title, self._file_of(section[2]), int(section[3])), Details()
        elif uncaught:
            self._close()
            self._section, self._details = (None, self._file_of(uncaught[1]), None), Details()
        elif self._details:
            _read_detail(self._details, line)

    def _read_load_error(self, line: str) -> None:
        if _LOAD_ERROR.fullmatch(line) or (not line and self._details and self._details.frames):
            self._close()
            self._details = Details() if line else None
        if self._details and line.lstrip().startswith("at ") and not line.lstrip().startswith("at file://"):
            self._details = None  # it is another program's
        if self._details:
            _read_detail(self._details, line)

    def _close(self) -> None:
        section, details, self._section, self._details = self._section, self._details, None, None
        if details is None:
            return
        if section is None:
            if details.frames and details.lines:
                failure = self.places.failure(None, details.message, details.frames, is_test=False)
                self.add_error(replace(failure, id=failure.file and f"{failure.file}: {details.lines[0]}"))
                self.is_cut_short = True
            return
        title, file, line = section
        frames = [*details.frames, (str(self.places.where.root / file), line)]
        if title is None:
            self.fail(file, details.message, frames, is_test=False)
            return
        if files := self._failed.get(title):  # a library such as `describe` declares a test in a file of its own
            file = files.pop(files.index(file) if file in files else 0)
        elif not self.places.file(file):
            file = next(filter(None, (self.places.file(printed) for printed, _ in reversed(frames))), file)
        self.fail(f"{file} > {title}", details.message, [*frames, (str(self.places.where.root / file), None)])

    def _end_failures(self) -> None:
        self._close()
        for title, files in self._failed.items():
            for file in files:
                self.fail(f"{file} > {title}", "", [(str(self.places.where.root / file), None)])
        self._failed = {}

    def _end_run(self, summary: str) -> None:
        self._end_failures()
        numbers = numbers_in(summary)
        passed, failed, ignored = numbers["passed"], numbers["failed"], numbers["ignored"]
        not_failed = sum(int(tests) + int(steps or 0) for tests, steps in _NOT_FAILED.findall(summary))
        if self._not_failed >= not_failed:
            self.add_summary(0, 0, 0)  # its own numbers count a test apart from its steps
        else:  # the reporter lists no tests, or a test's output hid some
            self.add_summary(passed, failed, ignored)
            self._names_all = False
        self.bailed |= passed + failed + ignored < self._announced and not self.is_cut_short
        self._part, self._is_output, self._announced, self._not_failed = "start", False, 0, 0

    def finish(self) -> Evidence | None:
        self._end_failures()
        if not (self.tests or self.failures or self.stated):
            return None
        has_ended = self._part == "start" and self.stated is not None
        return self.evidence(
            ran_to_end=has_ended and not self.is_cut_short, names_all_tests=has_ended and self._names_all
        )


def _stable(title: str) -> str:
    return _EXAMPLE if title.startswith("file:") and _DOC_TEST.fullmatch(title) else title


def _read_detail(details: Details, line: str) -> None:
    text = line.strip()
    if text.startswith("at "):
        js.read_frame(details, text[3:])
    elif details.frames or js.is_source_line(line):
        return
    elif text and not text.strip("^~"):  # it points into the line of source above
        del details.lines[max(len(details.lines) - 1, 1) :]
    elif place := _MODULE_PLACE.search(text):
        details.add_line(text[: place.start()].removeprefix("error: "))
        details.add_frame(path_of(place[1]), place[2])
    else:
        details.add_line(line.removeprefix("error: "))


class DenoTest(js.JavaScriptRunner):
    name = "deno"
    reader = DenoReader
    wake_words = (" from ./", " from ../", " => ./", "ok | ", " ERRORS ", "at file://")
    program = "deno"
    subcommand = "test"
    valued_options = (
        *("-c", "--config", "--filter", "--reporter", "--junit-path", "--import-map", "--preload", "--require"),
        *("--cert", "--conditions", "--ext", "--location", "--seed", "--lock", "-L", "--log-level"),
    )
    switches = (f"(?!({'|'.join(valued_options)})$)-.+",)  # a permission takes its value only after =
    filter_options = ("--filter", "--doc")
    no_tests_pattern = r"error: No test modules found|ok \| 0 passed \| 0 failed"
    bail_options = r"--fail-fast(=\d+)?"
    coverage_options = r"--coverage([=-].*)?|--clean"
    tools = (
        Tool(
            "deno test",
            "tests",
            "--filter= --ignore= --no-run --no-check --permit-no-files",
            "--doc",
            "--reporter= --junit-path= --import-map= --preload=",
        ),
    )

    def own_words(self, command: Command, cwd: Path) -> list[str]:
        """What follows `--` is for the tests, even if it is a path."""
        own, words = super().own_words(command, cwd), command_words(command, cwd)
        if "--" not in own[self.arguments_start(own) :]:
            return own
        return [*own[: own.index("--")], *words[words.index("--") :]]

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        """A filter sees only the names of tests, so a step is run with its siblings."""
        if any(test.name == _EXAMPLE for test in selection.tests):
            return None
        end = words.index("--") if "--" in words[self.arguments_start(words) :] else len(words)
        if not (command := self.without_coverage(self.without(words[:end], "--filter[= ].*"))):
            return None
        command += js.files_of(selection)
        if titles := js.titles_of(selection):
            # A test's own name may hold the " > " that parts it from its step's.
            names = (" > ".join(title[:length]) for title in titles for length in range(1, len(title) + 1))
            command += ["--filter", f"/^{any_of(names)}$/"]
        return [*command, *words[end:]]

    def losses(self, edit: "Edit") -> Iterator[Loss]:
        for path in edit.changed(r"deno\.jsonc?"):
            if edit.old.has(path) and edit.new.has(path) and edit.may_run("deno test"):
                pair = Pair(edit, path, edit.old.json(path), edit.new.json(path))
                tests = pair.inside("test")
                chosen = [*pair.excludes("exclude"), *tests.excludes("exclude"), *tests.includes("include")]
                yield from edit.unless_all_tests_ran(chosen)
