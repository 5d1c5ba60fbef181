"""The isolated runner. A back end that is missing is a refusal: there is no way to run without one."""

import os
import re
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.evidence.excerpt import OutputEnd
from oracle_hook.evidence.merging import merge
from oracle_hook.evidence.model import Where
from oracle_hook.evidence.output import OutputEvidence
from oracle_hook.process.cancel import Cancel
from oracle_hook.process.runner import run
from oracle_hook.results import Counts, Failure
from oracle_hook.sandbox.bubblewrap import BACKEND as BUBBLEWRAP
from oracle_hook.sandbox.container import Container
from oracle_hook.sandbox.recipe import Backend, Recipe
from oracle_hook.text import one_line, plain

BACKENDS: dict[str, Backend] = {"bubblewrap": BUBBLEWRAP, "docker": Container("docker"), "podman": Container("podman")}
# A command may exit so too, but then the output does not begin with the engine's complaint.
_ENGINE_EXITS = (125, 126, 127)
_ENGINE_COMPLAINT = re.compile(r"(?:(?:time=|WARN).*\n)*(?:Error: |docker: )")
_KILLED = (-9, 137)
_OUT_OF_MEMORY = re.compile(r"(?i)MemoryError|No space left on device|out of memory|memory exhausted|cannot allocate")


@dataclass(frozen=True)
class Isolated:
    exit_code: int
    limit_met: str | None  # in words
    seconds: float
    output_end: str
    counts: Counts | None
    failures: list[Failure]

    @property
    def has_passed(self) -> bool:
        return self.exit_code == 0 and self.limit_met is None


def run_isolated(recipe: Recipe, folder: Path, cancel: Cancel) -> Isolated:
    """`folder` is a copy, which the command may change."""
    backend, name, limits = BACKENDS[recipe.backend], f"oracle-hook-{os.urandom(6).hex()}", recipe.limits
    backend.check(recipe)
    end, reader, stop = OutputEnd(), OutputEvidence(Where(folder, folder)), Cancel(cancel)
    room = int(limits.output_mb * (1 << 20))

    def deliver(chunk: bytes) -> None:
        nonlocal room
        if (room := room - len(chunk)) < 0:
            stop.set()
        else:
            end.write(chunk)
            reader.write(chunk)

    argv = backend.wrap(recipe, folder, name)
    try:
        finished = run(argv, cwd=folder, env=backend.environment(), timeout=limits.seconds, output=deliver, cancel=stop)
    finally:
        backend.clean_up(name)
    if recipe.image and finished.exit_code in _ENGINE_EXITS and _ENGINE_COMPLAINT.match(end.text):
        raise Refusal(
            "backend_missing", f"{recipe.backend} could not run the image ({one_line(end.text[-400:], 400)}); fix that."
        )
    limit = f"its limit of {limits.seconds:g} s (`limits.seconds`)" if finished.timed_out else None
    limit = f"its limit of {limits.output_mb:g} MiB of output (`limits.output_mb`)" if room < 0 else limit
    evidence = merge(reader.finish())
    failures = evidence.failures
    if limit or (finished.exit_code and not failures):
        why = f"It was stopped at {limit}." if limit else end.summary or f"It exited with {finished.exit_code}."
        failures = [*failures, Failure(None, why)]
    if not limit and (finished.exit_code in _KILLED or _OUT_OF_MEMORY.search(end.text)):
        why = f"It may have met its limit of {limits.memory_mb:,} MiB of memory or /tmp (`limits.memory_mb`)."
        failures = [*failures, Failure(None, why)]
    has_passed = finished.exit_code == 0 and not limit
    return Isolated(
        finished.exit_code, limit, finished.seconds, plain(end.text), evidence.counts, [] if has_passed else failures
    )
