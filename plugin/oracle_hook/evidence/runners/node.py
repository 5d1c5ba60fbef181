"""Reads node's test runner: the TAP that it prints into a pipe, and its spec reporter."""

import re

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.js_stack import file_path, read_frame
from oracle_hook.evidence.runners.node_tree import NodeTest, NodeTree
from oracle_hook.evidence.runners.tally import Details
from oracle_hook.results import Outcome

_MAX_DEPTH = 50
_TAP_RESULT = re.compile(r"(not )?ok \d+ - (.*?)( # (?:SKIP|TODO)\b.*)?")
_TAP_FIELD = re.compile(r"(\w+): ?(.*)")
_TAP_ESCAPE = re.compile(r"\\([#\\])")
_SPEC_RESULT = re.compile(r"([✔✖⚠▶\ufe63]) (.*) \((?:\d+\.\d+|\d+)ms\)( # .*)?")
_DECLARED = re.compile(r"(.+):(\d{1,9}):\d+")


class NodeTapReader:
    def __init__(self, where: Where) -> None:
        self._tree = NodeTree(where)
        self._names: list[str] = []
        self._test: NodeTest | None = None
        self._block_indent: int | None = None
        self._field = ""
        self._is_node = False

    @property
    def quoting(self) -> bool:
        return self._is_node and self._block_indent is not None

    def read_line(self, line: str) -> None:
        text = line.lstrip()
        indent = len(line) - len(text)
        depth = min(indent // 4, _MAX_DEPTH)
        if self._test and self._block_indent is not None:
            if indent > self._block_indent or not text:
                return self._read_value(line[self._block_indent + 2 :])
            if indent == self._block_indent and (field := _TAP_FIELD.fullmatch(text)):
                return self._read_field(self._test, field[1], field[2])
            self._block_indent = None
        if text == "---" and self._test:
            self._block_indent = indent
        elif text.startswith("# Subtest: "):
            self._names[depth:] = [_TAP_ESCAPE.sub(r"\1", text[11:])]
        elif result := _TAP_RESULT.fullmatch(text):
            outcome: Outcome = "skipped" if result[3] else "failed" if result[1] else "passed"
            names = (*self._names[:depth], _TAP_ESCAPE.sub(r"\1", result[2]))
            has_children = self._test is not None and len(self._test.names) > len(names)
            self._test = self._tree.add(names, outcome, has_children)
        elif line.startswith("# duration_ms "):
            self._tree.ended = True
        elif text.startswith("# "):
            self._tree.stray_output.append(text[2:])
        return None

    def _read_field(self, test: NodeTest, name: str, value: str) -> None:
        self._field = name
        self._is_node |= name == "duration_ms"
        if name == "location" and (place := _DECLARED.fullmatch(value[1:-1])):
            test.declared = file_path(place[1]), int(place[2])
        elif name == "error" and value != "|-":
            self._read_value(value[1:-1])

    def _read_value(self, text: str) -> None:
        details = self._test.details if self._test else None
        if details and self._field == "error":
            details.say(text)
        elif details and self._field == "stack":
            read_frame(details, text)

    def finish(self) -> Evidence | None:
        return self._tree.evidence() if self._is_node else None


class NodeSpecReader:
    def __init__(self, where: Where) -> None:
        self._tree = NodeTree(where)
        self._suites: list[str] = []
        self._details: Details | None = None
        self._indent = 0
        self._is_node = False  # mocha prints the same marks, with whole milliseconds
        self._awaiting: dict[str, list[NodeTest]] = {}  # the closing list gives each failure's file
        self._declared: re.Match[str] | None = None

    def read_line(self, line: str) -> None:
        text = line.lstrip()
        indent = len(line) - len(text)
        depth = min(indent // 2, _MAX_DEPTH)
        if result := _SPEC_RESULT.fullmatch(text):
            self._is_node |= "." in text[result.end(2) :]
            test = self._repeat(result) if self._declared else self._add(result, depth)
            self._details, self._indent, self._declared = test.details if test else None, indent + 2, None
        elif text.startswith("▶ "):
            self._suites[depth:], self._details = [text[2:]], None
        elif line.startswith("\u2139 duration_ms "):
            self._tree.ended, self._details = True, None
        elif self._tree.ended and line.startswith("test at "):
            self._declared = _DECLARED.fullmatch(line[8:])
        elif self._details and (indent >= self._indent or not text):
            if text.startswith("at "):
                read_frame(self._details, text[3:])
            elif not self._details.frames:
                self._details.say(line[self._indent :])
        else:
            self._details = None
            self._tree.stray_output.append(text)

    def _add(self, result: re.Match[str], depth: int) -> NodeTest:
        mark, name, directive = result.groups()
        outcome: Outcome = "skipped" if directive or mark in "\ufe63⚠" else "failed" if mark == "✖" else "passed"
        has_children = self._suites[depth : depth + 1] == [name]
        del self._suites[depth:]
        test = self._tree.add((*self._suites, name), outcome, has_children)
        if test.details:
            self._awaiting.setdefault(name, []).append(test)
        return test

    def _repeat(self, result: re.Match[str]) -> NodeTest | None:
        if result[3] or not self._declared or not self._awaiting.get(result[2]):
            return None
        test = self._awaiting[result[2]].pop(0)
        test.declared, test.details = (file_path(self._declared[1]), int(self._declared[2])), Details()
        return test

    def finish(self) -> Evidence | None:
        return self._tree.evidence() if self._is_node else None
