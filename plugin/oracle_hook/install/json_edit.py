"""Edits JSON text by splicing, so that every character outside an edit stays as it was.

Removing an appended item takes away exactly the characters that appending it added.
"""

import json
import re
from collections.abc import Iterable
from typing import Any, NamedTuple

from oracle_hook.install.json_tree import DECODER, WHITESPACE, Node, parse

_NEWLINE = re.compile(r"\r\n|\r|\n")


class Splice(NamedTuple):
    start: int
    end: int
    text: str = ""


class Document:
    """Immutable: `edited` gives a new document, parsed again."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.root = parse(text)
        newline = _NEWLINE.search(text)
        self._newline = newline[0] if newline else "\n"
        # None for a file on one line, which stays on one line.
        self._indent_unit = self._indent_of(self.root.children[0]) if self.root.children else "  "

    def edited(self, splices: Iterable[Splice]) -> "Document":
        """The splices must not overlap."""
        pieces, position = [], 0
        for splice in sorted(splices, key=lambda splice: splice.start):
            pieces += [self.text[position : splice.start], splice.text]
            position = splice.end
        return Document("".join(pieces) + self.text[position:]) if pieces else self

    def find(self, *keys: str) -> Node | None:
        node: Node | None = self.root
        for key in keys:
            node = node.get(key) if node else None
        return node

    def value(self, node: Node) -> Any:
        return DECODER.decode(self.text[node.start : node.end])

    def inside(self, container: Node) -> str:
        return self.text[container.start + 1 : container.end - 1]

    def append(self, container: Node, value: object, key: str | None = None) -> Splice:
        """Lays the new item out like the one before it. An object's item needs a `key`."""
        if container.children:
            last = container.children[-1]
            indent = self._indent_of(last)
            gap = " " if indent is None else self._newline + indent
            return Splice(last.end, last.end, f",{gap}{self._render(key, value, indent)}")
        if self._indent_unit is None:
            return self.fill(container, self._render(key, value, None))
        outer = self._line_indent(container.start)
        inner = outer + self._indent_unit
        return self.fill(container, f"{self._newline}{inner}{self._render(key, value, inner)}{self._newline}{outer}")

    def replace(self, node: Node, value: object) -> Splice:
        return Splice(node.start, node.end, json.dumps(value))

    def fill(self, container: Node, text: str) -> Splice:
        """Replaces all that is between the brackets."""
        return Splice(container.start + 1, container.end - 1, text)

    def remove(self, container: Node, items: Iterable[Node]) -> list[Splice]:
        """At least one child must remain; `fill` empties a container."""
        doomed = {item.start for item in items}
        children = container.children
        first_kept = next(index for index, child in enumerate(children) if child.start not in doomed)
        splices = [Splice(children[0].item_start, children[first_kept].item_start)] if first_kept else []
        return splices + [
            Splice(children[index - 1].end, children[index].end)
            for index in range(first_kept + 1, len(children))
            if children[index].start in doomed
        ]

    def _render(self, key: str | None, value: object, indent: str | None) -> str:
        label = "" if key is None else f"{json.dumps(key)}: "
        if indent is None:
            return label + json.dumps(value)
        unit = "  " if self._indent_unit is None else self._indent_unit
        return label + json.dumps(value, indent=unit).replace("\n", self._newline + indent)

    def _indent_of(self, item: Node) -> str | None:
        """None when the item does not begin its line."""
        before = self.text[: item.item_start]
        lines = _NEWLINE.split(before[len(before.rstrip(WHITESPACE)) :])
        return lines[-1] if len(lines) > 1 else None

    def _line_indent(self, position: int) -> str:
        line = self.text[max(self.text.rfind(end, 0, position) for end in "\r\n") + 1 : position]
        return line[: len(line) - len(line.lstrip(" \t"))]
