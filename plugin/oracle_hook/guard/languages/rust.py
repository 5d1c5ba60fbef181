"""Tests for `cargo test`, in files of their own and in modules beside the source."""

from tree_sitter import Node

from oracle_hook.guard import paths
from oracle_hook.guard.described import EXPECTED_TO_FAIL, SKIPPED, Function, Mark, Module, Reach, Strength, Tokens
from oracle_hook.guard.languages.syntax import descend, is_same, items, parse, part, text, tokens, truth
from oracle_hook.guard.languages.syntax_body import BodyReader, called_name

_TEST_ATTRIBUTES = {"test", "rstest", "test_case", "quickcheck", "wasm_bindgen_test"}
_ALWAYS_OFF = {("cfg", "any"), ("cfg", "=false"), ("cfg", "FALSE"), ("cfg", "not", "test"), ("cfg", "not", "all")}


def describe(path: str, source: str) -> Module:
    module = Module()
    production: list[str] = []
    _read_module(
        parse(source, "tree_sitter_rust"), Function(path, (), ""), paths.is_test_code(path), module, production
    )
    module.source = tuple(production)
    return module


def _read_module(body: Node, scope: Function, is_test_code: bool, module: Module, production: list[str]) -> None:
    constants = {text(part(n, "name")): value for n in items(body) if (value := part(n, "value"))}
    attributes: list[Tokens] = []
    for node in items(body):
        if node.type == "attribute_item":
            attributes.append(tokens(*items(node)))
            continue
        if node.type == "inner_attribute_item":
            scope.marks += _marks([tokens(*items(node))])
        names = (*scope.names, text(part(node, "name")))
        item = Function(scope.path, names, "::".join((scope.path, *names)), marks=scope.marks + _marks(attributes))
        is_for_tests = is_test_code or any(code[:1] == ("cfg",) and "test" in code for code in attributes)
        is_test = any(_name(code) in _TEST_ATTRIBUTES for code in attributes)
        if node.type == "mod_item" and (inner := part(node, "body")):
            _read_module(inner, item, is_for_tests or names[-1] in ("test", "tests"), module, production)
        elif node.type == "function_item" and (is_test or is_for_tests):
            _RustBody(item, constants).read(part(node, "body"), Reach())
            item.cases += [code[1:] for code in attributes if code[:1] in (("case",), ("test_case",))]
            if is_test:
                module.tests.append(item)
            else:
                item.marks = []
                module.helpers[item.name] = item
        elif is_for_tests and node.type in ("macro_invocation", "expression_statement"):
            module.macros.add(tokens(node))
        elif not is_for_tests:
            production += [*(token for code in attributes for token in code), *tokens(node)]
        attributes = []


def _name(attribute: Tokens) -> str:
    """`test` for both `test` and `tokio::test(flavor = ...)`."""
    return attribute[2] if attribute[1:2] == (":::",) and len(attribute) > 2 else "".join(attribute[:1])


def _marks(attributes: list[Tokens]) -> list[Mark]:
    marks = []
    for code in attributes:
        name = _name(code)
        if name == "ignore" or (name == "cfg_attr" and "ignore" in code):
            marks.append(Mark(SKIPPED, is_conditional=name != "ignore"))
        elif name == "should_panic":
            marks.append(Mark(EXPECTED_TO_FAIL, hides_failure=True))
        elif name == "cfg" and code != ("cfg", "test"):
            marks.append(Mark("left out by #[cfg]", is_conditional=code not in _ALWAYS_OFF))
    return marks


def _macro_arguments(call: Node) -> list[Tokens]:
    groups: list[list[Node]] = [[]]
    for child in call.children[-1].children:
        if child.type == ",":
            groups.append([])
        else:
            groups[-1].append(child)
    return [tokens(*group) for group in groups]


class _RustBody(BodyReader):
    TABLES = frozenset({"array_expression", "token_tree"})

    def rows(self, table: Node | None) -> list[Tokens]:
        named = table and (self.locals.get(text(table).lstrip("&")) or table)
        if named and named.type == "macro_invocation":
            return [row for row in _macro_arguments(named) if row]
        return super().rows(table)

    def fails(self, node: Node) -> bool:
        return node.type == "macro_invocation" and called_name(node) in ("panic", "unreachable")

    def claim(self, calls: list[Node]) -> tuple[Strength, bool] | None:
        for call in calls:
            name = called_name(call).removeprefix("debug_")
            if call.type == "macro_invocation" and name.startswith(("assert", "prop_assert")):
                first, second, *_ = *_macro_arguments(call), ()
                if name == "assert":
                    return "exact" if ":==" in first or ":!" in first else "loose", truth(first) is True
                return "loose" if name == "assert_ne" else "exact", name == "assert_eq" and is_same(first, second)
        return ("exact", False) if any(called_name(call) in ("unwrap_err", "expect_err") for call in calls) else None

    def swallows(self, calls: list[Node]) -> bool:
        return bool(calls) and called_name(calls[0]) == "catch_unwind"

    def called_names(self, calls: list[Node]) -> tuple[str, ...]:
        """A macro's arguments are not parsed: there, a call is a name with brackets after it."""
        inside = [
            text(before)
            for call in calls
            if call.type == "macro_invocation"
            for node in descend(call)
            if node.type == "token_tree"
            for before, after in zip(node.children, node.children[1:], strict=False)
            if before.type == "identifier" and after.type == "token_tree"
        ]
        return (*(name for name in super().called_names(calls) if name != "expect"), *inside)

    def binding(self, node: Node) -> tuple[str, Node] | None:
        value = part(node, "value") if node.type == "let_declaration" else None
        return (text(part(node, "pattern")), value) if value else None
