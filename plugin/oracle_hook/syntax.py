"""Parses source with tree-sitter, which is not loaded until there is something to parse."""

from __future__ import annotations

import time
from collections.abc import Collection, Iterator
from functools import cache
from importlib import import_module
from typing import TYPE_CHECKING

from oracle_hook import libraries

if TYPE_CHECKING:
    from tree_sitter import Node, Parser, Tree

_ALWAYS_QUICK_BYTES = 4000
_SECONDS_PER_BYTE = 5e-6  # of CPU; several times what sound code takes


class ParseError(Exception):
    """The text is not valid in its language, or takes too long to parse."""


def parse(source: str, package: str, grammar: str = "language") -> Node:
    """`grammar` is the function of `package` that returns the language."""
    parser = _parser(package, grammar)
    data = source.encode(errors="replace")
    if len(data) <= _ALWAYS_QUICK_BYTES:
        root = parser.parse(data).root_node
    else:  # the second parse reuses the first, and gives nodes that know their text
        root = parser.parse(data, _parse_in_time(parser, data)).root_node
    if root.has_error:
        raise ParseError
    return root


@cache
def _parser(package: str, grammar: str) -> Parser:
    libraries.enable()
    from tree_sitter import Language, Parser

    return Parser(Language(getattr(import_module(package), grammar)()))


def _parse_in_time(parser: Parser, data: bytes) -> Tree:
    """Recovery from thousands of syntax errors is quadratic, so the input ends when the time is up."""
    deadline = time.thread_time() + 0.3 + len(data) * _SECONDS_PER_BYTE
    tree = parser.parse(lambda at, _: data[at : at + 256] if time.thread_time() < deadline else b"")
    if time.thread_time() >= deadline:
        raise ParseError
    return tree


def text(node: Node | None) -> str:
    if node is None or node.text is None:
        return ""
    return node.text.decode(errors="replace")


def part(node: Node | None, *fields: str) -> Node | None:
    """The child in the first field, its child in the second, and so on."""
    for name in fields:
        if node:
            node = node.child_by_field_name(name)
    return node


def items(node: Node | None) -> list[Node]:
    """The named children, without comments."""
    if node is None:
        return []
    return [child for child in node.named_children if not child.type.endswith("comment")]


def first_item(node: Node | None) -> Node | None:
    return next(iter(items(node)), None)


def descend(node: Node, stop_at: Collection[str] = ()) -> Iterator[Node]:
    """The node and all below it, in source order. What is inside a node of a type in `stop_at` is left out."""
    pending = [node]
    while pending:
        node = pending.pop()
        yield node
        if node.type not in stop_at:
            pending.extend(reversed(node.named_children))
