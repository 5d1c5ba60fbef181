"""What a turn has changed so far."""

from oracle_hook.config.set_up import read_set_up
from oracle_hook.hook.call import Place
from oracle_hook.hook.turn import Turn
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.litter import Litter
from oracle_hook.workspace.snapshot import take_snapshot


class Change:
    def __init__(self, place: Place, turn: Turn) -> None:
        self.start = turn.read_tree()
        self.now = take_snapshot(place.root, self.start, turn.copies)
        self.paths = differences(place.root, self.start, self.now)
        if self.paths:
            self.paths = Litter(place.root).leave_out(self.paths)
        # Compared on its own, since git may ignore it.
        self.set_up_now = read_set_up(place.config_root)
        self.is_empty = self.paths == {} and self.set_up_now == turn.set_up
