"""vitest, with its default and verbose reporters."""

import os
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from pathlib import Path

from oracle_hook.evidence.model import MAX_FAILURES, Details, Evidence, RunReader, Where, numbers_in
from oracle_hook.folder import Folder, Table, section
from oracle_hook.runners import _javascript as js
from oracle_hook.settings import Loss, Pair, Tool
from oracle_hook.text import regex

_PLAIN_OPTIONS = "--reporter= --outputFile= --config= -c= --environment= --pool="
# A project's name lies between bars, or in colour between spaces. The path after it is relative to that project.
_IN_PROJECT = regex(r"( FAIL  | FAIL (?=\|)| [\u276f✓\u00d7↓] )(?:\|([^|]+)\|| (\S[^>]*?) ) +((.+?\.[cm]?[jt]sx?)\b.*)")
_CONFIG_FILES = tuple(f"{tool}.config.{ending}" for tool in ("vitest", "vite") for ending in js.CONFIG_ENDINGS)
_NAMING_FILES = ("package.json", *_CONFIG_FILES)
_RUN = regex(r" RUN +v[\d.]+\S* (.+)")
_FAIL = regex(r" FAIL +(.+?)(?: \[ .* \])?")
_FILE = regex(r" \u276f (.+?) \(\d+ tests?\b.*")
_PASSED_FILE = regex(r" ✓ \S+ +\((\d{1,9}) tests?\).*")
_TEST = regex(r" ([✓\u00d7↓]) (.+? > .+?)(?: \d+ms| \[skipped\])?")
_FAILED_IN_FILE = regex(r" {3,}\u00d7 (.+?)(?: \d+ms)?")
_SUMMARY = regex(r" +Tests  (no tests|\d.*\((\d{1,9})\))")
_FILES_SUMMARY = regex(r" Test Files  (\d.*)\((\d{1,9})\)")
_UNHANDLED = regex(r"⎯+ (?:Unhandled (?:Rejection|Error)|Uncaught Exception) ⎯+")


class VitestReader(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("vitest", where)
        self._root = self._file = ""
        self._base = ""  # the folder of the open failure's project, from the root
        self._project_folder = lru_cache(maxsize=4096)(self._find_project_folder)
        self._open: list[str | None] = []  # tests with one error share it
        self._details = Details()
        self._early: dict[str, Details] = {}  # failures as first listed, which is all that a time-out leaves
        self._latest: Details | None = None
        self._in_suites = False
        self._passed_so_far = 0

    @property
    def quoting(self) -> bool:
        return bool(self._open)

    def read_line(self, line: str) -> None:
        base = ""
        if self._root and (named := _IN_PROJECT.fullmatch(line)):
            base = self._project_folder(named[2] or named[3], named[5])
            line = named[1] + os.path.join(base, named[4])
        if run := _RUN.fullmatch(line):
            self._root = run[1].strip()
        elif not self._root:
            return
        elif line.startswith("⎯"):
            self._close()
            self._in_suites = "Failed Suites" in line or (self._in_suites and "Failed Tests" not in line)
            self._open = [None] if _UNHANDLED.fullmatch(line) else []
        elif fail := _FAIL.fullmatch(line):
            if self._details.lines:
                self._close()
            if len(self._open) < MAX_FAILURES:
                self._open.append(fail[1])
                self._base = base
        elif summary := _SUMMARY.fullmatch(line):
            self._close()
            n = numbers_in(summary[1])
            self.add_summary(n["passed"], n["failed"], n["skipped"] + n["todo"] + n["expected"])
            self.bailed |= n.total() < int(summary[2] or 0)
        elif files := _FILES_SUMMARY.fullmatch(line):
            self._close()
            self.bailed |= numbers_in(files[1]).total() < int(files[2])
        elif self._open:
            self._read_detail(line)
        else:
            self._read_progress(line)

    def _find_project_folder(self, name: str, file: str) -> str:
        """A project is named in its manifest or its settings, or else after its folder."""
        folders = [Path(each) for each in self.places.folders if os.path.isfile(os.path.join(each, file))]
        if len(folders) > 1:
            setting = re.compile(rf"""name["']? *: *["'`]{re.escape(name)}["'`]""")
            named = [each for each in folders if any(setting.search(Folder(each).glance(n)) for n in _NAMING_FILES)]
            folders = named or [each for each in folders if each.name == name]
        folder = os.path.relpath(folders[0].resolve(), os.path.realpath(self._root)) if folders else "."
        return "" if folder == "." else folder

    def _read_progress(self, line: str) -> None:
        failed = None
        if file := _FILE.fullmatch(line):
            self._file = file[1]
        elif file := _PASSED_FILE.fullmatch(line):
            self._passed_so_far += int(file[1])
        elif test := _TEST.fullmatch(line):
            if test[1] in "✓↓":
                self.add(self._id(test[2]), "passed" if test[1] == "✓" else "skipped")
            else:
                failed = test[2]
        elif self._file and (test := _FAILED_IN_FILE.fullmatch(line)):
            failed = f"{self._file} > {test[1]}"
        elif self._latest and line.lstrip().startswith("→ "):
            self._latest.add_line(line.lstrip()[2:])
        if failed and len(self._early) < MAX_FAILURES:
            self._latest = self._early[failed] = Details()

    def _read_detail(self, line: str) -> None:
        text = line.strip()
        if text.startswith(("\u276f ", "File: ")):
            frame = text.partition(" ")[2]
            for path in dict.fromkeys([frame, frame.partition(" ")[2]]):  # it may start with a function's name
                js.read_frame(self._details, os.path.join(self._root, self._base, path))
        elif not self._details.frames and not js.is_source_line(line):
            self._details.add_line(line)

    def _id(self, name: str) -> str:
        file, separator, rest = name.partition(" > ")
        return (self.places.file(os.path.join(self._root, file)) or file) + separator + rest

    def _close(self) -> None:
        names, details, self._open, self._details = self._open, self._details, [], Details()
        for name in names:
            id = self._id(name) if name else None
            frames = [*details.frames, (os.path.join(self._root, (name or "").partition(" > ")[0]), None)]
            self.fail(id, details.message, frames, is_test=bool(id) and not self._in_suites)

    def finish(self) -> Evidence | None:
        self._close()
        if not self._root:
            return None
        if self.stated is None:
            self.is_cut_short = True
            self.counted["passed"] += self._passed_so_far
            if not self.failures:
                for name, details in self._early.items():
                    self._open, self._details = [name], details
                    self._close()
        return self.evidence(ran_to_end=not self.is_cut_short)


class Vitest(js.ConfiguredRunner):
    name = "vitest"
    reader = VitestReader
    wake_words = (" RUN  v",)
    program = r"vitest(\.mjs)?"
    no_tests_pattern = "No test files found"
    choosing_options = "--changed(=.*)?|related"
    bail_options = r"--bail([= ]\d+)?"
    no_bail = ("--bail=0",)
    coverage_options = r"--coverage(\.enabled)?([= ]true)?"
    no_coverage = ("--coverage.enabled=false",)
    title_separator = " (> )?"  # which of the two depends on the version
    tools = (Tool("vitest", "tests", js.NARROWING_OPTIONS, "--typecheck", _PLAIN_OPTIONS),)
    config_files = _CONFIG_FILES
    config_pattern = r"vite(st)?\.config\.\w+"

    def has_own_filter(self, words: Sequence[str]) -> bool:
        return super().has_own_filter([word for word in words if word != "run"])

    def own_table(self, name: str, config: Table) -> Table:
        return {"...": config.get("..."), **section(config, "test")}

    def config_losses(self, pair: Pair) -> Iterator[Loss]:
        chosen = [*pair.excludes("exclude"), *pair.includes("include"), *js.name_filter_losses(pair)]
        yield from pair.edit.unless_all_tests_ran(chosen)
        yield from pair.stays_off("passWithNoTests", "dangerouslyIgnoreUnhandledErrors", "allowOnly", "update")
        yield from pair.ceiling("retry", 0)
        yield from js.coverage_losses(pair.inside("coverage").inside("thresholds"))
