"""The one shell parser. It runs nothing, and gives an answer for any text.

Text is cut into words, operators, redirections and comments. Three readings are built on that:

- `words_of`, `simple_words` and `split_at` take a command apart as it is written.
- `parse` gives the commands that can be reached. It knows `if`, loops, groups and `exit`, but no expansion.
- `parse` also tells whose failure would go unnoticed, from the operator after each command and from `set -e`.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

_WORD = r"""(?:'[^']*+'?|"(?:[^"\\]|\\.)*+"?|\\.|\$(?!\()|[^\s;&|()<>'"\\$])"""
_TOKEN = re.compile(
    rf"""\#[^\n]*+
    | (?P<redirect>(?:\d|&)?[<>]++&?[ \t]*+{_WORD}*+)
    | (?P<operator>&&|\|\||\$\(|[;&|()\n])
    | (?P<word>{_WORD}++)""",
    re.VERBOSE | re.DOTALL | re.ASCII,
)
_QUOTING = re.compile(r"""'([^']*+)'?|"((?:[^"\\]|\\.)*+)"?|\\(.)""", re.DOTALL)
# Text in which the shell would do nothing but remove quotes.
_LITERAL = re.compile(r"""(?:'[^']*+'|"(?:[^"\\$`]|\\[^$`])*+"|\\[^;&|<>()$`\n#~]|[^;&|<>()$`\n#~'"\\])*+""")
_OPENERS = {"if", "while", "until", "for", "case", "{"}
_CLOSERS = {"fi", "done", "esac", "}"}
_KEYWORDS = _OPENERS | _CLOSERS | {"then", "else", "elif", "do", "!", "function"}
_IN_A_TEST = ("&&", "||", "|", "(", ")")
_NEVER = "if false"  # stands for a block that cannot be entered
_ALWAYS_SUCCEED = {"true", ":", "echo", "printf"}


class Unquoted(str):
    """A word of a command that is meant for the shell, such as a pattern of files."""


@dataclass
class ShellCommand:
    words: list[str]
    then: str  # the operator after it
    is_tested: bool = False  # it is the condition of an `if` or a loop
    is_in_branch: bool = False
    may_be_skipped: bool = False  # the script can go on without having run it
    is_in_block: bool = False
    is_ignored: bool = False  # its failure does not fail the script

    @property
    def exits_green(self) -> bool:
        return self.words in (["exit", "0"], ["return", "0"])


def words_of(text: str) -> list[str]:
    return [_unquote(token["word"]) for token in _TOKEN.finditer(text) if token["word"]]


def simple_words(command: str | Sequence[str]) -> list[str] | None:
    """The words of a command that runs just one program, in a form that needs no shell. None for any other."""
    if not isinstance(command, str):
        return list(command)
    if not _LITERAL.fullmatch(command.strip()):
        return None
    words = words_of(command.strip())
    return ["env", *words] if words and "=" in words[0] else words


def split_at(text: str, *operators: str) -> list[str]:
    """The text between those operators, as it is written. One in quotes or in a comment is no operator."""
    parts, start = [], 0
    for token, operator in _tokens(text):
        if operator in operators:
            parts.append(text[start : token.start()].strip())
            start = token.end()
    return [*parts, text[start:].strip()]


def parse(text: str) -> list[ShellCommand]:
    """The commands that can be reached."""
    commands: list[ShellCommand] = []
    for command in _Parser(text).commands:
        commands.append(command)
        if command.words[0] in ("exit", "exec") and not command.may_be_skipped and command.words != ["exec"]:
            break
    _mark_ignored(commands, stops_at_failure=bool(re.match(r"#![^\n]* -\w*e", text[:200])))
    return commands


def _tokens(text: str) -> Iterator[tuple[re.Match[str], str | None]]:
    """Each with the operator that it is. Those that join the parts of a `[[ ... ]]` are none."""
    starts_command, is_in_test, previous = True, False, ""
    for token in _TOKEN.finditer(text):
        operator = token["operator"]
        if is_in_test and (operator in _IN_A_TEST or (operator == "\n" and previous in ("[[", "&&", "||"))):
            operator = None
        elif operator or token[0] == "]]":
            is_in_test = False
        elif starts_command and token[0] == "[[":
            is_in_test = True
        starts_command, previous = bool(operator) or (starts_command and token[0] in _KEYWORDS), token[0]
        yield token, operator


def _without_eval(words: list[str]) -> list[str]:
    """The command that `eval` is given, unless another program writes it."""
    text = " ".join(words[1:])
    if words[0] != "eval" or not text.strip() or re.match(r"\$\(|\$OUTPUT_|`", text):
        return words
    return simple_words(text) or ["sh", "-c", text]


class _Parser:
    def __init__(self, text: str) -> None:
        self.commands: list[ShellCommand] = []
        self._words: list[str] = []
        self._blocks: list[str] = []  # the keywords of those that are open
        self._previous = "\n"  # the operator before the present command
        self._is_tested = self._ends_group = False
        for token, operator in _tokens(text.replace("\\\n", " ") + "\n"):
            if token["word"] in _KEYWORDS and not self._words:
                self._keyword(token["word"])
            elif token["word"]:
                self._words.append(_unquote(token["word"]))
            elif operator:
                self._operator(operator)

    def _keyword(self, word: str) -> None:
        if word != "!":
            self._is_tested = word in ("if", "elif", "while", "until")
        self._ends_group = word == "}"
        if word in _OPENERS:
            self._blocks.append(word)
        elif word in _CLOSERS and self._blocks:
            self._blocks.pop()
        elif word in ("then", "else", "elif") and self._blocks:
            self._blocks[-1] = _NEVER if word == "then" and self._last_was("false") else "then"

    def _operator(self, operator: str) -> None:
        blocks = self._blocks[-20:]
        is_dead = _NEVER in blocks or (self._previous == "||" and self._last_was("true"))
        if self._words and not is_dead:
            is_in_branch = self._previous == "||" or "then" in blocks or "case" in blocks
            may_be_skipped = is_in_branch or bool(blocks) or self._previous == "&&"
            words = _without_eval(self._words)
            command = ShellCommand(words, operator, self._is_tested, is_in_branch, may_be_skipped, bool(blocks))
            self.commands.append(command)
        elif self.commands and (self._previous == ")" or self._ends_group) and operator in ("||", "|", "&"):
            self.commands[-1].then = operator  # a group's status is that of its last command
        if self._words or operator != "\n":
            self._previous = operator
        self._words, self._ends_group = [], False

    def _last_was(self, program: str) -> bool:
        return bool(self.commands) and self.commands[-1].words == [program]


def _mark_ignored(commands: list[ShellCommand], stops_at_failure: bool) -> None:
    modes = _modes(commands, stops_at_failure)
    if not commands:
        return
    # From the end, since a command in an && list shares the fate of the one after it.
    for index in reversed(range(len(commands) - 1)):
        command, following = commands[index], commands[index + 1]
        stops_at_failure, sees_pipes = modes[index]
        is_read = any("$?" in word or "PIPESTATUS" in word for word in following.words)
        if is_read or (command.is_tested and command.then != "||"):
            continue
        if command.then == "||":
            is_grouped = following.is_in_block or any(each.then == ")" for each in commands[index + 1 : index + 4])
            is_handled = is_grouped and any(map(_exits_red, commands[index : index + 4]))
            command.is_ignored = following.exits_green or (following.words[0] in _ALWAYS_SUCCEED and not is_handled)
        elif command.then == "&&" or (command.then == "|" and sees_pipes):
            command.is_ignored = following.is_ignored
        elif command.then in ("|", "&"):
            command.is_ignored = True
        elif command.then in (";", "\n") and not command.is_in_block:
            command.is_ignored = not stops_at_failure and following.words != ["exit"]
    commands[-1].is_ignored = commands[-1].then == "&"


def _modes(commands: list[ShellCommand], stops_at_failure: bool) -> list[tuple[bool, bool]]:
    """For each command, whether `set -e` and `set -o pipefail` are in force."""
    sees_pipes, modes = False, []
    for command in commands:
        if command.words[0] == "set":
            for word in command.words:
                if re.fullmatch(r"[-+][a-z]+", word) and "e" in word:
                    stops_at_failure = word.startswith("-")
            stops_at_failure |= "errexit" in command.words and "-o" in command.words
            sees_pipes |= "pipefail" in command.words
        modes.append((stops_at_failure, sees_pipes))
    return modes


def _exits_red(command: ShellCommand) -> bool:
    return command.words[0] in ("exit", "return") and not command.exits_green


def _unquote(word: str) -> str:
    def content(quoting: re.Match[str]) -> str:
        if quoting[2]:
            return re.sub(r'\\(["\\])', r"\1", quoting[2])
        return quoting[1] or quoting[3] or ""

    return _QUOTING.sub(content, word)
