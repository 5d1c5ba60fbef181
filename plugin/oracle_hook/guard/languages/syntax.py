"""What the tree-sitter languages share: parsing, tokens and constant conditions."""

import time
from collections.abc import Iterator
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

from oracle_hook.guard.described import LITERAL, SYNTAX, Tokens, Unreadable

_STRINGS = {"string", "string_literal", "raw_string_literal", "interpreted_string_literal", "char_literal"}
_NUMBERS = {"number", "int_literal", "integer_literal", "float_literal"}
_ATOMS = _NUMBERS | {"true", "false", "null", "nil", "undefined", "boolean_literal", "rune_literal", "regex"}
_IGNORED = {"comment", "line_comment", "block_comment", "type_annotation", "type_arguments", *",;(){}[]`"}
_FALSY = {"false", "0", "null", "undefined", "''"}
_ALWAYS_QUICK_BYTES = 4000
_SECONDS_PER_BYTE = 5e-6  # of CPU; several times what sound code takes


@cache
def _parser(package: str, grammar: str) -> Parser:
    return Parser(Language(getattr(import_module(package), grammar)()))


def parse(source: str, package: str, grammar: str = "language") -> Node:
    parser, data = _parser(package, grammar), source.encode(errors="replace")
    if len(data) > _ALWAYS_QUICK_BYTES and not _parses_in_time(parser, data):
        raise Unreadable
    root = parser.parse(data).root_node
    if root.has_error:
        raise Unreadable
    return root


def _parses_in_time(parser: Parser, data: bytes) -> bool:
    """Recovery from thousands of syntax errors is quadratic, so a trial run ends the input when its time is up."""
    deadline = time.thread_time() + 0.3 + len(data) * _SECONDS_PER_BYTE
    parser.parse(lambda at, _: data[at : at + 256] if time.thread_time() < deadline else b"")
    return time.thread_time() < deadline


def text(node: Node | None) -> str:
    return (node.text or b"").decode(errors="replace") if node else ""


def part(node: Node | None, *fields: str) -> Node | None:
    for name in fields:
        node = node.child_by_field_name(name) if node else None
    return node


def items(node: Node | None) -> list[Node]:
    return [child for child in node.named_children if not child.type.endswith("comment")] if node else []


def descend(node: Node, stop_at: frozenset[str] = frozenset()) -> Iterator[Node]:
    """In source order. A node of `stop_at` is given, and what is inside it is not."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        if node.type not in stop_at:
            pending.extend(reversed(node.named_children))


def tokens(*nodes: Node | None, leave_out: frozenset[str] = frozenset()) -> Tokens:
    found: list[str] = []
    pending = [node for node in reversed(nodes) if node]
    while pending:
        node = pending.pop()
        kind = node.type
        if kind in _IGNORED or kind in leave_out:
            continue
        if node.is_named and (kind in _STRINGS or (kind == "template_string" and node.named_child_count < 2)):
            found.append(LITERAL + "'" + text(node)[1:-1].replace("\\'", "'").replace('\\"', '"') + "'")
        elif kind in _ATOMS or kind == "string_fragment":
            sign = "-" if kind in _NUMBERS and found and found[-1] == SYNTAX + "-" else ""
            found.append(LITERAL + sign + text(node))
        elif node.child_count:
            pending.extend(reversed(node.children))
        else:
            found.append(text(node) if node.is_named else SYNTAX + kind)
    return tuple(found)


def truth(code: Tokens) -> bool | None:
    """Of a condition; None when it depends on the code under test."""
    for operator, decisive in ((":||", True), (":&&", False)):
        if operator in code:
            cut_first, cut_last = code.index(operator), len(code) - code[::-1].index(operator)
            # Tokens have no brackets, so only a constant at either end is sure to be an operand of the whole.
            is_mixed = ":||" in code and ":&&" in code
            ends = (truth(code[:cut_first]), truth(code[cut_last:]))
            return decisive if decisive in ends and not (is_mixed and not decisive) else None
    if len(code) == 1 and code[0].startswith(LITERAL):
        return code[0][1:] not in _FALSY
    if len(code) == 2 and code[0] == ":!":
        inner = truth(code[1:])
        return None if inner is None else not inner
    middle = len(code) // 2
    if code and code[middle] in (":==", ":===", ":!=", ":!==") and is_same(code[:middle], code[middle + 1 :]):
        return code[middle].startswith(":=")
    return None


def is_same(left: Tokens, right: Tokens) -> bool:
    return bool(left) and left == right
