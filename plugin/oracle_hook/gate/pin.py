"""A project as it stood when a turn or a run began, and what has changed since. The hook's silent path uses this."""

from oracle_hook.config import SetUp, read_set_up
from oracle_hook.workspace.compare import Differences, changed_files
from oracle_hook.workspace.snapshot import Copies, Snapshot, take_snapshot


class Pin:
    """The work is judged by the pinned config and compared with the pinned files, so it cannot change its own test."""

    def __init__(
        self, root: str, config_root: str, snapshot: Snapshot | None, set_up: SetUp | None, copies: Copies
    ) -> None:
        self.root = root
        self.config_root = config_root  # differs for a worktree that lacks an uncommitted config
        self.snapshot = snapshot  # None when the beginning was not seen
        self.set_up = set_up
        self.copies = copies
        self.time = 0.0  # when the work began, if that is known


class Change:
    def __init__(self, pin: Pin, now: Snapshot | None, paths: Differences | None, set_up: SetUp) -> None:
        self.pin = pin
        self.now = now
        self.paths = paths  # None: anything may have changed
        self.set_up = set_up  # as it is now; compared on its own, since git may ignore it

    @property
    def is_empty(self) -> bool:
        return self.paths == {} and self.set_up == self.pin.set_up


def change_since(pin: Pin) -> Change:
    now = take_snapshot(pin.root, pin.snapshot, pin.copies, pin.time)
    return Change(pin, now, changed_files(pin.root, pin.snapshot, now), read_set_up(pin.config_root))
