"""Shows the guard what the turn did."""

import time
from collections.abc import Sequence
from functools import cached_property, partial
from importlib import import_module

from oracle_hook.config.set_up import bytes_of
from oracle_hook.gate.file_changes import file_changes
from oracle_hook.gate.schedule import Progress
from oracle_hook.guard import model as guard
from oracle_hook.hook.baseline import Baseline
from oracle_hook.hook.change import Change
from oracle_hook.hook.said import SentBlock
from oracle_hook.hook.turn import Turn
from oracle_hook.results import GateResult
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.contents import read_now
from oracle_hook.workspace.litter import Litter


class LoadGuardMeanwhile(Progress):
    """The guard is a third of what we import, and is not needed until the checks have run."""

    def waiting(self) -> None:
        time.sleep(0.01)  # lets the check's thread start its process first
        import_module("oracle_hook.guard.inspect")


class Guarding:
    def __init__(self, root: str, turn: Turn, change: Change) -> None:
        self._root, self._turn, self._change = root, turn, change

    def findings(self, result: GateResult, baseline: Baseline, blocks: Sequence[SentBlock]) -> list[guard.Finding]:
        from oracle_hook.guard.inspect import inspect_turn

        turn = guard.Turn(
            changes=self._changes,
            before=baseline.of_the_start,
            after={check.name: check for check in result.checks},
            blocks=[guard.Block(block.failures, self._changes_since(block)) for block in blocks],
            reported=[failure for entry in baseline.latest.values() for failure in entry.result.failures],
            read=partial(read_now, self._root),
        )
        return sorted(inspect_turn(turn), key=lambda finding: not finding.blocks)

    def requested(self, result: GateResult) -> set[str]:
        """The ids of failing tests that the turn added while it changed no source."""
        from oracle_hook.guard.inspect import requested_failures

        failures = [failure for check in result.failed_checks for failure in check.failures]
        return requested_failures(self._changes, failures) if failures else set()

    @cached_property
    def _changes(self) -> list[guard.FileChange]:
        change, before = self._change, self._turn.set_up or {}
        changes = []
        if change.start and change.paths:
            changes = file_changes(self._root, change.start, change.paths, self._turn.copies)
        seen = {each.path for each in changes}
        for name in before.keys() - seen:
            if before[name] != change.set_up_now.get(name):
                changes.append(guard.FileChange(name, bytes_of(before, name), bytes_of(change.set_up_now, name)))
        return changes

    def _changes_since(self, block: SentBlock) -> list[guard.FileChange]:
        paths = Litter(self._root).leave_out(differences(self._root, block.tree, self._change.now))
        return file_changes(self._root, block.tree, paths, self._turn.copies) if block.tree and paths else []
