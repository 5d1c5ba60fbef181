"""node's own test runner.

It prints TAP in a pipe and its `spec` format on a terminal. Both readers are a `NodeTree`, in which children come
before their parent, as they are printed. node names only a failing test's file, so the others are looked up by title.
"""

import os
import re
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property

from oracle_hook.evidence.model import (
    MAX_FAILURES,
    MAX_NAMED_TESTS,
    Details,
    Evidence,
    Frame,
    RunReader,
    Where,
    path_of,
)
from oracle_hook.evidence.tap import TapPoint
from oracle_hook.results import Outcome
from oracle_hook.runners._javascript import JavaScriptRunner, files_of, position, read_frame, titles_of
from oracle_hook.runners.base import Selection, any_of, matches_any
from oracle_hook.settings import Tool
from oracle_hook.text import regex

_MAX_DEPTH = 50
_SPEC_RESULT = regex(r"([✔✖⚠▶\ufe63]) (.*) \((?:\d+\.\d+|\d+)ms\)( # .*)?")
_SPEC_MARK = regex(r"[✔✖⚠▶\ufe63] ")
_TITLE = regex(r"""\b(?:test|it|describe|suite)(?:\.\w+)?\(\s*(['"`])((?:\\.|(?!\1)[^\\\n]){0,300})\1""")
_MAX_BYTES = 1 << 20
_FOUND_BY_NODE = r"(?:(?:^|/)test/.*|(?:^|/)test(?:-[^/]*)?|[._-]test)\.[cm]?js$"
_CRASH_PLACE = regex(r"((?:file://)?/.+):(\d{1,9})")
_CRASH_MESSAGE = regex(r"\w*Error\b.*")
_SOURCE_FILE = regex(r".*\.[cm]?[jt]sx?")


@dataclass(slots=True)
class NodeTest:
    names: tuple[str, ...]  # its suites, then itself
    outcome: Outcome
    has_children: bool = False
    has_own_fault: bool = False  # such as a set-up that threw, which also fails its children
    details: Details | None = None
    declared: Frame | None = None
    stray_output: list[str] = field(default_factory=list)


class NodeTree(RunReader):
    def __init__(self, where: Where) -> None:
        super().__init__("node", where)
        self.nodes: list[NodeTest] = []
        self.stray_output: deque[str] = deque(maxlen=40)  # a file that crashes says why before it is listed
        self._failed = 0
        self._last_file = ""

    def add_node(self, names: tuple[str, ...], outcome: Outcome, has_children: bool) -> NodeTest:
        test = NodeTest(names, outcome, has_children)
        if outcome == "failed":
            self._failed += 1
            test.details = Details() if self._failed <= MAX_FAILURES else None
            if test.details and len(names) == 1 and _SOURCE_FILE.fullmatch(names[0]):
                test.stray_output = list(self.stray_output)
        if len(self.nodes) < MAX_NAMED_TESTS // 2 or test.details:
            self.nodes.append(test)
        else:
            self.counted[outcome] += 1
        self.stray_output.clear()
        return test

    def conclude(self, ended: bool) -> Evidence | None:
        if not self.nodes:
            return None
        all_placed, all_loaded = not self.counted, True
        family: list[NodeTest] = []  # children are printed before their parent
        for index, test in enumerate(self.nodes, 1):
            family.append(test)
            if len(test.names) > 1 and index < len(self.nodes):
                continue
            if len(family) == 1 and _SOURCE_FILE.fullmatch(test.names[0]) and self.places.file(test.names[0]):
                if test.outcome == "failed":  # a file is listed by its path when it crashed, or has no tests
                    all_loaded = False
                    self._add_crash(test)
            else:
                declared = (self.places.file(member.declared[0]) for member in reversed(family) if member.declared)
                file = self._claim(test.names[0], next(declared, None))
                all_placed &= file is not None
                self._add_family(family, file)
            family = []
        return self.evidence(names_all_tests=all_placed, ran_to_end=ended and all_loaded)

    def _add_family(self, family: list[NodeTest], file: str | None) -> None:
        explained: set[tuple[str, ...]] = set()
        for test in family:
            id = " > ".join(filter(None, [file, *test.names]))
            if test.outcome == "failed" and (test.has_own_fault or test.names not in explained):
                details = test.details or Details()
                frames = [*details.frames, *filter(None, [test.declared])]
                self.fail(id, details.message, frames, is_test=not test.has_children)
                explained.update(test.names[:depth] for depth in range(1, len(test.names)))
            elif not test.has_children:
                self.add(id, test.outcome)

    def _add_crash(self, test: NodeTest) -> None:
        details = Details()
        for text in map(str.strip, test.stray_output):
            if text.startswith("at "):
                read_frame(details, text[3:])
            elif place := _CRASH_PLACE.fullmatch(text):
                details.add_frame(path_of(place[1]), place[2])
            elif _CRASH_MESSAGE.fullmatch(text):
                details.add_line(text)
        message = details.message or (test.details.message if test.details else "")
        self.fail(self.places.file(test.names[0]), message, [*details.frames, (test.names[0], None)], is_test=False)
        self.counted["failed"] += 1

    @cached_property
    def _unclaimed(self) -> dict[str, list[str]]:
        """For each title, the files that declare it, in the order in which node runs them."""
        paths = []
        for folder in self.places.folders:
            with suppress(OSError):
                paths += [f"{folder}/{name}" for name in os.listdir(folder) if _SOURCE_FILE.fullmatch(name)]
        titles: dict[str, list[str]] = {}
        for path in sorted(paths):
            if not (re.search("test|spec", path.removeprefix(str(self.places.where.root))) and os.path.isfile(path)):
                continue
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as source:
                text = source.read(_MAX_BYTES)
                if "node:test" in text and (file := self.places.file(path)):
                    for _, title in _TITLE.findall(text):
                        titles.setdefault(re.sub(r"\\(.)", r"\1", title), []).append(file)
        return titles

    def _claim(self, title: str, known: str | None) -> str | None:
        """The file of the next top-level test or suite. `known` is what the runner said."""
        files = self._unclaimed.get(title, [])
        file = known or next((file for file in files if file >= self._last_file), files[0] if files else None)
        if file in files and len(files) > 1:
            files.remove(file)
        self._last_file = file or self._last_file
        return file


class NodeSpecReader(NodeTree):
    def __init__(self, where: Where) -> None:
        super().__init__(where)
        self._suites: list[str] = []
        self._details: Details | None = None
        self._indent = 0
        self._ended = False
        self._is_node = False  # mocha prints the same marks, with whole milliseconds
        self._awaiting: dict[str, list[NodeTest]] = {}  # the closing list gives each failure's file
        self._declared: Frame | None = None

    def read_line(self, printed: str) -> None:
        line = self._without_output(printed)
        text = line.lstrip()
        indent = len(line) - len(text)
        depth = min(indent // 2, _MAX_DEPTH)
        if result := _SPEC_RESULT.fullmatch(text):
            self._is_node |= line == printed and "." in text[result.end(2) :]  # a wrapper may label every line
            test = self._repeat(result) if self._declared else self._add(result, depth)
            self._details, self._indent, self._declared = test.details if test else None, indent + 2, None
        elif text.startswith("▶ "):
            self._suites[depth:], self._details = [text[2:]], None
        elif line.startswith("\u2139 duration_ms "):
            self._is_node, self._ended, self._details = True, True, None
        elif self._ended and line.startswith("test at "):
            self._declared = position(line[8:])
        elif self._details and (indent >= self._indent or not text):
            if text.startswith("at "):
                read_frame(self._details, text[3:])
            elif not self._details.frames:
                self._details.add_line(line[self._indent :])
        else:
            self._details = None
            self.stray_output.append(text)

    def _without_output(self, line: str) -> str:
        """Where a test's output has no newline, node's own line follows it."""
        if line.startswith(" ") or not (mark := _SPEC_MARK.search(line)):
            return line
        own = line[len(line[: mark.start()].rstrip(" ")) :]
        if result := _SPEC_RESULT.fullmatch(line, mark.start()):
            return own if "." in line[result.end(2) :] else line
        # A test may print this mark too, so it may open a suite but never close one.
        is_innermost = (len(own) - len(own.lstrip())) // 2 >= len(self._suites)
        return own if mark[0] == "▶ " and is_innermost else line

    def _add(self, result: re.Match[str], depth: int) -> NodeTest:
        mark, name, directive = result.groups()
        outcome: Outcome = "failed" if mark == "✖" else "passed"
        if directive or mark in "\ufe63⚠":
            outcome = "skipped"
        has_children = self._suites[depth : depth + 1] == [name]
        del self._suites[depth:]
        test = self.add_node((*self._suites, name), outcome, has_children)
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
        return self.conclude(self._ended) if self._is_node else None


class NodeTapDialect(NodeTree):
    def claims(self, point: TapPoint) -> bool:
        return "duration_ms" in point.fields

    def add_point(self, point: TapPoint, parents: Sequence[str]) -> None:
        names = (*parents, point.name)
        has_children = bool(self.nodes) and len(self.nodes[-1].names) > len(names)
        self.stray_output.extend(point.before)
        test = self.add_node(names, point.outcome, has_children)
        test.declared = position(point.value("location"))
        if test.details:
            test.has_own_fault = point.value("failureType") != "subtestsFailed"
            error = point.value("error")
            # A message of several lines is node's own, and already shows the values.
            for line in (error if "\n" in error else point.message()).splitlines():
                test.details.add_line(line)
            for frame in point.value("stack").splitlines():
                read_frame(test.details, frame)


class NodeRunner(JavaScriptRunner):
    name = "node"
    reader = NodeSpecReader
    wake_words = ("✔ ", "✖ ", "▶ ", "\ufe63 ")
    tap_dialect = NodeTapDialect
    program = "--test"
    no_tests_pattern = "(#|\u2139) tests 0$"
    coverage_options = r"--test-coverage-(lines|branches|functions)[= ]\d+"
    tools = (
        Tool(
            "node --test",
            "tests",
            "--test-name-pattern= --test-skip-pattern= --test-only --test-shard= --test-update-snapshots",
            "",
            "--test-reporter= --test-reporter-destination= --import= --require= -r= --loader=",
            aliases=("tsx --test",),
        ),
    )

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        if not (command := self.without_coverage(words)):
            return None
        # A subtest runs only if its parent does, so each level is named.
        if names := [name for title in titles_of(selection) for name in title]:
            command.append(f"--test-name-pattern=^{any_of(names)}$")
        return [*command, *files_of(selection)]

    def covers(self, named: Sequence[str], path: str) -> bool:
        return super().covers(named, path) and (matches_any(path, named) or bool(re.search(_FOUND_BY_NODE, path)))
