"""Runs a helper program, such as git, for its whole answer."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.process.runner import Sink, run
from oracle_hook.text import one_line

_NOT_STARTED = 127


@dataclass(frozen=True)
class Captured:
    exit_code: int
    output: bytes
    errors: bytes

    @property
    def text(self) -> str:
        return os.fsdecode(self.output).removesuffix("\n")

    @property
    def complaint(self) -> str:
        return one_line(self.errors[-2000:].decode(errors="replace"), 300) or f"exit {self.exit_code}"


def as_argument(text: str) -> str:
    """Text from a file, such that a program gets it as UTF-8 whatever our locale."""
    return os.fsdecode(text.encode(errors="surrogateescape"))


def capture(
    argv: Sequence[str],
    *,
    env: Mapping[str, str] | None = None,
    stdin: bytes = b"",
    timeout: float = 60,
    output: Sink | None = None,
) -> Captured:
    """A program that cannot start, or runs out of time, has failed like any other. `output` streams instead."""
    printed, errors = bytearray(), bytearray()
    try:
        finished = run(
            argv,
            cwd=Path("/"),
            env=os.environ if env is None else env,
            stdin=stdin,
            timeout=timeout,
            output=output or printed.extend,
            errors=errors.extend,
        )
    except OSError as error:
        return Captured(_NOT_STARTED, b"", f"{argv[0]}: {error.strerror}".encode())
    if finished.timed_out:
        return Captured(-1, b"", f"{argv[0]} did not finish in {timeout:g} s".encode())
    return Captured(finished.exit_code, bytes(printed), bytes(errors))
