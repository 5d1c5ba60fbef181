"""A shell script's functions, as far as they are laid out as usual: each starts and ends at the start of a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oracle_hook.text import regex

_HEAD = regex(r"^(?:function ++([\w:.-]++) *+(?:\(\))?|([\w:.-]++) *+\(\))\s*+\{(.*)", re.MULTILINE)
_RUNS_ITS_ARGUMENTS = regex(
    r'(?:^|(?<=[;{]))([ \t]*+(?:if (?:! )?|time )?)"\$@"(?=;|$| \|\| (?:(?:exit|return|die|fail)\b(?! 0)|\w++=1))',
    re.MULTILINE,
)
_CHANGES_THE_COMMAND = regex(r"\b(?:cd|pushd|set --|shift \S)(?![\w-])")
_SHIFT = regex(r"\bshift\b")
_LABEL = r"""(?:"[^"\n]{0,200}+"|'[^'\n]{0,200}+'|[\w:.-]{1,200}+) ++(?=[\w$"./])"""
_COMMAND_WORD = regex(
    r"(?:^|(?<=[;&|]))[ \t]*+(?:(?:if|then|do|!|\w++=[\w.-]*+) ){0,5}+"
    rf"""([\w:.-]++) ++(?=[\w$"'./])({_LABEL})?""",
    re.MULTILINE,
)


class Part(NamedTuple):
    name: str  # empty for the text between functions
    text: str


def parts_of(text: str) -> Iterator[Part]:
    position = 0
    while head := _HEAD.search(text, position):
        end = head.end()
        if not head[3].rstrip().endswith("}"):
            if (closing := text.find("\n}", end)) < 0:
                break
            end = closing + 2
        yield Part("", text[position : head.start()])
        yield Part(head[1] or head[2], text[head.start() : end])
        position = end
    yield Part("", text[position:])


def without_wrappers(text: str) -> str:
    """`run pytest` is `pytest`, where the function `run` starts its arguments. What else it does is kept."""
    parts = list(parts_of(text)) if '"$@"' in text else []
    starting = (part for part in parts if part.name and _RUNS_ITS_ARGUMENTS.search(part.text))
    # With the number of words that each takes for itself, such as a title.
    wrappers = {name: len(_SHIFT.findall(body)) for name, body in starting if not _CHANGES_THE_COMMAND.search(body)}
    if not wrappers:
        return text
    called = set()

    def unwrapped(command: re.Match[str]) -> str:
        if wrappers.get(command[1], 2) > bool(command[2]):
            return command[0]
        called.add(command[1])
        return text[command.start() : command.start(1)] + ("" if wrappers[command[1]] else command[2] or "")

    return "".join(
        f"{_RUNS_ITS_ARGUMENTS.sub(_without_arguments, body)}\n{name}" if name in called else body
        for name, body in list(parts_of(_COMMAND_WORD.sub(unwrapped, text)))
    )


def _without_arguments(start: re.Match[str]) -> str:
    return f"{start[1]} :"
