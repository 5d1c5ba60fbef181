"""Finds the reports that one run of a check wrote, and reads them."""

import glob
import os
import re
import stat
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from oracle_hook.errors import Refusal
from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.reports.merge import MergedReports
from oracle_hook.evidence.reports.source import MIB, Unreadable
from oracle_hook.text import one_line

MAX_TOTAL_BYTES = 256 * MIB
_ANY_FOLDERS = re.compile(r"(?:^|(?<=/))\*\*(?:/|$)")
_SECOND = 10**9


class _Signature(NamedTuple):
    modified: int
    size: int
    inode: tuple[int, int]


class ReportWatch:
    """Make it before the check runs, and `read` it afterwards. It never changes a file."""

    def __init__(self, where: Where, pattern: str) -> None:
        self.problem: str | None = None  # after `read`: why a report could not be used, whatever the exit code
        self._where = where
        self._pattern = pattern
        self._before = set(self._look().values())
        _let_the_clock_tick(self._before)

    def read(self, exit_code: int | None) -> Evidence | None:
        """A check that failed stays failed: only exit 0 depends on the report, and so can be refused."""
        found = self._look()
        fresh = {path: signature for path, signature in found.items() if signature not in self._before}
        reports = MergedReports(self._where, warnings_fail=exit_code != 0)
        problems = []
        if not found:
            problems.append((self._pattern, "was not written; make the command write it, or correct `report`"))
        elif not fresh:
            problems.append((self._pattern, "is from an earlier run; make the command write it anew, with no cache"))
        elif sum(signature.size for signature in fresh.values()) > MAX_TOTAL_BYTES:
            limit = MAX_TOTAL_BYTES // MIB
            problems.append((self._pattern, f"is over {limit} MiB; leave the tests' output out, or split the check"))
        else:
            for path in fresh:
                try:
                    reports.read(Path(path))
                except Unreadable as error:
                    problems.append((os.path.relpath(path, self._where.cwd), str(error)))
            if reports.lacks_tests:
                problems.append((self._pattern, "holds no tests; make the command run some, or correct `report`"))
        self.problem = f"The report {one_line(problems[0][0], 200)} {problems[0][1]}." if problems else None
        if self.problem and exit_code == 0:
            raise Refusal("report_invalid", self.problem)
        return reports.evidence(intact=not problems)

    def _look(self) -> dict[str, _Signature]:
        paths: dict[_Signature, str] = {}  # so that a file reached by two links is read once
        for path in sorted(_matches(str(self._where.cwd), self._pattern)):
            try:
                status = os.stat(path)
            except OSError:
                continue
            if stat.S_ISREG(status.st_mode):
                paths.setdefault(_Signature(status.st_mtime_ns, status.st_size, (status.st_dev, status.st_ino)), path)
        return {path: signature for signature, path in paths.items()}


def _matches(folder: str, pattern: str) -> Iterator[str]:
    """Like glob, but `**` follows no links and stays out of hidden folders and node_modules."""
    head, *rest = _ANY_FOLDERS.split(pattern, maxsplit=1)
    for name in glob.glob(head or ".", root_dir=folder) or [head]:
        path = os.path.normpath(os.path.join(folder, name))
        if not rest:
            yield path
            continue
        for parent, folders, _ in os.walk(path):
            folders[:] = [each for each in folders if each != "node_modules" and not each.startswith(".")]
            yield from _matches(parent, rest[0] or "*")


def _let_the_clock_tick(signatures: set[_Signature]) -> None:
    """A report rewritten within one tick of the file system's clock would look untouched."""
    newest = max((signature.modified for signature in signatures), default=0)
    tick = _SECOND if newest % _SECOND == 0 else _SECOND // 50
    if 0 <= (age := time.time_ns() - newest) < tick:
        time.sleep((tick - age) / _SECOND)
