"""TAP 12 to 14, from a file or from a check's output, such as that of `node --test` in a pipe."""

import re
from dataclasses import dataclass, field

from oracle_hook.evidence.merging import merge
from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.reports.places import Place, Places
from oracle_hook.evidence.reports.tally import Tally, tidy
from oracle_hook.evidence.reports.tap_point import Point, unescaped
from oracle_hook.evidence.runners.node_tap import add_node_point
from oracle_hook.evidence.runners.node_tree import NodeTree
from oracle_hook.results import Failure, Outcome
from oracle_hook.text import counted

_STARTS = ("ok", "not ok", "1..", "#", "TAP version ", "Bail out!", "---", "}")
_PLAN = re.compile(r"1\.\.(\d{1,9}) *(?:#.*)?")
_SUBTEST = "# Subtest: "
_MAX_VALUE_LINES = 60
_MAX_YAML_LINES = 1000
_MAX_COMMENTS = 40


@dataclass
class _Result:
    names: list[str]  # innermost first
    outcome: Outcome | None  # None for a suite
    problem: tuple[str, Place] | None = None


@dataclass
class _Level:
    """Subtests, which come before the point that names their parent."""

    indent: int
    results: list[_Result] = field(default_factory=list)
    points: int = 0


class TapReader:
    def __init__(self, where: Where) -> None:
        self.shortfall: str | None = None  # after `finish`: why the stream seems cut off
        self._places = Places(where)
        self._tally = Tally()
        self._node = NodeTree(where)
        self._recognised = self._bailed_out = False
        self._stream_open = self._stream_is_nodes = self._plan_came_last = False
        self._plan: int | None = None
        self._top = _Level(0)
        self._levels: list[_Level] = []
        self._announced: dict[int, str] = {}  # by indent: parents whose point has not come yet
        self._braced: list[Point] = []  # parents written first, as `ok 1 - name {`
        self._point: Point | None = None  # the last one, whose explanation may follow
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
        elif point := Point.parse(text, indent):
            self._read_point(point)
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
            self._announced[indent] = unescaped(text.removeprefix(_SUBTEST))
            return
        comments = self._point.after if self._point and not self._point.yaml else self._comments
        if len(comments) >= _MAX_COMMENTS:
            del comments[_MAX_COMMENTS // 2]
        comments.append(text[1:].removeprefix(" "))

    def _read_point(self, point: Point) -> None:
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
        was_announced = self._announced.pop(point.indent, None) is not None
        self._stream_is_nodes |= was_announced and "duration_ms" in point.fields
        if self._stream_is_nodes:
            self._top.points += not point.indent
            add_node_point(self._node, point, self._parents(point.indent))
        else:
            self._add_point(point)

    def _parents(self, indent: int) -> list[str]:
        return [name for own, name in sorted(self._announced.items()) if own < indent]

    def _add_point(self, point: Point) -> None:
        children = self._take_children(point.indent)
        if point.indent and not (self._levels and self._levels[-1].indent == point.indent):
            self._levels.append(_Level(point.indent))
        level = self._levels[-1] if point.indent else self._top
        level.points += 1
        name = point.name or f"test {point.number or level.points}"
        for child in children:
            child.names.append(name)
            if point.excused and child.problem:
                child.outcome, child.problem = "skipped", None
        result = _Result([name], None if children else point.outcome)
        if point.outcome == "failed" and not any(child.problem for child in children):
            result.problem = (point.message(), point.place(self._places))
        results = [*children, result]
        if point.indent:
            level.results += results
        else:
            self._record(results)

    def _take_children(self, indent: int) -> list[_Result]:
        children: list[_Result] = []
        while self._levels and self._levels[-1].indent > indent:
            children = self._levels.pop().results + children
        return children

    def _record(self, results: list[_Result]) -> None:
        for result in results:
            identity = " > ".join(reversed(result.names))
            if result.outcome:
                identity = self._tally.add(identity, result.outcome)
            if result.problem:
                message, place = result.problem
                self._tally.failures.append(Failure(identity, message, *place, "test" if result.outcome else "error"))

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
        self._stream_open = self._stream_is_nodes = self._plan_came_last = False

    def finish(self) -> Evidence | None:
        self._close_stream()
        if not self._recognised:
            return None
        if self.shortfall:
            self._tally.failures.append(Failure(None, f"The TAP output is incomplete: {self.shortfall}."))
        self._node.ended = ended = not (self.shortfall or self._bailed_out)
        parts = [self._node.evidence()] if self._node.tests else []
        if not parts or self._tally.tests:
            return merge([*parts, self._tally.evidence(ran_to_end=ended, names_all_tests=True)])
        return merge([*parts, Evidence(self._tally.failures)])
