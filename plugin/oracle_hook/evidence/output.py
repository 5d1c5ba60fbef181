"""Recognises the tools in a check's output as it streams, and hands each its lines.

A reader sleeps until a line holds one of its wake words. It is then given the last few lines too, and every later one.
"""

import re
from collections import deque
from collections.abc import Callable

from oracle_hook.evidence.model import Evidence, OutputReader, QuotingReader, Readers, Where
from oracle_hook.text import plain

MAX_LINE_BYTES = 4000
_LOOK_BACK = 40
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}m")


class OutputEvidence:
    """A sink. How the output is cut into chunks makes no difference."""

    def __init__(self, where: Where, readers: Readers) -> None:
        self._where = where
        self._asleep = {word.encode(): reader for reader, words in readers.items() for word in words}
        self._awake: list[OutputReader] = []
        self._can_quote: list[QuotingReader] = []
        self._quoting: QuotingReader | None = None
        self._recent: deque[bytes] = deque(maxlen=_LOOK_BACK)
        self._unfinished = b""

    def write(self, chunk: bytes) -> None:
        block, newline, rest = (self._unfinished + chunk).rpartition(b"\n")
        self._unfinished = rest[:MAX_LINE_BYTES]
        if not newline:
            return
        searched = _COLOUR.sub(b"", block) if b"\x1b" in block else block
        # Looking for one byte is far faster than looking for a word, and rules most words out.
        present = {byte for byte in set(b"".join(self._asleep)) if byte in searched}
        words = [word for word in self._asleep if present.issuperset(word) and word in searched]
        if not (words or self._awake):
            self._recent.extend(line[:MAX_LINE_BYTES] for line in block.rsplit(b"\n", _LOOK_BACK)[-_LOOK_BACK:])
            return
        for line in block.split(b"\n"):
            self._read(line[:MAX_LINE_BYTES], words)

    def _read(self, raw: bytes, words: list[bytes]) -> None:
        line = _text(raw)
        if self._quoting:
            self._quoting.read_line(line)
            if not self._quoting.quoting:
                self._quoting = None
            return
        if words:
            searched = _COLOUR.sub(b"", raw)
            for word in words:
                if word in searched and word in self._asleep:
                    self._wake(self._asleep[word])
        self._recent.append(raw)
        for reader in self._awake:
            reader.read_line(line)
        for reader in self._can_quote:
            if reader.quoting:
                self._quoting = reader
                break

    def _wake(self, kind: Callable[[Where], OutputReader]) -> None:
        self._asleep = {word: other for word, other in self._asleep.items() if other is not kind}
        reader = kind(self._where)
        self._awake.append(reader)
        if isinstance(reader, QuotingReader):
            self._can_quote.append(reader)
        for raw in self._recent:
            reader.read_line(_text(raw))

    def finish(self) -> list[Evidence]:
        """One for each tool that was recognised."""
        if self._unfinished:
            self.write(b"\n")
        return [evidence for reader in self._awake if (evidence := reader.finish())]


def _text(raw: bytes) -> str:
    line = raw.decode(errors="replace")
    return line if line.isprintable() else plain(line.rstrip("\r").rpartition("\r")[2].replace("\t", "    "))
