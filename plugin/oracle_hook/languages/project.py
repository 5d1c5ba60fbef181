"""What a language is given when it looks for a project's checks, and what it hands back."""

import bisect
import os
import posixpath
import shlex
import shutil
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Literal, NamedTuple

from oracle_hook.commands.shell import Unquoted as Unquoted
from oracle_hook.errors import Refusal
from oracle_hook.folder import Folder, folders_up, is_inside
from oracle_hook.workspace.git import Git, GitFailed

MAX_FILES = 300_000
MAX_PACKAGES = 150

_INSTALLED = {"node_modules", "bower_components", "venv", "site-packages", "__pycache__"}
# Code in these is not the project's own, or is not meant to pass.
_FOREIGN = {
    *("vendor", "vendored", "_vendor", "third_party", "third-party", "thirdparty", "external", "extern", "deps"),
    *("example", "examples", "sample", "samples", "demo", "demos", "template", "templates", "playground"),
    *("fixture", "fixtures", "__fixtures__", "testdata", "test-data", "test_data", "test-fixtures"),
    *("bench", "benches", "benchmark", "benchmarks", "fuzz", "build", "dist", "target"),
}
TEST_FOLDERS = {"test", "tests", "__tests__"}
END_TO_END = "it is an end-to-end suite, which is slow and may need a browser or a running application"
DATABASE_CAUTION = "it seems to use a configured database, whose data its tests may erase"
INTEGRATION_TESTS = "it goes on to integration tests, which are slow and may need a browser, containers or a service"

CheckKind = Literal["tests", "lint", "types", "format", "check", "build"]


class AllFiles(str):
    """The `.` that stands for the files which a hook would give its tool. A language may know better."""


def shell_text(words: Iterable[str]) -> str:
    return " ".join(word if isinstance(word, Unquoted) else shlex.quote(word) for word in words)


@dataclass(frozen=True, eq=False)
class FoundCheck:
    kind: CheckKind
    tool: str  # what does the work, such as "pytest"; two checks with the same folder, kind and tool are one suite
    folder: str  # relative to the project; "" is its root
    words: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    depends_on: Sequence[str] = ()  # other folders of the project whose changes can break this check
    obstacle: str | None = None  # why it cannot be used as it is; it is then written as a comment
    # A regular expression for the same suite in a Makefile's recipe, so that it is not run twice. Where a group named
    # `wrapper` matches, the recipe is a slower way to the same tests, whatever its arguments.
    run_pattern: str | None = None
    before: Sequence[str] = ()  # shell steps without which `words` would judge old code, such as a build
    builds: Sequence["FoundCheck"] = ()  # the same, where several checks may share them
    needed: Sequence[str] = ()  # options that CI's form of it must have too, such as one that stops a formatter
    is_judged: bool = False  # its language has worked out which database this very command uses
    shares_files: bool = False  # another run of its tool in that folder would write the same ones
    is_guess: bool = False  # only the names of some files speak for it
    stands_apart: bool = False  # a part of a suite that CI's command has been made to leave out
    is_last_resort: bool = False  # a build, which is a check only where no suite of its tool is on
    origin: str = ""  # the file that it came from, if that is not the manifest in its folder

    @property
    def lacks_its_program(self) -> bool:
        return (self.obstacle or "").endswith(" is not installed")

    @property
    def is_on(self) -> bool:
        """Or it would be, once its program is installed."""
        return not self.obstacle or self.lacks_its_program

    @property
    def command(self) -> str:
        return " && ".join([*self.before, shell_text(self.words)])


class LighterForm(NamedTuple):
    """A command that runs a part of what another checks."""

    words: Sequence[str]
    why: str | None  # the whole is unfit for a stop; None if that remains to be seen
    has_tests: bool = True  # if not, it runs only the linters


class CiCommand(NamedTuple):
    words: Sequence[str]
    folder: str


class CiJob(NamedTuple):
    name: str
    commands: Sequence[CiCommand]  # in order, with scripts and tasks opened
    is_everyday: bool  # a change starts it, on Linux


class Project:
    """The project's files, listed once."""

    def __init__(self, root: Path, environment_in: Callable[[Path], dict[str, str]]) -> None:
        self.root = root
        self.environment_in = environment_in  # the variables of a check that runs in that folder
        self.ci_jobs: Callable[[], Sequence[CiJob]] = list  # read only for a language that asks
        self.notes: list[str] = []  # what was left out, and why
        self.all_files = set(_ask_git(root) or _walk(root))  # with those in hidden folders, where git lists them
        is_hidden = cache(lambda path: any(map(_is_hidden, path.split("/"))))
        self._files = sorted(file for file in self.all_files if not is_hidden(file.rpartition("/")[0]))
        self._folders_by_name: dict[str, list[str]] = {}
        self._names_by_folder: dict[str, list[str]] = {}
        for path, _, name in (file.rpartition("/") for file in self._files):
            self._folders_by_name.setdefault(name, []).append(path)
            self._names_by_folder.setdefault(path, []).append(name)
        self.folder: Callable[[str], Folder] = cache(partial(Folder, root))  # one for each path, so it is read once

    def has_folder(self, path: str) -> bool:
        return is_inside(path) and os.path.isdir(self.root / path[:1000])

    def at_and_above(self, folder: Folder) -> list[Folder]:
        """Nearest first, up to the project's root."""
        return [self.folder(path) for path in folders_up(folder.path)]

    def files_in(self, folder: Folder) -> list[str]:
        """At any depth, relative to `folder`."""
        if not folder.path:
            return self._files
        # "0" is the character after "/".
        start, end = (bisect.bisect_left(self._files, folder.path + mark) for mark in "/0")
        return [name[len(folder.path) + 1 :] for name in self._files[start:end]]

    def directly_in(self, path: str) -> list[str]:
        """The folder's own files, relative to the project."""
        return [posixpath.join(path, name) for name in self._names_by_folder.get(path, ())]

    def folders_with(self, names: Iterable[str]) -> set[str]:
        return {path for name in names for path in self._folders_by_name.get(name, ())}

    def packages(self, markers: Collection[str], *, nested: bool = True) -> list[Folder]:
        """The project's own folders that hold one of these files, outer ones first."""
        paths = self.folders_with(markers)
        own = sorted(path for path in paths if may_be_package(path))
        if not nested:
            own = [path for path in own if paths.isdisjoint(folders_up(path)[1:])]
        if len(own) > MAX_PACKAGES:
            raise _too_large(f"{MAX_PACKAGES} packages")
        return [folder for folder in map(self.folder, own) if folder.first_of(*markers)]

    def missing_program(self, folder: Folder, name: str) -> str | None:
        """The obstacle, if a check in that folder would not find the program."""
        if shutil.which(name, path=self.environment_in(folder.location).get("PATH")):
            return None
        return f"{name} is not installed"

    @contextmanager
    def skipping_if_broken(self, folder: Folder, *, even_at_root: bool = False) -> Iterator[None]:
        """One package's broken manifest costs only that package. The root's is a refusal."""
        try:
            yield
        except Refusal as refusal:
            if not folder.path and not even_at_root:
                raise
            if refusal.message not in self.notes:
                self.notes.append(refusal.message)


def is_within(path: str, outer: str) -> bool:
    return not outer or path == outer or path.startswith(outer + "/")


def relative_to(path: str, outer: str) -> str:
    return path[len(outer) :].lstrip("/")


def outermost(paths: Collection[str]) -> list[str]:
    return [path for path in paths if not any(path != other and is_within(path, other) for other in paths)]


def reachable(start: Iterable[str], next_to: Callable[[str], Iterable[str]]) -> list[str]:
    """The items of `start`, and then all that `next_to` leads to, directly or not."""
    reached = list(dict.fromkeys(start))
    for item in reached:
        reached += [other for other in dict.fromkeys(next_to(item)) if other not in reached]
    return reached


def required_packages(path: str, paths: Mapping[str, str], requires: Mapping[str, set[str]]) -> list[str]:
    """Those that a package needs, directly or not. `paths` is by name, and `requires` has each one's names by path."""
    return reachable([path], lambda each: [paths[name] for name in sorted(requires.get(each, set()) & paths.keys())])[
        1:
    ]


def foreign_part(file: str) -> str | None:
    """The vendored, example or fixture folder that holds `file`. Inside a tests folder those names mean nothing."""
    parts = file.split("/")[:-1]
    for depth, part in enumerate(parts):
        if part in TEST_FOLDERS:
            break
        if part.lower() in _FOREIGN:
            return posixpath.join(*parts[: depth + 1])
    return None


def may_be_package(path: str) -> bool:
    names = set(path.lower().split("/"))
    return path.isprintable() and "{{" not in path and not names & (_FOREIGN | TEST_FOLDERS)


def _is_hidden(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name in _INSTALLED


def _ask_git(root: Path) -> list[str]:
    """Tracked and new files, without ignored ones and submodules. Empty where git has no answer."""
    excluded = [f"--exclude={name}/" for name in (*sorted(_INSTALLED), ".venv")]
    try:
        listing = Git(str(root), "ls-files", "-zco", "--exclude-standard", *excluded)
        names = listing.output()
    except GitFailed:
        return []
    if names.count(b"\0") > MAX_FILES:
        raise _too_large(f"{MAX_FILES:,} files")
    return os.fsdecode(names).split("\0")[:-1]


def _walk(root: Path) -> Iterator[str]:
    count = 0
    for here, folders, files in os.walk(root):
        count += len(folders) + len(files)
        if count > MAX_FILES:
            raise _too_large(f"{MAX_FILES:,} files")
        if "pyvenv.cfg" in files and here != str(root):
            folders.clear()
            continue
        folders[:] = [name for name in folders if not _is_hidden(name)]
        prefix = os.path.relpath(here, root)
        yield from (name if prefix == "." else f"{prefix}/{name}" for name in files)


def _too_large(limit: str) -> Refusal:
    return Refusal(
        "project_too_large",
        f"This folder has over {limit}, too many to search; give a part as TARGET, or use --check NAME=COMMAND.",
    )
