"""Task (go-task): the commands, dependencies, variables and includes of a Taskfile."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from oracle_hook.commands.tasks.base import (
    MAX_TEXT,
    SYSTEM,
    UNKNOWN,
    Arguments,
    Line,
    NoSuchTask,
    Plan,
    TaskRunner,
    existing,
    find_upwards,
    output_of,
    scalar,
    way_to,
)
from oracle_hook.folder import ProjectFiles, Table, as_list, is_inside, join, section, strings
from oracle_hook.text import regex

_SUFFIXES = ("yml", "yaml", "dist.yml", "dist.yaml")
NAMES = tuple(f"{name}.{suffix}" for suffix in _SUFFIXES for name in ("Taskfile", "taskfile"))
_VALUED = ("-d", "--dir", "-t", "--taskfile", "-o", "--output", "-C", "--concurrency")
_HARMLESS = {
    *_VALUED,
    *("-f", "--force", "-s", "--silent", "-v", "--verbose", "-p", "--parallel", "-y", "--yes", "-x", "--exit-code"),
    *("-c", "--color"),
}
_OS = SYSTEM.replace("macos", "darwin")
_ROOT = "\0"  # stands for the project's absolute path, until it is known where a command runs
_ACTION = regex(r"\{\{-?\s*+(.{0,300}?)\s*-?\}\}")
_IF = regex(r"\{\{-? *if (not )?\.(\w+) *-?\}\}((?:(?!\{\{-? *(?:if|end)\b).){0,500})\{\{-? *end *-?\}\}", re.DOTALL)
_ELSE = regex(r"\{\{-? *else *-?\}\}")
_OPERAND = r"""(\.\w+|"[^"]*"|`[^`]*`)"""
_DEFAULT = regex(rf"{_OPERAND} *\| *default +{_OPERAND}|default +{_OPERAND} +{_OPERAND}")


class _Taskfile(NamedTuple):
    path: str
    document: Table
    folder: str  # where its tasks run
    variables: Mapping[str, str]
    env: Table


class Task(TaskRunner):
    files = NAMES
    owns_files = True
    words = ("task",)

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        call = Arguments(arguments, _VALUED)
        if call.options.keys() - _HARMLESS:  # it lists, watches or only pretends
            raise NoSuchTask
        if given := call.value("-t", "--taskfile"):
            path = _file_at(files, join(cwd, given))
        else:
            path = find_upwards(files, join(cwd, call.value("-d", "--dir")), NAMES)
        folder = posixpath.dirname(path)
        if given and call.has("-d", "--dir"):
            folder = join(cwd, call.value("-d", "--dir"))
        overrides = dict(word.split("=", 1) for word in call.names if "=" in word)
        special = {
            "CLI_ARGS": shlex.join(call.passed),
            "ROOT_DIR": _absolute(folder),
            "USER_WORKING_DIR": _absolute(cwd),
            "TASK_EXE": "task",
        }
        run = _Run(files, path, folder, special, overrides)
        for name in [word for word in call.names if "=" not in word] or ["default"]:
            run.task(run.root, name, {}, Line("", path, folder))
        # The environment wins over `env`, and gives a value to any variable that has none.
        used = {name for path in run.plan.paths for name in _ACTION.findall(files.text(path))}
        is_closed = used <= {f".{name}" for name in run.root.variables}
        run.plan.is_exact = is_closed and not (run.plan.sets_variables or run.plan.may_skip or run.plan.is_partial)
        return run.plan


class _Run:
    def __init__(
        self, files: ProjectFiles, path: str, folder: str, special: Mapping[str, str], overrides: Mapping[str, str]
    ) -> None:
        self.plan = Plan(path)
        self._files, self._overrides = files, overrides
        self.root = self._open(path, folder, {**special, **overrides}, {})

    def _open(self, path: str, folder: str, outer: Mapping[str, str], env: Table) -> _Taskfile:
        self.plan.include(path)
        document = self._files.yaml(path)
        self.plan.sets_variables |= bool(document.get("dotenv"))
        known = {**outer, "TASKFILE_DIR": _absolute(posixpath.dirname(path))}
        own = {name: value for name, value in section(document, "vars").items() if name not in self._overrides}
        variables = _evaluated(own, _evaluated(section(document, "env"), known))
        return _Taskfile(path, document, folder, variables, {**env, **section(document, "env")})

    def _find(self, taskfile: _Taskfile, name: str) -> tuple[_Taskfile, Any] | None:
        tasks = section(taskfile.document, "tasks")
        if name in tasks:
            return taskfile, tasks[name]
        for task in tasks.values():
            if name in strings(section(task).get("aliases")):
                return taskfile, task
        for namespace, include in section(taskfile.document, "includes").items():
            options = section(include) or {"taskfile": include}
            prefixes = [f"{each}:" for each in (namespace, *strings(options.get("aliases")))]
            names = [name.removeprefix(prefix) for prefix in prefixes if name.startswith(prefix)]
            if f"{name}:" in prefixes:
                names = ["default"]
            if options.get("flatten"):
                names = [name]
            if names and (inner := self._included(taskfile, options)):
                self.plan.start(inner.path)
                if found := self._find(inner, names[0]):
                    return found
        return None

    def _included(self, outer: _Taskfile, options: Table) -> _Taskfile | None:
        here = posixpath.dirname(outer.path)
        try:
            path = _file_at(self._files, _place(here, _render(options.get("taskfile"), outer.variables)))
        except NoSuchTask:  # it is remote, or optional
            return None
        folder = _place(here, _render(options["dir"], outer.variables)) if "dir" in options else outer.folder
        return self._open(path, folder, _evaluated(section(options, "vars"), outer.variables), outer.env)

    def task(self, caller: _Taskfile, name: str, given: Mapping[str, str], outer: Line) -> None:
        """`outer` tells whether the call is overlooked or conditional."""
        found = self._find(self.root, name[1:]) if name.startswith(":") else self._find(caller, name)
        if not found:
            raise NoSuchTask
        taskfile, written = found
        task = section(written) or {"cmds": written}
        is_first = self.plan.start((taskfile.path, name))
        if not is_first and task.get("run", self.root.document.get("run")) == "once":
            return
        if not _is_for_this_system(task):
            return
        variables = _evaluated(section(task, "vars"), {**taskfile.variables, "TASK": name, **given})
        cwd = _place(taskfile.folder, _render(task.get("dir"), variables))
        variables["TASK_DIR"] = _absolute(cwd)
        env = {**taskfile.env, **section(task, "env")}
        env = {str(key): _from(cwd, _render(value, variables)) for key, value in env.items()}
        self.plan.sets_variables |= bool(task.get("dotenv"))
        if task.get("sources"):
            self.plan.may_skip, self.plan.forcing = True, ["--force"]
        line = outer._replace(path=taskfile.path, cwd=cwd, env=env, is_conditional=outer.is_conditional or "if" in task)
        if task.get("watch"):
            self.plan.add(line._replace(text="task --watch"))
        for dependency in filter(None, as_list(task.get("deps"))):
            self._command(taskfile, section(dependency) or {"task": dependency}, variables, line)
        line = line._replace(
            shell_options=" ".join(["-e", *(f"-o {each}" for each in _options(self.root.document, task))]),
            is_overlooked=line.is_overlooked or bool(task.get("ignore_error")),
            is_conditional=line.is_conditional or bool(task.get("status")),
        )
        commands = [section(each) or {"cmd": each} for each in as_list(task.get("cmds", task.get("cmd")))]
        deferred = [section(each, "defer") or {"cmd": each["defer"]} for each in commands if "defer" in each]
        for command in commands:
            self._command(taskfile, command, variables, line)
        for command in reversed(deferred):
            self._command(taskfile, command, variables, line._replace(is_overlooked=True))

    def _command(self, taskfile: _Taskfile, command: Table, variables: Mapping[str, str], line: Line) -> None:
        if not _is_for_this_system(command):
            return
        line = line._replace(
            is_overlooked=line.is_overlooked or bool(command.get("ignore_error")),
            is_conditional=line.is_conditional or "if" in command,
        )
        for item in _loop(command.get("for"), variables):
            known = {**variables, **item}
            if "task" in command:
                given = {name: _render(value, known) for name, value in section(command, "vars").items()}
                self.task(taskfile, _render(command["task"], known), given, line)
            elif text := _render(command.get("cmd"), known).strip():
                self.plan.add(line._replace(text=_from(line.cwd, text)))


def _options(*tables: Table) -> list[str]:
    return [option for table in tables for option in strings(table.get("set")) if option.isalpha()]


def _is_for_this_system(table: Table) -> bool:
    systems = [each.partition("/")[0] for each in strings(table.get("platforms"))]
    return not systems or any(each in (_OS, "amd64", "arm64") for each in systems)


def _loop(over: Any, variables: Mapping[str, str]) -> list[dict[str, str]]:
    if over is None:
        return [{}]
    if isinstance(over, list):
        return [{"ITEM": _render(item, variables)} for item in over]
    options = section(over)
    items = variables.get(scalar(options.get("var")), UNKNOWN).split(scalar(options.get("split")) or None)
    return [{scalar(options.get("as")) or "ITEM": item} for item in items]


def _evaluated(table: Table, outer: Mapping[str, str]) -> dict[str, str]:
    variables = dict(outer)
    for name, value in table.items():
        command = section(value).get("sh")
        variables[name] = output_of(_render(command, variables)) if command else _render(value, variables)
    return variables


def _render(template: Any, variables: Mapping[str, str]) -> str:
    """Knows variables, `default` and a plain `if`. A variable of the environment is taken to be unset."""

    def operand(text: str) -> str:
        return variables.get(text[1:], "") if text.startswith(".") else text[1:-1]

    def branch(found: re.Match[str]) -> str:
        value = variables.get(found[2], "")
        then, otherwise, *_ = [*_ELSE.split(found[3]), ""]
        if UNKNOWN in value:
            return UNKNOWN
        return then if bool(value) != bool(found[1]) else otherwise

    def action(found: re.Match[str]) -> str:
        if re.fullmatch(_OPERAND, found[1]):
            return operand(found[1])
        if default := _DEFAULT.fullmatch(found[1]):
            return operand(default[1] or default[4]) or operand(default[2] or default[3])
        return {"exeExt": "", "OS": _OS}.get(found[1], UNKNOWN)

    return _ACTION.sub(action, _IF.sub(branch, scalar(template)))[:MAX_TEXT]


def _file_at(files: ProjectFiles, place: str) -> str:
    return existing(files, place, *(join(place, name) for name in NAMES))


def _absolute(folder: str) -> str:
    return f"{_ROOT}/{folder}".rstrip("/")


def _place(folder: str, written: str) -> str:
    if written.startswith(_ROOT):
        return join("", written[1:].lstrip("/"))
    return join(folder, written.replace(_ROOT, ""))


def _from(cwd: str, text: str) -> str:
    return text.replace(_ROOT, way_to("", cwd) if is_inside(cwd) else UNKNOWN)


RUNNER = Task()
