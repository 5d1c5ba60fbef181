"""What the gate asks of a sandbox. A sandbox only runs the command; whether that passed is for the gate to say."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Protocol

from oracle_hook.process.runner import Cancel, Finished, Sink


class Sandbox(Protocol):
    @property
    def env(self) -> Mapping[str, str]:
        """The command's variables. It inherits none."""

    @property
    def copy(self) -> Callable[[], AbstractContextManager[Path]]:
        """Makes a copy of the project, for one run."""

    def run(
        self,
        argv: Sequence[str],
        *,
        folders: Sequence[Path],
        env: Mapping[str, str],
        timeout: float,
        output: Sink,
        cancel: Cancel,
    ) -> Finished:
        """Starts in the first of `folders`. The command may change them all, and afterwards they are safe to read."""
