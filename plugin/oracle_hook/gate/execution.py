"""Runs one command of a project, with its output logged and read."""

from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from oracle_hook.evidence.commands import has_step
from oracle_hook.evidence.excerpt import OutputEnd
from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.pytest_probe import PytestProbe
from oracle_hook.evidence.tasks import TaskOutput
from oracle_hook.gate.context import RunContext
from oracle_hook.process.runner import Finished, Sink, run


@dataclass(frozen=True)
class Execution:
    finished: Finished
    output_end: str
    summary: str  # the lines that matter, for when no tool was recognised
    log: str | None
    evidence: list[Evidence]  # one for each tool that was


def execute(
    context: RunContext,
    name: str,
    command: str | Sequence[str],
    *,
    where: Where,
    env: Mapping[str, str],
    timeout: float,
    listeners: Sequence[Sink] = (),
) -> Execution:
    """Raises OSError when the program cannot be started."""
    log, log_path = context.logs.open(name)
    end, output = OutputEnd(), TaskOutput(where)

    def deliver(chunk: bytes) -> None:
        for sink in (log.write, end.write, output.write, *listeners):
            sink(chunk)

    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    with closing(log), closing(PytestProbe(where, env)) as probe:
        finished = run(
            argv,
            cwd=where.cwd,
            env=probe.env,
            timeout=timeout,
            output=deliver,
            cancel=context.cancel,
            reporter="go" if has_step(command, "go", where.cwd) else None,
        )
        recorded = probe.read()
    printed = output.finish()
    # pytest's text matters only for a run that the plugin did not reach.
    if recorded and (finished.exit_code == 0 or any(part.failures for part in recorded)):
        printed = [part for part in printed if part.runner != "pytest"]
    elif recorded:
        printed = [part for part in printed if part.runner != "pytest" or part.failures]
    return Execution(finished, end.text, end.summary, log_path, recorded + printed)
