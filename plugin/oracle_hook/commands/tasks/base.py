"""The shape that every task runner fits.

To add one, write a module here whose `RUNNER` is a `TaskRunner`, and list its program in `__init__.py`. `plan` reads
the runner's files and says which shell text a command line leads to. It executes nothing: a value that only a run could
tell is `UNKNOWN`. The resolver, the guard and `init` need no more than that.
"""

import posixpath
import re
import shlex
import sys
from collections.abc import Collection, Hashable, Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from oracle_hook.folder import ProjectFiles, UnreadableFile, folders_up, is_inside, join, section
from oracle_hook.text import regex

UNKNOWN = "$UNKNOWN"
MAX_TEXT = 4000
MAX_FILES = 50
SYSTEM = "macos" if sys.platform == "darwin" else "linux"
_MAX_TASKS = 300
_MAX_LINES = 2000
_LISTS_FILES = regex(r"(?:find|git ls-files|go list|(?:gofmt|gofumpt|goimports)(?=.* -l\b)) [^$()`;&{}\n]*+")
_ONLY_SEPARATES = regex(r""" -printf ['"]%[pP] ['"]| \| (?:xargs|tr '\\n' ' ')$""")


class Line(NamedTuple):
    text: str  # as a shell would get it
    path: str  # the file that it is written in
    cwd: str
    env: Mapping[str, str] = {}
    shell_options: str = ""  # as for `set`
    is_overlooked: bool = False  # the runner goes on when it fails
    is_conditional: bool = False
    is_replaced: bool = False  # a later definition wins, unless the two are branches of a condition


class Plan:
    """What one command line of a task runner would do."""

    def __init__(self, *paths: str) -> None:
        self.paths = list(paths)  # the files that were read
        self.lines: list[Line] = []
        self.unread: list[UnreadableFile] = []  # about included files that were passed over
        self.sets_variables = False  # also those that no line shows, as from a `.env`, whose values are never read
        self.may_skip = False  # it can succeed without running every line
        self.forcing: Sequence[str] = ()  # the options against a task's being taken for up to date
        self.is_partial = False  # it does something that the lines do not show
        self.is_exact = False  # the lines, run by sh with their variables, are all that it does, in any environment
        self.takes_any_name = False  # the task is a pattern, so its name is no sign that the project has such a task
        self.builds_first = False  # in a workspace, a task that was asked for needs another
        self.is_prepared = False  # the task that was asked for has commands of its own, which need another task
        self.parts: Sequence[Sequence[str]] = ()  # if it only gathers other tasks, the arguments that start each
        self._started: list[Hashable] = []

    def add(self, line: Line) -> None:
        if len(self.lines) >= _MAX_LINES:
            raise UnreadableFile(self.paths[0], f"has a task of over {_MAX_LINES:,} commands")
        self.lines.append(line)
        self.sets_variables |= bool(line.env)
        self.may_skip |= line.is_conditional
        self.is_partial |= UNKNOWN in line.text or UNKNOWN in line.cwd

    def start(self, task: Hashable) -> bool:
        """Counts a task, and tells whether this is its first time."""
        if len(self._started) >= _MAX_TASKS:
            raise UnreadableFile(self.paths[0], f"has a task that starts itself, or over {_MAX_TASKS} others")
        self._started.append(task)
        return self._started.count(task) == 1

    def include(self, path: str) -> None:
        if path not in self.paths:
            self.paths.append(path)
        if len(self.paths) > MAX_FILES:
            raise UnreadableFile(self.paths[0], f"includes over {MAX_FILES} files")


class NoSuchTask(Exception):
    """The command line starts no task that can be found."""


class TaskRunner(Protocol):
    files: tuple[str, ...]  # a folder with one of these may have tasks
    words: tuple[str, ...]  # those before a task's name
    # Where tasks run: in the project, in environments that the runner installs, or in a workspace's packages.
    scope: Literal["project", "environments", "packages"] = "project"
    env: Sequence[tuple[str, str]] = ()  # what a check sets, so that the runner installs nothing, runs all, and ends
    choosing: str = ""  # in a workspace, the option for one package
    finds_programs: bool = False  # its tasks have a PATH of its own making
    owns_files: bool = False  # they hold only tasks, so where a task cannot be followed, any edit may matter

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        """`files` is the project's root. Raises NoSuchTask or UnreadableFile."""

    def side_steps(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> list[str]:
        """The shell text that a command also runs, where it has no plan because a test runner knows it as its own."""
        return []


class Arguments:
    """A runner's command line. `valued` are its options that take a value."""

    def __init__(self, words: Sequence[str], valued: Collection[str] = (), *, most_names: int | None = None) -> None:
        """After `most_names` words that are no options, the rest is the task's."""
        self.names: list[str] = []
        self.passed: list[str] = []  # what the task gets
        self.options: dict[str, list[str]] = {}
        rest = iter(words)
        for word in rest:
            if word == "--":
                break
            option, equals, value = word.partition("=")
            if not word.startswith("-"):
                self.names.append(word)
            elif word[:2] in valued and word[2:] and option not in valued:
                self.options.setdefault(word[:2], []).append(word[2:])
            else:
                self.options.setdefault(option, []).append(next(rest, "") if option in valued and not equals else value)
            if len(self.names) == most_names:
                break
        self.passed = list(rest)

    def has(self, *options: str) -> bool:
        return any(option in self.options for option in options)

    def values(self, *options: str) -> list[str]:
        return [value for option in options for value in self.options.get(option, [])]

    def value(self, *options: str) -> str:
        return "".join(self.values(*options)[-1:])


def find_upwards(files: ProjectFiles, cwd: str, names: Sequence[str]) -> str:
    if path := files.first_of(*(join(folder, name) for folder in folders_up(cwd) for name in names)):
        return path
    raise NoSuchTask


def existing(files: ProjectFiles, *paths: str) -> str:
    if path := files.first_of(*filter(is_inside, paths)):
        return path
    raise NoSuchTask


def way_to(folder: str, cwd: str) -> str:
    """Stands for the folder's absolute path, in a command that runs in `cwd`."""
    return posixpath.relpath(f"/{folder}", f"/{cwd}")


def scalar(value: Any) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, str | int | float):
        return str(value)[:MAX_TEXT]
    return "" if value is None else UNKNOWN


def output_of(command: str) -> str:
    """A list of files stays as a shell would compute it, so that a tool is given those files and no others."""
    lister = _ONLY_SEPARATES.sub("", command[:MAX_TEXT].strip())
    return f"$({lister})" if _LISTS_FILES.fullmatch(lister) else UNKNOWN


def variables(table: Any) -> dict[str, str]:
    return {str(name): scalar(value) for name, value in section(table).items()}


def with_arguments(text: str, arguments: Sequence[str]) -> str:
    return f"{text.rstrip()} {shlex.join(arguments)}".strip()


def split_words(text: str) -> list[str]:
    """For a command that no shell gets, so that `||` and `*` are plain arguments."""
    try:
        return shlex.split(text[:MAX_TEXT])
    except ValueError:
        return [UNKNOWN]


def run_by(interpreter: Sequence[str], line: Line) -> Line:
    """Unless the interpreter is a shell that runs the text, the text is only that program's argument."""
    words = [word for word in interpreter if posixpath.basename(word) != "env" and word != "-S"]
    if not words:
        return line
    if not re.fullmatch(r"(ba|z|da|k)?sh", posixpath.basename(words[0])):
        return line._replace(text=shlex.join([*words, line.text]), shell_options="")
    options = " ".join(word for word in words[1:] if word != "-c")
    if re.search(r"(^| )-[a-z]*n", options):
        return line._replace(text="true")
    return line._replace(shell_options=options)


def script_line(line: Line) -> Line:
    """The line as its own `#!` would have it run."""
    first, _, rest = line.text.partition("\n")
    if not first.startswith("#!"):
        return line
    return run_by(first[2:].split(), line._replace(text=rest))
