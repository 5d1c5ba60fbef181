"""Reads `go test`: plain, -v and -json."""

import json
import os
import re
from collections import Counter
from collections.abc import Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.places import MESSAGE_LIMIT, Places
from oracle_hook.evidence.runners.tally import MAX_FAILURES, MAX_NAMED_TESTS, Details, Tally
from oracle_hook.results import Outcome
from oracle_hook.text import plain

_SWITCH = re.compile(r"=== (?:RUN|CONT|NAME) +(\S+)")
_RESULT = re.compile(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_PACKAGE = re.compile(r"(ok|FAIL) {4,}(\S+)(?: {4}(?:[\d.]+s|\(cached\)).*| \[(\w+) failed\])")
_STACK = re.compile(r"goroutine \d+ .*:|runtime stack:")
_LOGGED = re.compile(r" +(\S+\.go):(\d{1,9}): ?(.*)")
_FRAME = re.compile(r" +(/.+\.go):(\d{1,9})(?: \+0x\w+)?")
_COMPILE_ERROR = re.compile(r"(?:vet: )?(\S+\.go):(\d{1,9}):\d+: (.*)")
_LOG_TIME = re.compile(r"\d{4}/\d\d/\d\d [\d:.]+ ")
_MAJOR_VERSION = re.compile(r"/v(?:[2-9]|[1-9]\d+)$")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_NAME_LENGTH = 15  # Linux keeps no more of a program's name


def exits_caused_by(killed: Set[str], bad_exits: Set[str]) -> Set[str]:
    """The packages whose test programs were killed. In doubt all of them: go does not always say how one ended."""
    programs = {each: f"{os.path.basename(_MAJOR_VERSION.sub('', each))}.test"[:_NAME_LENGTH] for each in bad_exits}
    names = {name[:_NAME_LENGTH] for name in killed}
    if names <= set(programs.values()):
        return {package for package, program in programs.items() if program in names}
    return bad_exits


class _Package:
    """One package's tests. Its name comes only after them."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.details: dict[str, Details] = {}
        self.unnamed: Counter[str] = Counter()  # the outcomes past the limit
        self.current = self.last_words = ""
        self.verbose = False
        # A test may print the word too. A real panic has a stack, and nothing runs after it.
        self.panicked = self.crashed = False

    def read_line(self, line: str) -> None:
        if switch := _SWITCH.fullmatch(line):
            self.current, self.last_words, self.verbose = switch[1], "", True
            self.panicked = self.crashed = False
        elif result := _RESULT.fullmatch(line):
            self.current = result[2]
            self.panicked = self.crashed = False
            if len(self.outcomes) > MAX_NAMED_TESTS + (MAX_FAILURES if result[1] == "FAIL" else 0):
                self.unnamed[_OUTCOMES[result[1]]] += 1
            elif self.outcomes.get(result[2]) != "failed":
                self.outcomes[result[2]] = _OUTCOMES[result[1]]
            if self.outcomes.get(result[2]) != "failed":
                self.details.pop(result[2], None)
                self.current = ""
        elif line.startswith(("panic: ", "fatal error: ")):
            self.panicked = True
            self._details().say(line.partition(" [recovered")[0])
        elif logged := _LOGGED.fullmatch(line):
            self.crashed, details = False, self._details()
            details.frames[:] = [(logged[1], int(logged[2])), *details.frames[:20]]  # t.Log lines come first
            while len(details.lines) > 20 or sum(map(len, details.lines)) > MESSAGE_LIMIT // 2:
                del details.lines[0]
            details.say(logged[3])
        elif self.crashed or (self.panicked and _STACK.fullmatch(line)):
            self.crashed = True
            if frame := _FRAME.fullmatch(line):
                self._details().at(frame[1], frame[2])
        elif self.current in self.details and line.startswith(" "):
            if not (self.panicked and line.lstrip().startswith("panic: ")):  # go repeats one that it recovered
                self._details().say(line.strip())
        elif self.current.startswith("Example") and line != "FAIL":
            self._details().say(line)
        elif line not in ("", "PASS", "FAIL") and not line.startswith("exit status "):
            self.last_words = line

    def _details(self) -> Details:
        if self.current not in self.details and len(self.details) < MAX_FAILURES:
            self.details[self.current] = Details()
        return self.details.get(self.current) or Details()


class GoReader:
    def __init__(self, where: Where) -> None:
        self._places = Places(where)
        self._tally = Tally("go")
        self._packages: dict[str, _Package] = {}  # only -json mixes several; text uses the key ""
        self._building = ""
        self._bad_exits: set[str] = set()
        self._seen = self._verbose = self._incomplete = False

    def read_line(self, line: str) -> None:
        key = ""
        if line.startswith('{"') and '"Output":' in line:
            with suppress(ValueError, RecursionError):
                event = json.loads(line)
                key, line = str(event.get("Package", "")), plain(str(event.get("Output", ""))).rstrip("\n")
        if ending := _PACKAGE.fullmatch(line):
            self._seen, self._building = True, ""
            self._incomplete |= ending[3] is not None
            package = self._packages.pop(key, _Package())
            if ending[1] == "ok":
                package.panicked = package.crashed = False
            self._end_package(package, ending[2], ending[1] == "FAIL" and not ending[3])
        elif line.startswith("# ") and not line.startswith("# ["):
            self._building = line[2:].partition(" ")[0]
        elif (error := _COMPILE_ERROR.fullmatch(line)) and (self._building or " module" in error[3]):
            id = f"{self._places.file(error[1]) or error[1]}: {error[3]}"
            self._tally.add_error(self._places.failure(id, error[3], [(error[1], int(error[2]))], "error"))
            self._incomplete = True
        elif key in self._packages:
            self._packages[key].read_line(line)
        elif len(self._packages) < 1000:
            self._packages.setdefault(key, _Package()).read_line(line)

    def _end_package(self, package: _Package, name: str, failed: bool) -> None:
        self._verbose |= package.verbose
        self._incomplete |= package.panicked
        if package.crashed and package.current:
            package.outcomes[package.current] = "failed"
        self._tally.counted.update(package.unnamed)
        parents = {test.rpartition("/")[0] for test in package.outcomes}
        folder = self._folder_of(name)
        for test, outcome in package.outcomes.items():
            id, details = f"{name}.{test}".lstrip("."), package.details.get(test, Details())
            failure = None
            if outcome == "failed" and (details.lines or test not in parents):
                frames = [(os.path.join(folder, file), line) for file, line in details.frames]
                failure = self._places.failure(id, details.message, frames)
            self._tally.add(id, outcome, failure, counts=test not in parents or failure is not None)
        if failed and "failed" not in package.outcomes.values():
            details = package.details.get(package.current, Details())
            last_words = _LOG_TIME.sub("", package.last_words[:400])
            message = details.message or f"the package's tests exited with an error\n{last_words}".rstrip()
            self._tally.add_error(self._places.failure(name, message, details.frames, "error"))
            if not package.crashed and len(self._bad_exits) < MAX_FAILURES:
                self._bad_exits.add(name)
            self._incomplete = True

    @cached_property
    def _modules(self) -> dict[str, str]:
        modules: dict[str, str] = {}
        where = self._places.where
        for folder in [*self._places.folders, *(str(up) for up in where.cwd.parents if up.is_relative_to(where.root))]:
            with suppress(OSError):
                text = Path(folder, "go.mod").read_text(errors="replace")
                if module := re.search(r'^module\s+"?([^\s"]+)', text, re.MULTILINE):
                    modules.setdefault(module[1], folder)
        return modules

    def _folder_of(self, package: str) -> str:
        module = max((name for name in self._modules if f"{package}/".startswith(f"{name}/")), key=len, default=None)
        return self._modules[module] + package[len(module) :] if module else ""

    def finish(self) -> Evidence | None:
        for name, package in self._packages.items():
            if package.outcomes or package.verbose:  # cut off before the line that names it
                self._seen = self._incomplete = True
                self._end_package(package, name, failed=False)
        if not (self._seen or self._tally.failures):
            return None
        evidence = self._tally.evidence(names_all_tests=self._verbose, ran_to_end=not self._incomplete)
        evidence.bad_exits = self._bad_exits
        if not self._verbose:
            evidence.counts = None  # without -v, go does not say how many passed
        return evidence
