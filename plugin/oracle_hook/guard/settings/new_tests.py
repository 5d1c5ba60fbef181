"""Tells the families of settings which tests the turn wrote."""

from functools import cached_property

from oracle_hook.guard.diff import Diff
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import Turn
from oracle_hook.languages.model import Function


class WrittenTests:
    """The guard's answer to `settings.edit.NewTests`."""

    def __init__(self, turn: Turn) -> None:
        self._turn = turn
        self._created = {change.path for change in turn.changes if change.before is None}

    @cached_property
    def _diff(self) -> Diff:
        return Diff(self._turn.changes, self._turn.read)

    @cached_property
    def _fresh(self) -> set[Function]:
        """Empty if a new test may be an old one in disguise, or one that the agent was sent back for."""
        matching = Matching(self._diff)
        if matching.gone() or any(block.failures for block in self._turn.blocks):
            return set()
        return set(matching.added())

    def fill(self, path: str) -> bool:
        module = self._diff.new.modules.get(path) if path in self._created else None
        return bool(module and module.tests and self._fresh.issuperset(module.tests))

    def names_in(self, path: str) -> set[str] | None:
        if path not in self._diff.new.modules:
            return None
        tests = self._diff.new.modules[path].tests
        return {test.name for test in tests} - {test.name for test in tests if test not in self._fresh}
