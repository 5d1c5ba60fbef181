"""What the languages that tree-sitter parses have in common: tokens, constant conditions and the walk over a body.

Their grammars give much the same names to statements, so one `BodyReader` follows the control flow of them all. A
subclass says what asserts, what fails and what skips in its language.
"""

from collections.abc import Mapping
from typing import ClassVar, NamedTuple

from tree_sitter import Node

from oracle_hook.languages.model import LITERAL, SYNTAX, Function, Mark, Reach, Statement, Strength, Tokens, negated
from oracle_hook.syntax import descend, first_item, items, part, text

BLOCKS = frozenset({"block", "statement_block", "statement_list"})
_WRAPPERS = {"expression_statement", "else_clause", "labeled_statement"}
_LOOPS = {"for_statement", "for_in_statement", "for_expression", "while_statement", "while_expression"}
_EXITS = {f"{word}_{kind}" for word in ("return", "continue", "break") for kind in ("statement", "expression")}
_CALLS = {"call_expression", "macro_invocation", "new_expression"}
_STRINGS = {"string", "string_literal", "raw_string_literal", "interpreted_string_literal", "char_literal"}
_NUMBERS = {"number", "int_literal", "integer_literal", "float_literal"}
_ATOMS = _NUMBERS | {"true", "false", "null", "nil", "undefined", "boolean_literal", "rune_literal", "regex"}
_IGNORED = {"comment", "line_comment", "block_comment", "type_annotation", "type_arguments", *",;(){}[]`"}
_FALSY = {"false", "0", "null", "undefined", "''"}


class Assertion(NamedTuple):
    strength: Strength
    is_always_true: bool = False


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
        elif kind in _NUMBERS and found[-1:] == [SYNTAX + "-"]:
            found.append(f"{LITERAL}-{text(node)}")
        elif kind in _ATOMS or kind == "string_fragment":
            found.append(LITERAL + text(node))
        elif node.child_count:
            pending.extend(reversed(node.children))
        else:
            found.append(text(node) if node.is_named else SYNTAX + kind)
    return tuple(found)


def truth(code: Tokens) -> bool | None:
    """Of a condition; None when it depends on the code under test."""
    for operator, decisive in ((":||", True), (":&&", False)):
        if operator in code:
            # Tokens have no brackets, so only a constant at either end is sure to be an operand of the whole.
            first = code[: code.index(operator)]
            last = code[len(code) - code[::-1].index(operator) :]
            return decisive if decisive in (truth(first), truth(last)) else None
    if len(code) == 1 and code[0].startswith(LITERAL):
        return code[0][1:] not in _FALSY
    if len(code) == 2 and code[0] == ":!":
        return negated(truth(code[1:]))
    middle = len(code) // 2
    if code and code[middle] in (":==", ":===", ":!=", ":!==") and is_same(code[:middle], code[middle + 1 :]):
        return code[middle].startswith(":=")
    return None


def is_same(left: Tokens, right: Tokens) -> bool:
    return bool(left) and left == right


def called_name(call: Node) -> str:
    target = part(call, "function") or part(call, "macro") or part(call, "constructor")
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

    def assertion(self, calls: list[Node]) -> Assertion | None:
        """The assertion that one of a statement's calls makes."""
        raise NotImplementedError

    def fails(self, node: Node) -> bool:
        """Whether this statement does nothing but fail the test."""
        raise NotImplementedError

    def binding(self, node: Node) -> tuple[str, Node] | None:
        """The name and the value that this statement assigns."""
        raise NotImplementedError

    def skip(self, calls: list[Node]) -> Mark | None:
        return None

    def lends_test(self, calls: list[Node]) -> bool:
        return False

    def swallows(self, calls: list[Node]) -> bool:
        """Whether these calls catch the failures of the functions that they are given."""
        return False

    def condition_strength(self, condition: Tokens) -> Strength:
        """How much `if CONDITION { fail }` asks."""
        return "exact"

    def called_names(self, calls: list[Node]) -> tuple[str, ...]:
        return tuple(filter(None, map(called_name, calls)))

    def rows(self, table: Node | None) -> list[Tokens]:
        """The items of a table that is written out, in place or under a name."""
        for _ in range(6):
            if table is None or table.type in self.TABLES:
                break
            if table.type == "identifier":
                table = self.locals.get(text(table)) or self.outer.get(text(table))
            else:  # `&rows`, `rows.iter()`, `[]row{...}`, `rows as const`
                table = part(table, "body") or first_item(table)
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
            self.read(part(node, "body"), reach.with_defect("swallowed") if is_lost else reach)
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
                return reach.with_defect("made unreachable")
        return reach

    def can_fail(self, block: Node) -> bool:
        return any(map(self.fails, descend(block))) or bool(self.assertion(_calls_in(block)))

    def _branch(self, node: Node, reach: Reach) -> Reach:
        head, body, other = part(node, "condition"), part(node, "consequence"), part(node, "alternative")
        code = tokens(head)
        condition = truth(code)
        self.read(part(node, "initializer"), reach)
        if body and any(map(self.fails, _statements(body))):
            vacuous = reach.with_defect("made always true") if condition is False else reach
            self._add(vacuous, head, asserts=self.condition_strength(code))
            self.read(other, reach)
            return reach
        self._add(reach, head)
        taken = self.read(body, reach.under(condition))
        rest = self.read(other, reach.under(negated(condition)))
        return reach.after_if(condition, taken, rest)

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
            self.function.add_mark(mark, reach)
            return
        if self.swallows(calls):
            reach = reach.with_defect("swallowed")
        assertion = Assertion("exact") if self.fails(node) else self.assertion(calls)
        if assertion:
            if assertion.is_always_true:
                reach = reach.with_defect("made always true")
            self._add(reach, node, assertion.strength)
            return
        name, value = self.binding(node) or (None, None)
        if name and value:
            self.locals[name] = value
        if loops := [call for call in calls if called_name(call) == "forEach"]:
            self.function.cases += self.rows(part(loops[0], "function", "object"))
        code = tokens(node, leave_out=BLOCKS)
        statement = Statement(code, reach, self.called_names(calls), binds=name, lends_test=self.lends_test(calls))
        self.function.statements.append(statement)
        for block in nodes:
            if block.type in BLOCKS:
                self.read(block, reach)

    def _add(self, reach: Reach, node: Node | None, asserts: Strength | None = None) -> None:
        if node:
            self.function.statements.append(Statement(tokens(node), reach, self.called_names(_calls_in(node)), asserts))


def _calls_in(node: Node) -> list[Node]:
    return [inner for inner in descend(node) if inner.type in _CALLS]


def _statements(node: Node) -> list[Node]:
    if node.type in BLOCKS or node.type == "expression_statement":
        return [statement for child in items(node) for statement in _statements(child)]
    return [node]
