"""A planned change to one file, and the diff that shows it."""

import difflib
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path


@dataclass(frozen=True)
class Change:
    path: Path  # a real path
    old: bytes | None  # None: there is no file
    new: bytes | None
    old_mode: int | None = None
    new_mode: int | None = None  # None: a new file's default

    def reversed(self) -> "Change":
        return Change(self.path, self.new, self.old, self.new_mode, self.old_mode)

    def diff(self, root: Path) -> bytes:
        """In git's format, byte for byte, so that `git apply` makes the same change."""
        name = os.fsencode(self.path.relative_to(root if root in self.path.parents else "/"))
        old_name, new_name = b"a/" + name, b"b/" + name
        old_mode, new_mode = _git_mode(self.old_mode), _git_mode(self.new_mode)
        lines = [b"diff --git %s %s\n" % (old_name, new_name)]
        if self.old is None:
            old_name = b"/dev/null"
            lines.append(b"new file mode %s\n" % new_mode)
        elif self.new is None:
            new_name = b"/dev/null"
            lines.append(b"deleted file mode %s\n" % old_mode)
        elif old_mode != new_mode:
            lines.append(b"old mode %s\nnew mode %s\n" % (old_mode, new_mode))
        # Unlike splitlines, this ends a line only at LF, as patch does.
        old, new = (io.BytesIO(data or b"").readlines() for data in (self.old, self.new))
        if old != new:
            lines.append(b"--- %s\n+++ %s\n" % (old_name, new_name))
        for line in _hunks(old, new):
            lines.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        return b"".join(lines)


def mode_of(path: Path) -> int | None:
    return path.stat().st_mode & 0o7777 if os.path.exists(path) else None


class _Matcher(difflib.SequenceMatcher[bytes]):
    """Searches only between the shared start and end, because difflib is quadratic on repeated lines."""

    def __init__(self, old: list[bytes], new: list[bytes]) -> None:
        super().__init__(None, old, new)
        head = _shared(old, new)
        tail = _shared(reversed(old[head:]), reversed(new[head:]))
        middle = difflib.SequenceMatcher(None, old[head : len(old) - tail], new[head : len(new) - tail])
        blocks = [(a + head, b + head, size) for a, b, size in middle.get_matching_blocks()[:-1]]
        blocks = [(0, 0, head), *blocks, (len(old) - tail, len(new) - tail, tail), (len(old), len(new), 0)]
        self._blocks = [difflib.Match(*block) for block in blocks]

    def get_matching_blocks(self) -> list[difflib.Match]:
        return self._blocks


def _hunks(old: list[bytes], new: list[bytes]) -> Iterator[bytes]:
    for group in _Matcher(old, new).get_grouped_opcodes():
        yield b"@@ -%s +%s @@\n" % (_range(group[0][1], group[-1][2]), _range(group[0][3], group[-1][4]))
        for action, old_start, old_end, new_start, new_end in group:
            yield from ((b" " if action == "equal" else b"-") + line for line in old[old_start:old_end])
            if action != "equal":
                yield from (b"+" + line for line in new[new_start:new_end])


def _range(start: int, end: int) -> bytes:
    return b"%d,%d" % (start + (end > start), end - start)


def _shared(first: Iterable[bytes], second: Iterable[bytes]) -> int:
    """How many lines both begin with."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _git_mode(mode: int | None) -> bytes:
    return b"100755" if mode and mode & 0o100 else b"100644"
