"""Reads strict JSON into a tree that knows where each value sits in the text, and says what is wrong when it cannot."""

import codecs
import json
import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal, NoReturn

from oracle_hook.text import one_line

MAX_DEPTH = 100
BOM = "\ufeff"
WHITESPACE = " \t\r\n"

_SPACE = re.compile(r"[ \t\r\n]*")
_NEWLINE = re.compile(r"\r\n|\r|\n")
# Numbers are only ever compared, and unlike int(), float() takes any number of digits.
DECODER = json.JSONDecoder(parse_int=float)

_CUT_OFF = "the file is cut off; restore it from git or a backup"
_SLIPS = (
    (r"//|/\*|#", "JSON allows no comments; remove this one"),
    (r"NaN|-?Infinity", "JSON has no NaN or Infinity; write a number"),
    ("['\u201c\u201d\u2018\u2019]", 'JSON needs straight double quotes; retype these as "'),
    ("[\u00a0\u200b\ufeff\u3000\x00-\x1f]", "there is an invisible character here; delete it"),
    (r"<<<<<<<|=======|>>>>>>>", "a merge conflict is unresolved; resolve it"),
    (r"```", "this is a Markdown code fence; delete it"),
    (r"True|False|None", "JSON spells these true, false and null; correct it"),
)


class Malformed(Exception):
    """Reads as "line L, column C: cause; remedy"."""

    def __init__(self, text: str, position: int, problem: str) -> None:
        lines = _NEWLINE.split(text[:position].removeprefix(BOM))
        super().__init__(f"line {len(lines)}, column {len(lines[-1]) + 1}: {problem}")


@dataclass(slots=True)
class Node:
    kind: Literal["object", "array", "scalar"]
    start: int
    end: int = 0
    value: object = None  # of a scalar
    content: list["Node"] | Callable[[], "Node"] | None = None  # the children, or how to read them when asked
    key: str | None = None  # within an object
    item_start: int = 0  # where the key begins, or else the value

    @property
    def children(self) -> list["Node"]:
        if callable(self.content):
            self.content = self.content().children
        return self.content or []

    def get(self, key: str) -> "Node | None":
        return next((child for child in self.children if child.key == key), None)


def decode(data: bytes) -> str:
    """Keeps a byte-order mark, so that encoding the text gives the same bytes."""
    if data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)) or b"\0" in data[:2]:
        raise Malformed("", 0, "the file is UTF-16 or UTF-32; save it as UTF-8")
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        before = data[: error.start].decode()
        problem = _CUT_OFF if "end of data" in error.reason else "this character is not UTF-8; save the file as UTF-8"
        raise Malformed(before, len(before), problem) from None


def is_blank(text: str) -> bool:
    return not text.removeprefix(BOM).strip(WHITESPACE)


def parse(text: str) -> Node:
    return _Parser(text, int(text.startswith(BOM)), is_sound=_is_sound(text.removeprefix(BOM))).document()


def _is_sound(text: str) -> bool:
    """The standard library's parser is far faster than ours, which then reads only the containers that are used."""

    def values(pairs: list[tuple[str, Any]]) -> list[Any]:
        if len(dict(pairs)) < len(pairs):
            raise ValueError("a duplicate key")
        return [value for _, value in pairs]

    try:
        # int() takes neither NaN nor Infinity.
        level = [json.loads(text, object_pairs_hook=values, parse_int=float, parse_constant=int)]
    except (ValueError, RecursionError):
        return False
    for _ in range(MAX_DEPTH):
        level = [child for value in level if type(value) is list for child in value]
    return not any(type(value) is list for value in level)


class _Parser:
    def __init__(self, text: str, start: int, is_sound: bool) -> None:
        self._text = text
        self._at = start
        self._is_sound = is_sound

    def document(self) -> Node:
        root = self._value(depth=0)
        if self._peek():
            self._unexpected("the end of the file")
        return root

    def _peek(self) -> str:
        """Skips whitespace, and returns the next character without taking it."""
        if space := _SPACE.match(self._text, self._at):
            self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _value(self, depth: int) -> Node:
        first = self._peek()
        if first not in ("{", "["):
            return self._scalar()
        if depth >= MAX_DEPTH:
            self._fail(self._at, f"values are nested past the limit of {MAX_DEPTH} levels; flatten them")
        node, closer = (Node("object", self._at), "}") if first == "{" else (Node("array", self._at), "]")
        if depth and self._is_sound:
            node.content = partial(_Parser(self._text, node.start, is_sound=True)._value, depth=0)
            node.end = self._at = DECODER.raw_decode(self._text, node.start)[1]
            return node
        keys: set[str] = set()
        children = node.content = []
        self._at += 1
        while self._peek() != closer:
            if children:
                self._comma(closer)
            item_start = self._at
            key = self._key(keys) if node.kind == "object" else None
            child = self._value(depth + 1)
            child.key, child.item_start = key, item_start
            children.append(child)
        node.end = self._at = self._at + 1
        return node

    def _comma(self, closer: str) -> None:
        if self._peek() != ",":
            self._unexpected(f"a comma or {closer}")
        comma = self._at
        self._at += 1
        if self._peek() == closer:
            self._fail(comma, "JSON allows no trailing comma; remove it")

    def _key(self, seen: set[str]) -> str:
        if self._peek() != '"':
            self._unexpected("a key in double quotes")
        token = self._scalar()
        key = str(token.value)
        if key in seen:
            self._fail(token.start, f"the key {one_line(json.dumps(key), 60)} is a duplicate; merge the two")
        seen.add(key)
        if self._peek() != ":":
            self._unexpected("a colon")
        self._at += 1
        return key

    def _scalar(self) -> Node:
        start = self._at
        if self._text.startswith(("NaN", "Infinity", "-Infinity"), start):
            self._unexpected("a value")
        try:
            value, self._at = DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated") or not self._text[error.pos :].strip():
                self._fail(len(self._text), _CUT_OFF)
            if "escape" in error.msg:
                self._fail(error.pos, "this backslash starts no valid escape; write it twice")
            if "control" in error.msg:
                self._fail(error.pos, "a string holds a raw line break, tab or control code; close or escape it")
            self._unexpected("a value")
        return Node("scalar", start, self._at, value)

    def _unexpected(self, expected: str) -> NoReturn:
        rest = self._text[self._at : self._at + 20]
        slip = next((problem for pattern, problem in _SLIPS if re.match(pattern, rest)), None)
        self._fail(self._at, slip or (f"expected {expected}; correct it" if rest else _CUT_OFF))

    def _fail(self, position: int, problem: str) -> NoReturn:
        raise Malformed(self._text, position, problem) from None
