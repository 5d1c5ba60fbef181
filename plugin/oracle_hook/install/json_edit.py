"""Edits JSON text by splicing, so that every character outside an edit stays as it was.

Removing an appended item takes away exactly the characters that appending it added.
"""

import json
import re
from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

from oracle_hook.install.json_comments import blank_comments, split_comments
from oracle_hook.install.json_tree import DECODER, WHITESPACE, Node, parse

_NEWLINE = re.compile(r"\r\n|\r|\n")
_REST_OF_LINE = re.compile(r"[ \t]*+(?=[\r\n])")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class Document:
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

    def edited(self, splices: Iterable[Splice]) -> "Document":
        """The splices must not overlap."""
        pieces, position = [], 0
        for splice in sorted(splices, key=lambda splice: splice.start):
            pieces += [self.text[position : splice.start], splice.text]
            position = splice.end
        return Document("".join(pieces) + self.text[position:], self._allows_comments) if pieces else self

    def find(self, *keys: str) -> Node | None:
        node: Node | None = self.root
        for key in keys:
            node = node.get(key) if node else None
        return node

    def value(self, node: Node) -> Any:
        return DECODER.decode(self._bare[node.start : node.end])

    def inside(self, container: Node) -> str:
        """The whitespace in an empty container."""
        return split_comments(self.text[container.start + 1 : container.end - 1])[1]

    def append(self, container: Node, value: object, key: str | None = None) -> Splice:
        """Lays the new item out like the one before it. An object's item needs a `key`."""
        if container.children:
            last = container.children[-1]
            indent = self._indent_of(last)
            gap = " " if indent is None else self._newline + indent
            remark = self._remark_after(last)
            gap = self._newline if remark and indent is None else gap
            return Splice(last.end, last.end + len(remark), f",{remark}{gap}{self._render(key, value, indent)}")
        if self._indent_unit is None:
            return self.fill(container, self._render(key, value, None))
        outer = self._line_indent(container.start)
        inner = outer + self._indent_unit
        return self.fill(container, f"{self._newline}{inner}{self._render(key, value, inner)}{self._newline}{outer}")

    def replace(self, node: Node, value: object) -> Splice:
        return self._splice(node.start, node.end, json.dumps(value))

    def fill(self, container: Node, text: str) -> Splice:
        """Replaces all that is between the brackets."""
        return self._splice(container.start + 1, container.end - 1, text)

    def remove(self, container: Node, items: Iterable[Node]) -> list[Splice]:
        """At least one child must remain; `fill` empties a container."""
        doomed = {item.start for item in items}
        children = container.children
        kept = [index for index, child in enumerate(children) if child.start not in doomed]
        splices = [self._splice(children[0].item_start, children[kept[0]].item_start)] if kept[0] else []
        # Neighbours go in one splice, so that a comment before them sees what will really follow it.
        return splices + [
            self._splice(children[index].end, children[following - 1].end)
            for index, following in pairwise([*kept, len(children)])
            if following > index + 1
        ]

    def _splice(self, start: int, end: int, text: str = "") -> Splice:
        """Keeps the comments in what it replaces."""
        comments = split_comments(self.text[start:end])[0] if self._allows_comments else []
        pieces = [*comments, text]
        for index, comment in enumerate(comments):
            following = pieces[index + 1] or self.text[end : end + 80]
            if comment.lstrip().startswith("//") and not _REST_OF_LINE.match(following):
                pieces[index] += self._newline
        return Splice(start, end, "".join(pieces))

    def _remark_after(self, item: Node) -> str:
        """The comment that ends the item's line, and so belongs to it."""
        rest = _REST_OF_LINE.match(self._bare, item.end)
        line = self.text[item.end : rest.end()] if rest else ""
        comments, other = split_comments(line)
        return "" if other.strip() else "".join(comments)

    def _render(self, key: str | None, value: object, indent: str | None) -> str:
        label = "" if key is None else f"{json.dumps(key)}: "
        if indent is None:
            return label + json.dumps(value)
        unit = "  " if self._indent_unit is None else self._indent_unit
        return label + json.dumps(value, indent=unit).replace("\n", self._newline + indent)

    def _indent_of(self, item: Node) -> str | None:
        """None when the item does not begin its line."""
        before = self._bare[: item.item_start]
        lines = _NEWLINE.split(before[len(before.rstrip(WHITESPACE)) :])
        return self._line_indent(item.item_start) if len(lines) > 1 else None

    def _line_indent(self, position: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, position) for end in "\r\n") + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]
