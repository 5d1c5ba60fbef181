"""What has changed since a turn or a run began. The hook's silent path uses this."""

from oracle_hook.config.set_up import SetUp, read_set_up
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.litter import Litter
from oracle_hook.workspace.snapshot import take_snapshot
from oracle_hook.workspace.tree import Tree


class Change:
    def __init__(self, root: str, config_root: str, start: Tree | None, set_up: SetUp | None, copies: Copies) -> None:
        self.root, self.start, self.set_up_before, self.copies = root, start, set_up, copies
        self.now = take_snapshot(root, start, copies)
        self.paths = differences(root, start, self.now)
        if self.paths:
            self.paths = Litter(root).leave_out(self.paths)
        # Compared on its own, since git may ignore it.
        self.set_up_now = read_set_up(config_root)
        self.is_empty = self.paths == {} and self.set_up_now == set_up
