"""GitHub's `${{ }}` expressions, as far as they can be told without a run. None stands for a value that cannot."""

import re
from collections.abc import Callable, Mapping
from typing import Any

from oracle_hook.detect.sources.base import SECRET, UNKNOWN
from oracle_hook.text import regex

Contexts = Mapping[str, Any]

_EXPRESSION = regex(r"\$\{\{(.{0,2000}?)\}\}", re.DOTALL)
_TOKEN = regex(r"'(?:[^']|'')*+'|&&|\|\||[=!<>]=|[\w.*-]+|\S")
_ONLY_A_SECRET = regex(r"\s*secrets\.[^=]*")  # a comparison only tells whether it is set
_IS_FOR_A_TAG = regex(
    r"(?:startsWith|contains)\( ?github\.(?:event\.)?ref, ?'(?:refs)?/?tags[^']*+' ?\)", re.IGNORECASE
)
_MOST_TOKENS = 200
_LONGEST_VALUE = 2000
_COMPLETE = ("matrix", "inputs")  # what these lack is empty; of the others we know only a part
_STATUSES = {"success": "true", "always": "true", "failure": "false", "cancelled": "false"}
_TESTS: dict[str, Callable[[str, str], bool]] = {
    "==": str.__eq__,
    "!=": str.__ne__,
    "contains": str.__contains__,
    "startswith": str.startswith,
    "endswith": str.endswith,
}


def filled(text: str, contexts: Contexts) -> str:
    def value(expression: re.Match[str]) -> str:
        found = _evaluate(expression[1], contexts)
        if found is None or len(found) > _LONGEST_VALUE:
            return SECRET if _ONLY_A_SECRET.fullmatch(expression[1]) else UNKNOWN
        return found

    return _EXPRESSION.sub(value, text)


def truth_of(condition: str, contexts: Contexts) -> bool | None:
    return _truth(_evaluate(_EXPRESSION.sub(r"(\1)", condition), contexts))


def _evaluate(expression: str, contexts: Contexts) -> str | None:
    tokens = _TOKEN.findall(_IS_FOR_A_TAG.sub("(github.ref_type == 'tag')", expression))
    if len(tokens) > _MOST_TOKENS:
        return None
    reader = _Reader(tokens, contexts)
    value = reader.either()
    return None if reader.waiting else value


def _truth(value: str | None) -> bool | None:
    return None if value is None else value not in ("", "false", "0")


def _tested(name: str, left: str | None, right: str | None) -> str | None:
    if left is None or right is None or name not in _TESTS:
        return None
    return str(_TESTS[name](left.lower(), right.lower())).lower()


class _Reader:
    def __init__(self, tokens: list[str], contexts: Contexts) -> None:
        self.waiting, self._contexts = tokens[::-1], contexts

    def _take(self, *tokens: str) -> str | None:
        return self.waiting.pop() if self.waiting and self.waiting[-1] in tokens else None

    def either(self) -> str | None:
        left = self._both()
        while self._take("||"):
            right = self._both()
            if _truth(left) is False:
                left = right
        return left

    def _both(self) -> str | None:
        left = self._comparison()
        while self._take("&&"):
            right = self._comparison()
            if _truth(left) or (left is None and _truth(right) is False):
                left = right
        return left

    def _comparison(self) -> str | None:
        left = self._operand()
        while operator := self._take("==", "!=", "<", ">", "<=", ">="):
            left = _tested(operator, left, self._operand())
        return left

    def _operand(self) -> str | None:
        token = self.waiting.pop() if self.waiting else ""
        if token == "!":
            return {True: "false", False: "true", None: None}[_truth(self._operand())]
        if token == "(":
            value = self.either()
            self._take(")")
            return value
        if self._take("("):
            return self._call(token.lower())
        if token.startswith("'"):
            return token[1:-1].replace("''", "'")
        if token in ("true", "false") or token[:1].isdigit():
            return token
        return "" if token == "null" else self._look_up(token)

    def _call(self, name: str) -> str | None:
        arguments = []
        while self.waiting and not self._take(")"):
            arguments.append(self.either())
            self._take(",")
        if name == "format" and arguments and None not in arguments:
            template, *values = map(str, arguments)
            places = {f"{{{number}}}": value for number, value in enumerate(values)}
            return re.sub(r"\{\d\}", lambda place: places.get(place[0], ""), template, count=10)[: _LONGEST_VALUE + 1]
        if name == "fromjson" and len(arguments) == 1:  # as text, a list still serves `contains`
            return arguments[0]
        return _tested(name, *arguments) if len(arguments) == 2 else _STATUSES.get(name)

    def _look_up(self, path: str) -> str | None:
        context, *keys = path.replace("github.event.inputs.", "inputs.").split(".")
        value = self._contexts.get(context)
        for key in keys:
            if not isinstance(value, Mapping):
                return None
            value = value.get(key, "" if context in _COMPLETE else None)
        is_known = isinstance(value, str) and not any(mark in value for mark in ("${{", UNKNOWN, SECRET))
        return value if is_known else None
