"""An armed `until-green` cycle. A project has at most one."""

import os
import time

from oracle_hook.store.files import remove_if_present
from oracle_hook.store.paths import data_dir, project_dir
from oracle_hook.store.records import read_or_none, write_if_possible

_FORGOTTEN_SECONDS = 24 * 3600


class Cycle:
    def __init__(self, root: str, command: str | None, sessions: list[str]) -> None:
        self.root = root
        self.command = command  # None: the config's, or the gate
        self.sessions = sessions  # whose task it is; empty until the first stop claims it
        self.iterations = 0
        self.owes_the_gate = False  # it was armed after a block, from which an easy command is no way out
        self.is_stopped = False  # by `until-green stop`; the record stays until a Stop has told the user
        self.is_interrupted = False  # by a new prompt
        self.turn: str | None = None  # the host's id of the turn that was last sent back

    @staticmethod
    def read(root: str) -> "Cycle | None":
        record = read_or_none(_path(root))
        try:
            if record is None:
                return None
            if time.time() - record["time"] > _FORGOTTEN_SECONDS:
                remove_if_present(_path(root))
                return None
            cycle = Cycle(root, record["command"] and str(record["command"]), list(record["sessions"]))
            cycle.iterations, cycle.is_interrupted = int(record["iterations"]), bool(record["is_interrupted"])
            cycle.is_stopped, cycle.turn = bool(record["is_stopped"]), record["turn"]
            cycle.owes_the_gate = bool(record["owes_the_gate"])
        except (KeyError, TypeError, ValueError, OSError):
            return None
        return cycle

    @property
    def is_armed(self) -> bool:
        return not (self.is_stopped or self.is_interrupted)

    def is_for(self, session: str) -> bool:
        return not self.sessions or session in self.sessions

    def save(self) -> bool:
        return write_if_possible(_path(self.root), vars(self) | {"time": time.time()})

    def end(self) -> None:
        remove_if_present(_path(self.root))


def _path(root: str) -> str:
    """In one folder for all projects, so that the plugin's launcher sees at a glance whether any is armed."""
    return os.path.join(data_dir(), "until-green", os.path.basename(project_dir(root)))
