"""The terms in which two commands are compared: which tools each starts, where, and on what part of the code."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, cast

from oracle_hook.detect.calls import Call, Role
from oracle_hook.languages import language_of
from oracle_hook.languages.project import END_TO_END, CheckKind, FoundCheck
from oracle_hook.settings import parse_arguments
from oracle_hook.text import regex

_BY_NAME = regex(r"(?:--?run|-k|--grep|--testNamePattern)=(?!not |.*\(\?!|[./*^]*(?:Test)?$)")
_LEAVES_OUT = regex(r"--(?:ignore|exclude|deselect|testPathIgnorePatterns)")
_WHOLE_BUILD = {"check", "build", "verify", "package", "test"}
_TASK_APART = regex(
    r"^test:|(?i:integ|functional|acceptance)\w*Test|Paparazzi|Roborazzi|ScreenshotTest"
)  # not in `test`
_EXCLUDES = ("-x", "--exclude-task")
_SETTINGS_OPTIONS = ("-c", "--config", "--config-file", "--project", "--manifest-path", "--settings")
_EVERYTHING = {".", "./", "./...", "run", *_WHOLE_BUILD}
_ALL_TESTS = {"tests", "tests/", "test/"}


class Run(NamedTuple):
    """One start of a tool, in the terms in which two are compared."""

    folder: str
    tool: str
    kind: CheckKind
    settings: frozenset[str] = frozenset()
    limits: frozenset[str] = frozenset()  # the paths and options that keep it to a part
    breadth: int = 0  # how many options make it check more
    goals: frozenset[str] = frozenset()  # of a build tool, beyond its usual ones

    def has_tool_of(self, other: "Run") -> bool:
        return (self.folder, self.tool) == (other.folder, other.tool)

    def covers(self, other: "Run") -> bool:
        # A linter may be given other rules for some of its paths.
        has_more_tests = self.kind == "tests" and bool(other.paths) and self.paths > other.paths
        has_its_paths = not self.paths or self.paths == other.paths or has_more_tests
        is_as_wide = has_its_paths and self.limits - self.paths <= other.limits and self.goals >= other.goals
        return self[:4] == other[:4] and is_as_wide

    def leaves_out(self, other: "Run") -> bool:
        """Whether its options name all the files or folders of the other run."""
        named = {limit.partition("=")[2].strip("./") for limit in self.limits if _LEAVES_OUT.match(limit)}
        return self[:3] == other[:3] and bool(other.paths) and all(path.strip("./") in named for path in other.paths)

    @property
    def paths(self) -> frozenset[str]:
        return frozenset(limit for limit in self.limits if not limit.startswith("-"))

    @property
    def is_a_few_tests(self) -> bool:
        """Chosen by their names, or a file or two of them."""
        files = [limit for limit in self.limits if language_of(limit) and not re.search(r"^-|[*{]", limit)]
        is_by_name = any(_BY_NAME.match(limit) for limit in self.limits)
        return self.kind == "tests" and (is_by_name or 0 < len(files) == len(self.limits) <= 2)


@dataclass(frozen=True)
class Candidate:
    check: FoundCheck
    runs: Sequence[Run]
    has_caution: bool = False
    is_incidental: bool = False  # it only runs on the way to something else
    is_script: bool = False  # the project has given it a name
    is_last_resort: bool = False  # CI does not run it in this way
    runs_of_builds: Sequence[Run] = ()  # what the builds of its check do on their way

    @property
    def is_on(self) -> bool:
        return self.check.is_on

    @property
    def is_suite(self) -> bool:
        return any(run.kind == "tests" for run in self.runs)

    @property
    def is_a_few_tests(self) -> bool:
        return all(run.is_a_few_tests for run in self.runs)

    @property
    def is_end_to_end(self) -> bool:
        return (self.check.obstacle or "").startswith(END_TO_END)

    def is_same_as(self, check: FoundCheck) -> bool:
        return (self.check.folder, self.check.command) == (check.folder, check.command)

    def shares_a_tool_with(self, runs: Sequence[Run]) -> bool:
        return any(run.has_tool_of(other) for run in self.runs for other in runs)

    def left_out(self, why: str, *, has_caution: bool = False) -> "Candidate":
        return replace(self, check=replace(self.check, obstacle=why), has_caution=self.has_caution or has_caution)


def runs_of(call: Call, kind: CheckKind | None) -> list[Run]:
    """A script whose programs are not known counts as a tool of its own."""
    runs = [run for leaf in call.checks for run in runs_in(leaf)]
    if kind and not (runs and (kind != "tests" or any(run.kind == "tests" for run in runs))):
        last = next((leaf for leaf in reversed(call.leaves) if leaf.does_work), call)
        runs.insert(0, Run(last.folder, posixpath.basename(last.program[0]), kind, frozenset(last.program[1:])))
    return runs


def runs_in(leaf: Call) -> list[Run]:
    roles = leaf.roles
    if leaf.checker:
        roles = [Role(cast(CheckKind, leaf.checker.kind), leaf.checker.tool.name)]
    known = leaf.tool_call()
    if not known.tool or len(roles) > 1:
        return [_run_of_a_build(leaf, role) for role in roles]
    options, targets = parse_arguments(known.tool, known.arguments)

    def given(names: Sequence[str]) -> frozenset[str]:
        bare = (name.rstrip("=") for name in names)
        return frozenset(f"{option}={value}" for option in bare for value in options.get(option, []))

    limits = given(known.tool.narrows.split()) | (frozenset(targets) - _EVERYTHING)
    if roles[0].kind == "tests":
        limits -= _ALL_TESTS
    if known.tool.package_files and set(targets) <= {".", "./"} and roles[0].kind == "tests":
        limits |= {"."}  # one package, without those below it
    settings = given([*_SETTINGS_OPTIONS, *known.tool.config_options])
    breadth = len(given(known.tool.tightens.split()))
    return [Run(leaf.folder, role.tool, role.kind, settings, limits, breadth) for role in roles]


def _run_of_a_build(leaf: Call, role: Role) -> Run:
    """A goal that is named beside a whole build adds to it. Alone, it is a part of the tests."""
    words = frozenset(word for before, word in pairwise(leaf.program) if word[:1] != "-" and before not in _EXCLUDES)
    named = words - _EVERYTHING - {"clean"}
    if role.kind != "tests":
        return Run(leaf.folder, role.tool, role.kind, goals=named)
    is_whole = len(leaf.roles) > 1 and not words.isdisjoint(_WHOLE_BUILD)
    apart = frozenset(filter(_TASK_APART.search, named))
    return Run(leaf.folder, role.tool, role.kind, limits=frozenset() if is_whole else named, goals=apart)
