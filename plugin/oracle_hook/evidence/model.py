"""What is read from a check's output or report, and the shape of a reader."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

from oracle_hook.results import Counts, Failure, Outcome


@dataclass
class Evidence:
    """The fields mean what they do in CheckResult. A linter gives only `failures`."""

    failures: list[Failure] = field(default_factory=list)
    tests: dict[str, Outcome] = field(default_factory=dict)
    counts: Counts | None = None
    names_all_tests: bool = False
    ran_to_end: bool = False
    runner: str | None = None
    cut_off: Failure | None = None  # the runner died: a failure, unless it was we who stopped it
    bad_exits: set[str] = field(default_factory=set)  # go packages that failed with no test to blame, as killed ones do


@dataclass(frozen=True)
class Where:
    """Where a check ran."""

    root: Path
    cwd: Path

    def project_path(self, printed: str) -> str | None:
        """A path as a tool printed it, made relative to the project. None for a library's file."""
        path = os.path.relpath(os.path.join(self.cwd, printed), self.root)
        parts = path.split("/")
        return None if parts[0] == ".." or "node_modules" in parts or "site-packages" in parts else path


class OutputReader(Protocol):
    """Reads one tool's output, a line at a time, without control codes or the line's end."""

    def __init__(self, where: Where) -> None: ...

    def read_line(self, line: str) -> None: ...

    def finish(self) -> Evidence | None:
        """None when the output was not this tool's."""
