"""What Maven and Gradle share: a command line of goals, the compilers' errors, and reports in each module's folder.

Neither can be told from outside where to write its reports. So those in its build folders are read, but only the ones
that this run wrote or vouched for.
"""

import glob
import os
import re
import shlex
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.jvm import split_goals
from oracle_hook.commands.shell import simple_words
from oracle_hook.evidence.model import Evidence, Tally, UnreadableReport, Where
from oracle_hook.process.runner import Finished
from oracle_hook.results import Failure
from oracle_hook.runners._compiled import CompilingReader
from oracle_hook.runners.base import Command, Launch, Preparation, Runner, start_after
from oracle_hook.settings import Loss
from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

CLASS_FAILURE = "initializationError"  # JUnit's name for a failure outside the class's tests

_NO_MODULES = {"build", "target", "node_modules"}
_SOURCE_FOLDERS = regex(r"/src/\w+/(?:java|kotlin|groovy|scala|resources|res)$")
_COMPILER_ERRORS = (
    regex(r"(\S.*?\.java):(\d{1,9}): error: (.+)"),
    regex(r"\[ERROR\] (/.+?\.java):\[(\d{1,9})(?:,\d+)?\] (?:error: )?(.+)"),
    regex(r"(?:e:|\[ERROR\]) ((?:file:)?/.+?\.kts?):(?: \()?(\d{1,9})[:,] ?\d+\)?:? (.+)"),
)
_SYMBOL = regex(r"  symbol: +(.+)")


class Arguments(NamedTuple):
    program: list[str]
    goals: list[str]  # Gradle calls them tasks
    options: list[str]


@dataclass
class BuildEvidence(Evidence):
    tasks: dict[str, str] = field(default_factory=dict)  # Gradle's, each with its outcome


class BuildReader(CompilingReader):
    """Reads the errors of javac and of Kotlin's compiler. A subclass reads the rest."""

    def __init__(self, runner: str, where: Where) -> None:
        super().__init__(runner, where)
        self.problems: list[str] = []  # why a goal failed, if it was neither for a test nor for a compiler

    def read_compiler_line(self, line: str) -> None:
        if symbol := _SYMBOL.fullmatch(line):
            self.extend_error(symbol[1])
        elif ".java:" in line or ".kt" in line:
            for error in filter(None, (pattern.fullmatch(line) for pattern in _COMPILER_ERRORS)):
                self.add_compiler_error(error[1], int(error[2]), error[3])

    def build_evidence(self) -> BuildEvidence:
        """A problem that stands alone is left to the whole output, which says more of it."""
        self.record_compiler_errors()
        if self.failures:
            self.failures += [Failure(None, problem) for problem in self.problems]
        self.bailed |= bool(self.problems)
        return BuildEvidence(**vars(self.summed_up(names_all_tests=False) or Evidence()))


class BuildRunner(Runner):
    language = "jvm"
    takes_paths = False
    compiles = True
    test_goal: str  # a pattern for those that run tests
    go_on: str  # the option with which a failure stops only what depends on it
    dropped_options: str  # a pattern for those that hide what is read here

    def arguments_start(self, words: Sequence[str]) -> int | None:
        """A build that runs no test, such as `gradle assemble`, is not this runner's."""
        start = self._program_end(words)
        if start is None or not any(map(self.runs_tests, self.parse(words).goals)):
            return None
        return start

    def _program_end(self, words: Sequence[str]) -> int | None:
        shell = int(bool(words) and words[0] in ("sh", "bash"))  # for a wrapper that is not executable
        start = start_after(words[shell:], self.program or "", None)
        return None if start is None else start + shell

    def parse(self, words: Sequence[str]) -> Arguments:
        start = self._program_end(words) or 0
        return Arguments(list(words[:start]), *split_goals(words[start:], self.valued_options))

    def runs_tests(self, goal: str) -> bool:
        return re.fullmatch(self.test_goal, goal) is not None

    def has_own_filter(self, words: Sequence[str]) -> bool:
        return any(word.startswith(self.filter_options) for word in words)

    def covers(self, named: Sequence[str], path: str) -> bool:
        return False  # a second start of the build costs more than running the likely tests first would save

    def prepare(self, launch: Launch) -> Preparation | None:
        if not any(self.arguments_start(words) for words in launch.steps):
            return None
        return self.preparation(launch)

    def preparation(self, launch: Launch) -> "BuildReports":
        raise NotImplementedError


class BuildReports(Preparation):
    """Make it before the build runs."""

    pattern: str  # for the reports, from a module's folder

    def __init__(self, runner: BuildRunner, launch: Launch) -> None:
        self.runner, self.where = runner, launch.where
        if launch.folder is not None:
            self.where = Where(launch.where.root, launch.where.root / launch.folder)
        self.modules = list(module_folders(self.where.cwd))
        self.command = self._telling_all(launch.command)
        self.goes_on = runner.go_on in (simple_words(self.command or "") or ())
        self._earlier = {_signature(path) for module in self.modules for path in module.glob(self.pattern)}

    def _telling_all(self, command: Command) -> Command | None:
        words = simple_words(command) or []
        if self.runner.arguments_start(words) is None:
            return None
        words = self.runner.without(words, self.runner.dropped_options)
        if self.runner.go_on not in words and not hazard_of(" ".join(words)):  # nothing may publish after a failure
            words.append(self.runner.go_on)
        return shlex.join(words) if isinstance(command, str) else words

    def fresh(self, paths: Iterable[Path]) -> list[Path]:
        return [path for path in sorted(paths) if _signature(path) not in self._earlier]

    def read_reports(self, said: BuildEvidence, tally: Tally) -> bool:
        """Returns whether they hold every test that the build ran. Raises UnreadableReport."""
        raise NotImplementedError

    def revise(self, printed: list[Evidence], finished: Finished, output_end: str) -> list[Evidence]:
        others = [part for part in printed if not isinstance(part, BuildEvidence)]
        said = next((part for part in printed if isinstance(part, BuildEvidence)), BuildEvidence())
        tally, is_whole = Tally(self.runner.name), False
        with suppress(UnreadableReport):
            is_whole = self.read_reports(said, tally) and not finished.timed_out
        has_passed = finished.exit_code == 0 and not finished.timed_out
        if has_passed and not is_whole:
            return [said, *others]  # to list some of the tests would make the rest look lost
        if not has_passed and not tally.tests:
            return [said, *others]
        # A test that failed may have no report yet, as when the time ran out.
        for failure in said.failures:
            if failure.kind != "test":
                tally.add_error(failure)
            elif not is_whole and failure.id and failure.file and failure.id not in tally.tests:
                tally.add(failure.id, "failed", failure)
        is_cut_short = said.bailed or any(map(_stops_other_tests, tally.failures)) or not (has_passed or self.goes_on)
        is_cut_short |= not (has_passed or tally.failures)
        return [tally.evidence(ran_to_end=is_whole and not is_cut_short, names_all_tests=is_whole), *others]


def _stops_other_tests(failure: Failure) -> bool:
    return failure.kind != "test" or (failure.id or "").endswith(CLASS_FAILURE)


def _signature(path: Path) -> tuple[Path, int, int] | None:
    try:
        status = path.stat()
    except OSError:
        return None
    return path, status.st_mtime_ns, status.st_ctime_ns


def module_folders(top: Path) -> Iterator[Path]:
    """Those that may be a module's. Gradle needs no build file in one."""
    for folder, inner, files in os.walk(top):
        if "src" in inner or any(name.startswith(("pom.xml", "build.gradle")) for name in files):
            yield Path(folder)
        kept = (name for name in inner if name[0] != "." and name not in _NO_MODULES)
        inner[:] = sorted(name for name in kept if not _SOURCE_FOLDERS.search(f"{folder}/{name}"))


def sources_of(module: Path, class_name: str) -> list[Path]:
    """Where a module would keep a class of this qualified name."""
    path = glob.escape(class_name.partition("$")[0].replace(".", "/").strip("/"))
    return sorted(module.glob(f"src/*/*/{path}.*")) if path else []


def ignored_failures(edit: "Edit", names: str, settings: Mapping[str, str]) -> Iterator[Loss]:
    """`settings` has a pattern for each one with which a build passes although tests fail."""
    for path in filter(edit.old.has, edit.changed(names)):
        for setting, pattern in settings.items():
            old, new = (len(re.findall(pattern, side.text(path))) for side in (edit.old, edit.new))
            if new > old:
                yield Loss(path, setting, f"now has `{setting}` switched on")
