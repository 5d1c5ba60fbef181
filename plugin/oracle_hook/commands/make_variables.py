"""A Makefile's variables and functions. A function whose value only a run could tell stays as it is written."""

import posixpath
import re
import sys
from collections import ChainMap
from collections.abc import Callable, MutableMapping
from enum import IntEnum
from typing import NamedTuple

from oracle_hook.folder import UnreadableFile
from oracle_hook.text import regex

MAX_LINE = 4000
HERE = "\ue000"  # stands for the absolute path of make's folder, until it is known where a command runs
_MAX_NESTING = 12
_MAX_REFERENCES = 200  # in one text, with those of the variables that it names
_MAX_WORDS = 100
_MAX_WORK = 500_000
_DOLLAR = regex(r"\$(.)", re.DOTALL)
_BRACKET_OR_COMMA = regex(r"[(){},]")
_FUNCTION = regex(r"([a-z-]++)[ \t]++(.*)", re.DOTALL)
_SUBSTITUTION = regex(r"([^:]++):([^=]*+)=(.*)")
_NAME = regex(r"[\w./-]*|[@<^*?+][DF]?")
_UNRESOLVED = regex(r"\$[({@<^*]")
_FINDS_A_PROGRAM = regex(r"(?:command -v|which|type -[pP]) ([\w./-]++)(?: *(?:[12&]?>|\|\|).*)?")
_UNAME = regex(r"uname(?: -s)?(?: 2> ?/dev/null)?(?: \|\| echo [\w'\" ]+)?")
_SYSTEM = "Darwin" if sys.platform == "darwin" else "Linux"
_COMPARISON = regex(r"""\((.*)\)|["']([^"']*+)["']\s++["']([^"']*+)["']""")


class Certainty(IntEnum):
    GUESSED = 0  # text was kept or dropped by a value that is only likely
    LIKELY = 1  # unless the environment, the machine or a condition says otherwise
    SURE = 2


class Value(NamedTuple):
    text: str
    certainty: Certainty = Certainty.SURE


Variables = MutableMapping[str, Value]


def stem_of(pattern: str, word: str) -> str | None:
    """What the pattern's `%` stands for in the word, if it matches."""
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = len(word) >= len(start) + len(end) and word.startswith(start) and word.endswith(end)
    return word[len(start) : len(word) - len(end)] if fits else None


def _patsubst(pattern: str, replacement: str, text: str) -> str:
    stems = ((word, stem_of(pattern.strip(), word)) for word in text.split())
    return " ".join(word if stem is None else replacement.replace("%", stem, 1) for word, stem in stems)


def _filtered(patterns: str, text: str, keeps: bool) -> str:
    listed = patterns.split()[:_MAX_WORDS]
    return " ".join(word for word in text.split() if any(stem_of(each, word) is not None for each in listed) == keeps)


def _folder_of(path: str) -> str:
    """`.` stands for make's own folder, whose real name is not known."""
    return "../" if path == "." else path[: path.rfind("/") + 1] or "./"


def _for_each_word(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(map(change, text.split()))


# With the number of their arguments.
_FUNCTIONS: dict[str, tuple[int, Callable[..., str]]] = {
    "subst": (3, lambda old, new, text: text.replace(old, new, _MAX_WORDS) if old else text + new),
    "patsubst": (3, _patsubst),
    "findstring": (2, lambda part, text: part if part in text else ""),
    "filter": (2, lambda patterns, text: _filtered(patterns, text, keeps=True)),
    "filter-out": (2, lambda patterns, text: _filtered(patterns, text, keeps=False)),
    "addprefix": (2, lambda prefix, text: " ".join(prefix + word for word in text.split())),
    "addsuffix": (2, lambda suffix, text: " ".join(word + suffix for word in text.split())),
    "word": (2, lambda number, text: {str(n): word for n, word in enumerate(text.split(), 1)}.get(number.strip(), "")),
    "strip": (1, _for_each_word(str)),
    "sort": (1, lambda text: " ".join(sorted(set(text.split())))),
    "firstword": (1, lambda text: "".join(text.split()[:1])),
    "lastword": (1, lambda text: "".join(text.split()[-1:])),
    "dir": (1, _for_each_word(_folder_of)),
    "notdir": (1, _for_each_word(posixpath.basename)),
    "basename": (1, _for_each_word(lambda word: posixpath.splitext(word)[0])),
    "abspath": (1, _for_each_word(posixpath.normpath)),
    "realpath": (1, _for_each_word(posixpath.normpath)),
}
_DROP_TEXT = ("filter", "filter-out", "findstring")
_ONLY_PRINT = ("info", "warning", "error")


class Expander:
    """Serves one Makefile, which is refused once it has taken too much work."""

    def __init__(self, path: str) -> None:
        self._path = path
        self._room, self._work = _MAX_REFERENCES, 0

    def expand(self, text: str, variables: Variables) -> Value:
        """`$$` stays, so that a value may be expanded again."""
        if "$" not in text:
            return Value(text[:MAX_LINE])
        self._room = _MAX_REFERENCES
        return self._of(text, variables, 0)

    def truth_of(self, keyword: str, condition: str, variables: Variables) -> bool | None:
        """For `ifeq` and its kin. None unless the answer is the same in any environment."""
        if keyword.endswith("def"):
            value = variables.get(condition.strip(), Value("", Certainty.LIKELY))
            sides = [value, Value("")]
        elif written := _COMPARISON.fullmatch(condition.strip()):
            parts = [written[2], written[3]] if written[1] is None else _arguments(written[1], 2)
            if written[1] is not None:  # only the spaces around the comma do not count
                parts = [parts[0].rstrip(), *map(str.lstrip, parts[1:])]
            sides = [self.expand(part, variables) for part in parts]
        else:
            return None
        if len(sides) != 2 or any(side.certainty < Certainty.SURE or "$" in side.text for side in sides):
            return None
        return (sides[0].text == sides[1].text) == (keyword in ("ifeq", "ifndef"))

    def _of(self, text: str, variables: Variables, depth: int) -> Value:
        text, done, certainty, position = text[:MAX_LINE], "", Certainty.SURE, 0
        self._work += 1 + text.count("$")
        if self._work > _MAX_WORK:
            raise UnreadableFile(self._path, f"expands over {_MAX_WORK:,} values")
        while len(done) < MAX_LINE and (dollar := _DOLLAR.search(text, position)):
            end = _end_of_reference(text, dollar.end()) if dollar[1] in "({" else dollar.end()
            if end is None:
                break
            value = Value(text[dollar.start() : end])
            if dollar[1] in "({" or dollar[1] in variables:
                self._room -= 1
                if self._room < 0 or depth > _MAX_NESTING:
                    value = Value(value.text, Certainty.GUESSED)
                else:
                    value = self._reference(value.text[2:-1] if dollar[1] in "({" else dollar[1], variables, depth + 1)
            done += text[position : dollar.start()] + value.text
            certainty, position = min(certainty, value.certainty), end
        return Value((done + text[position:])[:MAX_LINE], certainty)

    def _reference(self, written: str, variables: Variables, depth: int) -> Value:
        function = _FUNCTION.fullmatch(written)
        if function and (value := self._function(function[1], function[2], variables, depth)):
            return value
        name, certainty = self._of(written, variables, depth)
        if _NAME.fullmatch(name):
            text, own = variables.get(name, Value("", Certainty.LIKELY))
            value = self._of(text, variables, depth)
            return Value(value.text, min(certainty, own, value.certainty))
        if not function and (parts := _SUBSTITUTION.fullmatch(name)):
            percent = "" if "%" in parts[2] else "%"
            arguments = f"{percent}{parts[2]},{percent}{parts[3]},$({parts[1]})"
            return self._reference(f"patsubst {arguments}", variables, depth + 1)
        if function and function[1] == "shell":
            return _output_of(name.removeprefix("shell").strip(), certainty)
        return Value(f"$({name})", min(certainty, Certainty.LIKELY))

    def _function(self, name: str, written: str, variables: Variables, depth: int) -> Value | None:
        if name in _ONLY_PRINT:
            return Value("")
        if name in ("if", "or", "and"):
            return self._choice(name, _arguments(written, 3 if name == "if" else _MAX_WORDS), variables, depth)
        if name == "foreach":
            return self._loop(_arguments(written, 3), variables, depth)
        if name == "call":
            called, *given = (self._of(each, variables, depth) for each in _arguments(written, 10))
            numbered = {str(number): value for number, value in enumerate(given, 1)}
            return self._reference(called.text.strip(), ChainMap(numbered, variables), depth)
        if name not in _FUNCTIONS:
            return None
        count, function = _FUNCTIONS[name]
        values = [self._of(each, variables, depth) for each in _arguments(written, count)]
        certainty = min(value.certainty for value in values)
        if len(values) != count or any(_UNRESOLVED.search(value.text) for value in values):
            return Value(f"$({name} {','.join(value.text for value in values)})", min(certainty, Certainty.LIKELY))
        text = function(*(value.text.replace(HERE, ".") for value in values))
        return Value(text, Certainty.GUESSED if name in _DROP_TEXT and certainty < Certainty.SURE else certainty)

    def _choice(self, name: str, arguments: list[str], variables: Variables, depth: int) -> Value | None:
        is_sure, chosen = True, arguments[-1]
        for argument in arguments[:1] if name == "if" else arguments[:-1]:
            condition = self._of(argument.strip(), variables, depth)
            if _UNRESOLVED.search(condition.text):
                return None
            is_sure &= condition.certainty == Certainty.SURE
            if name == "if":
                chosen = "".join(arguments[1:2] if condition.text.strip() else arguments[2:])
            elif bool(condition.text) == (name == "or"):
                chosen = condition.text
                break
        value = self._of(chosen if name == "if" else chosen.strip(), variables, depth)
        return value if is_sure else Value(value.text, Certainty.GUESSED)

    def _loop(self, arguments: list[str], variables: Variables, depth: int) -> Value | None:
        if len(arguments) != 3:
            return None
        listed = self._of(arguments[1], variables, depth)
        if _UNRESOLVED.search(listed.text) or len(listed.text.split()) > _MAX_WORDS:
            return None
        scopes = (ChainMap({arguments[0].strip(): Value(word)}, variables) for word in listed.text.split())
        values = [self._of(arguments[2], scope, depth) for scope in scopes]
        certainty = Certainty.GUESSED if not values and listed.certainty < Certainty.SURE else listed.certainty
        return Value(" ".join(value.text for value in values), min([certainty, *(each.certainty for each in values)]))


def _output_of(command: str, certainty: Certainty) -> Value:
    if _UNAME.fullmatch(command):
        return Value(_SYSTEM, certainty)
    program = _FINDS_A_PROGRAM.fullmatch(command)
    text = program[1] if program else HERE if command == "pwd" else f"$(shell {command})"
    return Value(text, min(certainty, Certainty.LIKELY))


def _end_of_reference(text: str, start: int) -> int | None:
    """As in make, only brackets of the kind that opened it are counted."""
    opening, depth = text[start - 1], 1
    closing = ")" if opening == "(" else "}"
    for mark in _BRACKET_OR_COMMA.finditer(text, start):
        depth += (mark[0] == opening) - (mark[0] == closing)
        if not depth:
            return mark.end()
    return None


def _arguments(text: str, most: int) -> list[str]:
    arguments: list[str] = []
    depth = start = 0
    for mark in _BRACKET_OR_COMMA.finditer(text):
        depth += (mark[0] in "({") - (mark[0] in ")}")
        if mark[0] == "," and not depth and len(arguments) < most - 1:
            arguments.append(text[start : mark.start()])
            start = mark.end()
    return [*arguments, text[start:]]
