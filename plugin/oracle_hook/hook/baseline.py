"""The latest results from before the turn, and how far they describe the tree that it began with."""

from oracle_hook.config.model import Config
from oracle_hook.gate.change import Change
from oracle_hook.gate.inputs import touches_inputs
from oracle_hook.gate.memory import Memory
from oracle_hook.gate.recorded_run import checks_of
from oracle_hook.hook.turn import Turn
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.litter import Litter


class Baseline:
    def __init__(self, root: str, config: Config, turn: Turn, change: Change) -> None:
        memory = Memory.read(turn.baseline_file) if turn.is_recorded else Memory()
        between = Litter(root).leave_out(differences(root, memory.tree, change.start, new_is_now=False))
        self.latest = memory.checks
        self.failures = [failure for entry in memory.checks.values() for failure in entry.result.failures]
        self.of_the_start = {
            check.name: result
            for check in checks_of(config)
            if (result := memory.current_result(check)) and not touches_inputs(check, between)
        }
        # The user edited, pulled or switched branch after the last run.
        self.outdated = self.latest.keys() - self.of_the_start.keys()
