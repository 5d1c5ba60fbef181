"""What a reader is given, and what it hands back."""

import posixpath
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from oracle_hook.folder import Table, UnreadableFile, is_inside, join
from oracle_hook.languages.project import AllFiles, Project, Unquoted
from oracle_hook.linters import checker_of

MAX_FILES = 200
MAX_STEPS = 5000
UNKNOWN = "$UNKNOWN"  # stands for a value that only CI has
SECRET = "$SECRET"
ROOT = "$CI_PROJECT_DIR"


@dataclass(frozen=True)
class Step:
    text: str  # for a shell, unless it is foreign
    folder: str = ""
    env: Mapping[str, str] = field(default_factory=dict)
    name: str = ""
    may_fail: bool = False
    is_foreign: bool = False  # the text names an action, a hook or a workflow that is defined elsewhere
    files: Sequence[str] = ()  # what a hook's tool is given to look at
    needs_device: bool = False  # CI runs it beside an emulator
    # The variables that it only inherits from the top of a workflow with several jobs, which may be meant for another.
    shared_variables: frozenset[str] = frozenset()


@dataclass(frozen=True)
class Job:
    file: str
    name: str
    steps: Sequence[Step]
    services: Sequence[str] = ()  # the images of the containers that run beside it
    # Hooks of the kind "shared" are often run by a service that leaves no trace in the project.
    runs_in: Literal["ci", "shared hook", "local hook"] = "ci"
    is_on_linux: bool = True
    is_occasional: bool = False  # no change starts it, but a schedule, a release or a person
    is_run_by_service: bool = False  # a hook whose file has settings for pre-commit.ci

    @property
    def origin(self) -> str:
        return f"{self.file}, {'job' if self.runs_in == 'ci' else 'hook'} {self.name}"


class Documents:
    """The project's YAML and TOML files. One that cannot be read is empty, and leaves a note."""

    def __init__(self, project: Project) -> None:
        self.root = project.folder("")
        self.all_files = project.all_files
        self._notes = project.notes
        self._read: dict[str, Table] = {}
        self._steps = 0

    def __getitem__(self, path: str) -> Table:
        if path not in self._read and is_inside(path) and path.isprintable():
            if len(self._read) >= MAX_FILES:
                self._note(f"CI has over {MAX_FILES} files, and the rest were not read")
                return {}
            try:
                is_toml = path.endswith(".toml")
                self._read[path] = self.root.toml(path) if is_toml else self.root.yaml(path, as_written=True)
            except UnreadableFile as error:
                self._read[path] = {}
                self._notes.append(error.message)
        return self._read.get(path, {})

    def has_room(self) -> bool:
        """Counts one more step. Files that call each other could otherwise multiply without end."""
        self._steps += 1
        if self._steps > MAX_STEPS:
            self._note(f"CI has over {MAX_STEPS:,} steps, and the rest were not read")
        return self._steps <= MAX_STEPS

    def _note(self, problem: str) -> None:
        note = f"{problem}; add any check that is missing to the file."
        if note not in self._notes:
            self._notes.append(note)


def arguments_for(
    command: str,
    folders: Sequence[str] = (),
    globs: Sequence[str] = (),
    *,
    suffixes: Sequence[str] = (),
    excluded: Sequence[str] = (),
) -> list[str]:
    """What a linter is given in the place of the files that a hook, an action or a pipe would name.

    `suffixes` and `excluded` count for a tool that takes a list of files.
    """
    checker = checker_of(command.split())
    if checker is None or checker.tool.takes == "nothing":
        return []
    if checker.tool.takes == "globs" and globs:
        return list(globs)
    if "*" in checker.tool.takes:
        kinds = [f"*.{suffix}" for suffix in suffixes] or checker.tool.takes.split()
        patterns = [posixpath.join(folder, kind) for folder in folders or [""] for kind in kinds]
        patterns += [f":!:{path}" for path in excluded]
        return [Unquoted(f"$(git ls-files {shlex.join(patterns)})")]
    return list(folders) or [AllFiles(".")]


def in_project(folder: str) -> str:
    return join("", re.sub(r"^(?:\$CI_PROJECT_DIR|\$\{?GITHUB_WORKSPACE\}?)", ".", folder))


def as_for_sh(step: Step) -> Step:
    """PowerShell's simple commands differ only in their paths, variables and the mark that continues a line."""
    text, folder = (re.sub(r"\\(?=[\w.*])", "/", each) for each in (step.text, step.folder))
    text = text.replace("`\n", " ").replace("$env:", "$").replace(".bat ", " ")
    return replace(step, text=text, folder=join("", folder))


def text_of(value: Any) -> str:
    return value if isinstance(value, str) else ""


def texts_in(value: Any) -> list[str]:
    """A text, or those of a list at any depth."""
    if isinstance(value, list):
        return [text for item in value for text in texts_in(item)]
    return [value] if isinstance(value, str) else []
