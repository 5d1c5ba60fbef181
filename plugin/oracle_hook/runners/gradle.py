"""Gradle. The reports of a test task are its outputs, so they hold for one that is up to date or from the cache too."""

import re
import shlex
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from oracle_hook.commands.jvm import GRADLE_LINT_TASK, GRADLE_TEST_TASK, GRADLE_VALUED
from oracle_hook.config.model import Check
from oracle_hook.evidence.model import Evidence, Places, Tally, Where
from oracle_hook.folder import Folder
from oracle_hook.process.runner import Finished
from oracle_hook.results import CheckResult, Failure, TestId
from oracle_hook.runners._jvm import (
    BuildEvidence,
    BuildReader,
    BuildReports,
    BuildRunner,
    ignored_failures,
    module_folders,
    sources_of,
)
from oracle_hook.runners.base import Launch, Selection
from oracle_hook.settings import Loss, Tool
from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_TASK = regex(r"> Task (:\S+) ?(UP-TO-DATE|FROM-CACHE|NO-SOURCE|SKIPPED|FAILED|)")
_FAILED = regex(r"(\S.*?) > (.+) FAILED")
_THROWN = regex(r"    (\S+)(?: at (\S+):(\d{1,9}))?")
_ALREADY_TOLD = regex(r"There were failing tests|Compilation (?:failed|error)")
_ADDRESS = regex(r"(?<=[\w;])(?:@[0-9a-f]{4,8}|(?:\$\d+)?/0x[0-9a-f]+)\b")  # in a parameter; it differs at each run
_CHECKING_TASK = rf"(?:\S*:)?(?:{GRADLE_LINT_TASK}|(?!dependencyCheck)\w+Check)"
_NOT_RUN = ("NO-SOURCE", "SKIPPED")
_REUSED = ("UP-TO-DATE", "FROM-CACHE")
_MAX_TASKS = 100_000
_MAX_LOOKUPS = 50


class GradleReader(BuildReader):
    def __init__(self, where: Where) -> None:
        super().__init__("gradle", where)
        self._tasks: dict[str, str] = {}
        self._task = ""
        self._failed: re.Match[str] | None = None
        self._problem: list[str] | None = None

    def read_line(self, line: str) -> None:
        self._close_failure(line)
        if self._problem is not None:
            self._read_problem(self._problem, line)
        elif line == "* What went wrong:":
            self._problem = []
        elif (task := _TASK.fullmatch(line)) and len(self._tasks) < _MAX_TASKS:
            self._task = task[1]
            self._tasks[task[1]] = task[2]
        else:
            self._failed = _FAILED.fullmatch(line) if self._task else None
            self.read_compiler_line(line)

    def _read_problem(self, lines: list[str], line: str) -> None:
        if line and len(lines) < 10:
            lines.append(line[:300])
            return
        self._problem = None
        if not _ALREADY_TOLD.search(text := "\n".join(lines)):
            self.problems.append(text)

    def _close_failure(self, line: str) -> None:
        """It prints a class without its package, which the id in a report has. The source's path gives it."""
        failed, self._failed = self._failed, None
        if failed is None:
            return
        name, thrown = failed[1], _THROWN.fullmatch(line)
        frames: list[tuple[str, int | None]] = []
        if thrown and thrown[2] and name.isidentifier() and " > " not in failed[2] and len(self.tests) < _MAX_LOOKUPS:
            sources = self._sources_named(name)
            if len(sources) == 1:
                path, name = sources[0]
                frames = [(str(path), int(thrown[3]) if path.name == thrown[2] else None)]
        self.fail(_test_id(self._task, name, failed[2]), thrown[1] if thrown else "", frames)

    def _sources_named(self, name: str) -> list[tuple[Path, str]]:
        found = []
        for module in module_folders(self.places.where.cwd):
            for path in module.glob(f"src/*/*/**/{name}.*"):
                found.append((path, ".".join(path.relative_to(module).with_suffix("").parts[3:])))
        return found

    def finish(self) -> Evidence | None:
        self._close_failure("")
        evidence = self.build_evidence()
        evidence.tasks = self._tasks
        return evidence if evidence.runner or self._tasks else None


def _test_id(task: str, class_name: str, name: str) -> str:
    return " > ".join(filter(None, [class_name, task and f"[{task}]", _ADDRESS.sub("", name)]))


def _task_in(test: TestId) -> str:
    return next((suite[1:-1] for suite in test.suites[:1] if suite.startswith("[:")), "")


def _id_of(task: str, case: Mapping[str, str], suites: Sequence[Mapping[str, str]], places: Places) -> str:
    return _test_id(task, case.get("classname", ""), case.get("name", ""))


class TaskReports(BuildReports):
    pattern = "build/test-results/*/*.xml"

    def __init__(self, runner: BuildRunner, launch: Launch) -> None:
        super().__init__(runner, launch)
        # The rich console, which a project's settings may ask for, does not list the tasks.
        self.env = {"GRADLE_OPTS": f"{launch.env.get('GRADLE_OPTS', '')} -Dorg.gradle.console=plain".strip()}
        self._module_of: dict[str, Path] = {}  # by task
        self._lists_tasks = False

    def read_reports(self, said: BuildEvidence, tally: Tally) -> bool:
        from oracle_hook.evidence.reports import read_junit_file

        folders = [folder for module in self.modules for folder in sorted(module.glob("build/test-results/*/"))]
        by_name = defaultdict(list)
        for task in said.tasks:
            by_name[task.rpartition(":")[2]].append(task)
        is_whole = bool(said.tasks) or self._lists_tasks
        for folder in folders:
            task = self._task_of(folder, by_name[folder.name])
            outcome = said.tasks.get(task, "")
            paths = sorted(folder.glob("*.xml"))
            if outcome not in _REUSED:
                paths = self.fresh(paths)
            if task:
                self._module_of[task] = folder.parents[2]
            is_whole &= bool(paths) or outcome != "FAILED"
            for path in paths:
                read_junit_file(path, self.where, tally, partial(_id_of, task))
        return is_whole and not self._has_unread_tests(said.tasks)

    def _task_of(self, folder: Path, tasks: Sequence[str]) -> str:
        """A project's path follows its folders, unless the settings move or rename it. Empty if it is not known."""
        module = folder.parents[2]
        above = [each for each in (module, *module.parents) if each.is_relative_to(self.where.root)]
        top = next((each for each in reversed(above) if any(each.glob("settings.gradle*"))), module)
        usual = ":".join(["", *module.relative_to(top).parts, folder.name])
        if usual in tasks:
            return usual
        alike = [task for task in tasks if re.search(rf"[:-]{re.escape(module.name)}:[^:]+$", task)]
        moved = [task for task in alike if not top.joinpath(*task.split(":")[:-1]).is_dir()]
        return moved[0] if len(moved) == 1 else ""

    def _has_unread_tests(self, tasks: Mapping[str, str]) -> bool:
        """In a project that has reports, a task without any only stands for others, as Android's `test` does."""
        read = {task.rpartition(":")[0] for task in self._module_of}
        names = {"test", *(task.rpartition(":")[2] for task in self._module_of)}
        for task, outcome in tasks.items():
            project, _, name = task.rpartition(":")
            may_run_tests = name in names or (not read and re.fullmatch(GRADLE_TEST_TASK, name))
            outcomes = {outcome, tasks.get(f"{project}:testDebugUnitTest")}
            if may_run_tests and project not in read and outcomes.isdisjoint(_NOT_RUN):
                return True
        return False

    def revise(self, printed: list[Evidence], finished: Finished, output_end: str) -> list[Evidence]:
        self._lists_tasks = "BUILD SUCCESSFUL" in output_end  # a quiet build says neither
        own, *others = super().revise(printed, finished, output_end)
        if finished.timed_out:  # without its source, the id may not be the one that an earlier report gave it
            own.failures = [failure for failure in own.failures if failure.file]
        tests = (TestId.parse(failure.id or "", " > ") for failure in own.failures if failure.kind == "test")
        own.rerun_options = [str(test) for test in tests if not self._is_method(test)]
        return [own, *others]

    def _is_method(self, test: TestId) -> bool:
        """A report has the name that is shown, and a filter needs the method's."""
        module = self._module_of.get(_task_in(test))
        if module is None or len(test.suites) != 1:
            return False
        declaration = rf"\b(?:void|fun) `?{re.escape(_method_of(test))}`?\s*\("
        sources = sources_of(module, test.place)
        return any(re.search(declaration, Folder(path.parent).glance(path.name)) for path in sources)


def _method_of(test: TestId) -> str:
    return re.split(r"[(\[]", test.name)[0]


class Gradle(BuildRunner):
    name = "gradle"
    reader = GradleReader
    wake_words = ("> Task :", "FAILURE: Build ")
    program = r"gradlew?"
    test_goal = rf"(?:\S*:)?(?:build|check|{GRADLE_TEST_TASK})"
    valued_options = GRADLE_VALUED
    filter_options = ("--tests",)
    go_on = "--continue"
    dropped_options = r"-[qw]|--quiet|--warn|--console[= ](?:rich|auto)|--fail-fast"
    tools = (
        Tool(
            "gradle test",
            "tests",
            narrows="--tests= -x= --exclude-task= -m --test-dry-run",
            plain="-p= --console= --max-workers=",
            aliases=("gradlew test", "gradle check", "gradlew check", "gradlew allTests"),
        ),
    )

    def preparation(self, launch: Launch) -> BuildReports:
        return TaskReports(self, launch)

    def harmless_form(self, words: Sequence[str]) -> list[str] | None:
        """`check` is `build` without the archives. Tasks that neither test nor check are left out."""
        program, tasks, options = self.parse(self.without(words, "--scan|--write-locks|--refresh-dependencies"))
        if re.search(r"(?:-x|--exclude-task)[ =]:?(?:test|check)(?!\S)", " ".join(options)):
            return None
        tests = [re.sub(r"\bbuild$", "check", task) for task in tasks if self.runs_tests(task)]
        checks = [task for task in tasks if re.fullmatch(_CHECKING_TASK, task)]
        # A filter belongs to the task before it.
        return [*program, *dict.fromkeys(tests if self.has_own_filter(words) else tests + checks), *options]

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        """By class, since an id does not say whether its last part is a method."""
        return self._filtered(words, selection.tests, set(map(str, selection.tests)))

    def rerun_commands(self, check: Check, result: CheckResult, failures: Sequence[Failure]) -> Iterator[str]:
        """`rerun_options` has the ids that name no method."""
        if result.runner_command and all(failure.kind == "test" for failure in failures):
            tests = self.parse_ids(failure.id or "" for failure in failures)
            for by_class in (set(result.rerun_options), set(map(str, tests))):
                if command := self._filtered(result.runner_command, tests, by_class):
                    yield shlex.join(command)

    def _filtered(self, words: Sequence[str], tests: Sequence[TestId], by_class: set[str]) -> list[str] | None:
        """Each task is named by its path, since one in which a filter finds no test fails."""
        if not tests or not all(map(_task_in, tests)):
            return None
        filters: dict[str, dict[str, None]] = defaultdict(dict)
        for test in tests:
            name = test.place if str(test) in by_class else f"{test.place}.{_method_of(test)}"
            filters[_task_in(test)][name] = None
        program, _, options = self.parse(self.without(words, r"--tests[= ].*"))
        for task, names in filters.items():
            program += [task, *(word for name in names for word in ("--tests", name))]
        return [*program, *options]

    def losses(self, edit: "Edit") -> Iterator[Loss]:
        return ignored_failures(edit, r".*\.gradle(\.kts)?", {"ignoreFailures": r"[iI]gnoreFailures[ =(]+true"})
