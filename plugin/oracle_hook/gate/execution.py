"""Runs one command of a project, with its output logged."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from oracle_hook.evidence.excerpt import OutputEnd
from oracle_hook.gate.logs import RunLogs
from oracle_hook.process.runner import Finished, Sink, run


@dataclass(frozen=True)
class Execution:
    finished: Finished
    output_end: str
    log: str | None


def execute(
    name: str,
    command: str | Sequence[str],
    *,
    cwd: Path,
    env: Mapping[str, str],
    timeout: float,
    logs: RunLogs,
    listeners: Sequence[Sink] = (),
) -> Execution:
    """Raises OSError when the program cannot be started."""
    log, log_path = logs.open(name)
    end = OutputEnd()

    def deliver(chunk: bytes) -> None:
        for sink in (log.write, end.write, *listeners):
            sink(chunk)

    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    with closing(log):
        finished = run(argv, cwd=cwd, env=env, timeout=timeout, output=deliver)
    return Execution(finished, end.text, log_path)
