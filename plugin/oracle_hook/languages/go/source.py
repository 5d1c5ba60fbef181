"""Reads Go source: its outline, and tests for `go test`, with or without testify."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from oracle_hook.languages._tree_sitter import Assertion, BodyReader, arguments, called_name, is_same, tokens, truth
from oracle_hook.languages.go import Go
from oracle_hook.languages.model import Function, Mark, Module, Reach, Statement, Strength, Tokens
from oracle_hook.languages.outline import Symbol
from oracle_hook.syntax import descend, first_item, parse, part, text

_DEFINITIONS = {"function_declaration", "method_declaration", "type_spec", "type_alias", "const_spec", "var_spec"}
_BUILD_TAG = re.compile(r"//(?:go:build| \+build) (.*)")
_FAILING = {"Error", "Errorf", "Fatal", "Fatalf", "Fail", "FailNow"}
_TESTIFY = {"assert", "require", "Assert", "Require", "suite"}


def outline(path: str, source: str) -> Iterator[Symbol]:
    for node in descend(parse(source, "tree_sitter_go"), stop_at=_DEFINITIONS):
        if node.type in _DEFINITIONS:
            yield Symbol((text(part(node, "name")),), node.start_point[0], node.end_point[0])


def describe_tests(path: str, source: str) -> Module:
    declarations = parse(source, "tree_sitter_go").named_children
    variables = {}
    for node in declarations:
        if node.type == "var_declaration":
            for spec in descend(node, stop_at={"var_spec"}):
                if value := first_item(part(spec, "value")):
                    variables[text(part(spec, "name"))] = value
    module = Module()
    marks = _build_marks(declarations)
    for node in declarations:
        if node.type not in ("function_declaration", "method_declaration"):
            continue
        name = text(part(node, "name"))
        function = Function(path, (name,), f"{path}::{name}")
        _GoBody(function, variables, node).read(part(node, "body"), Reach())
        if name == "TestMain" and not _starts_tests(node):
            marks.append(Mark("never started by TestMain"))
        elif re.match(Go.test_name_pattern, name) and name != "TestMain":
            function.is_collected = Go().is_test_file(path)
            if name.startswith("Example") and (output := text(node).partition("// Output:")[2]):
                function.statements.append(Statement(("=" + " ".join(output.split()),), Reach(), asserts="exact"))
            module.tests.append(function)
        else:
            module.helpers[name] = function
    for test in module.tests:
        test.marks += marks
    return module


def _starts_tests(main: Node) -> bool:
    """A TestMain calls `Run`, or hands its parameter to another function that does."""
    parameters = tokens(part(main, "parameters"))
    return "Run" in tokens(main) or (bool(parameters) and parameters[0] in tokens(part(main, "body")))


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
        self.suite = text(part(first_item(part(definition, "receiver")), "name"))

    def _receiver(self, call: Node) -> str:
        operand = part(call, "function", "operand")
        return called_name(operand) if operand and operand.type == "call_expression" else text(operand)

    def fails(self, node: Node) -> bool:
        if node.type != "call_expression":
            return False
        name = called_name(node)
        return name == "panic" or (name in _FAILING and self._receiver(node) in {*self.handles, "T", "log"})

    def assertion(self, calls: list[Node]) -> Assertion | None:
        for call in calls:
            name, receiver = called_name(call), self._receiver(call)
            is_own = receiver and receiver == self.suite and name.startswith(("Equal", "True", "False", "No", "Error"))
            if receiver not in _TESTIFY and not is_own:
                continue
            values = [tokens(value) for value in arguments(call) if text(value) not in self.handles]
            if name in ("True", "False"):
                return Assertion("exact", bool(values) and truth(values[0]) is (name == "True"))
            if name == "NoError":
                return Assertion("incidental")
            if name in ("NotNil", "NotEmpty", "NotZero", "NotEqual"):
                return Assertion("loose")
            if name != "New":
                return Assertion("exact", name.startswith("Equal") and len(values) > 1 and is_same(*values[:2]))
        return None

    def condition_strength(self, condition: Tokens) -> Strength:
        is_error_check = condition[1:] == (":!=", "=nil") and "err" in condition[0].lower()
        return "incidental" if is_error_check else "exact"

    def skip(self, calls: list[Node]) -> Mark | None:
        is_skip = calls and called_name(calls[0]) in ("Skip", "Skipf", "SkipNow")
        return Mark("skipped") if is_skip and self._receiver(calls[0]) in {*self.handles, "T"} else None

    def lends_test(self, calls: list[Node]) -> bool:
        return any(text(value) in self.handles for call in calls[:1] for value in arguments(call)[:1])

    def binding(self, node: Node) -> tuple[str, Node] | None:
        if node.type == "var_declaration":
            name, value = part(first_item(node), "name"), first_item(part(first_item(node), "value"))
        else:
            name, value = first_item(part(node, "left")), first_item(part(node, "right"))
        return (text(name), value) if name and value else None
