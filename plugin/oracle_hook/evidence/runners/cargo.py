"""Reads `cargo test`, and the compiler's errors."""

import os
import re
from contextlib import suppress
from pathlib import Path

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.places import Places
from oracle_hook.evidence.runners.tally import MAX_FAILURES, Details, Tally, numbers_in

_TARGET = re.compile(r" +Running (?:unittests )?(.+\.rs) \(.*/([^/]+)-\w+\)")
_RUNNING = re.compile(r"running \d+ tests?")
_RESULT = re.compile(r"test (.+?)(?: - should panic| - compile(?: fail)?)? \.\.\. (ok|FAILED|ignored)(?:, .*)?")
_QUIET_FAILURE = re.compile(r"(.+) --- FAILED")
_SECTION = re.compile(r"---- (.+) stdout ----")
_PANIC = re.compile(r"thread '(.*?)' (?:\(\d+\) )?panicked at (?:'(.*)', )?(.+?):(\d{1,9}):\d+:?")
_PLACE = re.compile(r"(?:^ +at|^ *-->|as expected at) (.+\.rs):(\d{1,9}):\d+$")
_DOC_TEST = re.compile(r"(.+?) - (.*?) ?\(line (\d{1,9})\)")
_ERROR = re.compile(r"error(?:\[E\d+\])?: .*")
_LABEL = re.compile(r" *\|[ |_-]*\^+[ -]*(\w.*)")


class CargoReader:
    def __init__(self, where: Where) -> None:
        self._places = Places(where)
        self._tally = Tally("cargo")
        self._target = ""
        self._failed: dict[str, None] = {}  # of the binary that is running
        self._sections: dict[str, Details] = {}
        self._details: Details | None = None
        self._error: Details | None = None
        self._errors: set[tuple[str, int | None]] = set()
        self._seen = self._running = self._incomplete = self._stopped = self.quoting = False

    def read_line(self, line: str) -> None:
        if target := _TARGET.fullmatch(line):
            self._end_binary()
            self._target = self._target_file(target[1], target[2])
        elif line.startswith("test result: ") and self._running:
            n = numbers_in(line)
            self._tally.state(n["passed"], n["failed"], n["ignored"])
            self._running = False
            self._end_binary()
        elif _RUNNING.fullmatch(line):
            self._running, self._stopped = True, False
        elif self._running:
            self._read_test_line(line)
        elif line.startswith(("error: test failed", "error: doctest failed")):
            self._stopped = True
        elif re.fullmatch(r"error: \d+ targets? failed:", line):  # --no-fail-fast
            self._stopped = False
        else:
            self._read_compiler_line(line)

    def _read_test_line(self, line: str) -> None:
        if section := _SECTION.fullmatch(line):
            self._details, self.quoting = self._section(section[1]), True
        elif line == "failures:":
            self._details = None
        elif not self.quoting and (result := _RESULT.fullmatch(line) or _QUIET_FAILURE.fullmatch(line)):
            self._seen = True
            if not line.endswith("FAILED"):
                self._tally.add(self._id(result[1]), "passed" if result[2] == "ok" else "skipped")
            elif len(self._failed) <= MAX_FAILURES:
                self._failed[result[1]] = None
        elif panic := _PANIC.fullmatch(line):
            self._details = details = self._details if self.quoting and self._details else self._section(panic[1])
            if not details.frames:
                details.lines.clear()  # what the test printed
            details.say(panic[2] or "")
            details.at(panic[3], panic[4])
        elif self._details:
            if place := _PLACE.search(line):
                self._details.at(place[1], place[2])
            if not re.match(r"stack backtrace:| +\d+: | +at |note: (run with|Some details)", line):
                self._details.say(line.partition(" as expected at ")[0])

    def _section(self, name: str) -> Details:
        return self._sections.setdefault(name, Details()) if len(self._sections) < MAX_FAILURES else Details()

    def _read_compiler_line(self, line: str) -> None:
        if _ERROR.fullmatch(line) or not line:
            self._end_error()
            if line:
                self._error = Details()
                self._error.say(line)
        elif self._error and (place := _PLACE.search(line)):
            self._error.at(place[1], place[2])
        elif self._error and (label := _LABEL.fullmatch(line[:300])):
            self._error.say(label[1])

    def _end_error(self) -> None:
        error, self._error = self._error, None
        if error and error.frames:
            failure = self._places.failure(None, error.message, error.frames, "error")
            id = f"{failure.file or error.frames[0][0]}: {error.lines[0]}"
            if (id, failure.line) not in self._errors and len(self._errors) <= MAX_FAILURES:
                self._errors.add((id, failure.line))
                self._tally.add_error(self._places.failure(id, error.message, error.frames, "error"))
            self._incomplete = True

    def _end_binary(self) -> None:
        self._incomplete |= self._running
        for name in self._failed:
            details = self._sections.get(name, Details())
            doc_test = _DOC_TEST.fullmatch(name)
            own = (doc_test[1], int(doc_test[3])) if doc_test else (str(self._places.where.root / self._target), None)
            failure = self._places.failure(None, details.message, [*details.frames, own])
            self._tally.add(self._id(name), "failed", failure)
        self._failed, self._sections, self._details = {}, {}, None
        self._running = self.quoting = False

    def _id(self, name: str) -> str:
        if doc_test := _DOC_TEST.fullmatch(name):
            return f"{self._places.file(doc_test[1]) or doc_test[1]}::{doc_test[2]} (doc)"
        return f"{self._target}::{name}" if self._target else name  # -q does not name the target

    def _target_file(self, printed: str, crate: str) -> str:
        """In a workspace the path is relative to a member, and each has a src/lib.rs."""
        members = [folder for folder in self._places.folders if os.path.isfile(f"{folder}/{printed}")]
        name = re.compile(rf'^name *= *"{re.escape(crate).replace("_", "[-_]")}"', re.MULTILINE)
        for folder in members:
            with suppress(OSError):
                if name.search(Path(folder, "Cargo.toml").read_text(errors="replace")):
                    return self._places.file(f"{folder}/{printed}") or printed
        return self._places.file(printed) or printed

    def finish(self) -> Evidence | None:
        self._end_error()
        self._end_binary()
        if not (self._seen or self._tally.stated or self._tally.failures):
            return None
        complete = not (self._incomplete or self._stopped)
        return self._tally.evidence(names_all_tests=self._tally.named_all_stated, ran_to_end=complete)
