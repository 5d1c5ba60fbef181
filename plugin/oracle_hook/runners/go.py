"""`go test`: plain, -v and -json.

go prints a package's output only when its test program has ended, and the package's name after that. So at a time-out
we kill those programs first, which makes go print what it held back, and then discount the exits that we caused.
"""

import json
import os
import posixpath
import re
import sys
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from oracle_hook.commands.shell import simple_words
from oracle_hook.evidence.model import MAX_FAILURES, MAX_NAMED_TESTS, MESSAGE_LIMIT, Details, Evidence, RunReader, Where
from oracle_hook.folder import UnreadableFile, folders_up, join
from oracle_hook.process.runner import Finished
from oracle_hook.results import Outcome, TestId
from oracle_hook.runners.base import Launch, LossFinder, Preparation, Runner, Selection, SourceTest, any_of, steps_of
from oracle_hook.settings import Loss, Pair, Tool
from oracle_hook.text import plain, regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_SWITCH = regex(r"=== (?:RUN|CONT|NAME) +(\S+)")
_RESULT = regex(r" *--- (PASS|FAIL|SKIP): (\S+) \([\d.]+s\)")
_PACKAGE = regex(r"(ok|FAIL) {4,}(\S+)(?: {4}(?:[\d.]+s|\(cached\)).*| \[(\w+) failed\])")
_STACK = regex(r"goroutine \d+ .*:|runtime stack:")
_LOGGED = regex(r" +(\S+\.go):(\d{1,9}): ?(.*)")
# Where a test's output has no newline, go's own line follows it.
_AFTER_OUTPUT = regex(r"--- (?:PASS|FAIL|SKIP): (\S{1,500}) \([\d.]+s\)$| {4}\S{1,200}_test\.go:\d{1,9}: ")
_FRAME = regex(r" +(/.+\.go):(\d{1,9})(?: \+0x\w+)?")
_COMPILE_ERROR = regex(r"(?:vet: )?(\S+\.go):(\d{1,9}):\d+: (.*)")
_LOG_TIME = regex(r"\d{4}/\d\d/\d\d [\d:.]+ ")
_MAJOR_VERSION = regex(r"/v(?:[2-9]|[1-9]\d+)$")
_NOT_CODE = regex(r'"(?:[^"\\\n]|\\.)*+"?|`[^`]*+`?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TEST_MAIN = regex(r"^func TestMain\((\w+) [^)\n]{0,80}\) ?\{(.*?)(?:^\}|^func |\Z)", re.DOTALL | re.MULTILINE)
_FAILING_EXIT = regex(r"\bExit\((?!0\))|\bFatal\w*\(|\bpanic\(")
_OUTCOMES: dict[str, Outcome] = {"PASS": "passed", "FAIL": "failed", "SKIP": "skipped"}
_NAME_LENGTH = 15  # Linux keeps no more of a program's name


@dataclass
class _GoEvidence(Evidence):
    bad_exits: set[str] = field(default_factory=set)  # packages that failed with no test to blame, as killed ones do


class _GoPackage:
    """One package's tests. Its name comes only after them."""

    def __init__(self) -> None:
        self.outcomes: dict[str, Outcome] = {}
        self.details: dict[str, Details] = {}
        self.running: set[str] = set()
        self.unnamed: Counter[str] = Counter()  # the outcomes past the limit
        self.current = self.last_words = ""
        self.verbose = False
        # A test may print the word too. A real panic has a stack, and nothing runs after it.
        self.panicked = self.crashed = False

    def read_line(self, line: str) -> None:
        line = self._without_output(line)
        if switch := _SWITCH.fullmatch(line):
            if len(self.running) < MAX_NAMED_TESTS:
                self.running.add(switch[1])
            self.current, self.last_words, self.verbose = switch[1], "", True
            self.panicked = self.crashed = False
        elif result := _RESULT.fullmatch(line):
            self.current = result[2]
            self.running.discard(result[2])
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
            self._details().add_line(line.partition(" [recovered")[0])
        elif logged := _LOGGED.fullmatch(line):
            self.crashed, details = False, self._details()
            details.frames[:] = [(logged[1], int(logged[2])), *details.frames[:20]]  # t.Log lines come first
            while len(details.lines) > 20 or sum(map(len, details.lines)) > MESSAGE_LIMIT // 2:
                del details.lines[0]
            details.add_line(logged[3])
        elif self.crashed or (self.panicked and _STACK.fullmatch(line)):
            self.crashed = True
            if frame := _FRAME.fullmatch(line):
                self._details().add_frame(frame[1], frame[2])
        elif self.current in self.details and line.startswith(" "):
            if not (self.panicked and line.lstrip().startswith("panic: ")):  # go repeats one that it recovered
                self._details().add_line(line.strip())
        elif self.current.startswith("Example") and line != "FAIL":
            self._details().add_line(line)
        elif line not in ("", "PASS", "FAIL") and not line.startswith("exit status "):
            self.last_words = line

    def _without_output(self, line: str) -> str:
        """A test may also quote a result, but hardly that of a test which is running."""
        own = _AFTER_OUTPUT.search(line) if self.running and not _LOGGED.fullmatch(line) else None
        if own and (own[1] is None or own[1] in self.running):
            return line[own.start() :]
        return line

    def _details(self) -> Details:
        if self.current not in self.details and len(self.details) < MAX_FAILURES:
            self.details[self.current] = Details()
        return self.details.get(self.current) or Details()


class GoReader(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("go", where)
        self._packages: dict[str, _GoPackage] = {}  # only -json mixes several; text uses the key ""
        self._building = ""
        self._bad_exits: set[str] = set()
        self._seen = self._verbose = self._ran_some = False

    def read_line(self, line: str) -> None:
        key = ""
        if line.startswith('{"') and '"Output":' in line:
            with suppress(ValueError, RecursionError):
                event = json.loads(line)
                key, line = str(event.get("Package", "")), plain(str(event.get("Output", ""))).rstrip("\n")
        if ending := _PACKAGE.fullmatch(line):
            self._seen, self._building = True, ""
            self._ran_some |= not line.endswith("[no tests to run]")
            self.is_cut_short |= ending[3] is not None
            package = self._packages.pop(key, _GoPackage())
            if ending[1] == "ok":
                package.panicked = package.crashed = False
            self._end_package(package, ending[2], ending[1] == "FAIL" and not ending[3])
        elif line.startswith("? ") and line.endswith("[no test files]"):
            self._seen = True
        elif line.startswith("# ") and not line.startswith("# ["):
            self._building = line[2:].partition(" ")[0]
        elif (error := _COMPILE_ERROR.fullmatch(line)) and (self._building or " module" in error[3]):
            id = f"{self.places.file(error[1]) or error[1]}: {error[3]}"
            self.fail(id, error[3], [(error[1], int(error[2]))], is_test=False)
        elif key in self._packages:
            self._packages[key].read_line(line)
        elif len(self._packages) < 1000:
            self._packages.setdefault(key, _GoPackage()).read_line(line)

    def _end_package(self, package: _GoPackage, name: str, failed: bool) -> None:
        self._verbose |= package.verbose
        self.is_cut_short |= package.panicked
        if package.crashed and package.current:
            package.outcomes[package.current] = "failed"
        self.counted.update(package.unnamed)
        parents = {test.rpartition("/")[0] for test in package.outcomes}
        folder = self._folder_of(name)
        for test, outcome in package.outcomes.items():
            id, details = f"{name}.{test}".lstrip("."), package.details.get(test, Details())
            if outcome == "failed" and (details.lines or test not in parents):
                self.fail(id, details.message, [(os.path.join(folder, file), line) for file, line in details.frames])
            else:
                self.add(id, outcome, counts=test not in parents)
        if failed and "failed" not in package.outcomes.values():
            details = package.details.get(package.current, Details())
            last_words = _LOG_TIME.sub("", package.last_words[:400])
            message = details.message or f"the package's tests exited with an error\n{last_words}".rstrip()
            self.fail(name, message, details.frames, is_test=False)
            if not package.crashed and len(self._bad_exits) < MAX_FAILURES:
                self._bad_exits.add(name)

    @cached_property
    def _modules(self) -> dict[str, str]:
        modules: dict[str, str] = {}
        where = self.places.where
        for folder in [*self.places.folders, *(str(up) for up in where.cwd.parents if up.is_relative_to(where.root))]:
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
                self._seen = self.is_cut_short = True
                self._end_package(package, name, failed=False)
        if not (self._seen or self.failures):
            return None
        evidence = self.evidence(names_all_tests=self._verbose, ran_to_end=not self.is_cut_short)
        if not self._verbose and (self._ran_some or self.failures or self.is_cut_short):
            evidence.counts = None  # without -v, go does not say how many passed
        return _GoEvidence(**vars(evidence), bad_exits=self._bad_exits)


class _GoPreparation(Preparation):
    buffered_by = "go"

    def __init__(self, launch: Launch) -> None:
        # -v makes go name the tests that pass. Behind a wrapper the flag would reach other go commands.
        if (simple_words(launch.command) or [])[:2] == ["go", "test"]:
            self.env = {"GOFLAGS": f"{launch.env.get('GOFLAGS') or _saved_flags(launch.env)} -v".strip()}

    def revise(self, printed: list[Evidence], finished: Finished, output_end: str) -> list[Evidence]:
        for part in printed:
            if isinstance(part, _GoEvidence):
                our_doing = exits_caused_by(finished.killed_first, part.bad_exits)
                part.failures = [failure for failure in part.failures if failure.id not in our_doing]
        return printed


def exits_caused_by(killed: Set[str], bad_exits: Set[str]) -> Set[str]:
    """The packages whose test programs were killed. In doubt all of them: go does not always say how one ended."""
    programs = {each: f"{os.path.basename(_MAJOR_VERSION.sub('', each))}.test"[:_NAME_LENGTH] for each in bad_exits}
    names = {name[:_NAME_LENGTH] for name in killed}
    if names <= set(programs.values()):
        return {package for package, program in programs.items() if program in names}
    return bad_exits


def _saved_flags(env: Mapping[str, str]) -> str:
    """From `go env -w`. The variable would hide them."""
    folder = env.get("XDG_CONFIG_HOME") or f"{env.get('HOME', '')}/.config"
    if sys.platform == "darwin":
        folder = f"{env.get('HOME', '')}/Library/Application Support"
    with suppress(OSError):
        settings = Path(env.get("GOENV") or f"{folder}/go/env").read_text(errors="replace")
        return " ".join(re.findall(r"^GOFLAGS=(.*)", settings, re.MULTILINE))
    return ""


class GoTest(Runner):
    name = "go"
    language = "go"
    reader = GoReader
    wake_words = ("=== RUN ", "--- FAIL: ", "ok  \t", "FAIL\t", ".go:", "[no test files]")
    notation = "/"
    program = "go"
    subcommand = "test"
    switches = ("-race", "-short", "-cover", "-json", "-failfast")
    valued_options = ("-tags", "-timeout", "-coverprofile", "-skip", "-p")
    filter_options = ("-run=", "--run=", "-test.run=", "--test.run=")
    compiles = True
    bail_options = r"--?(test\.)?failfast(=true)?"
    tools = (
        Tool(
            "go test",
            "tests",
            "-run= -skip= -short -list= -c -n -exec=",
            "-race -tags=",
            "-timeout= -coverprofile=",
            options_variable="GOFLAGS",
            package_files="*.go",
        ),
    )

    def prepare(self, launch: Launch) -> Preparation | None:
        """Only for a step of an && list, in which nothing starts after a step that was killed."""
        steps = steps_of(launch.command)
        if launch.sandbox or not all(map(simple_words, steps)):
            return None
        return _GoPreparation(launch) if any(self.own_words(step, launch.where.cwd) for step in steps) else None

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        if "-args" in words or not all(test.file for test in selection.tests):
            return None
        packages = [test.file for test in selection.tests]
        packages += [f"./{selection.argument(os.path.dirname(file))}" for file in selection.files]
        if not selection.files:
            words += ["-run", f"^{any_of(test.name for test in selection.tests)}$"]
        return [*words, *dict.fromkeys(packages)]

    def covers(self, named: Sequence[str], path: str) -> bool:
        folder = os.path.dirname(path) or "."
        return not path.startswith("../") and any(_is_in_pattern(folder, pattern) for pattern in named or ["."])

    def select_likely(self, root: Path, cwd: str, failed: Sequence[TestId], near: Sequence[SourceTest]) -> Selection:
        ids = [f"./{os.path.relpath(f'/{file}/..', f'/{cwd}')}.{names[-1]}" for file, names in near if names]
        return Selection(cwd, [*failed, *self.parse_ids(ids)], [file for file, names in near if not names])

    def loss_finders(self) -> Sequence[LossFinder]:
        return [_module_losses, _test_main_losses]


def _is_in_pattern(folder: str, pattern: str) -> bool:
    if not pattern.endswith("..."):
        return folder == pattern
    is_hidden = any(part == "testdata" or part.startswith("_") for part in folder.split("/"))
    return f"{folder}/".startswith(pattern.removesuffix("...")) and not is_hidden


def _module_losses(edit: "Edit") -> Iterator[Loss]:
    """Which packages `./...` reaches."""
    paths = edit.changed(r"go\.(mod|work)")
    if not paths or not edit.may_run("go test", "go vet"):
        return
    for path in paths:
        folder = posixpath.dirname(path)
        if path.endswith("go.work") and edit.old.has(path) and edit.new.has(path):
            old, new = ({"use": _used_modules(tree.text(path))} for tree in (edit.old, edit.new))
            yield from edit.unless_all_tests_ran(Pair(edit, path, old, new).includes("use", ()))
        elif path.endswith("go.mod") and not edit.old.has(path):
            is_nested = any(edit.old.has(join(above, "go.mod")) for above in folders_up(folder)[1:])
            if is_nested and edit.lost_tests:
                yield Loss(path, "module", f"this new module takes `{folder}` out of `./...`")


def _used_modules(text: str) -> list[str]:
    modules, is_in_block = [], False
    for line in text.split("\n"):
        words = line.partition("//")[0].replace("(", " ( ").replace('"', "").split()
        if words[:1] == ["use"] or is_in_block:
            is_in_block = ("(" in words or is_in_block) and ")" not in words
            # The module's own file, because `.` does not stand for the modules below it.
            modules += [join(word, "go.mod") for word in words if re.match(r"[./]", word)]
    return modules


def _test_main_losses(edit: "Edit") -> Iterator[Loss]:
    """`TestMain` speaks for its whole package, whichever file it is in."""
    for path in edit.changed(r".*_test\.go"):
        try:
            fault = _main_fault(edit.new.text(path))
            is_new = fault and fault != _main_fault(edit.old.text(path))
        except UnreadableFile:
            continue
        if is_new and edit.may_run("go test"):
            yield Loss(path, "TestMain", f"`TestMain` {fault}")


def _main_fault(source: str) -> str | None:
    if "TestMain" not in source or not (main := _TEST_MAIN.search(_NOT_CODE.sub("", source))):
        return None
    handle, body = main.groups()
    if not (started := re.search(rf"\b{handle}\b", body)):
        return "never starts the tests"
    rest = body[started.end() :]
    if "defer os.Exit(0)" in body or "os.Exit(0)" in rest:
        line_start = body.rfind("\n", 0, started.start()) + 1
        return None if _FAILING_EXIT.search(body, line_start) else "exits with 0 whatever the tests do"
    return None
