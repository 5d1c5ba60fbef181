"""The edits behind a finding, as lines before and after, for a person who wants to judge it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher

from oracle_hook.guard.model import FileChange, Finding
from oracle_hook.results import TestId
from oracle_hook.text import clip, decode, plain

_MOST_EXCERPTS = 3
_CONTEXT_LINES = 3
_MOST_LINES = 40
_LONGEST_LINE = 200
_MOST_LINES_COMPARED = 2000  # past this, comparing may take seconds

Hunk = tuple[range, range]  # the lines before and after, counted from 0


@dataclass(frozen=True)
class Excerpt:
    path: str
    line: int  # at which `before` begins
    before: str
    after: str


def excerpts_of(finding: Finding, versions: Sequence[Sequence[FileChange]]) -> list[Excerpt]:
    """`versions` are the changes since the turn began, and then those since each block.

    A test that the turn itself wrote has an earlier form only in the latter. A finding that only a comparison of two
    runs gave may have no excerpt.
    """
    excerpts: list[Excerpt] = []
    for place in finding.labels[:_MOST_EXCERPTS] or [finding.subject]:
        found = [pair for changes in versions for pair in _files_about(place, changes)]
        if found:
            change, name = next((pair for pair in found if _had(*pair)), found[0])
            excerpts += [each for each in _excerpts_in(change, name) if each not in excerpts]
    return excerpts[:_MOST_EXCERPTS]


def _files_about(place: str, changes: Sequence[FileChange]) -> list[tuple[FileChange, str]]:
    """With the name to look for. A test or a setting follows its file's path, unless a runner has named it."""
    readable = [change for change in changes if not change.is_opaque]
    named = [change for change in readable if re.match(rf"{re.escape(change.path)}(?:$|[: ])", place)]
    if named:
        inside = place.removeprefix(named[0].path).lstrip(":> ")
        return [(named[0], TestId.parse(place if " > " in place else inside).name)]
    test = TestId.parse(place)
    if "::" in place or not test.name:
        return []
    return [(change, test.name) for change in readable if _had(change, test.name)]


def _had(change: FileChange, name: str) -> bool:
    return change.before is not None and name.encode(errors="replace") in change.before


def _excerpts_in(change: FileChange, name: str) -> Iterator[Excerpt]:
    """The edits inside what has that name. If there are none, the cause is elsewhere in the file."""
    before, after = (decode(side or b"").splitlines() for side in (change.before, change.after))
    hunks = _hunks(before, after)
    old_block, new_block = _block_named(name, before), _block_named(name, after)
    inside = [(old, new) for old, new in hunks if _overlap(old, old_block) or _overlap(new, new_block)]
    for old, new in _joined(inside or hunks)[:_MOST_EXCERPTS]:
        yield Excerpt(change.path, max(old.start - _CONTEXT_LINES, 0) + 1, _shown(before, old), _shown(after, new))


def _hunks(before: list[str], after: list[str]) -> list[Hunk]:
    start = _equal_lines(before, after)
    tail = _equal_lines(before[start:][::-1], after[start:][::-1])
    old, new = range(start, len(before) - tail), range(start, len(after) - tail)
    if max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [(old, new)]
    edits = SequenceMatcher(None, before[start : old.stop], after[start : new.stop]).get_opcodes()
    return [(old[a:b], new[c:d]) for kind, a, b, c, d in edits if kind != "equal"]


def _equal_lines(before: list[str], after: list[str]) -> int:
    """How many there are at the start."""
    differing = (number for number, (old, new) in enumerate(zip(before, after, strict=False)) if old != new)
    return next(differing, min(len(before), len(after)))


def _joined(hunks: list[Hunk]) -> list[Hunk]:
    """Those whose context would overlap become one."""
    joined: list[Hunk] = []
    for old, new in hunks:
        if joined and old.start - joined[-1][0].stop <= 2 * _CONTEXT_LINES:
            earlier_old, earlier_new = joined.pop()
            joined.append((range(earlier_old.start, old.stop), range(earlier_new.start, new.stop)))
        else:
            joined.append((old, new))
    return joined


def _block_named(name: str, lines: list[str]) -> range:
    """The paragraph in which the name first stands, and all that is indented under it."""
    word = re.compile(rf"(?<!\w){re.escape(name)}(?!\w)")
    first = next((number for number, line in enumerate(lines) if name and word.search(line)), None)
    if first is None:
        return range(0)
    start, end = first, first + 1
    while start and lines[start - 1].strip():
        start -= 1
    while end < len(lines) and not _ends_block(lines[end], _depth(lines[first])):
        end += 1
    return range(start, end)


def _ends_block(line: str, depth: int) -> bool:
    return bool(line.strip()) and _depth(line) <= depth and not line.lstrip().startswith((")", "{"))


def _depth(line: str) -> int:
    return len(line) - len(line.lstrip())


def _overlap(first: range, second: range) -> bool:
    return max(first.start, second.start) < min(first.stop, second.stop)


def _shown(lines: list[str], changed: range) -> str:
    wanted = lines[max(changed.start - _CONTEXT_LINES, 0) : changed.stop + _CONTEXT_LINES]
    shown = [clip(plain(line), _LONGEST_LINE) for line in wanted[:_MOST_LINES]]
    if rest := wanted[_MOST_LINES:]:
        shown.append(f"… and {len(rest):,} more")
    return "\n".join(shown)
