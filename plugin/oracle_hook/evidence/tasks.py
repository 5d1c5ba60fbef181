"""Parts the output of turbo and `pnpm -r`, which mix their tasks' lines and put a label before each."""

import json
import re
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from oracle_hook.evidence.model import Evidence, Readers, Where
from oracle_hook.evidence.output import MAX_LINE_BYTES, OutputEvidence
from oracle_hook.evidence.places import Places

_MAX_TASKS = 500
_TURBO_START = re.compile(rb"((\S+?):\S+): cache (?:miss, executing|hit, replaying logs|bypass, force executing) ")
_PNPM_START = re.compile(rb"((\S+) \S+)\$ ")


class TaskOutput:
    """A sink. A label counts once its task has been announced; all other lines are read as they are."""

    def __init__(self, where: Where, readers: Readers) -> None:
        self._where = where
        self._readers = readers
        self._unlabelled = OutputEvidence(where, readers)
        self._tasks: dict[bytes, OutputEvidence] = {}
        self._unfinished = b""

    def write(self, chunk: bytes) -> None:
        block, newline, rest = (self._unfinished + chunk).rpartition(b"\n")
        self._unfinished = rest[:MAX_LINE_BYTES]
        if not newline:
            return
        if not (self._tasks or b": cache " in block or b"$ " in block):
            self._unlabelled.write(block + newline)
            return
        parted: dict[OutputEvidence, list[bytes]] = {}
        for line in block.split(b"\n"):
            label, _, text = line[:MAX_LINE_BYTES].partition(b": ")
            if task := self._tasks.get(label):
                parted.setdefault(task, []).append(text)
            else:
                self._notice_start(line[:300])
                parted.setdefault(self._unlabelled, []).append(line)
        for reader, lines in parted.items():
            reader.write(b"\n".join(lines) + newline)

    def _notice_start(self, line: bytes) -> None:
        if len(self._tasks) >= _MAX_TASKS:
            return
        if b": cache " in line and (start := _TURBO_START.match(line)):
            folder = self._packages.get(start[2].decode(errors="replace"), self._where.cwd)
        elif b"$ " in line and (start := _PNPM_START.match(line)):
            folder = self._where.cwd / start[2].decode(errors="replace")
            if folder not in self._packages.values():
                return
        else:
            return
        self._tasks.setdefault(start[1], OutputEvidence(Where(self._where.root, folder), self._readers))

    @cached_property
    def _packages(self) -> dict[str, Path]:
        packages: dict[str, Path] = {}
        for folder in map(Path, Places(self._where).folders):
            with suppress(OSError, ValueError, AttributeError, RecursionError):
                if (manifest := folder / "package.json").is_file():
                    packages.setdefault(str(json.loads(manifest.read_bytes()).get("name", folder)), folder)
        return packages

    def finish(self) -> list[Evidence]:
        """A task gives only its failures: a cached one may print nothing, so counts would come and go."""
        if self._unfinished:
            self.write(b"\n")
        parts = [part for task in self._tasks.values() for part in task.finish() if part.failures]
        return [*self._unlabelled.finish(), *(Evidence(part.failures, runner=part.runner) for part in parts)]
