"""The steps of a function in a tree-sitter language. A subclass says what asserts and what skips."""

from collections.abc import Mapping
from typing import ClassVar

from tree_sitter import Node

from oracle_hook.guard.described import (
    ALWAYS_TRUE,
    SWALLOWED,
    UNREACHABLE,
    Function,
    Mark,
    Reach,
    Step,
    Strength,
    Tokens,
)
from oracle_hook.guard.languages.syntax import descend, items, part, text, tokens, truth

BLOCKS = frozenset({"block", "statement_block", "statement_list"})
_WRAPPERS = {"expression_statement", "else_clause", "labeled_statement"}
_LOOPS = {"for_statement", "for_in_statement", "for_expression", "while_statement", "while_expression"}
_EXITS = {f"{word}_{kind}" for word in ("return", "continue", "break") for kind in ("statement", "expression")}
_CALLS = {"call_expression", "macro_invocation", "new_expression"}


def callee(call: Node) -> Node | None:
    return part(call, "function") or part(call, "macro") or part(call, "constructor")


def called_name(call: Node) -> str:
    target = callee(call)
    if target and target.type == "generic_function":
        target = part(target, "function")
    target = part(target, "property") or part(target, "field") or part(target, "name") or target
    return text(target) if target and not target.child_count else ""


def arguments(call: Node) -> list[Node]:
    return items(part(call, "arguments"))


class BodyReader:
    TABLES: ClassVar[frozenset[str]]  # the kinds of node whose items are cases

    def __init__(self, function: Function, outer: Mapping[str, Node]) -> None:
        self.function = function
        self.outer = outer
        self.locals: dict[str, Node] = {}

    def claim(self, calls: list[Node]) -> tuple[Strength, bool] | None:
        """Whether one of a statement's calls asserts: how much it asks, and whether it cannot fail."""
        raise NotImplementedError

    def fails(self, node: Node) -> bool:
        """Whether this statement does nothing but fail the test."""
        raise NotImplementedError

    def binding(self, node: Node) -> tuple[str, Node] | None:
        raise NotImplementedError

    def skip(self, calls: list[Node]) -> Mark | None:
        return None

    def lends_test(self, calls: list[Node]) -> bool:
        return False

    def swallows(self, calls: list[Node]) -> bool:
        """Whether these calls catch the failures of the functions that they are given."""
        return False

    def guard_strength(self, condition: Tokens) -> Strength:
        return "exact"

    def called_names(self, calls: list[Node]) -> tuple[str, ...]:
        return tuple(filter(None, map(called_name, calls)))

    def rows(self, table: Node | None) -> list[Tokens]:
        for _ in range(6):
            if table is None or table.type in self.TABLES:
                break
            if table.type == "identifier":
                table = self.locals.get(text(table)) or self.outer.get(text(table))
            else:  # `&rows`, `rows.iter()`, `[]row{...}`, `rows as const`
                table = part(table, "body") or next(iter(items(table)), None)
        return [tokens(row) for row in items(table)] if table and table.type in self.TABLES else []

    def read(self, node: Node | None, reach: Reach) -> Reach:
        """Returns the reach of what follows."""
        if node is None:
            return reach
        if node.type in BLOCKS or node.type in _WRAPPERS:
            for child in items(node):
                reach = self.read(child, reach)
        elif node.type in ("if_statement", "if_expression"):
            return self._branch(node, reach)
        elif node.type in _LOOPS:
            self._loop(node, reach)
        elif node.type == "try_statement":
            handler = part(node, "handler", "body")
            is_lost = handler is not None and not self.can_fail(handler)
            self.read(part(node, "body"), reach.with_defect(SWALLOWED) if is_lost else reach)
            self.read(handler, reach.under(None))
            self.read(part(node, "finalizer", "body"), reach)
        elif node.type.endswith(("switch_statement", "select_statement")) or node.type == "match_expression":
            self._add(reach, part(node, "value"))
            for case in items(part(node, "body") or node):
                inner = reach.under(None)
                for child in items(case):
                    inner = self.read(child, inner)
        else:
            self._simple(node, reach)
            if node.type in _EXITS:
                return reach.with_defect(UNREACHABLE)
        return reach

    def can_fail(self, block: Node) -> bool:
        nodes = list(descend(block))
        return any(map(self.fails, nodes)) or bool(self.claim([node for node in nodes if node.type in _CALLS]))

    def _branch(self, node: Node, reach: Reach) -> Reach:
        head, body, other = part(node, "condition"), part(node, "consequence"), part(node, "alternative")
        code = tokens(head)
        condition = truth(code)
        self.read(part(node, "initializer"), reach)
        if body and any(map(self.fails, _statements(body))):
            vacuous = reach.with_defect(ALWAYS_TRUE) if condition is False else reach
            self._add(vacuous, head, asserts=self.guard_strength(code))
            self.read(other, reach)
            return reach
        self._add(reach, head)
        taken = self.read(body, reach.under(condition))
        rest = self.read(other, reach.under(None if condition is None else not condition))
        if condition is not None:
            return taken if condition else rest
        return reach.under(None) if taken.defect or rest.defect else reach

    def _loop(self, node: Node, reach: Reach) -> None:
        clause = next((child for child in items(node) if child.type == "range_clause"), node)
        table = part(clause, "right") or part(clause, "value")
        rows = self.rows(table)
        self.function.cases += rows
        head = table or part(node, "condition")
        if not rows:
            self._add(reach, head)
        is_empty = table is not None and table.type in self.TABLES and not rows
        self.read(part(node, "body"), reach.under(not is_empty and truth(tokens(head)) is not False))

    def _simple(self, node: Node, reach: Reach) -> None:
        nodes = list(descend(node, BLOCKS))
        calls = [inner for inner in nodes if inner.type in _CALLS]
        if mark := self.skip(calls):
            if not reach.defect:
                self.function.marks.append(Mark(mark.what, mark.is_conditional or reach.is_conditional))
            return
        if self.swallows(calls):
            reach = reach.with_defect(SWALLOWED)
        claim: tuple[Strength, bool] | None = ("exact", False) if self.fails(node) else self.claim(calls)
        if claim:
            calls = [inner for inner in descend(node) if inner.type in _CALLS]
            reach = reach.with_defect(ALWAYS_TRUE) if claim[1] else reach
            self.function.steps.append(Step(tokens(node), reach, self.called_names(calls), claim[0]))
            return
        name, value = self.binding(node) or (None, None)
        if name and value:
            self.locals[name] = value
        if rows := next((self.rows(part(callee(c), "object")) for c in calls if called_name(c) == "forEach"), None):
            self.function.cases += rows
        code = tokens(node, leave_out=BLOCKS)
        self.function.steps.append(Step(code, reach, self.called_names(calls), None, name, self.lends_test(calls)))
        for block in nodes:
            if block.type in BLOCKS:
                self.read(block, reach)

    def _add(self, reach: Reach, node: Node | None, asserts: Strength | None = None) -> None:
        if node:
            calls = self.called_names([inner for inner in descend(node) if inner.type in _CALLS])
            self.function.steps.append(Step(tokens(node), reach, calls, asserts))


def _statements(node: Node) -> list[Node]:
    if node.type in BLOCKS or node.type == "expression_statement":
        return [statement for child in items(node) for statement in _statements(child)]
    return [node]
