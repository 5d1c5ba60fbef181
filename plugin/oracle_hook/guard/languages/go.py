"""Tests for `go test`, with or without testify."""

import re

from tree_sitter import Node

from oracle_hook.guard.described import SKIPPED, Function, Mark, Module, Reach, Step, Strength, Tokens
from oracle_hook.guard.languages.syntax import descend, is_same, items, parse, part, text, tokens, truth
from oracle_hook.guard.languages.syntax_body import BodyReader, arguments, called_name, callee

_TEST_NAME = re.compile(r"(?:Test|Fuzz|Example)(?![a-z])")
_BUILD_TAG = re.compile(r"//(?:go:build| \+build) (.*)")
_FAILING = {"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"}
_TESTIFY = {"assert", "require", "Assert", "Require", "suite"}


def describe(path: str, source: str) -> Module:
    declarations = parse(source, "tree_sitter_go").named_children
    variables = {
        text(part(spec, "name")): value
        for node in declarations
        if node.type == "var_declaration"
        for spec in descend(node, frozenset({"var_spec"}))
        for value in items(part(spec, "value"))[:1]
    }
    module = Module()
    marks = _build_marks(declarations)
    for node in declarations:
        if node.type not in ("function_declaration", "method_declaration"):
            continue
        name = text(part(node, "name"))
        function = Function(path, (name,), f"{path}::{name}")
        _GoBody(function, variables, node).read(part(node, "body"), Reach())
        if name == "TestMain" and "Run" not in tokens(node) and not _passes_on(node):
            marks.append(Mark("never started by TestMain"))
        elif _TEST_NAME.match(name) and name != "TestMain":
            function.is_collected = path.endswith("_test.go")
            if name.startswith("Example") and (output := text(node).partition("// Output:")[2]):
                function.steps.append(Step(("=" + " ".join(output.split()),), Reach(), asserts="exact"))
            module.tests.append(function)
        else:
            module.helpers[name] = function
    for test in module.tests:
        test.marks += marks
    return module


def _passes_on(function: Node) -> bool:
    parameters = tokens(part(function, "parameters"))
    return bool(parameters) and parameters[0] in tokens(part(function, "body"))


def _build_marks(declarations: list[Node]) -> list[Mark]:
    for node in declarations:
        if node.type != "comment":
            break
        if found := _BUILD_TAG.match(text(node)):
            return [Mark("left out by a build tag", is_conditional=found[1].strip() != "ignore")]
    return []


class _GoBody(BodyReader):
    TABLES = frozenset({"literal_value"})

    def __init__(self, function: Function, variables: dict[str, Node], definition: Node) -> None:
        super().__init__(function, variables)
        self.handles = {"t"} | {
            text(part(node, "name"))
            for node in descend(definition)
            if node.type == "parameter_declaration" and "testing." in text(part(node, "type"))
        }
        self.suite = text(part(next(iter(items(part(definition, "receiver"))), None), "name"))

    def _receiver(self, call: Node) -> str:
        operand = part(callee(call), "operand")
        return called_name(operand) if operand and operand.type == "call_expression" else text(operand)

    def fails(self, node: Node) -> bool:
        if node.type != "call_expression":
            return False
        name = called_name(node)
        return name == "panic" or (name in _FAILING and self._receiver(node) in {*self.handles, "T", "log"})

    def claim(self, calls: list[Node]) -> tuple[Strength, bool] | None:
        for call in calls:
            name, receiver = called_name(call), self._receiver(call)
            is_own = receiver and receiver == self.suite and name.startswith(("Equal", "True", "False", "No", "Error"))
            if receiver not in _TESTIFY and not is_own:
                continue
            values = [tokens(value) for value in arguments(call) if text(value) not in self.handles]
            if name in ("True", "False"):
                return "exact", bool(values) and truth(values[0]) is (name == "True")
            if name in ("NoError", "NotNil", "NotEmpty", "NotZero", "NotEqual"):
                return "incidental" if name == "NoError" else "loose", False
            if name != "New":
                return "exact", name.startswith("Equal") and len(values) > 1 and is_same(values[0], values[1])
        return None

    def guard_strength(self, condition: Tokens) -> Strength:
        is_error_check = condition[1:] == (":!=", "=nil") and "err" in condition[0].lower()
        return "incidental" if is_error_check else "exact"

    def skip(self, calls: list[Node]) -> Mark | None:
        return Mark(SKIPPED) if calls and self._skips(calls[0]) else None

    def _skips(self, call: Node) -> bool:
        return called_name(call) in ("Skip", "Skipf", "SkipNow") and self._receiver(call) in {*self.handles, "T"}

    def lends_test(self, calls: list[Node]) -> bool:
        return any(text(value) in self.handles for call in calls[:1] for value in arguments(call)[:1])

    def binding(self, node: Node) -> tuple[str, Node] | None:
        if node.type == "var_declaration" and items(node):
            names, values = [part(items(node)[0], "name")], items(part(items(node)[0], "value"))
        else:
            names, values = [*items(part(node, "left"))], items(part(node, "right"))
        return (text(names[0]), values[0]) if names and values else None
