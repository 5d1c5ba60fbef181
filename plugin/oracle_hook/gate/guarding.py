"""Shows the guard what the turn did."""

from collections.abc import Mapping, Sequence
from functools import cached_property, partial

from oracle_hook.config.set_up import bytes_of
from oracle_hook.gate.change import Change
from oracle_hook.gate.file_changes import file_changes
from oracle_hook.guard import model as guard
from oracle_hook.results import CheckResult, Failure, GateResult
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.contents import read_now
from oracle_hook.workspace.litter import Litter
from oracle_hook.workspace.tree import Tree


class Guarding:
    def __init__(self, change: Change) -> None:
        self._root, self._change = change.root, change

    def findings(
        self,
        result: GateResult,
        before: Mapping[str, CheckResult],
        reported: Sequence[Failure],
        reds: Sequence[tuple[Sequence[Failure], Tree | None]],
    ) -> list[guard.Finding]:
        """`reds` are the failures that the agent has been told of, each with the tree that they belong to."""
        from oracle_hook.guard.inspect import inspect_turn

        turn = guard.Turn(
            changes=self._changes,
            before=before,
            after={check.name: check for check in result.checks},
            blocks=[guard.Block(failures, self._changes_since(tree)) for failures, tree in reds],
            reported=reported,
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
        change, before = self._change, self._change.set_up_before or {}
        changes = []
        if change.start and change.paths:
            changes = file_changes(self._root, change.start, change.paths, change.copies)
        seen = {each.path for each in changes}
        for name in before.keys() - seen:
            if before[name] != change.set_up_now.get(name):
                changes.append(guard.FileChange(name, bytes_of(before, name), bytes_of(change.set_up_now, name)))
        return changes

    def _changes_since(self, tree: Tree | None) -> list[guard.FileChange]:
        paths = Litter(self._root).leave_out(differences(self._root, tree, self._change.now))
        return file_changes(self._root, tree, paths, self._change.copies) if tree and paths else []
