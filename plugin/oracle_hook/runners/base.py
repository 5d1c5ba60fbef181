"""What the rest of the package asks of a test runner.

To add one, write a module with a subclass of `Runner`, and list it in `__init__.py`. Only `name`, `language`, `reader`
and `wake_words` are required: with those its failures are read from any check's output. The rest has defaults, and
each part that you fill in adds one ability:

    program, select          retries and rerun commands run only the tests that failed
    bail_options, no_bail    a failure does not keep the other tests from running
    no_tests_pattern         a run that found no test is not taken for a verdict
    ended_early              code that ends the runner with status 0 does not pass
    covers, select_likely    a slow check runs its likeliest failures first
    survives_a_kill          no such run is started if stopping it could spoil the whole one
    prepare                  the runner is made to say more than it would
    tools, losses            the guard sees its options and settings get weaker

The reader is a subclass of `evidence.model.RunReader`. Its `read_line` calls `fail` for each failure, `add` for any
other test and `add_summary` for the totals, and its `finish` returns `summed_up()`. Copy `mocha.py`, the shortest.
It gets no line until one holds a wake word. No two readers may share a wake word; those of linters and of TAP count.

A runner that can write a report subclasses `ReportingRunner` in `_reports.py`. Its reader then serves only where there
is no report.

If the runner prints TAP, set `reads_tap = True` on the reader, and end each id with the point's name. It need only read
the failures: the general TAP reader adds the other points and the counts. `tap_dialect` is for a runner whose points
show whose they are from the first on, as node's do.

`language` is the `name` of a language in `languages/`, whose changed files then lead to this runner's likely tests.
For a language that has no module there, any other word will do.

A check imports every runner before it starts, so import anything heavy inside the method that needs it.
"""

import os
import re
import shlex
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from fnmatch import fnmatch
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Protocol

from oracle_hook.commands.scripts import script_words
from oracle_hook.commands.shell import simple_words, split_at
from oracle_hook.config.model import Check
from oracle_hook.evidence.model import Evidence, OutputReader, Where
from oracle_hook.evidence.tap import DialectMaker
from oracle_hook.folder import Folder, join
from oracle_hook.process.runner import Finished, Sandbox
from oracle_hook.results import CheckResult, Failure, Notation, TestId
from oracle_hook.settings import Loss, Tool

if TYPE_CHECKING:
    from oracle_hook.commands.resolve import Resolver
    from oracle_hook.settings.edit import Edit

Command = str | Sequence[str]
# A test that was found in the source: its file, and the names that lead to it. With no names, the whole file.
SourceTest = tuple[str, tuple[str, ...]]
LossFinder = Callable[["Edit"], Iterable[Loss]]

_MAX_COMMAND = 20_000
_WRAPPERS = {"make", "tox", "nox", "just", "task", "sh", "bash", "docker", "podman"}
_NAMES_A_PACKAGE = ("--with", "-p")
# After any other option, a path is taken to be that option's value.
_SWITCH = r"-[qvxsl]+|-[rn]\w+|--?[\w.-]+=.*|--(quiet|verbose|silent|coverage|no-[\w-]+|strict[\w-]*)"


class EarlyStop(NamedTuple):
    """Asks the runner, where it can, to stop at the deadline or at the first failure that is not known."""

    deadline: float  # as `time.time()` gives it
    known_failures: Sequence[str]


class Selection(NamedTuple):
    """Some of a check's tests."""

    cwd: str  # the check's folder
    tests: Sequence[TestId] = ()
    files: Sequence[str] = ()  # wanted whole
    runs: int | None = None  # where a command starts the runner several times, the later ones run in full
    early_stop: EarlyStop | None = None

    def argument(self, file: str) -> str:
        """A file of the project, as a command in the check's folder names it."""
        path = os.path.relpath(f"/{file}", f"/{self.cwd}")
        return f"./{path}" if path.startswith("-") else path


class Narrowing(NamedTuple):
    """How to run less than a whole check."""

    run: Command
    selection: Selection | None = None  # when it is `prepare` that narrows the run, and not the command
    shown: str | None = None  # for a command that is not the check's own
    folder: str | None = None  # where in the project the runner prints its paths from, if not the check's folder

    @property
    def stops_itself(self) -> bool:
        """Whether the runner keeps to the deadline of the `EarlyStop`."""
        return self.selection is not None


class Launch(NamedTuple):
    """A command that is about to run."""

    command: Command
    where: Where
    env: Mapping[str, str]
    selection: Selection | None = None
    sandbox: Sandbox | None = None  # it may add to `env`, and this machine's settings do not apply in it
    folder: str | None = None  # as in `Narrowing`
    steps: Sequence[Sequence[str]] = ()  # the words of each program that it is seen to start, behind any wrapper

    def resolve(self, into_packages: bool = False) -> "Resolver":
        """Follows the command through its Makefiles and scripts."""
        from oracle_hook.commands.resolve import Resolver, StepContext

        resolver = Resolver(Folder(self.where.root), into_tox=False, into_packages=into_packages)
        text = self.command if isinstance(self.command, str) else shlex.join(self.command)
        resolver.follow(text, StepContext(cwd=join(self.where.project_path(".") or "", "")))
        return resolver


class Preparation:
    """What a runner sets up around one command."""

    command: Command | None = None  # what to run instead
    env: Mapping[str, str] = {}  # variables to add
    folders: Sequence[Path] = ()  # those that the command must be able to write in, even in a sandbox
    buffered_by: str | None = None  # as in `process.runner.run`

    def revise(self, printed: list[Evidence], finished: Finished, output_end: str) -> list[Evidence]:
        """The run's evidence, given what was read from its output."""
        return printed

    def close(self) -> None:
        pass


class Runner(Protocol):
    name: str  # stored with each result, so it never changes
    language: str

    reader: Callable[[Where], OutputReader]
    wake_words: tuple[str, ...]  # its output holds one of these at most 40 lines after the first that matters
    tap_dialect: DialectMaker | None = None
    notation: Notation = " > "  # of its ids
    prints_only_marks: bool = False  # until it ends, so that dots are all that a time-out leaves

    program: str | None = None  # a pattern for the word that starts it; with None, its commands always run whole
    subcommand: str | None = None
    takes_paths: bool = True  # the paths in its command choose the tests, so narrowing replaces them
    switches: Sequence[str] = ()  # patterns for its options that take no value, beside the usual ones
    valued_options: Sequence[str] = ()  # those whose value is no filter of tests
    filter_options: tuple[str, ...] = ()  # how the options begin that a filter of ours would replace or add to
    compiles: bool = False  # what it builds for a few tests serves the whole run too
    narrows_any_command: bool = False  # `narrow` needs no words, since `prepare` reaches it behind any wrapper
    rerun_variable: str | None = None  # one that its rerun commands may export

    # Patterns. One for options matches a whole word, or a word and its value with a space between.
    no_tests_pattern: str | None = None  # for the start of the line in which it says that it found no test
    choosing_options: str | None = None  # those with which it runs only the tests that a change reaches
    bail_options: str | None = None  # those that stop it at a failure
    no_bail: Sequence[str] = ()  # the options that make it go on, whatever its settings say
    load_error_scores_zero: bool = False  # left to itself, it runs no test at all when one file does not load

    tools: Sequence[Tool] = ()  # its command line, for the guard

    # Recognising a command

    def arguments_start(self, words: Sequence[str]) -> int | None:
        """Where the runner's own arguments begin. None unless these words start it."""
        return start_after(words, self.program, self.subcommand) if self.program else None

    def own_words(self, command: Command, cwd: Path) -> list[str]:
        """The words that start the runner, less the paths that they name. Empty if the command runs anything else."""
        words = command_words(command, cwd)
        start = self.arguments_start(words)
        if start is None:
            return []
        if not self.takes_paths:
            return words
        switch = "|".join([_SWITCH, *self.switches])
        kept = words[:start]
        for index, word in enumerate(words[start:], start):
            previous = words[index - 1]
            is_value = index > start and previous.startswith("-") and not re.fullmatch(switch, previous)
            is_path = "*" in word or word.endswith("...") or os.path.exists(cwd / word.partition("::")[0])
            if word.startswith("-") or is_value or not is_path:
                kept.append(word)
        return kept

    def named_paths(self, command: Command, cwd: Path) -> list[str]:
        """Those that `own_words` leaves out."""
        left_out = Counter(command_words(command, cwd)) - Counter(self.own_words(command, cwd))
        return [os.path.normpath(path) for path in left_out]

    def is_last_step(self, command: Command) -> bool:
        """Whether the last step of an && list is the runner, and no earlier step is."""
        is_ours = [self.arguments_start(simple_words(step) or []) is not None for step in steps_of(command)]
        return is_ours[-1] and not any(is_ours[:-1])

    def harmless_form(self, words: Sequence[str]) -> list[str] | None:
        """Its command in CI, less the goals that install or publish. None if that command is no run of the tests."""
        return list(words)

    # Running

    def prepare(self, launch: Launch) -> Preparation | None:
        """Asked before every command, since any wrapper may start the runner."""
        return None

    def ended_early(self, words: Sequence[str], cwd: Path, own: Sequence[Evidence], output_end: str) -> bool:
        """Whether it began to run tests and never summed up. `own` is what its reader found.

        Asked after a command that exited with 0, which surely ran these words and hid none of their output.
        """
        return False

    def chooses_tests(self, words: Sequence[str]) -> bool:
        return self.without(words, self.choosing_options) != list(words)

    def without_bail(self, words: Sequence[str], cwd: Path, bailed: bool) -> list[str] | None:
        """Its `own_words`, changed to go on after a failure. None if they do. `bailed` is what its output said."""
        rest = self.without(words, self.bail_options)
        if rest == list(words) and not (bailed and self.no_bail):
            return None
        start = rest.index("--") if "--" in rest[self.arguments_start(rest) :] else len(rest)
        return [*rest[:start], *self.no_bail, *rest[start:]]

    def without(self, words: Sequence[str], options: str | None) -> list[str]:
        """The words, less those of the runner's own options that match. A match may take in the next word."""
        start = self.arguments_start(words)
        if start is None or options is None:
            return list(words)
        kept, rest = list(words[:start]), list(words[start:])
        while rest:
            if len(rest) > 1 and re.fullmatch(options, " ".join(rest[:2])):
                del rest[:2]
            elif not re.fullmatch(options, word := rest.pop(0)):
                kept.append(word)
        return kept

    # Running only some tests

    def parse_ids(self, ids: Iterable[str]) -> list[TestId]:
        return list(dict.fromkeys(TestId.parse(id, self.notation) for id in ids))

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        """The command for just those tests, made from its `own_words`. None if there is none."""
        return None

    def narrow(self, check: Check, words: Sequence[str], selection: Selection) -> Narrowing | None:
        """`words` are its `own_words`, and so empty behind a wrapper."""
        command = self.select(list(words), selection) if words else None
        return Narrowing(command) if command and sum(map(len, command)) < _MAX_COMMAND else None

    def rerun_commands(self, check: Check, result: CheckResult, failures: Sequence[Failure]) -> Iterator[str]:
        """Commands that fail until these failures are fixed, and then pass; the narrowest first. Each has an id."""
        words = result.runner_command
        tests = self.parse_ids(failure.id or "" for failure in failures)
        selections = []
        if all(failure.kind == "test" for failure in failures):
            selections.append(Selection(check.cwd, tests))
        if self.notation in ("::", " > "):  # these begin with the file
            selections.append(Selection(check.cwd, files=list(dict.fromkeys(test.file for test in tests))))
        for selection in selections:
            if words and (command := self.select(list(words), selection)):
                yield shlex.join(command)

    # Running the likeliest failures first. A shortcut must not run other tests than the check does.

    def has_own_filter(self, words: Sequence[str]) -> bool:
        """Ours would replace such a filter, or be added to it, and so run tests that the user left out."""
        previous = ""
        for word in words[self.arguments_start(words) or 0 :]:
            is_name = not (word.startswith("-") or previous in self.valued_options or word.isdecimal())
            if is_name or word.startswith(self.filter_options):
                return True
            previous = word
        return False

    def survives_a_kill(self, words: Sequence[str], cwd: Path) -> bool:
        """Whether a run that is stopped half-way leaves nothing that would fail the next one."""
        return True

    def covers(self, named: Sequence[str], path: str) -> bool:
        """Whether a command with these `named_paths` runs that test file. All are relative to the check's folder."""
        if not self.takes_paths:
            return True  # its command stays as it is, and is only filtered
        if path.startswith("../"):
            return False
        return not named or matches_any(path, named) or any(n == "." or path.startswith(f"{n}/") for n in named)

    def select_likely(self, root: Path, cwd: str, failed: Sequence[TestId], near: Sequence[SourceTest]) -> Selection:
        """The tests that failed last time, and those near the change. By default their whole files."""
        files = [test.file for test in failed if (root / test.file).is_file()] + [file for file, _ in near]
        return Selection(cwd, files=list(dict.fromkeys(files)))

    # The guard

    def losses(self, edit: "Edit") -> Iterable[Loss]:
        """The ways in which a turn made its settings check less."""
        return ()

    def loss_finders(self) -> Sequence[LossFinder]:
        """For several kinds of settings: a file that one finder cannot read does not stop the others."""
        return [self.losses]


def start_after(words: Sequence[str], program: str, subcommand: str | None) -> int | None:
    """Where the arguments of that program begin. None unless these words start it."""
    if not words or os.path.basename(words[0]) in _WRAPPERS:
        return None
    is_program = re.compile(program).fullmatch
    for index, word in enumerate(words):
        if not is_program(word.rpartition("/")[2]):
            continue
        if subcommand:
            place = index + 1 + "".join(words[index + 1 : index + 2]).startswith("+")  # as in `cargo +nightly test`
            if subcommand in words[place : place + 1]:
                return place + 1
        elif index == 0 or words[index - 1] not in _NAMES_A_PACKAGE:
            return index + 1
    return None


def steps_of(command: Command) -> Sequence[Command]:
    """The steps of an && list."""
    return split_at(command, "&&") if isinstance(command, str) else [command]


def matches_any(path: str, patterns: Sequence[str]) -> bool:
    return any(fnmatch(path, pattern) or fnmatch(path, pattern.replace("**/", "")) for pattern in patterns)


def any_of(names: Iterable[str]) -> str:
    """A pattern for just these names. `re.escape` escapes more than other languages accept."""
    return "(" + "|".join(re.sub(r"[\\^$.*+?()\[\]{}|/]", r"\\\g<0>", name) for name in dict.fromkeys(names)) + ")"


def command_words(command: Command, cwd: Path) -> list[str]:
    """Those of the one program that a command runs, itself or as a package script."""
    words = simple_words(command) or []
    return script_words(words, cwd) or words
