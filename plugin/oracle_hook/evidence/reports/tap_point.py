"""One TAP test point, with the YAML block or the comments that explain it."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from oracle_hook.evidence.reports.places import Place, Places
from oracle_hook.evidence.reports.tally import tidy
from oracle_hook.results import Outcome
from oracle_hook.text import clip, one_line

# One space only before an unnumbered name: go's `ok      package` is no test point.
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9})(?: +|$)| (?! )|$)(?:-(?: |$))?(.*)")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))# *(?:(skip\w*|todo)\b|time=)", re.IGNORECASE)
_ESCAPED = re.compile(r"\\([\\#])")
_KEY = re.compile(r"([A-Za-z_]\w*):(?: +|$)(.*)")
_AT_FILE = re.compile(r"^file(?:Name)?: (.+)", re.MULTILINE)
_AT_LINE = re.compile(r"^line(?:Number)?: (\d{1,9})", re.MULTILINE)
_VALUES = ("expected", "wanted", "expect", "actual", "found", "got")


@dataclass
class Point:
    indent: int
    ok: bool
    number: int | None
    name: str
    excused: bool  # SKIP or TODO
    yaml: list[str] = field(default_factory=list)
    before: list[str] = field(default_factory=list)  # comments
    after: list[str] = field(default_factory=list)

    @classmethod
    def parse(cls, text: str, indent: int) -> "Point | None":
        if not (found := _POINT.fullmatch(text)):
            return None
        name, directive = found[3], _DIRECTIVE.search(found[3])
        name = unescaped(name[: directive.start()] if directive else name)
        return cls(indent, not found[1], int(found[2]) if found[2] else None, name, bool(directive and directive[1]))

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
        return "skipped" if self.excused else "passed" if self.ok else "failed"

    def value(self, key: str) -> str:
        return _unquoted(self.fields.get(key, ""))

    def message(self) -> str:
        fields = self.fields
        stated = self.value("error") or self.value("message")
        values = [f"{key}: {one_line(fields[key], 150)}" for key in _VALUES if fields.get(key)]
        rest = values or [fields.get("diff") or fields.get("data", "")]
        return tidy("\n".join([clip(stated, 650), *rest, *self.after])) or "not ok"

    def place(self, places: Places) -> Place:
        file, line = None, None
        at = self.fields.get("at", "")
        if (at_file := _AT_FILE.search(at)) and (at_line := _AT_LINE.search(at)):
            file, line = places.file(_unquoted(at_file[1])), int(at_line[1])
        return places.locate("\n".join([at, self.fields.get("stack", ""), *self.after]), file, line)


def unescaped(name: str) -> str:
    return _ESCAPED.sub(r"\1", name).strip()


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"`" and "\n" not in value:
        return value[1:-1].replace(f"\\{value[0]}", value[0]).replace("\\\\", "\\")
    return value
