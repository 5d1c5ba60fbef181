"""Times commands against each other."""

import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Timed:
    seconds: float
    exit_code: int
    output: str


def timed(command: str, cwd: Path, env: Mapping[str, str], stdin: str = "") -> Timed:
    """Through `sh -c`, as a host starts a hook."""
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as output:
        given.write(stdin.encode())
        given.seek(0)
        started = time.perf_counter()
        child = subprocess.Popen(
            ["/bin/sh", "-c", command], cwd=cwd, env=env, stdin=given, stdout=output, stderr=subprocess.DEVNULL
        )
        child.wait()
        seconds = time.perf_counter() - started
        output.seek(0)
        return Timed(seconds, child.returncode, output.read().decode(errors="replace"))


def printing_peak_memory(command: str) -> str:
    """In MB, of its largest process. From a small interpreter, since a child starts with its parent's figure."""
    unit = 1 << (20 if sys.platform == "darwin" else 10)
    code = (
        f"import os, sys; print(os.wait4(os.posix_spawn('/bin/sh', sys.argv[1:], os.environ), 0)[2].ru_maxrss / {unit})"
    )
    return shlex.join([sys.executable, "-I", "-S", "-c", code, "sh", "-c", command])


def interleaved(cases: Mapping[str, Callable[[], Timed]], rounds: int) -> dict[str, Timed]:
    """Each case's median run. Taking turns makes them all meet the same load."""
    runs: dict[str, list[Timed]] = {name: [] for name in cases}
    for _ in range(rounds):
        for name, case in cases.items():
            runs[name].append(case())
    middles = {name: statistics.median_low(run.seconds for run in some) for name, some in runs.items()}
    return {name: next(run for run in some if run.seconds == middles[name]) for name, some in runs.items()}


def header(*titles: str) -> None:
    row(*titles)
    print("|---|" + "---:|" * (len(titles) - 1))


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)
