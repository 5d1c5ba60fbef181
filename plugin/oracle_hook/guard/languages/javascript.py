"""Tests in JavaScript and TypeScript, for jest, vitest, mocha and node's runner."""

import posixpath
import re
from dataclasses import dataclass, replace

from tree_sitter import Node

from oracle_hook.guard import paths
from oracle_hook.guard.described import EXPECTED_TO_FAIL, SKIPPED, Function, Mark, Module, Reach, Step, Tokens
from oracle_hook.guard.languages.javascript_body import JavaScriptBody, chain, option_marks
from oracle_hook.guard.languages.syntax import items, parse, part, text, tokens, truth
from oracle_hook.guard.languages.syntax_body import BLOCKS, arguments

_DECLARER = re.compile(r"([xf]?)(?:(it|test|specify)|describe|suite|context)")
_MODIFIERS = {"skip", "todo", "only", "failing", "fails", "fixme", "skipIf", "runIf", "each", "for"} | {
    *("concurrent", "sequential", "serial", "shuffle", "describe")
}
_FUNCTIONS = {"arrow_function", "function_expression", "function_declaration"}
_COLLECTED = re.compile(r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?)\.\w+$|(?:^|/)(?:__tests__|test)/")
_EXTENSIONS = ("", ".js", ".ts", ".mjs", ".tsx", "/index.js", "/index.ts")


@dataclass(frozen=True)
class _Scope:
    suites: tuple[str, ...] = ()
    marks: tuple[Mark, ...] = ()
    cases: tuple[Tokens, ...] = ()
    is_focused: bool = False

    def under(self, condition: bool | None) -> "_Scope":
        return self if condition else replace(self, marks=(*self.marks, Mark(SKIPPED, condition is None)))


def describe(path: str, source: str) -> Module:
    if path.endswith(("ts", "tsx")):
        root = parse(source, "tree_sitter_typescript", "language_tsx" if path.endswith("x") else "language_typescript")
    else:
        root = parse(source, "tree_sitter_javascript")
    reader = _ModuleReader(path)
    reader.read(root, _Scope())
    for test in reader.module.tests if reader.focused else ():
        if test not in reader.focused:
            test.marks.append(Mark("shut out by .only"))
    return reader.module


class _ModuleReader:
    def __init__(self, path: str) -> None:
        self.path = path
        self.module = Module()
        self.values: dict[str, Node] = {}
        self.focused: set[Function] = set()
        self.tables = JavaScriptBody(Function(path, (), ""), self.values)

    def read(self, node: Node | None, scope: _Scope) -> None:
        if node is None or (node.type == "call_expression" and self._declare(node, scope)):
            return
        if node.type == "if_statement":
            holds = truth(tokens(part(node, "condition")))
            self.read(part(node, "consequence"), scope.under(holds))
            self.read(part(node, "alternative"), scope.under(None if holds is None else not holds))
            return
        self._remember(node)
        table = part(node, "right") if node.type == "for_in_statement" else part(node, "function", "object")
        if table:
            scope = replace(scope, cases=(*scope.cases, *self.tables.rows(table)))
        for child in items(node):
            self.read(child, scope)
            if child.type == "return_statement" and node.type in BLOCKS:
                scope = scope.under(False)

    def _remember(self, node: Node) -> None:
        name, value = text(part(node, "name")), part(node, "value") if node.type == "variable_declarator" else None
        if value:
            self.values[name] = value
        if name and (value or node).type in _FUNCTIONS:
            self.module.helpers[name] = self._function((name,), value or node)
        elif node.type == "import_statement":
            self._import(items(node)[0], part(node, "source"))
        elif value and text(part(value, "function")) == "require":
            self._import(part(node, "name"), next(iter(arguments(value)), None))

    def _import(self, names: Node | None, origin: Node | None) -> None:
        if (specifier := text(origin)[1:-1]).startswith("."):
            base = posixpath.normpath(posixpath.join(paths.folder(self.path), specifier))
            files = [base + extension for extension in _EXTENSIONS] + [base.removesuffix(".js") + ".ts"]
            self.module.imports.update({name: files for name in tokens(names) if name.isidentifier()})

    def _names(self, call: Node) -> list[str]:
        """Through an alias such as `const maybe = onCi ? it : it.skip`."""
        names = chain(call)[0]
        alias = self.values.get(names[0]) if names else None
        if alias and alias.type == "ternary_expression":
            sides = [chain(part(alias, side))[0] for side in ("consequence", "alternative")]
            return [*sides[0][:1], *["maybe"] * any("skip" in side for side in sides), *names[1:]]
        aliased = chain(alias)[0] if alias and alias.type in ("identifier", "member_expression") else []
        return aliased + names[1:] if aliased and _DECLARER.fullmatch(aliased[0]) else names

    def _declare(self, call: Node, scope: _Scope) -> bool:
        names, given = self._names(call), arguments(call)
        declarer = _DECLARER.fullmatch(names[0]) if names and given else None
        if not declarer or not {*_MODIFIERS, "maybe"}.issuperset(names[1:]):
            return False
        title = text(given[0])[1:-1] if "string" in given[0].type else " ".join(text(given[0]).split())[:200]
        marks, cases = [*scope.marks, *option_marks(call)], list(scope.cases)
        for link in chain(call)[1][:-1]:
            modifier, table = chain(link)[0][-1], part(link, "arguments")
            first = next(iter(items(table)), None) if table and table.type == "arguments" else table
            if modifier in ("each", "for"):
                cases += self.tables.rows(first)
                marks += [Mark(SKIPPED)] * bool(first and first.type == "array" and not items(first))
            elif (holds := truth(tokens(first))) is not (modifier == "runIf"):
                marks.append(Mark(SKIPPED, is_conditional=holds is None))
        if declarer[1] == "x" or {"skip", "todo", "fixme", "maybe"}.intersection(names):
            marks.append(Mark(SKIPPED, is_conditional="maybe" in names))
        if {"failing", "fails"}.intersection(names):
            marks.append(Mark(EXPECTED_TO_FAIL, hides_failure=True))
        is_focused = scope.is_focused or declarer[1] == "f" or "only" in names
        inner = _Scope((*scope.suites, title), tuple(marks), tuple(cases), is_focused)
        body = next((node for node in given if node.type in _FUNCTIONS), None)
        if declarer[2] and "describe" not in names:
            self._add_test(inner, body, given[1:])
        else:
            self.read(part(body, "body"), inner)
        return True

    def _add_test(self, scope: _Scope, body: Node | None, given: list[Node]) -> None:
        test = self._function(scope.suites, body)
        if not body and given:  # a function that is named or made elsewhere
            test.steps.append(Step(tokens(*given), Reach(), tuple(chain(given[-1])[0][-1:])))
        test.marks += [*scope.marks, *[Mark(SKIPPED)] * (not body and not given)]
        test.cases += scope.cases
        test.is_collected = bool(_COLLECTED.search(self.path))
        self.module.tests.append(test)
        if scope.is_focused:
            self.focused.add(test)

    def _function(self, names: tuple[str, ...], node: Node | None) -> Function:
        function = Function(self.path, names, " > ".join((self.path, *names)))
        JavaScriptBody(function, self.values).read(part(node, "body"), Reach())
        return function
