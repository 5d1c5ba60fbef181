"""Finds the linter, type checker or formatter in a command, and the form of that command which only reads."""

import posixpath
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from oracle_hook.commands.resolve import is_launcher
from oracle_hook.settings import ReadOnly, Tool
from oracle_hook.text import regex

KINDS = ("lint", "types", "format")

_MORE_LAUNCHERS = {"composer", "go", "dotnet", "rustup", "xargs"}
_MANAGES_PACKAGES = {"install", "add", "pip", "sync", "remove", "i", "ci", "get", "require", "update", "component"}
_NAMES_A_PACKAGE = {"--with", "--from", "--group", "--extra", "--package", "--filter"}
_CHECKS_NOTHING = {
    *("--version", "--help", "--init", "--auto-gen-config", "--noCheck", "--listFilesOnly", "--showConfig"),
    *("--print-config", "--env-info", "--show-settings", "--show-files", "--show-cops", "--generate-rcfile"),
}
_CHORES = {"version", "help", "init", "clean", "cache", "clear-result-cache", "migrate", "install", "update"}
_SHORT_FOR_VERSION = {"tsc", "eslint", "prettier", "stylelint", "rubocop", "standardrb", "yapf"}  # elsewhere, verbose
_VERSION_OR_SUFFIX = regex(r"(?<=.)(?:@.*|==.*|-\d+|\.(?:[cm]?js|phar))$")
_NAMED_AS_A_FORMATTER = regex(r"fmt|format|lint|style|prett|sort|tidy|sharpier|fantomas|pep8")
# What follows a task runner, or stands alone after a package manager, is a task of the project's own.
_NAMES_A_TASK = regex(
    r"(?:make|just|task|poe|rake|inv|invoke|mage|nr|composer|pixi|devbox|fmt|format|lint|style)(?!\S)"
)
_PLAIN_NAME = regex(r"\w[\w-]*(?: \w+)?")
_INSTALLED_IN = regex(r"^\S*(?:vendor/|node_modules/\.|venv/)bin/")
_ASKS_ONLY_TO_CHECK = regex(r"--?check(?:-only|-formatted)?|--verify-no-changes|--lint")
_MAY_WRITE = regex(r"-[iwro]|--?(?:fix|write|in-?place|replace|apply|update|out).*")


class Checker(NamedTuple):
    tool: Tool
    read_only: tuple[str, ...]  # the whole command, with its launcher, so that it changes no file
    may_write: bool  # as the command was given

    @property
    def kind(self) -> str:
        """One of `KINDS`."""
        return self.tool.job

    def failing(self, command: str) -> str:
        """Given `read_only` as shell text, a command that fails when the tool finds something."""
        if self.tool.read_only.exits_zero:
            return f"! {command} 2>&1 | grep ."
        return command


def find_checker(words: Sequence[str], by_name: Mapping[str, Tool]) -> Checker | None:
    for start in _program_places(words):
        program = _VERSION_OR_SUFFIX.sub("", posixpath.basename(words[start]))
        end = start + 1
        if end < len(words) and words[end].startswith("+"):  # as in `cargo +nightly fmt`
            end += 1
        if end < len(words) and (tool := by_name.get(f"{program} {words[end]}")):
            return _checker(tool, words, start, end + 1)
        if tool := by_name.get(program):
            return _checker(tool, words, start, start + 1)
    return None


def unlisted_checker(words: Sequence[str]) -> Checker | None:
    """A program that we do not know, where both its name and an option say that it only checks.

    Either alone is too little: a linter may fix by default, and a script of the project may ignore the option.
    """
    program = _INSTALLED_IN.sub("", words[0])
    if not any(map(_ASKS_ONLY_TO_CHECK.fullmatch, words)) or any(map(_MAY_WRITE.fullmatch, words)):
        return None
    if _NAMES_A_TASK.match(program):
        return None
    for length in (1, 2):
        name = " ".join([program, *words[1:length]])
        if _NAMED_AS_A_FORMATTER.search(name) and _PLAIN_NAME.fullmatch(name):
            return Checker(Tool(name, "format"), tuple(words), may_write=False)
    return None


def _program_places(words: Sequence[str]) -> Iterator[int]:
    if not words:
        return
    yield 0
    if is_launcher(words[0]) or posixpath.basename(words[0]) in _MORE_LAUNCHERS:
        for index, word in enumerate(words[1:20], 1):
            if word in _MANAGES_PACKAGES or word in ("test", "build", "pytest"):
                return
            if words[index - 1] not in _NAMES_A_PACKAGE:
                yield index


def _checker(tool: Tool, words: Sequence[str], start: int, end: int) -> Checker | None:
    """`words[start:end]` name the tool."""
    form, given = tool.read_only, list(words[end:])
    if _CHECKS_NOTHING.intersection(given) or _CHORES.intersection(given[:1]):
        return None
    if given in (["-V"], ["-h"], ["-version"]) or (given == ["-v"] and tool.name in _SHORT_FOR_VERSION):
        return None
    name = list(words[start:end])
    if form.program:
        name = form.program.split()
        name[0] = posixpath.join(posixpath.dirname(words[start]), name[0])
    arguments = _with_needed(form, list(_without(form.drops.split(), given)))
    read_only = (*words[:start], *name, *arguments)
    return Checker(tool, read_only, read_only != tuple(words))


def _without(options: Sequence[str], arguments: Sequence[str]) -> Iterator[str]:
    letters = {option[1] for option in options if len(option) == 2}
    rest = iter(arguments)
    for word in rest:
        name = word.partition("=")[0]
        if f"{word}=" in options:
            next(rest, None)
        elif name in options or f"{name}=" in options:
            continue
        elif len(word) in (3, 4) and word[0] == "-" and word[1:].isalpha() and letters.intersection(word):
            yield "".join(letter for letter in word if letter not in letters)  # switches in one word, as in `-lw`
        else:
            yield word


def _with_needed(form: ReadOnly, arguments: list[str]) -> list[str]:
    choices = [choice.split("+") for choice in form.needs.split()]
    if not choices or any(set(choice).issubset(arguments) for choice in choices):
        return arguments
    place = 1 if set(arguments[:1]).intersection(form.subcommands.split()) else 0
    missing = [option for option in choices[0] if option not in arguments]
    return [*arguments[:place], *missing, *arguments[place:]]
