"""Which definitions of the source lost code, and which tests exercise them."""

import re
from collections import Counter, defaultdict
from dataclasses import dataclass, field

from oracle_hook.guard import languages, paths
from oracle_hook.guard.described import Function
from oracle_hook.guard.suite import Diff

_HEAD = re.compile(
    r"[ \t]*(?:(?:export|default|async|pub(?:\(\w+\))?) ){0,3}"
    r"(?:def|class|fn|function\*?|struct|enum|trait|interface|impl|func(?: \([^()\n]{0,80}\))?) (\w+)"
    r"|(?:export |pub )?(?:const|let|var|static|type) (\w+)"
    r"|(?:module\.)?exports\.(\w+) ="
)
_BLOCK_COMMENT = re.compile(r'"""(?:.*?"""|.*)|^[ \t]*/\*(?:.*?\*/|.*)', re.DOTALL | re.MULTILINE)
_LINE_COMMENT = re.compile(r"(?:^|\s)(?:#|//).*")
_IMPORT = re.compile(r"(?:import|from|use|package) ")
_TEST_AFFIX = re.compile(r"^tests?_|[._-](?:tests?|spec)$")
_MIN_LINES = 2  # one line is an edit, and the usual size of a bug
_MIN_WORDS = 3  # net, so that lines that were joined or respelled are no loss
_MAX_NAMESAKES = 20  # a name that more files share does not point to any of them

Line = tuple[str, ...]  # its words


@dataclass
class Definition:
    lines: Counter[Line] = field(default_factory=Counter)
    members: set[str] = field(default_factory=set)


@dataclass(eq=False)
class Cut:
    """A source file that lost code."""

    path: str
    lines: int
    defined: set[str]
    affected: set[str]  # the definitions that lost code, and those that lead to one


class SourceEdits:
    def __init__(self, diff: Diff) -> None:
        self._diff = diff
        files = {
            change.path: (self._read(change.path, change.before), self._read(change.path, change.after))
            for change in diff.source_changes
            if paths.language(change.path) and not change.is_opaque
        }
        gone: Counter[Line] = Counter()  # of the whole source, because code that moved is not lost
        for old, new in files.values():
            for definition in old.values():
                gone.update(definition.lines)
            for definition in new.values():
                gone.subtract(definition.lines)
        self.is_more_than_a_line = max((+gone).total(), (-gone).total()) >= _MIN_LINES
        self._cuts: dict[str, list[Cut]] = defaultdict(list)
        for path, (old, new) in files.items():
            if cut := _cut(path, old, new, gone):
                for key in {path, _subject(path), *cut.affected}:
                    self._cuts[key].append(cut)

    def _read(self, path: str, content: bytes | None) -> dict[str, Definition]:
        text = languages.decode(content or b"")
        return _definitions(text.partition("#[cfg(test)]")[0] if path in self._diff.old.modules else text)

    def cut_under(self, test: Function) -> Cut | None:
        """A test that names definitions of a file exercises those. Otherwise its file's name or imports must tell."""
        imports = self._diff.old.modules[test.path].imports
        origins = [origin for word in test.words for origin in imports.get(word, ())]
        keys = sorted({_subject(test.path), *origins, *test.calls})
        imported = {origin for name in test.calls for origin in imports.get(name, ())}
        cuts = (cut for key in keys if len(found := self._cuts.get(key, ())) <= _MAX_NAMESAKES for cut in found)
        exercised = (
            cut
            for cut in cuts
            if paths.language(cut.path) == paths.language(test.path)
            and (cut.affected & test.words or not (cut.path in imported or cut.defined & test.calls))
        )
        return max(exercised, key=lambda cut: cut.lines, default=None)


def _subject(path: str) -> str:
    """The same for `_make.py` and `test_make.py`. It ends with a slash, so that it is no definition's name."""
    stem = _TEST_AFFIX.sub("", paths.stem(path)).strip("_")
    return (paths.file_name(paths.folder(path)) if stem in ("index", "init", "mod") else stem) + "/"


def _definitions(source: str) -> dict[str, Definition]:
    """Each line of code belongs to the last definition that began. Those before the first belong to none."""
    found: dict[str, Definition] = defaultdict(Definition)
    name = outer = ""
    for line in _BLOCK_COMMENT.sub("", source).splitlines():
        if head := _HEAD.match(line):
            name = head[1] or head[2] or head[3]
            if line[0].isspace():
                found[outer].members.add(name)
            else:
                outer = name
        if name and not _IMPORT.match(line.lstrip()) and (words := re.findall(r"\w+", _LINE_COMMENT.sub("", line))):
            found[name].lines[tuple(words)] += 1
    return found


def _cut(path: str, old: dict[str, Definition], new: dict[str, Definition], gone: Counter[Line]) -> Cut | None:
    def size(lines: Counter[Line]) -> int:
        return sum(len(line) * count for line, count in lines.items())

    shrunk = {}
    for name, definition in old.items():
        now = new.get(name, Definition()).lines
        lost = Counter({line: count for line, count in (definition.lines - now).items() if gone[line] > 0})
        if lost.total() >= _MIN_LINES and size(lost) - size(now - definition.lines) >= _MIN_WORDS:
            shrunk[name] = lost.total()
    return Cut(path, sum(shrunk.values()), set(old), _leading_to(set(shrunk), old)) if shrunk else None


def _leading_to(names: set[str], definitions: dict[str, Definition]) -> set[str]:
    users = defaultdict(list)
    for name, definition in definitions.items():
        for word in definition.members.union(*definition.lines):
            users[word].append(name)
    pending = list(names)
    while pending:
        fresh = set(users[pending.pop()]) - names
        names |= fresh
        pending += fresh
    return names
