"""Programs that only give another command its tools, its display or its report, and that a stop can do without."""

import posixpath
from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from oracle_hook.commands import shell
from oracle_hook.commands.launchers import split_launcher
from oracle_hook.commands.resolve import is_launcher
from oracle_hook.text import regex

# The command follows one of `_MARKS`. Their other words are packages, which may be named like a linter.
_SHELL = regex(r"(?:nix (?:develop|shell)|nix-shell|(?:guix|devenv) shell|flox activate|mise (?:exec|x))(?!\S)")
_MARKS = ("--", "--run", "--command", "-c")
# The command follows their options.
_PREFIX = regex(
    r"(?:(?:rustup run|direnv exec) \S+|(?:asdf|rbenv|pyenv) exec|(?:devbox|pixi|conda|(?:micro)?mamba|rye) run"
    r"|(?:xvfb|xwfb|wlheadless)-run|dbus-(?:run-session|launch)|time|timeout|nice|retry|catchsegv|stdbuf"
    r"|unbuffer|chronic|[$j]?ruby -S)(?!\S)"
)
_VALUED = ("-e", "--environment", "-n", "--name", "-p", "--prefix", "-s", "--signal", "-f", "--manifest-path")
_ALSO_RUN_TASKS = ("devbox", "pixi")
# Any other program may have a command after its `--`. These run it elsewhere, beside a service, with secrets or again
# and again, or hand the words to a program of the project.
_DOES_MORE = regex(
    r"docker|podman|compose|ssh|kube|lxc|incus|vagrant|lima|qemu|emulat|serve|sudo|vault|secret|\benv|dotenv|doppler"
    r"|infisical|watch|hyperfine|valgrind|\b(?:su|op|cargo|go|dotnet|deno|tox|nox|exec|foreach)\b"
)
_CONTAINER = regex(r"(?:docker|podman)(?:[ -]compose(?: (?:-f|--file|-p) \S+)*)? (?:run|exec)(?!\S)")
_CONTAINER_OPTION_WITH_VALUE = regex(
    r"-[evwpu]|--(?:env|env-file|volume|workdir|publish|user|name|network|mount|platform)"
)


class Wrapped(NamedTuple):
    words: Sequence[str]
    is_sure: bool  # if not, the words may as well be a task or mere arguments


def wrapped_command(words: Sequence[str]) -> Wrapped | None:
    start = " ".join([posixpath.basename(words[0]), *words[1:3]])
    if _SHELL.match(start):
        return _after_a_mark(words)
    if prefix := _PREFIX.match(start):
        for index in range(len(prefix[0].split()), len(words)):
            if not words[index].startswith("-") and not words[index][:1].isdigit() and not _is_a_value(words, index):
                return Wrapped(words[index:], words[0] not in _ALSO_RUN_TASKS or "--" in words[:index])
        return None
    program = split_launcher(words)[1]
    if "--" not in program[1:-1] or is_launcher(program[0]) or "/" in program[0]:
        return None
    end = program.index("--")
    if _DOES_MORE.search(" ".join(word for word in program[:end] if not word.startswith("-"))):
        return None
    return Wrapped(program[end + 1 :], is_sure=False)


def in_a_container(words: Sequence[str]) -> Sequence[str] | None:
    """The command that a container is started for, unless it names a path in there."""
    if not (start := _CONTAINER.match(" ".join(words))):
        return None
    index = len(start[0].split())
    while index < len(words) and words[index].startswith("-"):
        index += 2 if _CONTAINER_OPTION_WITH_VALUE.fullmatch(words[index]) else 1
    command = words[index + 1 :]  # after the image, or the service
    is_plain = "--entrypoint" not in start.string and not any(word.startswith("/") for word in command)
    return command if command and is_plain and not command[0].startswith("-") else None


def _is_a_value(words: Sequence[str], index: int) -> bool:
    return words[index - 1] in _VALUED and list(words[:index]) != ["time", "-p"]


def _after_a_mark(words: Sequence[str]) -> Wrapped | None:
    for index, (before, word) in enumerate(pairwise(words), 1):
        if before in _MARKS and " " in word:
            return Wrapped(shell.simple_words(word) or ["sh", "-c", word], is_sure=True)
        if before in _MARKS and word not in _MARKS:
            return Wrapped(words[index:], is_sure=True)
    return None
