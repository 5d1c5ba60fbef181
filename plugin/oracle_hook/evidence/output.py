"""Recognises the tools in a check's output as it streams, and hands each its lines."""

import re
from collections import deque
from collections.abc import Callable

from oracle_hook.evidence.model import Evidence, OutputReader, Where
from oracle_hook.evidence.reports.tap import TapReader
from oracle_hook.evidence.runners.cargo import CargoReader
from oracle_hook.evidence.runners.go import GoReader
from oracle_hook.evidence.runners.jest import JestReader
from oracle_hook.evidence.runners.mocha import MochaReader
from oracle_hook.evidence.runners.node import NodeSpecReader
from oracle_hook.evidence.runners.pytest_text import PytestTextReader
from oracle_hook.evidence.runners.unittest import UnittestReader
from oracle_hook.evidence.runners.vitest import VitestReader
from oracle_hook.linters import LINTERS
from oracle_hook.text import plain

MAX_LINE_BYTES = 4000
_LOOK_BACK = 40
_COLOUR = re.compile(rb"\x1b\[[0-9;]{0,40}m")

# A reader sleeps, and costs nothing, until a line holds one of its words. It then gets the last few lines too.
_WAKE_WORDS: dict[Callable[[Where], OutputReader], tuple[str, ...]] = {
    PytestTextReader: (" passed", "= FAILURES =", "= ERRORS =", "= short test summary", "loading conftest"),
    UnittestReader: ("=" * 70, "-" * 70, " ... "),
    NodeSpecReader: ("✔ ", "✖ ", "▶ ", "\ufe63 "),
    VitestReader: (" RUN  v",),
    JestReader: ("PASS ", "FAIL "),
    MochaReader: (" passing (",),
    GoReader: ("=== RUN ", "--- FAIL: ", "ok  \t", "FAIL\t", ".go:"),
    CargoReader: ("running ", ".rs:"),
    TapReader: ("TAP version ", "# Subtest: ", "ok 1", "1.."),
    **{linter.reader: linter.wake_words for linter in LINTERS},
}


class OutputEvidence:
    """A sink. How the output is cut into chunks makes no difference."""

    def __init__(self, where: Where) -> None:
        self._where = where
        self._asleep = {word.encode(): reader for reader, words in _WAKE_WORDS.items() for word in words}
        self._awake: dict[Callable[[Where], OutputReader], OutputReader] = {}
        self._can_quote: list[OutputReader] = []
        self._quoting: OutputReader | None = None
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
            # A failure's details may hold anything, such as the output of a linter that the test ran.
            self._quoting.read_line(line)
            if not getattr(self._quoting, "quoting", False):
                self._quoting = None
            return
        if words:
            searched = _COLOUR.sub(b"", raw)
            for word in words:
                if word in searched and word in self._asleep:
                    self._wake(self._asleep[word])
        self._recent.append(raw)
        for reader in self._awake.values():
            reader.read_line(line)
        for reader in self._can_quote:
            if getattr(reader, "quoting", False):
                self._quoting = reader
                break

    def _wake(self, kind: Callable[[Where], OutputReader]) -> None:
        self._asleep = {word: other for word, other in self._asleep.items() if other is not kind}
        reader = self._awake[kind] = kind(self._where)
        if hasattr(reader, "quoting"):
            self._can_quote.append(reader)
        for raw in self._recent:
            reader.read_line(_text(raw))

    def finish(self) -> list[Evidence]:
        """One for each tool that was recognised."""
        if self._unfinished:
            self.write(b"\n")
        return [evidence for reader in self._awake.values() if (evidence := reader.finish())]


def _text(raw: bytes) -> str:
    line = raw.decode(errors="replace")
    return line if line.isprintable() else plain(line.rstrip("\r").rpartition("\r")[2].replace("\t", "    "))
