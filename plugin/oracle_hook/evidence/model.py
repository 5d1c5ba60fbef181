"""What is read from a check's output or report, and the shape of a reader."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol, runtime_checkable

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

    @property
    def is_of_tests(self) -> bool:
        return bool(self.runner or self.counts)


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

    def read_line(self, line: str) -> None: ...

    def finish(self) -> Evidence | None:
        """None when the output was not this tool's."""


@runtime_checkable
class QuotingReader(OutputReader, Protocol):
    @property
    def quoting(self) -> bool:
        """True within a failure's details. They may hold anything, so no other reader is given them."""


# What makes each reader, and its wake words: it costs nothing until a line of the output holds one of them.
Readers = Mapping[Callable[[Where], OutputReader], tuple[str, ...]]


class UnreadableReport(Exception):
    """Finishes the sentence "The report NAME ...", with the cause and the remedy."""


def malformed(detail: str) -> UnreadableReport:
    return UnreadableReport(f"is cut off or malformed ({detail}); make the command finish writing it before it exits")
