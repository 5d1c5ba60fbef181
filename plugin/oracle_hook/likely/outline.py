"""A file's definitions, found by keyword and indentation. Rough, but one pass serves every language and broken code."""

import re
from dataclasses import dataclass, field

_DEFINITION = re.compile(
    r"(?:(?:pub(?:\([\w ]+\))?|async|unsafe|const|export|default) )*"
    r"(?:(?P<container>class|mod|trait|impl(?:<.*?>)?(?: .+ for)?)|def|fn|func(?: \(.*?\))?|struct|enum|type) "
    r"(?P<name>\w+)"
)
_ASSIGNMENT = re.compile(r"(?:(?:pub|var|const|static) )*(?P<name>\w+)(?::[^=]*| [^=(]+)? ?=(?!=)")
_TEST_NAME = re.compile(r"test|(?:Test|Example|Fuzz)(?![a-z])")
_WORD = re.compile(r"[A-Za-z_]\w*")
_LONGEST_LINE = 500


@dataclass(eq=False)
class Definition:
    path: tuple[str, ...]  # its containers' names, then its own
    is_container: bool = False
    is_marked_as_test: bool = False
    lines: list[str] = field(default_factory=list)  # its own, without those of the definitions inside it

    @property
    def name(self) -> str:
        return self.path[-1]

    @property
    def is_named_as_test(self) -> bool:
        return not self.is_container and bool(_TEST_NAME.match(self.name))

    def words(self) -> set[str]:
        return set(_WORD.findall("\n".join(self.lines)))


def outline(text: str) -> list[Definition]:
    definitions: list[Definition] = []
    open_ones: list[tuple[int, Definition]] = []  # with their indentation
    decorators: list[str] = []
    for raw in text.splitlines():
        line = raw.strip()[:_LONGEST_LINE]
        if not line or line.startswith(("# ", "//")):
            continue
        indent = len(raw) - len(raw.lstrip())
        while open_ones and indent <= open_ones[-1][0] and line[0] not in ")]}{":
            open_ones.pop()
        parent = open_ones[-1][1] if open_ones else None
        if parent and not parent.is_container:
            parent.lines.append(line)
        elif match := _DEFINITION.match(line) or (not (indent or decorators) and _ASSIGNMENT.match(line)):
            definition = Definition(
                (*(parent.path if parent else ()), match["name"]),
                is_container=bool(match.groupdict().get("container")),
                is_marked_as_test=any(each.startswith("#[") and "test" in each.split("(")[0] for each in decorators),
                lines=[*decorators, line],
            )
            definitions.append(definition)
            open_ones.append((indent, definition))
            decorators = []
        elif line.startswith(("@", "#[")) or (decorators and decorators[0][0] == "@"):
            decorators.append(line)
        else:
            decorators = []
            if parent:
                parent.lines.append(line)
    return definitions


def changed_definitions(before: str, after: str) -> list[Definition]:
    """Those that were edited, added or removed."""
    old = {(each.path, *each.lines): each for each in outline(before)}
    new = {(each.path, *each.lines): each for each in outline(after)}
    return list({each.path: each for key, each in (old | new).items() if key not in old or key not in new}.values())
