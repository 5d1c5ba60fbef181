"""The one loop: check the rails, run a turn, evaluate the goal, checkpoint."""

from dataclasses import dataclass
from typing import Protocol

from oracle_hook.errors import Refusal
from oracle_hook.process.cancel import Cancel
from oracle_hook.store.crashes import record_crash


@dataclass(frozen=True)
class Ending:
    reason: str  # a stable code
    message: str  # one sentence: what happened, and what to do
    exit_code: int = 0
    cause: str | None = None  # a finer code
    is_pass: bool = False


INTERRUPTED = Ending("interrupted", "The run was interrupted.", 130)


class Job(Protocol):
    """Each step answers None to go on."""

    def prepare(self) -> Ending | None: ...

    def check_rails(self) -> Ending | None: ...

    def run_turn(self) -> Ending | None: ...

    def evaluate(self) -> Ending | None: ...

    def checkpoint(self, ending: Ending | None) -> None: ...


def drive(job: Job, cancel: Cancel) -> Ending:
    """Whatever ends the run, its last state is saved."""

    def interrupted() -> Ending | None:
        return INTERRUPTED if cancel.is_set() else None

    try:
        ending = job.prepare()
        while ending is None:
            job.checkpoint(None)
            ending = interrupted() or job.check_rails() or job.run_turn() or interrupted() or job.evaluate()
    except Refusal as refusal:
        ending = Ending(refusal.reason, refusal.message, 2)
    except Exception as error:
        ending = Ending("internal_error", record_crash(error), 2)
    job.checkpoint(ending)
    return ending
