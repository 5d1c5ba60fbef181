"""Reads the spec reporter of node's test runner. Its TAP is read in reports/tap.py."""

import re

from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.js_stack import position, read_frame
from oracle_hook.evidence.runners.node_tree import NodeTest, NodeTree
from oracle_hook.evidence.runners.places import Frame
from oracle_hook.evidence.runners.tally import Details
from oracle_hook.results import Outcome

_MAX_DEPTH = 50
_SPEC_RESULT = re.compile(r"([✔✖⚠▶\ufe63]) (.*) \((?:\d+\.\d+|\d+)ms\)( # .*)?")


class NodeSpecReader:
    def __init__(self, where: Where) -> None:
        self._tree = NodeTree(where)
        self._suites: list[str] = []
        self._details: Details | None = None
        self._indent = 0
        self._is_node = False  # mocha prints the same marks, with whole milliseconds
        self._awaiting: dict[str, list[NodeTest]] = {}  # the closing list gives each failure's file
        self._declared: Frame | None = None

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
            self._declared = position(line[8:])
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
        test.declared, test.details = self._declared, Details()
        return test

    def finish(self) -> Evidence | None:
        return self._tree.evidence() if self._is_node else None
