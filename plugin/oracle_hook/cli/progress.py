"""Shows checks as they run: a spinner on a terminal, and one line for each result."""

import sys
from typing import TYPE_CHECKING, Self, TextIO

from oracle_hook.cli.report import describe_counts
from oracle_hook.config.model import Check
from oracle_hook.gate.schedule import Progress
from oracle_hook.results import CheckResult
from oracle_hook.text import one_line

if TYPE_CHECKING:
    from rich.status import Status

_LABELS = {"passed": "pass", "failed": "FAIL", "missing": "????"}


class PrintedProgress(Progress):
    """Use it in a `with` block, so that an interrupt gives the cursor back."""

    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        self._running: dict[str, Check] = {}
        # Results are printed in the order in which the checks started, so that a log reads the same each time.
        self._waiting_lines: dict[str, str | None] = {}
        self._spinner: Status | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._stop_spinner()

    def started(self, check: Check) -> None:
        self._running[check.name] = check
        self._waiting_lines[check.name] = None
        self._stop_spinner()
        self._start_spinner()

    def finished(self, result: CheckResult) -> None:
        self._running.pop(result.name, None)
        self._stop_spinner()
        line = f"{_LABELS[result.status]}  {result.name}  ({result.duration_seconds:.1f} s)"
        if result.counts:
            line += f"  {describe_counts(result.counts)}"
        self._waiting_lines[result.name] = line
        for name in list(self._waiting_lines):
            if name in self._running:
                break
            print(self._waiting_lines.pop(name), file=self._stream, flush=True)
        self._start_spinner()

    def _start_spinner(self) -> None:
        if self._running and sys.stderr.isatty():
            from rich.console import Console
            from rich.text import Text

            lines = [f"{check.name}: {one_line(check.command, 60)}" for check in self._running.values()]
            self._spinner = Console(stderr=True).status(Text("\n".join(lines)))
            self._spinner.start()

    def _stop_spinner(self) -> None:
        if self._spinner is not None:
            self._spinner.stop()
            self._spinner = None
