"""Whether a setting leaves out only tests that the turn wrote. Nothing that ran before is lost by that."""

import ast
import re
import warnings
from functools import cached_property

from oracle_hook.guard import languages
from oracle_hook.guard.described import Function
from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import Turn
from oracle_hook.guard.suite import Diff


class NewTests:
    def __init__(self, turn: Turn) -> None:
        self._turn = turn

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

    @cached_property
    def _created(self) -> set[str]:
        return {change.path for change in self._turn.changes if change.before is None}

    def fill(self, path: str) -> bool:
        """Whether this is a new file, with new tests and no others."""
        module = self._diff.new.modules.get(path) if path in self._created else None
        return bool(module and module.tests and self._fresh.issuperset(module.tests))

    def alone_carry(self, marker: str) -> bool:
        """Of the changed files. The caller must know that the pytest marker itself is new."""
        use = re.compile(rf"\bmark\.{re.escape(marker)}\b")
        texts = {change.path: languages.decode(change.after or b"") for change in self._turn.changes}
        users = [path for path, text in texts.items() if path.endswith(".py") and use.search(text)]
        return bool(users) and all(self.fill(path) or self._decorates_new(path, texts[path], use) for path in users)

    def _decorates_new(self, path: str, text: str, use: re.Pattern[str]) -> bool:
        if path not in self._diff.new.modules:
            return False
        tests = self._diff.new.modules[path].tests
        names = {test.name for test in tests} - {test.name for test in tests if test not in self._fresh}
        with warnings.catch_warnings(action="ignore"):
            nodes = ast.walk(ast.parse(text))
        functions = (node for node in nodes if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef))
        decorators = (decorator for node in functions if node.name in names for decorator in node.decorator_list)
        return sum(bool(use.search(ast.unparse(decorator))) for decorator in decorators) == len(use.findall(text))
