"""The outline of a source file: its definitions, each with its own lines.

A language's parser says where each definition lies. A file that does not parse, or whose language has no parser here,
is outlined by keywords and indentation instead, which is rough but always gives an answer.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field

from oracle_hook.languages import language_of
from oracle_hook.syntax import ParseError

WORD = re.compile(r"[A-Za-z_]\w*")
MAX_PARSED_BYTES = 2 << 20

_LONGEST_LINE = 500
_BLOCK_COMMENT = re.compile(r'"""(?:.*?"""|.*)|^/\*(?:.*?\*/|.*)', re.DOTALL | re.MULTILINE)
_LINE_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_IMPORT = re.compile(r"(?:import|from|use|package) ")
_MODIFIERS = r"(?:(?:pub(?:\([\w ]+\))?|[a-z]+) ){0,4}?"
_CONTAINER = re.compile(_MODIFIERS + r"(?:class|mod|trait|interface|impl(?:<.*?>)?(?: .+ for)?) (\w+)")
_KEYWORD = re.compile(_MODIFIERS + r"(?:def|fn|function\*?|func(?: \(.*?\))?|struct|enum|type) (\w+)")
_SIGNATURE = re.compile(r"(?:[\w<>\[\]]{1,40} ){0,4}(\w+)\([^()]{0,200}\) ?[{:]")
_VARIABLE = re.compile(r"(?:(?:export |pub )?(?:const|let|var|static) |(?:module\.)?exports\.)(\w+)")


@dataclass
class Span:
    """Where a definition lies, with its decorators. Lines count from 0, and `last` is one of them."""

    path: tuple[str, ...]  # its containers' names, then its own
    first: int
    last: int
    is_container: bool = False


@dataclass(eq=False)
class Symbol:
    """A function, class, type or top-level variable."""

    path: tuple[str, ...]
    is_container: bool
    lines: list[str] = field(default_factory=list)  # its own, without those of the definitions inside it

    @property
    def name(self) -> str:
        return self.path[-1]

    def words(self) -> set[str]:
        return set(WORD.findall("\n".join(self.lines)))

    def code(self) -> list[tuple[str, ...]]:
        """The words of each line that is more than a comment, a docstring, an import or a bracket."""
        found = []
        for line in _BLOCK_COMMENT.sub("", "\n".join(self.lines)).split("\n"):
            words = re.findall(r"\w+", _LINE_COMMENT.sub("", line))
            if words and not _IMPORT.match(line):
                found.append(tuple(words))
        return found


def outlines(path: str, *versions: str) -> list[list[Symbol]]:
    """One outline for each version of a file. All are made in the same way, so that they can be compared."""
    language = language_of(path)
    if language and max(map(len, versions)) <= MAX_PARSED_BYTES:
        with suppress(ParseError, RecursionError, MemoryError):
            parsed = []
            for text in versions:
                spans = language.outline(path, text)
                parsed.append(rough_outline(text) if spans is None else _symbols(text, spans))
            return parsed
    return [rough_outline(text) for text in versions]


def rough_outline(text: str) -> list[Symbol]:
    spans: list[Span] = []
    enclosing: list[tuple[int, Span]] = []  # each with its indentation
    decorators_start: int | None = None
    for number, raw in enumerate(text.split("\n")):
        line = raw.strip()[:_LONGEST_LINE]
        if _is_blank(line):
            continue
        indent = len(raw) - len(raw.lstrip())
        while enclosing and indent <= enclosing[-1][0] and line[0] not in ")]}{":
            enclosing.pop()
        for _, outer in enclosing:
            outer.last = number
        if enclosing and not enclosing[-1][1].is_container:
            continue
        container = _CONTAINER.match(line)
        head = container or _KEYWORD.match(line) or _SIGNATURE.match(line)
        if not head and not indent:
            head = _VARIABLE.match(line)
        if head:
            containers = enclosing[-1][1].path if enclosing else ()
            first = number if decorators_start is None else decorators_start
            spans.append(Span((*containers, head[1]), first, number, is_container=bool(container)))
            enclosing.append((indent, spans[-1]))
            decorators_start = None
        elif line.startswith(("@", "#[")) and decorators_start is None:
            decorators_start = number
    return _symbols(text, spans)


def changed_symbols(path: str, before: str, after: str) -> list[Symbol]:
    """Those that were edited, added or removed."""
    old, new = ({(each.path, *each.lines): each for each in symbols} for symbols in outlines(path, before, after))
    changed = {symbol.path: symbol for key, symbol in (old | new).items() if key not in old or key not in new}
    return list(changed.values())


def _symbols(text: str, spans: Iterable[Span]) -> list[Symbol]:
    """Gives each line to the innermost definition that holds it.

    A line outside them all goes to the one before it, which it usually builds on, as `app.get(...)` does.
    """
    symbols = []
    owners: dict[int, Symbol] = {}
    for span in spans:
        symbols.append(Symbol(span.path, span.is_container))
        owners |= dict.fromkeys(range(span.first, span.last + 1), symbols[-1])
    owner = None
    for number, line in enumerate(map(str.strip, text.split("\n"))):
        owner = owners.get(number, owner)
        if owner and not _is_blank(line):
            owner.lines.append(line[:_LONGEST_LINE])
    return symbols


def _is_blank(line: str) -> bool:
    return not line or line.startswith(("# ", "//"))
