"""Runs one command of a project, with its output logged and read."""

import io
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass

from oracle_hook.evidence.commands import has_step
from oracle_hook.evidence.excerpt import OutputEnd
from oracle_hook.evidence.model import Evidence, Where
from oracle_hook.evidence.runners.pytest_probe import PytestProbe
from oracle_hook.evidence.tasks import TaskOutput
from oracle_hook.gate.context import RunContext
from oracle_hook.process.capped_log import CappedLog
from oracle_hook.process.runner import Finished, Sink, run
from oracle_hook.process.sandbox import Sandbox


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
    sandbox: Sandbox | None = None,
) -> Execution:
    """Raises OSError when the program cannot be started."""
    log, log_path = context.logs.open(name) if context.logs else (CappedLog(io.BytesIO()), None)
    end, output = OutputEnd(), TaskOutput(where)

    def deliver(chunk: bytes) -> None:
        for sink in (log.write, end.write, output.write, *listeners):
            sink(chunk)

    argv = ["/bin/sh", "-c", command] if isinstance(command, str) else command
    with closing(log), closing(PytestProbe(where, env, is_portable=sandbox is not None)) as probe:
        if sandbox:
            folders = [where.cwd, probe.folder] if probe.folder else [where.cwd]
            finished = sandbox.run(
                argv, folders=folders, env=probe.env, timeout=timeout, output=deliver, cancel=context.cancel
            )
        else:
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
