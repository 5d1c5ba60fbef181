"""Tells a report's format from its content, and merges several reports into one piece of evidence."""

import os
import re
from pathlib import Path
from typing import TextIO

from oracle_hook.evidence.findings import Findings
from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.reports.junit import read_junit
from oracle_hook.evidence.reports.places import Places
from oracle_hook.evidence.reports.sarif import read_sarif
from oracle_hook.evidence.reports.source import MIB, Unreadable, cut_off, open_text
from oracle_hook.evidence.reports.tally import Tally
from oracle_hook.evidence.reports.tap import TapReader
from oracle_hook.text import plain

MAX_SARIF_BYTES = 64 * MIB  # JSON is parsed whole
_MAX_TAP_LINE = 8000
_MODULE = re.compile(r"(.+?)/(?:target|build)/")


class MergedReports:
    def __init__(self, where: Where, *, warnings_fail: bool) -> None:
        self._where = where
        self._warnings_fail = warnings_fail
        self._tally = Tally()
        self._findings = Findings(where)
        self._has_test_report = False
        self._ran_to_end = self._names_all_tests = True

    def read(self, path: Path) -> None:
        """Raises Unreadable, after keeping what came before the fault."""
        try:
            with open_text(path) as file:
                first = file.read(4096).lstrip()[:1]
                file.seek(0)
                if first == "<":
                    self._has_test_report = True
                    module = _MODULE.match(os.path.relpath(path, self._where.cwd))
                    read_junit(file, Places(self._where, module[1] if module else ""), self._tally)
                elif first == "{":
                    self._read_sarif(file, path.stat().st_size)
                elif first:
                    self._read_tap(file)
                else:
                    raise cut_off("it is empty")
        except (OSError, UnicodeError) as error:
            cause = error.strerror if isinstance(error, OSError) else error
            raise Unreadable(f"cannot be read ({cause}); make it a readable text file") from None

    def _read_sarif(self, file: TextIO, size: int) -> None:
        if size > MAX_SARIF_BYTES:
            raise Unreadable(f"is SARIF of over {MAX_SARIF_BYTES // MIB} MiB; analyse fewer files in each check")
        self._tally.failures += read_sarif(file, self._findings, warnings_fail=self._warnings_fail)

    def _read_tap(self, file: TextIO) -> None:
        reader = TapReader(self._where)
        at_line_start = True
        while piece := file.readline(_MAX_TAP_LINE):
            if at_line_start:
                reader.read_line(plain(piece.rstrip("\n")))
            at_line_start = piece.endswith("\n")
        if not (evidence := reader.finish()):
            raise Unreadable("is not JUnit XML, TAP or SARIF; make `report` match only files in those formats")
        self._tally.absorb(evidence)
        self._has_test_report = True
        self._ran_to_end &= evidence.ran_to_end
        self._names_all_tests &= evidence.names_all_tests
        if reader.shortfall:
            raise cut_off(reader.shortfall)

    @property
    def lacks_tests(self) -> bool:
        return self._has_test_report and not self._tally.tests and not self._tally.failures

    def evidence(self, *, intact: bool) -> Evidence | None:
        found = self._findings.evidence()
        failures = self._tally.failures + (found.failures if found else [])
        if not self._tally.tests:
            return Evidence(failures) if failures or found else None
        evidence = self._tally.evidence(ran_to_end=intact and self._ran_to_end, names_all_tests=self._names_all_tests)
        evidence.failures = failures
        return evidence
