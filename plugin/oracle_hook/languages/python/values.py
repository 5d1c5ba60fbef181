"""Python expressions: their tokens, and what is known of their value without running them."""

import ast
import operator
from collections.abc import Callable, Mapping
from typing import Any

from oracle_hook.languages.model import LITERAL, SYNTAX, Tokens, negated

Bindings = Mapping[str, ast.expr]

_UNKNOWN = object()
_COMPARISONS: dict[type, Callable[[Any, Any], bool]] = {
    ast.Eq: operator.eq,
    ast.Is: operator.eq,
    ast.NotEq: operator.ne,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}


def read(*nodes: ast.AST) -> tuple[Tokens, tuple[str, ...]]:
    """The tokens, and the names that are called."""
    tokens, calls, pending = [], [], list(reversed(nodes))
    while pending:
        node = pending.pop()
        if isinstance(node, ast.Name):
            tokens.append(node.id)
        elif isinstance(node, ast.Constant):
            is_huge = isinstance(node.value, int) and node.value.bit_length() > 64  # str() refuses the longest
            tokens.append(LITERAL + (f"{node.value!r}" if not is_huge else format(node.value, "x")))
        elif isinstance(node, ast.UnaryOp) and isinstance(node.op, ast.USub) and isinstance(node.operand, ast.Constant):
            tokens.append(f"{LITERAL}-{read(node.operand)[0][0][1:]}")
        elif not isinstance(node, ast.expr_context):
            if isinstance(node, ast.Call):
                calls.append(last_name(node.func))
            name = getattr(node, "attr", None) or getattr(node, "arg", None)
            tokens.append(name or SYNTAX + type(node).__name__)
            pending.extend(reversed(list(ast.iter_child_nodes(node))))
    return tuple(tokens), tuple(filter(None, calls))


def last_name(node: ast.AST) -> str:
    match node:
        case ast.Name(id=name) | ast.Attribute(attr=name):
            return name
    return ""


def resolve(node: ast.expr, bindings: Bindings) -> ast.expr:
    for _ in range(5):
        if not (isinstance(node, ast.Name) and node.id in bindings):
            break
        node = bindings[node.id]
    return node


def _value(node: ast.expr, bindings: Bindings) -> Any:
    node = resolve(node, bindings)
    if not isinstance(node, ast.Constant | ast.UnaryOp | ast.Tuple | ast.List | ast.Dict | ast.Set):
        return _UNKNOWN
    try:
        return ast.literal_eval(node)
    except (ValueError, TypeError):
        return _UNKNOWN


def truth(node: ast.expr, bindings: Bindings) -> bool | None:
    """None when it depends on the code under test."""
    node = resolve(node, bindings)
    match node:
        case ast.UnaryOp(op=ast.Not(), operand=operand):
            return negated(truth(operand, bindings))
        case ast.BoolOp(op=op, values=values):
            decisive = isinstance(op, ast.Or)
            truths = [truth(value, bindings) for value in values]
            if decisive in truths or _holds_opposites(values):
                return decisive
            return None if None in truths else not decisive
        case ast.Compare(left=left, ops=[op], comparators=[right]):
            return _compare(resolve(left, bindings), op, resolve(right, bindings))
        case ast.Tuple(elts=items) | ast.List(elts=items) if not any(isinstance(item, ast.Starred) for item in items):
            return bool(items)
        case ast.Lambda() | ast.GeneratorExp() | ast.Call(func=ast.Name("isinstance"), args=[_, ast.Name("object")]):
            return True
        case ast.Call(func=ast.Name("range" | "bool"), args=[argument]):
            return truth(argument, bindings)
    value = _value(node, bindings)
    return None if value is _UNKNOWN else bool(value)


def _holds_opposites(values: list[ast.expr]) -> bool:
    denied = {read(v.operand)[0] for v in values if isinstance(v, ast.UnaryOp) and isinstance(v.op, ast.Not)}
    return bool(denied) and any(read(value)[0] in denied for value in values)


def _compare(left: ast.expr, op: ast.cmpop, right: ast.expr) -> bool | None:
    if isinstance(op, ast.Eq | ast.Is | ast.LtE | ast.GtE) and type(left) is type(right) and read(left) == read(right):
        return True
    first, second = _value(left, {}), _value(right, {})
    is_never_negative = isinstance(left, ast.Call) and last_name(left.func) in ("len", "abs")
    if is_never_negative and isinstance(op, ast.GtE) and second == 0:
        return True
    if isinstance(op, ast.Eq) and "ANY" in (last_name(left), last_name(right)):
        return True
    if first is _UNKNOWN or second is _UNKNOWN:
        return None
    try:
        return _COMPARISONS[type(op)](first, second)
    except TypeError:
        return None


def rows(node: ast.expr, bindings: Bindings) -> list[ast.expr]:
    """The items of a table that is written out, in place or under a name."""
    match resolve(node, bindings):
        case ast.List(elts=items) | ast.Tuple(elts=items) | ast.Set(elts=items):
            return items
        case ast.Subscript(value=table, slice=ast.Slice(lower=lower, upper=upper, step=None)):
            bounds: list[Any] = [bound and _value(bound, {}) for bound in (lower, upper)]
            if all(bound is None or isinstance(bound, int) for bound in bounds):
                return rows(table, bindings)[bounds[0] : bounds[1]]
    return []
