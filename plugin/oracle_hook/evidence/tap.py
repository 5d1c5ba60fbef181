"""Reads TAP 12 to 14, from a report file or from a check's output.

A stream is a plan (`1..3`) and its points (`ok 1 - name`). A YAML block or comments may follow a point to explain it,
so a point is closed only when the next thing begins. Subtests are indented and come before their parent's point, unless
the parent opens a brace. Several streams may follow each other, and a runner may claim one as its own dialect.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Protocol

from oracle_hook.evidence.model import Evidence, Places, Tally, Where, merge, tidy, tidy_name
from oracle_hook.results import Failure, Outcome, TestId
from oracle_hook.text import clip, counted, one_line, regex

WAKE_WORDS = ("TAP version ", "# Subtest: ", "ok 1", "1..")
_STARTS = ("ok", "not ok", "1..", "#", "TAP version ", "Bail out!", "---", "}")
_PLAN = regex(r"1\.\.(\d{1,9}) *(?:#.*)?")
_SUBTEST = "# Subtest: "
_MAX_VALUE_LINES = 60
_MAX_YAML_LINES = 1000
_MAX_COMMENTS = 40
# One space only before an unnumbered name: go's `ok      package` is no test point.
_POINT = regex(r"(not )?ok(?: +(\d{1,9})(?: +|$)| (?! )|$)(?:-(?: |$))?(.*)")
_DIRECTIVE = regex(r"(?:^|(?<=\s))# *(?:(skip\w*|todo)\b|time=)", re.IGNORECASE)
_ESCAPED = regex(r"\\([\\#])")
_KEY = regex(r"([A-Za-z_]\w*):(?: +|$)(.*)")
_AT_FILE = regex(r"^file(?:Name)?: (.+)", re.MULTILINE)
_AT_LINE = regex(r"^line(?:Number)?: (\d{1,9})", re.MULTILINE)
_VALUES = ("expected", "wanted", "expect", "actual", "found", "got")


@dataclass
class TapPoint:
    """One test point, with the YAML block or the comments that explain it."""

    indent: int
    ok: bool
    number: int  # 0 for none
    name: str
    excused: bool  # SKIP or TODO
    yaml: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)  # comments
    after: list[str] = field(default_factory=list)

    @cached_property
    def fields(self) -> dict[str, str]:
        """The block's top-level keys, each with its value as text."""
        values: dict[str, list[str]] = {}
        lines: list[str] = []
        for line in self.yaml:
            if key := _KEY.fullmatch(line):
                lines = values[key[1]] = [] if key[2] in ("", "|", "|-", "|+", ">", ">-") else [key[2]]
            else:
                lines.append(line.removeprefix("  "))
        return {key: "\n".join(lines) for key, lines in values.items()}

    @property
    def outcome(self) -> Outcome:
        if self.excused:
            return "skipped"
        return "passed" if self.ok else "failed"

    def value(self, key: str) -> str:
        return _unquoted(self.fields.get(key, ""))

    def message(self) -> str:
        fields = self.fields
        stated = self.value("error") or self.value("message")
        values = [f"{key}: {one_line(fields[key], 150)}" for key in _VALUES if fields.get(key)]
        rest = values or [fields.get("diff") or fields.get("data", "")]
        return tidy("\n".join([clip(stated, 650), *rest, *self.after])) or "not ok"

    def failure(self, places: Places) -> Failure:
        file, line = None, None
        at = self.fields.get("at", "")
        if (at_file := _AT_FILE.search(at)) and (at_line := _AT_LINE.search(at)):
            file, line = places.exact_file(_unquoted(at_file[1])), int(at_line[1])
        stack = "\n".join([at, self.fields.get("stack", ""), *self.after])
        return places.failure_from_trace(self.message(), stack, file, line)


def _unescaped(name: str) -> str:
    return _ESCAPED.sub(r"\1", name).strip()


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"`" and "\n" not in value:
        return value[1:-1].replace(f"\\{value[0]}", value[0]).replace("\\\\", "\\")
    return value


class TapDialect(Protocol):
    """Takes over the streams of a runner whose points say more than TAP defines."""

    def claims(self, point: TapPoint) -> bool:
        """Asked of a point that a `# Subtest:` line announced. If so, it gets the rest of the stream."""

    def add_point(self, point: TapPoint, parents: Sequence[str]) -> None: ...

    def conclude(self, ended: bool) -> Evidence | None:
        """None if it claimed no stream."""


DialectMaker = Callable[[Where], TapDialect]


@dataclass
class _TapResult:
    names: list[str]  # innermost first
    outcome: Outcome | None  # None for a suite
    failure: Failure | None = None


@dataclass
class _Level:
    """Subtests, which come before the point that names their parent."""

    indent: int
    results: list[_TapResult] = field(default_factory=list)
    points: int = 0


class TapReader:
    def __init__(self, where: Where, dialects: Sequence[DialectMaker] = ()) -> None:
        self.shortfall: str | None = None  # after `finish`: why the stream seems cut off
        self._places = Places(where)
        self._tally = Tally()
        self._dialects = [make(where) for make in dialects]
        self._dialect: TapDialect | None = None  # of the open stream
        self._recognised = self._bailed_out = False
        self._stream_open = self._plan_came_last = False
        self._plan: int | None = None
        self._top = _Level(0)
        self._levels: list[_Level] = []
        self._announced: dict[int, str] = {}  # by indent: parents whose point has not come yet
        self._braced: list[TapPoint] = []  # parents written first, as `ok 1 - name {`
        self._point: TapPoint | None = None  # the last one, whose explanation may follow
        self._yaml_indent: int | None = None
        self._value_lines = 0
        self._comments: list[str] = []

    @property
    def quoting(self) -> bool:
        return self._recognised and self._yaml_indent is not None

    def read_line(self, line: str) -> None:
        text = line.lstrip(" ")
        if self._yaml_indent is None and not text.startswith(_STARTS):
            return
        indent, text = len(line) - len(text), text.rstrip()
        if self._read_yaml(line, text, indent):
            return
        if text.startswith("#"):
            self._read_comment(text, indent)
        elif found := _POINT.fullmatch(text):
            self._read_point(found, indent)
        elif text == "}" and self._braced and self._braced[-1].indent == indent:
            self._close_point()
            self._point = self._braced.pop()
        elif text.startswith("Bail out!") and self._recognised:
            self._close_point()
            self._bailed_out = True
            self._tally.failures.append(Failure(None, tidy(text)))
        elif indent == 0 and text.startswith("TAP version "):
            self._close_stream()
            self._recognised = self._stream_open = True
        elif indent == 0 and (plan := _PLAN.fullmatch(text)):
            if self._plan is not None:
                self._close_stream()
            self._close_point()
            self._plan, self._stream_open = int(plan[1]), True
            self._plan_came_last = self._top.points > 0
            self._recognised |= self._plan_came_last or self._plan == 0

    def _read_yaml(self, line: str, text: str, indent: int) -> bool:
        if not self._point:
            return False
        if self._yaml_indent is None:
            if text == "---" and indent > self._point.indent and not self._point.yaml:
                self._yaml_indent = indent
            return text == "---"
        if text and indent < self._yaml_indent:
            self._yaml_indent = None
            return False
        if text == "..." and indent == self._yaml_indent:
            self._yaml_indent = None
        else:
            # Each value has its own limit, so that a long diff does not cost the stack that follows it.
            self._value_lines = 0 if text and indent == self._yaml_indent else self._value_lines + 1
            if self._value_lines <= _MAX_VALUE_LINES and len(self._point.yaml) < _MAX_YAML_LINES:
                self._point.yaml.append(line[self._yaml_indent :].rstrip())
        return True

    def _read_comment(self, text: str, indent: int) -> None:
        if text.startswith(_SUBTEST):
            self._close_point()
            self._announced[indent] = _unescaped(text.removeprefix(_SUBTEST))
            return
        comments = self._point.after if self._point and not self._point.yaml else self._comments
        if len(comments) >= _MAX_COMMENTS:
            del comments[_MAX_COMMENTS // 2]
        comments.append(text[1:].removeprefix(" "))

    def _read_point(self, found: re.Match[str], indent: int) -> None:
        name, *directive = _DIRECTIVE.split(found[3], maxsplit=1)
        point = TapPoint(indent, not found[1], int(found[2] or 0), _unescaped(name), excused=any(directive[:1]))
        self._close_point()
        if self._plan_came_last:  # so this is the next stream
            announced = self._announced
            self._close_stream()
            self._announced = announced
        counts_on = point.number == self._top.points + 1 and (self._top.points > 0 or not point.ok)
        self._recognised |= self._plan is not None or counts_on
        self._stream_open = True
        point.before, self._comments = self._comments, []
        if point.name.endswith(" {") and point.indent not in self._announced:
            point.name = point.name.removesuffix(" {")
            self._braced.append(point)
        else:
            self._point = point

    def _close_point(self) -> None:
        point, self._point, self._yaml_indent = self._point, None, None
        if not point:
            return
        if self._announced.pop(point.indent, None) is not None and not self._dialect:
            self._dialect = next((dialect for dialect in self._dialects if dialect.claims(point)), None)
        if self._dialect:
            self._top.points += not point.indent
            self._dialect.add_point(point, self._parents(point.indent))
        else:
            self._add_point(point)

    def _parents(self, indent: int) -> list[str]:
        return [name for own, name in sorted(self._announced.items()) if own < indent]

    def _add_point(self, point: TapPoint) -> None:
        children: list[_TapResult] = []
        while self._levels and self._levels[-1].indent > point.indent:
            children = self._levels.pop().results + children
        if point.indent and not (self._levels and self._levels[-1].indent == point.indent):
            self._levels.append(_Level(point.indent))
        level = self._levels[-1] if point.indent else self._top
        level.points += 1
        name = point.name or f"test {point.number or level.points}"
        for child in children:
            child.names.append(name)
            if point.excused and child.failure:
                child.outcome, child.failure = "skipped", None
        result = _TapResult([name], None if children else point.outcome)
        if point.outcome == "failed" and not any(child.failure for child in children):
            result.failure = point.failure(self._places)
        if point.indent:
            level.results += [*children, result]
        else:
            self._record([*children, result])

    def _record(self, results: list[_TapResult]) -> None:
        for result in results:
            name = " > ".join(reversed(result.names))
            if result.outcome:
                self._tally.add(tidy_name(name), result.outcome, result.failure)
            elif result.failure:
                self._tally.add_error(replace(result.failure, id=name, kind="error"))

    def _close_stream(self) -> None:
        self._close_point()
        while self._braced:
            self._point = self._braced.pop()
            self._close_point()
        for level in self._levels:  # their parents never ended
            parents = self._parents(level.indent)[::-1]
            for result in level.results:
                result.names += parents
            self._record(level.results)
        if self._stream_open and self._plan != self._top.points and not self._bailed_out:
            plan = "no plan" if self._plan is None else f"a plan of {self._plan:,}"
            self.shortfall = f"{counted(self._top.points, 'result')} for {plan}"
        self._plan, self._top, self._levels, self._announced = None, _Level(0), [], {}
        self._stream_open = self._plan_came_last = False
        self._dialect = None

    def finish(self) -> Evidence | None:
        self._close_stream()
        if not self._recognised:
            return None
        if self.shortfall:
            self._tally.failures.append(Failure(None, f"The TAP output is incomplete: {self.shortfall}."))
        ended = not (self.shortfall or self._bailed_out)
        parts = [evidence for dialect in self._dialects if (evidence := dialect.conclude(ended))]
        if not parts or self._tally.tests:
            return merge([*parts, self._tally.evidence(ran_to_end=ended, names_all_tests=True)])
        return merge([*parts, Evidence(self._tally.failures)])


def completed_by_tap(own: Evidence, general: Evidence) -> Evidence:
    """What a runner's reader made of its TAP, and what only `TapReader` saw: other points, and a broken plan."""

    def title(id: str) -> str:
        test = TestId.parse(id, " > ")
        return test.name or test.file

    taken = Counter((title(id), outcome) for id, outcome in own.tests.items())
    rest, repeated = Tally(), set()
    for id, outcome in general.tests.items():
        if taken[title(id), outcome]:
            taken[title(id), outcome] -= 1
            repeated.add(id)
        else:
            rest.add(id, outcome)
    rest.failures = [failure for failure in general.failures if failure.id not in repeated]
    whole = merge([own, rest.evidence(ran_to_end=True)])
    return replace(whole, counts=general.counts, ran_to_end=general.ran_to_end, names_all_tests=general.names_all_tests)
