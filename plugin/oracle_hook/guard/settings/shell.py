"""Splits shell text into its commands, and tells whose failure would go unnoticed. It runs nothing."""

import re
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
_NEVER = "if false"
_SUCCEEDS = {"true", ":", "echo", "printf"}


@dataclass
class Command:
    words: list[str]
    then: str  # the operator after it
    is_tested: bool = False  # it is the condition of an `if` or a loop
    is_in_branch: bool = False
    may_be_passed: bool = False  # the script can go on without having run it
    is_in_block: bool = False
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
        if command.words[0] in ("exit", "exec") and not command.may_be_passed and command.words != ["exec"]:
            break
    _mark_ignored(commands, stops_at_failure=bool(re.match(r"#![^\n]* -\w*e", text[:200])))
    return commands


def _split(text: str) -> list[Command]:
    commands: list[Command] = []
    words: list[str] = []
    blocks: list[str] = []  # the keywords of those that are open
    previous, is_tested, ends_group = "\n", False, False
    for token in _TOKEN.finditer(text.replace("\\\n", " ") + "\n"):
        if (word := token["word"]) and (words or word not in _KEYWORDS):
            words.append(_unquote(word))
        elif word:
            is_tested = word in ("if", "elif", "while", "until") or (is_tested and word == "!")
            ends_group = word == "}"
            if word in _OPENERS:
                blocks.append(word)
            elif word in _CLOSERS and blocks:
                blocks.pop()
            elif word in ("then", "else", "elif") and blocks:
                blocks[-1] = _NEVER if word == "then" and commands and commands[-1].words == ["false"] else "then"
        elif operator := token["operator"]:
            is_dead = _NEVER in blocks[-20:] or (previous == "||" and commands and commands[-1].words == ["true"])
            if words and not is_dead:
                is_branch = previous == "||" or not {"then", "case"}.isdisjoint(blocks[-20:])
                may_be_passed = is_branch or bool(blocks) or previous == "&&"
                commands.append(Command(words, operator, is_tested, is_branch, may_be_passed, bool(blocks)))
            elif commands and (previous == ")" or ends_group) and operator in ("||", "|", "&"):
                commands[-1].then = operator
            if words or operator != "\n":
                previous = operator
            words, ends_group = [], False
    return commands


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
        is_read = any("$?" in word or "PIPESTATUS" in word for word in following.words)
        if is_read or (command.is_tested and command.then != "||"):
            continue
        if command.then == "||":
            is_handled = following.is_in_block and any(
                later.words[0] in ("exit", "return") and not later.exits_green for later in commands[index : index + 4]
            )
            command.is_ignored = following.exits_green or (following.words[0] in _SUCCEEDS and not is_handled)
        elif command.then == "&&" or (command.then == "|" and sees_pipes):
            command.is_ignored = following.is_ignored
        elif command.then in ("|", "&"):
            command.is_ignored = True
        elif command.then in (";", "\n") and not command.is_in_block:
            command.is_ignored = not stops_at_failure and following.words != ["exit"]
    if commands and commands[-1].then == "&":
        commands[-1].is_ignored = True


def _unquote(word: str) -> str:
    return _QUOTING.sub(lambda match: match[1] or match[2] or match[3] or "", word)
