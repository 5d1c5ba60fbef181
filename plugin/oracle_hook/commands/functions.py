"""A shell script's functions, as far as they are laid out as usual: each starts and ends at the start of a line."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from oracle_hook.text import regex

_HEAD = regex(r"^(?:function ++([\w:.-]++) *+(?:\(\))?|([\w:.-]++) *+\(\))\s*+\{(.*)", re.MULTILINE)
_RUNS_ITS_ARGUMENTS = regex(r'(?:^|(?<=[;{]))[ \t]*+"\$@"(?=;|$| \|\| (?:exit|return|die|fail)\b(?! 0))', re.MULTILINE)
_CHANGES_THE_COMMAND = regex(r"\b(?:shift|cd|pushd|set --)(?![\w-])")
_COMMAND_WORD = regex(
    r"(?:^|(?<=[;&|]))[ \t]*+(?:(?:if|then|do|!|\w++=[\w.-]*+) ){0,5}+([\w:.-]++) ++(?=[\w$\"./])", re.MULTILINE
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
    wrappers = {
        name
        for name, body in parts
        if name and _RUNS_ITS_ARGUMENTS.search(body) and not _CHANGES_THE_COMMAND.search(body)
    }
    if not wrappers:
        return text
    called = set()

    def unwrapped(command: re.Match[str]) -> str:
        if command[1] not in wrappers:
            return command[0]
        called.add(command[1])
        return text[command.start() : command.start(1)]

    return "".join(
        f"{_RUNS_ITS_ARGUMENTS.sub(' :', body)}\n{name}" if name in called else body
        for name, body in list(parts_of(_COMMAND_WORD.sub(unwrapped, text)))
    )
