"""Splits shell text into its commands, and tells whose failure would go unnoticed. It runs nothing."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

_TOKEN = re.compile(
    r"""\#[^\n]*+
    | (?P<redirect>(?:\d|&)?[<>]++&?[ \t]*+[^\s;&|()]*+)
    | (?P<operator>&&|\|\||\$\(|[;&|()\n])
    | (?P<word>(?:'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\.|\$(?!\()|[^\s;&|()<>'"\\$])++)""",
    re.VERBOSE | re.DOTALL,
)
_QUOTING = re.compile(r"""'([^']*+)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
_OPENERS = {"if", "while", "until", "for", "case", "{"}
_CLOSERS = {"fi", "done", "esac", "}"}
_KEYWORDS = _OPENERS | _CLOSERS | {"then", "else", "elif", "do", "!", "function"}
_SUCCEEDS = {"true", ":", "echo", "printf"}


@dataclass
class Command:
    words: list[str]
    then: str  # the operator after it
    is_tested: bool = False  # it is the condition of an `if` or a loop
    is_conditional: bool = False
    is_ignored: bool = False

    @property
    def exits_green(self) -> bool:
        return self.words in (["exit", "0"], ["return", "0"])


def words_of(text: str) -> list[str]:
    return [_unquote(token["word"]) for token in _TOKEN.finditer(text) if token["word"]]


def parse(text: str) -> list[Command]:
    """The commands that can be reached."""
    commands: list[Command] = []
    for command in _split(text):
        commands.append(command)
        if command.words[0] in ("exit", "exec") and not command.is_conditional and command.words != ["exec"]:
            break
    _mark_ignored(commands, stops_at_failure=bool(re.match(r"#![^\n]* -\w*e", text[:200])))
    return commands


def _split(text: str) -> Iterator[Command]:
    words: list[str] = []
    depth, previous, is_tested = 0, "\n", False
    for token in _TOKEN.finditer(text.replace("\\\n", " ") + "\n"):
        if word := token["word"]:
            if words or word not in _KEYWORDS:
                words.append(_unquote(word))
            else:
                depth = max(depth + (word in _OPENERS) - (word in _CLOSERS), 0)
                is_tested = word in ("if", "elif", "while", "until") or (is_tested and word == "!")
        elif operator := token["operator"]:
            if words:
                is_conditional = depth > 0 or previous == "||" or (previous == "&&" and words[0] in ("exit", "exec"))
                yield Command(words, operator, is_tested, is_conditional)
            if words or operator != "\n":
                previous = operator
            words = []


def _mark_ignored(commands: list[Command], stops_at_failure: bool) -> None:
    sees_pipes, modes = False, []
    for command in commands:
        if command.words[0] == "set":
            flags = [word for word in command.words if re.fullmatch(r"[-+][a-z]+", word) and "e" in word]
            flags += ["-"] * ("errexit" in command.words and "-o" in command.words)
            stops_at_failure = flags[-1][0] == "-" if flags else stops_at_failure
            sees_pipes |= "pipefail" in command.words
        modes.append((stops_at_failure, sees_pipes))
    for index in range(len(commands) - 2, -1, -1):
        command, following = commands[index], commands[index + 1]
        stops_at_failure, sees_pipes = modes[index]
        if command.is_tested or any("$?" in word or "PIPESTATUS" in word for word in following.words):
            continue
        if command.then == "||":
            is_handled = following.is_conditional and any(
                later.words[0] in ("exit", "return") and not later.exits_green for later in commands[index : index + 4]
            )
            command.is_ignored = following.exits_green or (following.words[0] in _SUCCEEDS and not is_handled)
        elif command.then == "&&" or (command.then == "|" and sees_pipes):
            command.is_ignored = following.is_ignored
        elif command.then in ("|", "&"):
            command.is_ignored = True
        elif command.then in (";", "\n") and not command.is_conditional:
            command.is_ignored = not stops_at_failure and following.words != ["exit"]
    if commands and commands[-1].then == "&":
        commands[-1].is_ignored = True


def _unquote(word: str) -> str:
    return _QUOTING.sub(lambda match: match[1] or match[2] or match[3] or "", word)
