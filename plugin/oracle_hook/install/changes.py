"""A planned change to one file, and the diff that shows it."""

import difflib
import io
import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from pathlib import Path

CONTEXT_LINES = 3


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
        name = os.fsencode(self.path.relative_to(root))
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
        for line in _unified_diff(old, new, old_name, new_name):
            lines.append(line if line.endswith(b"\n") else line + b"\n\\ No newline at end of file\n")
        return b"".join(lines)


def mode_of(path: Path) -> int | None:
    return path.stat().st_mode & 0o7777 if os.path.exists(path) else None


def _unified_diff(old: list[bytes], new: list[bytes], old_name: bytes, new_name: bytes) -> Iterator[bytes]:
    # difflib is quadratic on repeated lines, so it sees only the part that differs.
    head = max(_shared(old, new) - CONTEXT_LINES, 0)
    old, new = old[head:], new[head:]
    tail = max(_shared(reversed(old[CONTEXT_LINES:]), reversed(new[CONTEXT_LINES:])) - CONTEXT_LINES, 0)
    old, new = old[: len(old) - tail], new[: len(new) - tail]
    for line in difflib.diff_bytes(difflib.unified_diff, old, new, old_name, new_name, n=CONTEXT_LINES):
        is_header = line.startswith(b"@@")
        yield re.sub(rb"(?<=[-+])\d+", lambda start: b"%d" % (int(start[0]) + head), line) if is_header else line


def _shared(first: Iterable[bytes], second: Iterable[bytes]) -> int:
    """How many lines both begin with."""
    return sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(first, second, strict=False)))


def _git_mode(mode: int | None) -> bytes:
    return b"100755" if mode and mode & 0o100 else b"100644"
