"""Recognises the tools in a check's output as it streams, and hands each its lines.

A reader sleeps until a line holds one of its wake words. It is then given the last few lines too, and every later one.

turbo and `pnpm -r` mix their tasks' lines, and put a label before each. Once a task has been announced, the lines with
its label go to readers of their own.
"""

import json
from collections import deque
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from oracle_hook.evidence.model import Evidence, OutputReader, Places, Readers, Where
from oracle_hook.evidence.tap import TapReader, completed_by_tap
from oracle_hook.text import plain, regex

_MAX_LINE_BYTES = 4000
_END_BYTES = 500
_LOOK_BACK = 40
_MAX_TASKS = 500
_TURBO_START = regex(rb"((\S+?):\S+): cache (?:miss, executing|hit, replaying logs|bypass, force executing) ")
_PNPM_START = regex(rb"((\S+) \S+)\$ ")
_COLOUR = regex(rb"\x1b\[[0-9;]{0,40}m")


class OutputEvidence:
    """A sink. How the output is cut into chunks makes no difference."""

    def __init__(self, where: Where, readers: Readers) -> None:
        self._where = where
        self._readers = readers
        self._unlabelled = _Dispatcher(where, readers)
        self._tasks: dict[bytes, _Dispatcher] = {}
        self._may_be_cached = False
        self._unfinished = b""

    def write(self, chunk: bytes) -> None:
        block, newline, rest = (self._unfinished + chunk).rpartition(b"\n")
        self._unfinished = _clipped(rest)
        if not newline:
            return
        if not (self._tasks or b"cache " in block or b"$ " in block):
            self._unlabelled.read(block)
            return
        parted: dict[_Dispatcher, list[bytes]] = {}
        for line in block.split(b"\n"):
            uncoloured = _COLOUR.sub(b"", _clipped(line))
            label, _, text = uncoloured.partition(b": ")
            if task := self._tasks.get(label):
                parted.setdefault(task, []).append(text)
            else:
                self._notice_start(uncoloured[:300])
                parted.setdefault(self._unlabelled, []).append(line)
        for dispatcher, lines in parted.items():
            dispatcher.read(b"\n".join(lines))

    def _notice_start(self, line: bytes) -> None:
        if len(self._tasks) >= _MAX_TASKS:
            return
        if b": cache " in line and (start := _TURBO_START.match(line)):
            folder = self._packages.get(start[2].decode(errors="replace"), self._where.cwd)
            self._may_be_cached = True
        elif b"$ " in line and (start := _PNPM_START.match(line)):
            folder = self._where.cwd / start[2].decode(errors="replace")
            if folder not in self._packages.values():
                return
        else:
            return
        self._tasks.setdefault(start[1], _Dispatcher(Where(self._where.root, folder), self._readers))

    @cached_property
    def _packages(self) -> dict[str, Path]:
        packages: dict[str, Path] = {}
        for folder in map(Path, Places(self._where).folders):
            with suppress(OSError, ValueError, AttributeError, RecursionError):
                if (manifest := folder / "package.json").is_file():
                    packages.setdefault(str(json.loads(manifest.read_bytes()).get("name", folder)), folder)
        return packages

    def finish(self) -> list[Evidence]:
        """One for each tool that was recognised.

        The tasks' counts stand only if none can be missing: a failure keeps later tasks from starting, and a cached
        one may print nothing. They also stand if no task ran a test, to show it.
        """
        if self._unfinished:
            self.write(b"\n")
        parts = [part for task in self._tasks.values() for part in task.finish()]
        none_ran = all(part.counts and not part.counts.passed for part in parts)
        if (none_ran or not self._may_be_cached) and not any(part.failures for part in parts):
            return [*self._unlabelled.finish(), *parts]
        failing = [part for part in parts if part.failures]
        parts = [Evidence(part.failures, runner=part.runner, is_abridged=part.is_abridged) for part in failing]
        return [*self._unlabelled.finish(), *parts]


class _Dispatcher:
    def __init__(self, where: Where, readers: Readers) -> None:
        self._where = where
        self._asleep = {word.encode(): reader for reader, words in readers.items() for word in words}
        self._awake: list[OutputReader] = []
        self._quoting: OutputReader | None = None
        self._recent: deque[bytes] = deque(maxlen=_LOOK_BACK)

    def read(self, block: bytes) -> None:
        """Whole lines."""
        searched = _COLOUR.sub(b"", block) if b"\x1b" in block else block
        # Looking for one byte is far faster than looking for a word, and rules most words out.
        present = {byte for byte in set(b"".join(self._asleep)) if byte in searched}
        words = [word for word in self._asleep if present.issuperset(word) and word in searched]
        if not (words or self._awake):
            self._recent.extend(map(_clipped, block.rsplit(b"\n", _LOOK_BACK)[-_LOOK_BACK:]))
            return
        for line in block.split(b"\n"):
            self._read_line(_clipped(line), words)

    def _read_line(self, raw: bytes, words: list[bytes]) -> None:
        line = _text(raw)
        if self._quoting:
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
        for reader in self._awake:
            reader.read_line(line)
            if not self._quoting and getattr(reader, "quoting", False):
                self._quoting = reader

    def _wake(self, kind: Callable[[Where], OutputReader]) -> None:
        self._asleep = {word: other for word, other in self._asleep.items() if other is not kind}
        reader = kind(self._where)
        self._awake.append(reader)
        for raw in self._recent:
            reader.read_line(_text(raw))

    def finish(self) -> list[Evidence]:
        found = {reader: evidence for reader in self._awake if (evidence := reader.finish())}
        general = next((reader for reader in found if isinstance(reader, TapReader)), None)
        own = next((reader for reader in found if getattr(reader, "reads_tap", False)), None)
        if general and own:
            found[own] = completed_by_tap(found[own], found.pop(general))
        return list(found.values())


def _clipped(line: bytes) -> bytes:
    """Its end is kept: where a test's output has no newline, the runner's next line comes after it."""
    if len(line) <= _MAX_LINE_BYTES:
        return line
    return line[: _MAX_LINE_BYTES - _END_BYTES] + line[-_END_BYTES:]


def _text(raw: bytes) -> str:
    line = raw.decode(errors="replace")
    return line if line.isprintable() else plain(line.rstrip("\r").rpartition("\r")[2].replace("\t", "    "))
