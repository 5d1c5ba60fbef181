"""The statements of a Python function: which of them assert, and whether a failure there would count."""

import ast
import re
from collections import ChainMap, Counter

from oracle_hook.languages.model import (
    ALWAYS_TRUE,
    EXPECTED_TO_FAIL,
    SKIPPED,
    SWALLOWED,
    UNREACHABLE,
    Function,
    Mark,
    Reach,
    Statement,
    Strength,
    negated,
)
from oracle_hook.languages.python.values import Bindings, last_name, read, resolve, rows, truth

FunctionNode = ast.FunctionDef | ast.AsyncFunctionDef

_ASSERTING_CALL = re.compile(r"assert[A-Z_]\w*|fail|raises|warns|deprecated_call")
_LOOSE_CALLS = {"assertTrue", "assertIsNotNone", "assertIsInstance", "assertNotEqual"}
_EQUALITY_CALLS = {"assertEqual", "assertEquals", "assertIs", "assertAlmostEqual", "assertListEqual", "assertDictEqual"}
_CATCH_ALL = {"AssertionError", "Exception", "BaseException"}
_SKIPPING_CALLS = {
    "pytest.skip": Mark(SKIPPED),
    "self.skipTest": Mark(SKIPPED),
    "pytest.xfail": Mark(EXPECTED_TO_FAIL),
    "pytest.importorskip": Mark(SKIPPED, is_conditional=True),
}


def dotted(node: ast.expr, bindings: Bindings) -> str:
    """The full name of what is called or named, through imports and aliases."""
    parts: list[str] = []
    for _ in range(20):
        node = resolve(node, bindings)
        if isinstance(node, ast.Call):
            node = node.func
        elif isinstance(node, ast.Attribute):
            parts.append(node.attr)
            node = node.value
        else:
            break
    return ".".join([last_name(node), *reversed(parts)])


def skip_in(statement: ast.stmt, bindings: Bindings) -> Mark | None:
    if isinstance(statement, ast.Raise) and statement.exc:
        return Mark(SKIPPED) if dotted(statement.exc, bindings).endswith(("SkipTest", "skip.Exception")) else None
    value = getattr(statement, "value", None)
    return _SKIPPING_CALLS.get(dotted(value, bindings)) if isinstance(value, ast.Call) else None


class PythonBody:
    def __init__(self, function: Function, bindings: Bindings) -> None:
        self.function = function
        self.outer = bindings
        self.locals: dict[str, ast.expr] = {}
        self.everything = ChainMap(self.locals, bindings)  # type: ignore[arg-type]
        self.constants: dict[str, ast.expr] = {}  # unlike a list or a call's result, these cannot change
        self.uses: Counter[str] = Counter()
        self.stores: Counter[str] = Counter()

    def read_function(self, definition: FunctionNode) -> None:
        for node in ast.walk(definition):
            if isinstance(node, ast.Name):
                (self.uses if isinstance(node.ctx, ast.Load) else self.stores)[node.id] += 1
        self.block(definition.body, Reach())

    def block(self, statements: list[ast.stmt], reach: Reach) -> Reach:
        """Returns the reach of what follows."""
        for statement in statements:
            reach = self._statement(statement, reach)
        return reach

    def _statement(self, node: ast.stmt, reach: Reach) -> Reach:
        match node:
            case ast.If() | ast.While():
                return self._branch(node, reach)
            case ast.For() | ast.AsyncFor():
                table = [read(row)[0] for row in rows(node.iter, self.everything)]
                self.function.cases += table
                self._add(reach, node.target, *([] if table else [node.iter]))
                self.block(node.body, reach.under(truth(node.iter, self.constants) is not False))
                self.block(node.orelse, reach)
            case ast.Try() | ast.TryStar():
                finally_returns = any(isinstance(last, ast.Return) for last in node.finalbody)
                swallows = finally_returns or any(map(self._swallows, node.handlers))
                self.block(node.body, reach.with_defect(SWALLOWED) if swallows else reach)
                for handler in node.handlers:
                    self.block(handler.body, reach.under(None))
                self.block(node.orelse + node.finalbody, reach)
            case ast.With() | ast.AsyncWith():
                return self._with(node, reach)
            case ast.Match():
                self._add(reach, node.subject)
                for case in node.cases:
                    self.block(case.body, reach.under(None))
            case ast.FunctionDef() | ast.AsyncFunctionDef():
                self._add(reach, *node.decorator_list, node.args)
                self.block(node.body, reach.under(bool(node.decorator_list or self.uses[node.name])))
            case ast.Pass() | ast.Import() | ast.ImportFrom() | ast.Expr(value=ast.Constant()):
                pass
            case _:
                return self._simple(node, reach)
        return reach

    def _branch(self, node: ast.If | ast.While, reach: Reach) -> Reach:
        condition = truth(node.test, self.constants)
        if condition is None and not node.orelse and self._only_fails(node.body[-1]):
            self._add(reach, node.test, asserts="exact")
            return reach
        self._add(reach, node.test)
        taken = self.block(node.body, reach.under(condition))
        other = self.block(node.orelse, reach.under(negated(condition)))
        return reach if isinstance(node, ast.While) else reach.after_if(condition, taken, other)

    def _with(self, node: ast.With | ast.AsyncWith, reach: Reach) -> Reach:
        inner = reach
        for item in node.items:
            tokens, calls = read(item.context_expr)
            name = calls[0] if calls else ""
            asserts = bool(_ASSERTING_CALL.fullmatch(name))
            if (name == "suppress" and _CATCH_ALL.intersection(tokens)) or (asserts and "AssertionError" in tokens):
                inner = reach.with_defect(SWALLOWED)
            self._add(reach, item.context_expr, asserts="exact" if asserts else None)
        following = self.block(node.body, inner)
        return following if inner is reach else reach

    def _simple(self, node: ast.stmt, reach: Reach) -> Reach:
        if mark := skip_in(node, self.outer):
            if not reach.defect:
                self.function.marks.append(mark.at(reach))
            return reach
        if assertion := self._assertion(node):
            shown, condition, strength = assertion
            is_vacuous = condition is not None and truth(condition, self.constants)
            self._add(reach.with_defect(ALWAYS_TRUE) if is_vacuous else reach, shown, asserts=strength)
        elif isinstance(node, ast.Assign) and isinstance(target := node.targets[0], ast.Name):
            if self.stores[target.id] == 1:
                self.locals[target.id] = node.value
                if isinstance(node.value, ast.Constant | ast.Name) and self.stores[last_name(node.value)] <= 1:
                    self.constants[target.id] = node.value
            self._add(reach, node, binds=target.id)
        else:
            self._add(reach, node)
        leaves = isinstance(node, ast.Return | ast.Continue | ast.Break)
        return reach.with_defect(UNREACHABLE) if leaves else reach

    def _assertion(self, node: ast.stmt) -> tuple[ast.AST, ast.expr | None, Strength] | None:
        """For an assertion: what identifies it, the condition that it states, and how much that asks."""
        match node:
            case ast.Assert(test=test):
                return test, test, _strength(test)
            case ast.Raise(exc=ast.expr() as error) if dotted(error, {}) == "AssertionError":
                return node, None, "exact"
            case ast.Expr(ast.Call() as call) | ast.Expr(ast.Await(ast.Call() as call)):
                name, arguments = last_name(call.func), call.args
                # A bare `assert_ok(...)` is a helper, and what it is worth depends on its body.
                is_helper = name.startswith("assert_") and isinstance(call.func, ast.Name)
                if is_helper or not _ASSERTING_CALL.fullmatch(name):
                    return None
                if name in _EQUALITY_CALLS and len(arguments) > 1:
                    equality = ast.Compare(arguments[0], [ast.Eq()], [arguments[1]])
                    return call if name == "assertAlmostEqual" else equality, equality, "exact"
                if name == "assertTrue" and arguments:
                    return arguments[0], arguments[0], _strength(arguments[0])
                if name == "assertFalse" and arguments:
                    negation = ast.UnaryOp(ast.Not(), arguments[0])
                    return negation, negation, "exact"
                return call, None, "loose" if name in _LOOSE_CALLS else "exact"
        return None

    def _only_fails(self, node: ast.stmt) -> bool:
        match node:
            case ast.Raise():
                return not skip_in(node, self.outer)
            case ast.Expr(ast.Call(func=func)):
                return last_name(func) == "fail"
        return False

    def _swallows(self, handler: ast.ExceptHandler) -> bool:
        if handler.type and not _CATCH_ALL.intersection(read(handler.type)[0]):
            return False
        return not any(self._only_fails(statement) or self._assertion(statement) for statement in handler.body)

    def _add(self, reach: Reach, *nodes: ast.AST, asserts: Strength | None = None, binds: str | None = None) -> None:
        tokens, calls = read(*nodes)
        self.function.statements.append(Statement(tokens, reach, calls, asserts, binds))


def _strength(test: ast.expr) -> Strength:
    match test:
        case ast.Compare(ops=[ast.IsNot() | ast.NotEq()]) | ast.BoolOp(op=ast.Or()):
            return "loose"
        case ast.Compare() | ast.BoolOp() | ast.UnaryOp():
            return "exact"
    return "loose"
