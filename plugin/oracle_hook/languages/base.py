"""What the rest of the package asks of a programming language.

To add one, subclass `Language` in a module or folder here, and list it in `__init__.py`. Only `name` and `suffixes`
are required. Every other member has a default, and each one that you write switches on one feature:

    checks_module, shared_inputs          `init` finds the project's checks
    tool_folders                          a check finds the project's own tools
    missing_module_messages, manifest     a dependency that is not installed is not blamed on the turn
    worktrees_module, program_pattern     a worktree is judged by its own code
    is_test_file, source_module           the guard reads the tests' source
    import_pattern, test_name_pattern     the likely failures run first

Every run of a check imports every language, so the class must load quickly and with the standard library alone. That
is why it only names its larger modules, which are imported when they are first needed.
"""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Sequence
from importlib import import_module
from pathlib import Path
from posixpath import basename, dirname
from typing import TYPE_CHECKING, NamedTuple, Protocol

from oracle_hook.text import decode

if TYPE_CHECKING:
    from oracle_hook.folder import Folder
    from oracle_hook.languages.model import Function
    from oracle_hook.languages.outline import Symbol
    from oracle_hook.languages.project import CheckKind, FoundCheck, LighterForm, Project
    from oracle_hook.results import TestId
    from oracle_hook.workspace.checkouts import Checkout


class Isolation(NamedTuple):
    """A check that is to run in one of a repository's several worktrees."""

    checkout: Checkout
    root: Path
    cwd: Path
    text: str  # its command, with the scripts and recipes that this starts
    variables: dict[str, str]
    is_started: bool = True  # whether it may start the programs of the language that is asked


class NamedPackage(NamedTuple):
    folder: str
    import_names: tuple[str, ...]  # what `imports` has for a file that imports it


class Language(Protocol):
    name: str  # what a runner calls it
    suffixes: tuple[str, ...]  # each with its dot

    # Finding a project's checks. The patterns are regular expressions.

    checks_module: str | None = None  # it has `find_checks(project)`, and may have `adopt`
    shared_inputs: str | None = None  # names of files in the folders above a package that its tools also read
    referring_manifests: str | None = None  # names of files that may point to other folders with `../`
    launcher_pattern: str | None = None  # what may stand before a tool in a command, and leaves its work the same
    test_command_pattern: str | None = None  # commands that only run tests, and that no runner knows as its tool
    # Commands of its build tools that check: a kind, a name for the tool, and a pattern for the command's start.
    check_commands: Sequence[tuple[CheckKind, str, str]] = ()
    finds_needs: bool = False  # its `adopt` sets apart the tests that need a browser or containers
    embed_pattern: str | None = None  # a directive that builds files into the program; its one group names them
    task_files: tuple[str, ...] = ()  # names of code that builds or releases the project, and that tests do not run

    def find_checks(self, project: Project) -> list[FoundCheck]:
        return import_module(self.checks_module).find_checks(project) if self.checks_module else []

    def adopt(self, project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
        """A command of CI's as it has to be started on this machine, or None if it is no concern of this language.

        `text` is the command, with the scripts and recipes that it starts.
        """
        adopt = self.checks_module and getattr(import_module(self.checks_module), "adopt", None)
        return adopt(project, check, text) if adopt else None

    # A build tool's command means what the project's build files make of it. `folder` is where it runs.

    def plain_form(self, project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
        """The folder of its build, and the command there, worded so that its text says what it checks."""
        return folder, words

    def lighter_forms(self, project: Project, folder: str, words: Sequence[str]) -> Iterable[LighterForm]:
        """Commands for the part of its tests that may need nothing but the code, the widest first."""
        return ()

    def leaves_out(self, project: Project, folder: str, words: Sequence[str], path: str) -> bool:
        """Whether it is known to make no use of this file of the tests."""
        return False

    # The environment of a check

    # How its launchers say that the tool in the group `name` is missing, when they exit with a code of their own.
    missing_tool_messages: tuple[str, ...] = ()

    def tool_folders(self, root: Path, cwd: Path) -> list[Path]:
        """The project's own folders of programs, which lead the PATH of a check that runs in `cwd`."""
        return []

    def prepare_environment(self, root: Path, cwd: Path, variables: dict[str, str]) -> None:
        prepend_paths(variables, "PATH", self.tool_folders(root, cwd))

    def drop_stale_caches(self, root: Path, changed: Iterable[str]) -> None:
        """Deletes compiled files that the toolchain would trust although these sources have changed."""
        return

    def prepare_sandbox(self, root: Path, variables: dict[str, str]) -> list[str]:
        """Sets up the tools for a copy of the project in a sandbox, and returns the folders that they must read."""
        return []

    def missing_tool(self, output: str, cwd: Path) -> str | None:
        """The tool that a failed check could not start, if its output ends with one of those messages."""
        for message in self.missing_tool_messages:
            if found := re.search(rf"^{message}(?:\nmake.*)*\Z", output, re.MULTILINE):
                return found["name"]
        return None

    missing_module_messages: tuple[str, ...] = ()  # how its tools say that the module in the group `name` is not found
    manifest: str | None = None  # the file that declares dependencies by the names in those messages
    install_command: str = ""

    def missing_module(self, line: str, failing_code: Callable[[], str]) -> str | None:
        found = (re.search(message, line) for message in self.missing_module_messages)
        return next((match["name"] for match in found if match), None)

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        """The name under which one of these folders declares a missing module, and the command that installs it."""
        declaration = re.compile(rf"(?m)^\s*(?:require )?{re.escape(module)}[ =.]")
        if self.manifest and any(declaration.search(folder.glance(self.manifest)) for folder in folders):
            return module, self.install_command
        return None

    def missing_variable(self, line: str, failing_code: Callable[[], str]) -> str | None:
        """The variable of the environment whose absence this line of an error shows, without saying so."""
        return None

    # Worktrees. An answer is a cause and its remedy, which finish the sentence "It could not run, because ...".

    worktrees_module: str | None = None  # it has the two functions below
    program_pattern: str = ""  # a regular expression for the names of the programs that run or read such code

    def isolate(self, check: Isolation) -> str | None:
        """Sets the check up to use only this checkout's code. It answers if that cannot be done."""
        return import_module(self.worktrees_module).isolate(check) if self.worktrees_module else None

    def lacking(self, check: Isolation, output: str, program: str | None) -> str | None:
        """Answers if the check failed for want of an install or a build here. `program` is one that it did not find."""
        return import_module(self.worktrees_module).lacking(check, output, program) if self.worktrees_module else None

    # Tests

    # It has `describe_tests(path, text) -> Module` and `outline(path, text) -> Iterable[Symbol]`, which lists outer
    # definitions first. Both may raise `ParseError`. Without it, the guard goes by which tests ran.
    source_module: str | None = None
    has_inline_tests: bool = False  # tests lie among the source, so that no file stands for them
    test_support_files: tuple[str, ...] = ()  # names of files that serve the tests, wherever they lie
    test_code_pattern: str | None = None  # a regular expression for text that only test code has
    test_switch_pattern: str | None = None  # one for a line, in any file, that can decide whether tests run
    unwritten_pattern: str | None = None  # one for an error which says that a name or a module does not exist

    # The guard's, each a regular expression for one line.

    runner_pattern: str | None = None  # source that asks whether a test runner has started it
    caller_pattern: str | None = None  # source that looks at the call stack
    fake_patterns: tuple[str, ...] = ()  # test code that replaces the group `name`, or all of the group `module`
    tampering_pattern: str | None = None  # test code that changes how the runner or its assertions judge

    def is_test_file(self, path: str) -> bool:
        """Whether the usual runners look for tests in a file of this name. Callers ask `paths.is_test_file`."""
        return has_usual_test_name(path)

    def decode(self, content: bytes) -> str:
        """For a language whose files may declare their encoding."""
        return decode(content)

    def is_id_of(self, test_id: TestId, test: Function) -> bool:
        """Whether a runner may give this id to a test of the same name. The id names a file, or a module or class."""
        if "/" in test_id.place or test_id.place.endswith(self.suffixes):
            return test_id.place == test.path
        return Path(test.path).stem in test_id.place.split(".") or test_id.place in ("", *test.names)

    # The structure of the source

    has_test_names: bool = True  # a test is a definition, and can be selected by that name
    test_name_pattern: str | None = None  # a regular expression for the start of such a name
    import_pattern: str | None = None  # a regular expression for the text that names what a file imports
    folder_modules: tuple[str, ...] = ()  # a file of this name, less its suffix, stands for its folder

    def is_test(self, symbol: Symbol) -> bool:
        """Whether this definition is a test, if it lies in a file that may hold tests."""
        pattern = self.test_name_pattern
        return bool(pattern and not symbol.is_container and re.match(pattern, symbol.name))

    def imports(self, path: str, text: str) -> set[str] | None:
        """The names by which a file imports others, or None if it can use any file without an import."""
        if self.import_pattern is None:
            return None
        names = re.findall(r"[\w-]+", " ".join(re.findall(self.import_pattern, text)))
        return {*names, f"{dirname(path)}/"}  # its own folder needs no name, as in `from . import x`

    def import_names(self, path: str) -> list[str]:
        """The names that `imports` has for a file that imports this one."""
        module = basename(path).partition(".")[0]
        if module in self.folder_modules:
            return [module, basename(dirname(path)), f"{dirname(path)}/"]
        return [module]

    def package_of(self, root: Path, folder: str) -> NamedPackage:
        """For a language in which a manifest, and not the path, gives a package its name."""
        return NamedPackage("", ())

    def imports_beyond(self, package: str, path: str, text: str) -> set[str]:
        """Those of a file's `imports` that may lead out of its package's folder."""
        return set()


def has_usual_test_name(path: str) -> bool:
    return bool(re.search(r"^(?:tests?\.|test_)|[._](?:test|spec)\.", basename(path)))


def prepend_paths(variables: dict[str, str], name: str, folders: Iterable[Path]) -> None:
    parts = [*map(str, folders), variables.get(name, "")]
    variables[name] = os.pathsep.join(filter(None, parts))


def folders_up_to(root: Path, cwd: Path) -> list[Path]:
    """From `cwd` up to the project's root."""
    return [folder for folder in (cwd, *cwd.parents) if folder.is_relative_to(root)]
