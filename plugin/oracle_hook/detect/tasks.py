"""The usual tasks of each task runner. They come after the languages, and settle each overlap with what those found."""

import os
import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise, takewhile

from oracle_hook.commands import shell, tasks
from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.resolve import Resolver, StepContext, is_shell_script, task_runner_at
from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.commands.tasks.base import Line, Plan, TaskRunner
from oracle_hook.detect.calls import Call, CallReader
from oracle_hook.detect.candidates import Setting, Sifter
from oracle_hook.folder import Folder, join
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.project import DATABASE_CAUTION, CheckKind, FoundCheck, Project, is_within
from oracle_hook.text import regex

_TARGETS: dict[CheckKind, tuple[str, ...]] = {
    "tests": ("test:ci", "test", "tests", "test-unit", "test:unit", "unit-test", "unittest"),
    "lint": ("lint", "lint-check", "lint:check"),
    "types": ("typecheck", "type-check", "check-types", "mypy"),
    "format": ("format-check", "fmt-check", "check-format", "check-fmt", "format:check", "fmt:check"),
    "check": ("check",),
}
_ENVIRONMENTS = (
    ("test", "tests", "unit", "py"),
    ("lint", "style", "linters", "flake8", "ruff", "pep8"),
    ("type", "types", "typing", "typecheck", "type-check", "type_check", "mypy"),
)
_LAUNCHER = regex("|".join([r"(\S*/)?", *filter(None, (language.launcher_pattern for language in LANGUAGES))]))
_EVERYDAY_ARGUMENT = regex(r"-[vqxs]+|--(verbose|quiet|all|workspace|cov\S*|colou?r\S*)|\.|\./\.\.\.|tests?/?")
_ENTERING = {"cd", "-C", "--prefix", "--directory", "--cwd"}
_QUIET = ("-s", "--silent", "--no-print-directory")
_MAX_CALLS = 50
_SHELL_WORDS = {"if", "for", "while", "case", "cd", "set", "export", "source", "exit", "command", "exec", "trap"}


def with_tasks(project: Project, found: list[FoundCheck]) -> list[FoundCheck]:
    for runner in tasks.task_runners():
        for folder in _folders_of(project, runner):
            # Under a folder that has checks, a lone task file is more likely a part of that build than a package.
            has_outer = any(check.folder != folder.path and is_within(folder.path, check.folder) for check in found)
            is_package = any(check.folder == folder.path for check in found) or not has_outer
            is_docs = folder.path.rpartition("/")[2] in ("doc", "docs")
            if is_package and not is_docs:
                # A Makefile counts as a manifest: at the root, a broken one is a refusal.
                with project.skipping_if_broken(folder, even_at_root=runner.words[0] != "make"):
                    found = _SCOPES[runner.scope](project, runner, folder, found).settle()
    return found


def made_sure(project: Project, check: FoundCheck) -> FoundCheck:
    """With the options and variables that keep its task runners from installing, or from passing without a run."""
    root, words = project.folder(""), list(check.words)
    resolver = Resolver(root, into_tox=False)
    resolver.follow(check.command, StepContext(cwd=check.folder))
    env = {name: value for runner in resolver.task_runners for name, value in runner.env}
    if resolver.plans and not check.before and (index := task_runner_at(words)) is not None:
        start = list(resolver.task_runners[0].words)
        if words[index : index + len(start)] == start:
            end = index + len(start)
            words[end:end] = [option for option in resolver.plans[0].forcing if option not in words]
    return replace(check, words=words, env={**env, **check.env})


def _folders_of(project: Project, runner: TaskRunner) -> list[Folder]:
    root = project.folder("")
    # A runner may keep its files in a hidden folder, where packages are not looked for.
    is_at_root = any(os.path.exists(root.location / name) for name in runner.files)
    return list(dict.fromkeys([*([root] if is_at_root else []), *project.packages(runner.files)]))


class _Tasks:
    """The tasks of one runner in one folder."""

    def __init__(self, project: Project, runner: TaskRunner, folder: Folder, found: list[FoundCheck]) -> None:
        self._project, self._runner, self._folder, self._found = project, runner, folder, list(found)
        self._root = project.folder("")
        self._depends_on = [path for check in self._checks_here() for path in check.depends_on]

    def settle(self) -> list[FoundCheck]:
        """The checks with these tasks, and without those that a task repeats."""
        raise NotImplementedError

    def _checks_here(self) -> list[FoundCheck]:
        return [check for check in self._found if check.folder == self._folder.path]

    def _plan(self, words: Sequence[str]) -> Plan | None:
        """None also for a task that is written in a folder above."""
        plan = tasks.plan_of(self._runner, self._root, self._folder.path, words[1:])
        if plan and plan.unread:
            raise plan.unread[0]
        if plan and any(is_within(line.path, self._folder.path) for line in plan.lines):
            return plan
        return None

    def _in_full(self, lines: Sequence[Line]) -> str:
        """The commands, with all the shell text that they lead to."""
        resolver = Resolver(self._root, into_tox=False)  # what tox installs stays in its own environments
        for line in lines:
            resolver.follow(line.text, StepContext(cwd=line.cwd))
        # A program that is not looked into, such as `uv run`, may still start a script that it is given.
        arguments = dict.fromkeys(join(step.context.cwd, word) for step in resolver.steps for word in step.words)
        scripts = [self._root.glance(path) for path in arguments if is_shell_script(self._root, path)]
        return "\n".join([*(line.text for line in lines), *resolver.texts, *scripts])

    def _check(self, kind: CheckKind, words: Sequence[str], obstacle: str | None) -> FoundCheck:
        obstacle = obstacle or self._project.missing_program(self._folder, words[0])
        return FoundCheck(kind, words[0], self._folder.path, words, {}, self._depends_on, obstacle)


class _ProjectTasks(_Tasks):
    """A task that only repeats a check gives way to it. One that adds variables, flags or steps replaces it."""

    def settle(self) -> list[FoundCheck]:
        self._added: dict[FoundCheck, set[str]] = {}  # with the commands of each
        taken = {check.kind for check in self._checks_here() if check.tool in tasks.MODULES and not check.obstacle}
        for kind, names in _TARGETS.items():
            options = [(name, *work) for name in names if kind not in taken and (work := self._work_of(name))]
            harmless = (option for option in options if not hazard_of(self._in_full(option[1])))
            if options:
                self._add(kind, *next(harmless, options[0]))
        return self._found

    def _work_of(self, name: str) -> tuple[list[Line], bool] | None:
        """What the task does besides talking, and whether it sets variables. It may hand over to other tasks here."""
        lines, sets_variables, calls = [], False, [[*self._runner.words, name]]
        for call in calls:
            plan = self._plan(call)
            if plan and plan.takes_any_name and call is calls[0]:
                return None
            if plan and all(line.path.endswith(MANIFEST) for line in plan.lines):
                continue  # deno also runs package scripts, which are checks already
            for line in plan.lines if plan else []:
                words = shell.simple_words(line.text) or [""]
                if words[0] == call[0] and line.cwd == self._folder.path and self._stays_here(words):
                    calls += [words] if words not in calls and len(calls) < _MAX_CALLS else []
                elif any(step.words[0] not in ("echo", "printf") for step in shell.parse(line.text)):
                    lines.append(line)
            sets_variables |= bool(plan and plan.sets_variables)
        return (lines, sets_variables) if lines else None

    def _stays_here(self, words: Sequence[str]) -> bool:
        return not any(word.startswith("-") and word not in _QUIET for word in words) and bool(self._plan(words))

    def _add(self, kind: CheckKind, name: str, lines: list[Line], sets_variables: bool) -> None:
        if all(self._is_checked(line, kind, sets_variables) for line in lines):
            return
        text, commands = self._in_full(lines), {line.text for line in lines}
        same_suites = [other for other in self._checks_here() if _suite_in(other, text)]
        cautions = (other.obstacle for other in same_suites if other.obstacle == DATABASE_CAUTION)
        obstacle = hazard_of(text) or next(cautions, None) or self._missing_program(lines)
        check = self._check(kind, [*self._runner.words, name], obstacle)
        if not check.obstacle:
            repeated = [earlier for earlier, theirs in self._added.items() if theirs <= commands]
            self._found = [other for other in self._found if other not in (*repeated, *same_suites)]
            self._added[check] = commands
        elif any(other.kind == kind and other.obstacle in (None, obstacle) for other in self._checks_here()):
            return
        self._found.append(check)

    def _is_checked(self, line: Line, kind: CheckKind, sets_variables: bool) -> bool:
        """Whether the line only repeats a check. A direct one is better, since no runner wraps its output."""
        if any(line.text in commands for commands in self._added.values()):
            return True
        usable = [check for check in self._found if not check.obstacle]
        words = [part for word in shell.words_of(line.text) for part in word.split("=", 1)]
        entered = next((folder for word, folder in pairwise(words) if word in _ENTERING), ".")
        path = self._project.folder(line.cwd).resolve(entered)
        if path and path != self._folder.path:
            if any(is_within(check.folder, path) and kind in (check.kind, "check") for check in usable):
                return True
            return self._hands_over(line.text, path) and not any(is_within(path, check.folder) for check in usable)
        if sets_variables:
            return False
        return any(_adds_nothing(line.text, check) for check in usable if check.folder == self._folder.path)

    def _hands_over(self, command: str, path: str) -> bool:
        """True for a call of a usual task in a package's own task file, which gets a check of its own."""
        is_usual = any(command.split()[-1] in names for names in _TARGETS.values())
        is_package = self._project.folder(path) in self._project.packages(self._runner.files)
        return self._runner.words[0] in command and is_usual and is_package

    def _missing_program(self, lines: Sequence[Line]) -> str | None:
        if self._runner.finds_programs:
            return None
        for line in lines:
            program = next((word for word in shell.words_of(line.text) if "=" not in word), "")
            is_name = re.fullmatch(r"\w[\w.+-]*", program) and program not in _SHELL_WORDS and "$" not in line.text
            missing = self._project.missing_program(self._project.folder(line.cwd), program)
            if is_name and missing and "PATH" not in line.env:
                return missing
        return None


class _WorkspaceTasks(_Tasks):
    """A package's script that needs a build would judge the old one, so it runs through the runner that builds."""

    def settle(self) -> list[FoundCheck]:
        scripts: dict[tuple[CheckKind, str], list[FoundCheck]] = {}
        for check in self._found:
            is_inside = check.folder != self._folder.path and is_within(check.folder, self._folder.path)
            if is_inside and check.tool == "node" and not check.obstacle:
                scripts.setdefault((check.kind, check.words[2]), []).append(check)
        for (kind, name), checks in scripts.items():
            self._take_over(kind, name, checks)
        for kind, names in _TARGETS.items():
            if not any(check.kind == kind and check.tool in ("node", *tasks.MODULES) for check in self._found):
                self._add_unscripted(kind, names)
        return self._found

    def _take_over(self, kind: CheckKind, name: str, checks: list[FoundCheck]) -> None:
        words = [*self._runner.words, name]
        plan = self._plan(words)
        if not plan or not plan.builds_first:
            return
        if hazard_of(self._in_full(plan.lines)):  # it may lie in a package that is left out anyway
            names = (self._project.folder(check.folder).json("package.json").get("name") for check in checks)
            words += map(self._runner.choosing.format, names)
            plan = self._plan(words) or plan
        check = self._check(kind, words, hazard_of(self._in_full(plan.lines)))
        env = {name: value for each in checks for name, value in each.env.items()}
        self._found = [*(other for other in self._found if other not in checks), replace(check, env=env)]

    def _add_unscripted(self, kind: CheckKind, names: Sequence[str]) -> None:
        """nx also has targets that are no scripts."""
        for name in names:
            if plan := self._plan(words := [*self._runner.words, name]):
                self._found.append(self._check(kind, words, hazard_of(self._in_full(plan.lines))))
                return


class _EnvironmentTasks(_Tasks):
    """These runners install packages, so their commands run directly, in the project's own environment."""

    def settle(self) -> list[FoundCheck]:
        for names in _ENVIRONMENTS:
            plan = next(filter(None, (self._plan([*self._runner.words, name]) for name in names)), None)
            if not plan:
                continue
            for call in self._calls(plan):
                if call.runs_tests == ("test" in names):  # an environment without commands of its own runs the tests
                    self._add(call, plan.paths[0])
        return self._found

    def _calls(self, plan: Plan) -> list[Call]:
        """Those before the first that is no known check, and so may set something up."""
        reader, lines = CallReader(self._project, self._found), tasks.direct_lines(plan) or []
        calls = (call for line in lines for call in reader.read(line.text, line.cwd, line.env))
        working = (call for call in calls if call.does_work and call.text != "coverage erase")
        return list(takewhile(lambda call: call.checks, working))

    def _add(self, call: Call, origin: str) -> None:
        for candidate in Sifter(self._project).sift(call, Setting(origin)):
            check = replace(candidate.check, depends_on=self._depends_on)
            rivals = [other for other in self._checks_here() if _suite_in(other, call.text)]
            is_repeat = any(_adds_nothing(check.command, other) and not check.env for other in rivals)
            has_task = any(other.tool in tasks.MODULES and not other.obstacle for other in self._checks_here())
            if is_repeat or has_task or (rivals and check.obstacle):
                continue
            env = {name: value for other in rivals for name, value in other.env.items()}
            self._found = [other for other in self._found if other not in rivals]
            self._found.append(replace(check, env={**env, **check.env}))


_SCOPES: dict[str, type[_Tasks]] = {
    "project": _ProjectTasks,
    "packages": _WorkspaceTasks,
    "environments": _EnvironmentTasks,
}


def _suite_in(check: FoundCheck, text: str) -> re.Match[str] | None:
    return re.search(check.run_pattern, text) if check.run_pattern else None


def _adds_nothing(command: str, check: FoundCheck) -> bool:
    if not (suite := _suite_in(check, command)):
        return False
    if suite.groupdict().get("wrapper"):
        return True
    before, after = command[: suite.start()], command[suite.end() :]
    own = check.command.split()
    has_more = any(word not in own and not _EVERYDAY_ARGUMENT.fullmatch(word) for word in after.split())
    return bool(_LAUNCHER.fullmatch(before)) and not has_more
