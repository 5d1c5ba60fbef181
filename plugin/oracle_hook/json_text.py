"""Reads and edits a user's JSON file as text, so that every character outside an edit stays as it was.

`parse` gives a tree of nodes that know where each value sits in the text, or says what is wrong and how to mend it.
A `JsonDocument` turns "append this" and "remove that" into splices of the text, and is parsed again after each edit.
Removing an appended item takes away exactly the characters that appending it added.

Where comments are allowed, the parser sees spaces in their place, so positions hold for both texts. A splice puts
back the comments in what it replaces.
"""

import codecs
import json
import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any, Literal, NamedTuple, NoReturn

from oracle_hook.text import one_line

MAX_DEPTH = 100
BOM = "\ufeff"
_WHITESPACE = " \t\r\n"

_SPACE = re.compile(r"[ \t\r\n]*")
_NEWLINE = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[ \t]*+(?=[\r\n])")
_STRING_OR_COMMENT = re.compile(r'"(?:[^"\\]|\\.)*+"?|//[^\r\n]*+|/\*.*?(?:\*/|\Z)', re.DOTALL)
# Numbers are only ever compared, and unlike int(), float() takes any number of digits.
_DECODER = json.JSONDecoder(parse_int=float)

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
class JsonNode:
    kind: Literal["object", "array", "scalar"]
    start: int
    end: int = 0
    value: object = None  # of a scalar
    children: list["JsonNode"] = field(default_factory=list)
    key: str | None = None  # within an object
    item_start: int = 0  # where the key begins, or else the value

    def get(self, key: str) -> "JsonNode | None":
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
    return not text.removeprefix(BOM).strip(_WHITESPACE)


def parse(text: str) -> JsonNode:
    return _JsonParser(text).document()


class _JsonParser:
    def __init__(self, text: str) -> None:
        self._text = text
        self._at = int(text.startswith(BOM))

    def document(self) -> JsonNode:
        root = self._value(depth=0)
        if self._peek():
            self._unexpected("the end of the file")
        return root

    def _peek(self) -> str:
        """Skips whitespace, and returns the next character without taking it."""
        if space := _SPACE.match(self._text, self._at):
            self._at = space.end()
        return self._text[self._at : self._at + 1]

    def _value(self, depth: int) -> JsonNode:
        first = self._peek()
        if first not in ("{", "["):
            return self._scalar()
        if depth >= MAX_DEPTH:
            self._fail(self._at, f"values are nested past the limit of {MAX_DEPTH} levels; flatten them")
        node, closer = (JsonNode("object", self._at), "}") if first == "{" else (JsonNode("array", self._at), "]")
        keys: set[str] = set()
        self._at += 1
        while self._peek() != closer:
            if node.children:
                self._comma(closer)
            item_start = self._at
            key = self._key(keys) if node.kind == "object" else None
            child = self._value(depth + 1)
            child.key, child.item_start = key, item_start
            node.children.append(child)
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

    def _scalar(self) -> JsonNode:
        start = self._at
        if self._text.startswith(("NaN", "Infinity", "-Infinity"), start):
            self._unexpected("a value")
        try:
            value, self._at = _DECODER.raw_decode(self._text, start)
        except json.JSONDecodeError as error:
            if error.msg.startswith("Unterminated") or not self._text[error.pos :].strip():
                self._fail(len(self._text), _CUT_OFF)
            if "escape" in error.msg:
                self._fail(error.pos, "this backslash starts no valid escape; write it twice")
            if "control" in error.msg:
                self._fail(error.pos, "a string holds a raw line break, tab or control code; close or escape it")
            self._unexpected("a value")
        return JsonNode("scalar", start, self._at, value)

    def _unexpected(self, expected: str) -> NoReturn:
        rest = self._text[self._at : self._at + 20]
        slip = next((problem for pattern, problem in _SLIPS if re.match(pattern, rest)), None)
        self._fail(self._at, slip or (f"expected {expected}; correct it" if rest else _CUT_OFF))

    def _fail(self, position: int, problem: str) -> NoReturn:
        raise Malformed(self._text, position, problem) from None


def blank_comments(text: str) -> str:
    """Every other character keeps its position."""

    def blank(token: re.Match[str]) -> str:
        return re.sub(r"[^\r\n]", " ", token[0]) if _is_comment(token[0]) else token[0]

    return _STRING_OR_COMMENT.sub(blank, text)


def _split_comments(text: str) -> tuple[list[str], str]:
    """Each comment with the whitespace before it, and the text without those."""
    comments, rest, position = [], [], 0
    for token in _STRING_OR_COMMENT.finditer(text):
        if _is_comment(token[0]):
            rest.append(text[position : token.start()].rstrip())
            comments.append(text[position + len(rest[-1]) : token.end()])
            position = token.end()
    return comments, "".join(rest) + text[position:]


def _is_comment(token: str) -> bool:
    """One that is never closed stays, for the parser to refuse."""
    return token.startswith("//") or (token.startswith("/*") and token[2:].endswith("*/"))


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class JsonDocument:
    """Immutable: `edited` gives a new document, parsed again."""

    def __init__(self, text: str, allows_comments: bool = False) -> None:
        self.text = text
        self._allows_comments = allows_comments
        self._bare = blank_comments(text) if allows_comments else text
        self.root = parse(self._bare)
        newline = _NEWLINE.search(text)
        self._newline = newline[0] if newline else "\n"
        # None for a file on one line, which stays on one line.
        self._indent_unit = self._indent_of(self.root.children[0]) if self.root.children else "  "

    @property
    def has_comments(self) -> bool:
        return self._bare != self.text

    @property
    def content(self) -> Any:
        return self.value(self.root)

    def edited(self, splices: Iterable[Splice]) -> "JsonDocument":
        """The splices must not overlap."""
        pieces, position = [], 0
        for splice in sorted(splices, key=lambda splice: splice.start):
            pieces += [self.text[position : splice.start], splice.text]
            position = splice.end
        return JsonDocument("".join(pieces) + self.text[position:], self._allows_comments) if pieces else self

    def find(self, *keys: str) -> JsonNode | None:
        node: JsonNode | None = self.root
        for key in keys:
            node = node.get(key) if node else None
        return node

    def value(self, node: JsonNode) -> Any:
        return _DECODER.decode(self._bare[node.start : node.end])

    def inside(self, container: JsonNode) -> str:
        """The whitespace in an empty container."""
        return _split_comments(self.text[container.start + 1 : container.end - 1])[1]

    def append(self, container: JsonNode, value: object, key: str | None = None) -> Splice:
        """Lays the new item out like the one before it. An object's item needs a `key`."""
        if container.children:
            last = container.children[-1]
            indent = self._indent_of(last)
            remark = self._remark_after(last)
            gap = " " if indent is None and not remark else self._newline + (indent or "")
            return Splice(last.end, last.end + len(remark), f",{remark}{gap}{self._render(key, value, indent)}")
        if self._indent_unit is None:
            return self.fill(container, self._render(key, value, None))
        outer = self._line_indent(container.start)
        inner = outer + self._indent_unit
        return self.fill(container, f"{self._newline}{inner}{self._render(key, value, inner)}{self._newline}{outer}")

    def replace(self, node: JsonNode, value: object) -> Splice:
        return self._splice(node.start, node.end, json.dumps(value))

    def fill(self, container: JsonNode, text: str) -> Splice:
        """Replaces all that is between the brackets."""
        return self._splice(container.start + 1, container.end - 1, text)

    def remove(self, container: JsonNode, items: Iterable[JsonNode]) -> list[Splice]:
        """At least one child must remain; `fill` empties a container."""
        doomed = {item.start for item in items}
        children = container.children
        kept = [index for index, child in enumerate(children) if child.start not in doomed]
        splices = []
        if kept[0] > 0:
            splices.append(self._splice(children[0].item_start, children[kept[0]].item_start))
        # Neighbours go in one splice, so that a comment before them sees what will really follow it.
        for index, following in pairwise([*kept, len(children)]):
            if following > index + 1:
                splices.append(self._splice(children[index].end, children[following - 1].end))
        return splices

    def _splice(self, start: int, end: int, text: str = "") -> Splice:
        """Keeps the comments in what it replaces."""
        comments = _split_comments(self.text[start:end])[0] if self._allows_comments else []
        pieces = [*comments, text]
        for index, comment in enumerate(comments):
            following = pieces[index + 1] or self.text[end : end + 80]
            if comment.lstrip().startswith("//") and not _REST_OF_LINE.match(following):
                pieces[index] += self._newline
        return Splice(start, end, "".join(pieces))

    def _remark_after(self, item: JsonNode) -> str:
        """The comment that ends the item's line, and so belongs to it."""
        rest = _REST_OF_LINE.match(self._bare, item.end)
        line = self.text[item.end : rest.end()] if rest else ""
        comments, other = _split_comments(line)
        return "" if other.strip() else "".join(comments)

    def _render(self, key: str | None, value: object, indent: str | None) -> str:
        label = "" if key is None else f"{json.dumps(key)}: "
        if indent is None:
            return label + json.dumps(value)
        unit = "  " if self._indent_unit is None else self._indent_unit
        return label + json.dumps(value, indent=unit).replace("\n", self._newline + indent)

    def _indent_of(self, item: JsonNode) -> str | None:
        """None when the item does not begin its line."""
        before = self._bare[: item.item_start]
        lines = _NEWLINE.split(before[len(before.rstrip(_WHITESPACE)) :])
        return self._line_indent(item.item_start) if len(lines) > 1 else None

    def _line_indent(self, position: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, position) for end in "\r\n") + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]
