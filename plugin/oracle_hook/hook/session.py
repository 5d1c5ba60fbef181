"""What the hook remembers about one session of one host in one workspace."""

import os

from oracle_hook.hook.call import Call
from oracle_hook.store.files import make_private_dirs
from oracle_hook.store.locks import Lock
from oracle_hook.store.paths import file_name_for, project_dir
from oracle_hook.store.records import Damaged, Record, read_record, write_record


def _fresh_state() -> Record:
    return {"blocks": 0, "pending_hint": None}


class Session:
    """Use it in a `with` block, which raises Busy while another copy of the hook has this session.

    Trouble with the disk never raises. It clears `counter_works`, and the decision table takes it from there.
    """

    def __init__(self, root: str, call: Call) -> None:
        identity = f"{call.host.name}-{call.event.session}"
        self.folder = os.path.join(project_dir(root), "sessions", file_name_for(identity, identity))
        self.state = _fresh_state()
        self.counter_works = True
        self._path = os.path.join(self.folder, "state.json")
        self._lock: Lock | None = None

    def __enter__(self) -> "Session":
        try:
            make_private_dirs(self.folder)
            self._lock = Lock(self.folder).__enter__()
            stored = read_record(self._path) or self.state
            if type(stored.get("blocks")) is not int or stored["blocks"] < 0:
                raise Damaged(self._path)
            self.state |= stored
        except (OSError, Damaged):
            self.counter_works = False
        return self

    def __exit__(self, *exception: object) -> None:
        if self._lock is not None:
            self._lock.__exit__()

    def start_chain(self) -> None:
        """A stop that no hook caused: the count begins again, whatever became of the old one."""
        if self.state["blocks"] or not self.counter_works:
            self.state["blocks"], self.counter_works = 0, True
            self.save()

    def save(self) -> None:
        # A count that was lost stays lost for this chain: saving 0 over it would hand out a second budget.
        if self.counter_works:
            try:
                write_record(self._path, self.state)
            except OSError:
                self.counter_works = False
