"""One TAP test point, with the YAML block or the comments that explain it."""

import re
from dataclasses import dataclass, field
from functools import cached_property

from oracle_hook.evidence.reports.places import Place, Places
from oracle_hook.evidence.reports.tally import tidy
from oracle_hook.text import clip, one_line

# One space only before an unnumbered name: go's `ok      package` is no test point.
_POINT = re.compile(r"(not )?ok(?: +(\d{1,9})(?: +|$)| (?! )|$)(?:-(?: |$))?(.*)")
_DIRECTIVE = re.compile(r"(?:^|(?<=\s))# *(?:(skip\w*|todo)\b|time=)", re.IGNORECASE)
_ESCAPED = re.compile(r"\\([\\#])")
_KEY = re.compile(r"([A-Za-z_]\w*):(?: +|$)(.*)")
_LOCATION = re.compile(r"(.+):(\d{1,9}):\d+")
_AT_FILE = re.compile(r"^file(?:Name)?: (.+)", re.MULTILINE)
_AT_LINE = re.compile(r"^line(?:Number)?: (\d{1,9})", re.MULTILINE)
_VALUES = ("expected", "wanted", "expect", "actual", "found", "got")
_NODE_NOISE = re.compile(r"\s*at |Node\.js v|node:internal")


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
        name = _ESCAPED.sub(r"\1", name[: directive.start()] if directive else name).strip()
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
    def is_whole_file(self) -> bool:
        """node reports a file that crashed as one test, after its stderr as comments."""
        return "exitCode" in self.fields and "failureType" in self.fields

    def message(self) -> str:
        fields = self.fields
        if self.is_whole_file:
            said = [line for line in self.before if not _NODE_NOISE.match(line)]
            return tidy("\n".join(said)) or f"The file exited with code {fields['exitCode']}."
        stated = _unquoted(fields.get("error") or fields.get("message") or "")
        values = [f"{key}: {one_line(fields[key], 150)}" for key in _VALUES if fields.get(key)]
        rest = values or [fields.get("diff") or fields.get("data", "")]
        return tidy("\n".join([clip(stated, 650), *rest, *self.after])) or "not ok"

    def declared(self, places: Places) -> tuple[str | None, int | None]:
        """node's `location`: where the test is written."""
        found = _LOCATION.fullmatch(_unquoted(self.fields.get("location", "")))
        return (places.file(found[1]), int(found[2])) if found else (None, None)

    def place(self, places: Places) -> Place:
        if self.is_whole_file:
            place = places.locate("\n".join(self.before))
            return place if place.file else Place(self.declared(places)[0])
        file, line = self.declared(places)
        at = self.fields.get("at", "")
        if (at_file := _AT_FILE.search(at)) and (at_line := _AT_LINE.search(at)):
            file, line = places.file(_unquoted(at_file[1])), int(at_line[1])
        return places.locate("\n".join([at, self.fields.get("stack", ""), *self.after]), file, line)


def _unquoted(value: str) -> str:
    if len(value) > 1 and value[0] == value[-1] and value[0] in "'\"`" and "\n" not in value:
        return value[1:-1].replace(f"\\{value[0]}", value[0]).replace("\\\\", "\\")
    return value
