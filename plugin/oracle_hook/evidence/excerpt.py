"""The useful end of a check's output."""

import re

from oracle_hook.text import clip, plain

_KEPT_BYTES = 1 << 16
_LINE_LIMIT = 240
_PROGRESS = re.compile(r"(\S+ )?[.FEsxXu]+ *\[ *\d+%\]|[.FEsxXu]{20,}…?")
_RULE = re.compile(r"([-=_~*⎯])\1{3,}")


class OutputEnd:
    """A sink that remembers only the last bytes that it was given."""

    def __init__(self) -> None:
        self._data = b""

    def write(self, chunk: bytes) -> None:
        self._data = (self._data + chunk)[-_KEPT_BYTES:]

    @property
    def text(self) -> str:
        return plain(self._data.decode(errors="replace"))


def excerpt(text: str, limit: int = 1200) -> str:
    """The last lines that fit, without blank lines, rules and progress dots."""
    kept: list[str] = []
    for line in reversed(text.splitlines()):
        line = clip(_RULE.sub("", line).rstrip(), _LINE_LIMIT)
        if any(char.isalnum() for char in line) and not _PROGRESS.fullmatch(line):
            limit -= len(line) + 1
            if limit < 0:
                break
            kept.append(line)
    return "\n".join(reversed(kept))
