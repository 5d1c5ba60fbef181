"""Reads what a JavaScript or TypeScript config file exports, without running it."""

import re
from typing import TYPE_CHECKING, Any

from oracle_hook.folder import ProjectFiles, UnreadableFile, as_list
from oracle_hook.settings import Computed
from oracle_hook.syntax import ParseError, parse

if TYPE_CHECKING:
    from tree_sitter import Node

_MAX_NODES = 20_000
_MAX_DEPTH = 40
_WRAPPERS = ("parenthesized_expression", "as_expression", "satisfies_expression", "await_expression")


def exported(files: ProjectFiles, path: str) -> Any:
    """The value as JSON would hold it, with `Computed` for the parts that are code. Spreads are under "..."."""
    if not files.has(path):
        return {}
    if not re.search(r"\.[cm]?[jt]s$", path):
        return files.json(path)
    try:
        root = parse(files.text(path), "tree_sitter_typescript", "language_typescript")
    except ParseError:
        raise UnreadableFile(path) from None
    reader, result = _Reader(path), None
    for statement in root.named_children:
        if statement.type == "export_statement" and statement.child_by_field_name("value"):
            result = statement.child_by_field_name("value")
        for part in statement.named_children:
            if part.type == "variable_declarator":
                reader.constants[_text(part.child_by_field_name("name"))] = part.child_by_field_name("value")
            elif part.type == "assignment_expression" and _text(part.child_by_field_name("left")) == "module.exports":
                result = part.child_by_field_name("right")
    value = reader.value(result, 0)
    if isinstance(value, Computed):
        raise UnreadableFile(path)
    return value


class _Reader:
    def __init__(self, path: str) -> None:
        self._path, self._nodes = path, 0
        self.constants: dict[str, Node | None] = {}

    def value(self, node: "Node | None", depth: int) -> Any:
        self._nodes += 1
        if self._nodes > _MAX_NODES or depth > _MAX_DEPTH:
            raise UnreadableFile(self._path)
        if node is None:
            return Computed("")
        parts = [part for part in node.named_children if part.type != "comment"]
        if node.type == "object":
            return self._object(parts, depth + 1)
        if node.type == "array":
            return self._array(parts, depth + 1)
        if node.type in ("string", "regex") or (node.type == "template_string" and "${" not in _text(node)):
            return _text(node)[1:-1]
        if node.type in ("true", "false"):
            return node.type == "true"
        if re.fullmatch(r"-?\d{1,9}(\.\d+)?", text := _text(node)):
            return float(text)
        if node.type == "identifier" and text in self.constants:
            return self.value(self.constants[text], depth + 1)
        if node.type in (*_WRAPPERS, "spread_element", "return_statement") and parts:
            return self.value(parts[0], depth + 1)
        if node.type in ("arrow_function", "statement_block") and parts:
            return self.value(parts[-1], depth + 1)
        if node.type == "call_expression":
            return self._call(node, depth + 1)
        return Computed("".join(text.split()))

    def _object(self, parts: "list[Node]", depth: int) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for part in parts:
            if part.type == "pair":
                key = _text(part.child_by_field_name("key")).strip("'\"")
                found[key] = self.value(part.child_by_field_name("value"), depth)
            elif part.type == "shorthand_property_identifier":
                found[_text(part)] = self.value(self.constants.get(_text(part)), depth)
            elif part.type == "spread_element":
                spread = self.value(part, depth)
                found |= spread if isinstance(spread, dict) else {"...": [*as_list(found.get("...", [])), spread]}
        return found

    def _array(self, parts: "list[Node]", depth: int) -> list[Any]:
        found = []
        for part in parts:
            value = self.value(part, depth)
            found += as_list(value) if part.type == "spread_element" else [value]
        return found

    def _call(self, node: "Node", depth: int) -> Any:
        name, arguments = _text(node.child_by_field_name("function")), node.child_by_field_name("arguments")
        values = self._array([a for a in arguments.named_children if a.type != "comment"], depth) if arguments else []
        if name == "globalIgnores" and values:
            return {"ignores": values[0]}
        if name == "mergeConfig" and values and isinstance(values[-1], dict):
            return {**values[-1], "...": values[:-1]}
        if re.search(r"[cC]onfig$|^defineProject$", name) and values:
            return values[0] if len(values) == 1 else values
        return Computed("".join(_text(node).split()))


def _text(node: "Node | None") -> str:
    return node.text.decode(errors="replace")[:1000] if node and node.text else ""
