"""What asserts and what skips inside a JavaScript or TypeScript test."""

import re

from tree_sitter import Node

from oracle_hook.languages._tree_sitter import Assertion, BodyReader, arguments, called_name, is_same, tokens, truth
from oracle_hook.languages.model import SKIPPED, Mark, Tokens
from oracle_hook.syntax import first_item, items, part, text

_EQUALITY = re.compile(r"toBe|to(?:Strict)?Equal|(?:deep)?(?:[sS]trict)?[eE]quals?|eql|is|same")
_LOOSE = {"toBeDefined", "toBeTruthy", "ok", "truthy", "toBeInstanceOf", "toBeTypeOf", "assert"}
_CONTEXT_ASSERTION = re.compile(
    r"assert|ok|is|not|true|false|truthy|falsy|same|like|regex|match|snapshot|throws\w*|notThrows\w*|fail|\w*[eE]quals?"
)
_ASSERT_FUNCTIONS = {"assert", "strictEqual", "deepStrictEqual", "deepEqual", "equal", "ok", "throws"}
_CONTEXTS = {"t", "this", "ctx", "context", "test"}


def chain(node: Node | None) -> tuple[list[str], list[Node]]:
    """For `a.b(x).c(y)`: the names a, b and c, and the two calls, the innermost first."""
    names, calls = [], []
    while node:
        if node.type == "call_expression":
            calls.append(node)
            node = part(node, "function")
        elif node.type in ("member_expression", "subscript_expression"):
            names.append(text(part(node, "property") or part(node, "index")).strip("'\""))
            node = part(node, "object")
        else:
            names.append(text(node) if not node.child_count else "")
            break
    return names[::-1], calls[::-1]


def option_marks(call: Node) -> list[Mark]:
    """Of `{ skip: true }` and the like."""
    marks = []
    for options in arguments(call):
        for pair in items(options) if options.type == "object" else []:
            key = text(part(pair, "key") or pair).strip("'\"")
            if key in ("skip", "todo", "fails") and (holds := truth(tokens(part(pair, "value")))) is not False:
                marks.append(Mark(SKIPPED, is_conditional=holds is None))
    return marks


class JavaScriptBody(BodyReader):
    TABLES = frozenset({"array"})

    def rows(self, table: Node | None) -> list[Tokens]:
        if table and table.type == "template_string":
            return [tuple(f"={cell.strip()}" for cell in line.split("|")) for line in text(table).split("\n")[2:-1]]
        return super().rows(table)

    def fails(self, node: Node) -> bool:
        return node.type == "throw_statement"

    def assertion(self, calls: list[Node]) -> Assertion | None:
        for call in calls[:20]:  # the outermost; each link of a long chain would walk the rest again
            names, links = chain(call)
            if not names or not links:
                continue
            values = [tokens(value) for value in arguments(call)]
            if names[0] not in ("expect", "expectTypeOf") and "should" not in names[1:]:
                is_of_context = names[0] == "t" and len(names) > 1 and _CONTEXT_ASSERTION.fullmatch(names[1])
                if names[0] in _ASSERT_FUNCTIONS or is_of_context:
                    return _matcher_assertion(names, values)
            elif names[1:] in (["assertions"], ["hasAssertions"]):
                return Assertion("incidental")
            elif len(names) > 1:
                subject = tokens(*arguments(links[0])[:1])
                return _matcher_assertion(names, [subject, *values])
            elif call.parent and call.parent.type == "member_expression":
                return None if _is_uncalled_matcher(call) else Assertion("exact")
        return None

    def skip(self, calls: list[Node]) -> Mark | None:
        if not calls:
            return None
        names, _ = chain(calls[0])
        if names == ["pending"] or (len(names) == 2 and names[0] in _CONTEXTS and names[1] in ("skip", "todo")):
            first = arguments(calls[0])[:1]
            return Mark(SKIPPED, is_conditional=bool(first) and truth(tokens(*first)) is None)
        if names[-1:] == ["test"] and option_marks(calls[0]):
            return Mark(SKIPPED, is_conditional=True, is_on_cases=True)
        return None

    def swallows(self, calls: list[Node]) -> bool:
        if not calls or called_name(calls[0]) != "catch":
            return False
        return all(part(handler, "body") and not self.can_fail(handler) for handler in arguments(calls[0]))

    def binding(self, node: Node) -> tuple[str, Node] | None:
        declarator = first_item(node) if node.type.endswith("_declaration") else None
        value = part(declarator, "value")
        return (text(part(declarator, "name")), value) if value else None


def _is_uncalled_matcher(call: Node) -> bool:
    """`expect(x).toBe` checks nothing, while chai's `expect(x).to.be.true` does."""
    return bool(re.match("to[A-Z]", text(part(call.parent, "property"))))


def _matcher_assertion(names: list[str], values: list[Tokens]) -> Assertion:
    """`names` end with the matcher, and `values` are the subject and then what is expected of it."""
    matcher = names[-1]
    subject = values[0] if values else ()
    if "not" in names:
        return Assertion("loose" if _EQUALITY.fullmatch(matcher) or matcher == "toBeNull" else "exact")
    if matcher in _LOOSE:
        is_comparison = not {":==", ":===", ":!"}.isdisjoint(subject)
        return Assertion("exact" if is_comparison else "loose", truth(subject) is True)
    if _EQUALITY.fullmatch(matcher) and len(values) > 1:
        if values[1] == ("expect", ":.", "anything"):
            return Assertion("loose")
        return Assertion("exact", is_same(subject, values[1]) or (values[1] == ("=true",) and truth(subject) is True))
    return Assertion("exact")
