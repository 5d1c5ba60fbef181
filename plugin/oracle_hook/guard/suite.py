"""The test code that a set of changes touches, before and after, and what the changes did to the source."""

import re
from collections.abc import Callable, Sequence
from functools import cached_property

from oracle_hook.guard import languages, paths
from oracle_hook.guard.described import Function, Module, Step, words_of
from oracle_hook.guard.model import FileChange
from oracle_hook.guard.removed_code import WORD, RemovedCode

Describe = Callable[[str, bytes | None], Module | None]

_ASSERTING_NAME = re.compile(r"(?!expect$)_?(?:assert|check|verify|expect|ensure|must|should)(?:[A-Z_]|$)")
_MAX_HELPER_DEPTH = 20
_MAX_WEIGHT = 1000


class Side:
    """The changed test files at one moment. Other files are read only to look up a helper."""

    def __init__(self, modules: dict[str, Module], unchanged: Callable[[str], Module | None]) -> None:
        self.modules = modules
        self.tests = [test for module in modules.values() for test in module.tests]
        self._unchanged = unchanged
        self._weights: dict[Function, int] = {}
        self._helpers = {
            (place, name): helper
            for path, module in modules.items()
            for name, helper in module.helpers.items()
            for place in (paths.folder(path), None)
        }

    def _module(self, path: str) -> Module:
        return self.modules.get(path) or self._unchanged(path) or Module()

    def helper(self, name: str, step: Step, path: str) -> Function | None:
        module = self._module(path)
        if name in module.helpers:
            return module.helpers[name]
        for token in step.tokens if module.imports else ():
            for origin in module.imports.get(token, ()):
                if found := self._module(origin).helpers.get(name):
                    return found
        if name in module.imports and not _ASSERTING_NAME.match(name):
            return None
        return self._helpers.get((paths.folder(path), name)) or self._helpers.get((None, name))

    def helpers_of(self, step: Step, path: str) -> list[Function]:
        return [found for name in dict.fromkeys(step.calls) if (found := self.helper(name, step, path))]

    def weight(self, step: Step, path: str, depth: int = 0) -> int:
        """How many assertions a step stands for, if it is reached."""
        if step.asserts:
            return 1
        if helpers := self.helpers_of(step, path):
            return min(sum(self.total_weight(helper, depth + 1) for helper in helpers), _MAX_WEIGHT)
        return int(step.lends_test or any(map(_ASSERTING_NAME.match, step.calls[:1])))

    def total_weight(self, function: Function, depth: int = 0) -> int:
        if function not in self._weights and depth < _MAX_HELPER_DEPTH:
            self._weights[function] = 0  # what a recursive call sees
            live = (step for step in function.steps if not step.reach.defect)
            self._weights[function] = sum(self.weight(step, function.path, depth) for step in live)
        return self._weights.get(function, 0)


class Diff:
    def __init__(
        self,
        changes: Sequence[FileChange],
        read: Callable[[str], bytes | None] = lambda path: None,
        describe: Describe = languages.describe,
    ) -> None:
        self.changes = [change for change in changes if change.is_opaque or change.before != change.after]
        self.paths = {change.path for change in self.changes}
        self.unreadable: set[str] = set()
        self._read, self._describe = read, describe
        self._others: dict[str, Module | None] = {}
        old: dict[str, Module] = {}
        new: dict[str, Module] = {}
        for change in self.changes:
            if change.is_opaque or not languages.may_hold_tests(change.path, change.before, change.after):
                continue
            before, after = describe(change.path, change.before), describe(change.path, change.after)
            if after is None:
                self.unreadable.add(change.path)
            else:
                old[change.path], new[change.path] = before or Module(), after
        self.old, self.new = Side(old, self._unchanged), Side(new, self._unchanged)

    def _unchanged(self, path: str) -> Module | None:
        if path not in self._others:
            is_ours = path not in self.paths and not path.startswith(("/", "../")) and languages.may_hold_tests(path)
            self._others[path] = self._describe(path, self._read(path)) if is_ours else None
        return self._others[path]

    @cached_property
    def unreadable_words(self) -> set[str]:
        texts = (languages.decode(change.after or b"") for change in self.changes if change.path in self.unreadable)
        return {word for text in texts for word in WORD.findall(text)}

    @cached_property
    def new_macro_words(self) -> frozenset[str]:
        old, new = ({call for m in side.modules.values() for call in m.macros} for side in (self.old, self.new))
        return words_of(token for call in new - old for token in call)

    @cached_property
    def source_changes(self) -> list[FileChange]:
        return [change for change in self.changes if paths.is_source(change.path) and not self._only_tests(change.path)]

    def _only_tests(self, path: str) -> bool:
        return path in self.new.modules and self.old.modules[path].source == self.new.modules[path].source

    @cached_property
    def removed(self) -> RemovedCode:
        return RemovedCode((paths.stem(change.path), *self._source_text(change)) for change in self.source_changes)

    def _source_text(self, change: FileChange) -> tuple[str, str]:
        if change.path in self.new.modules:
            return " ".join(self.old.modules[change.path].source), " ".join(self.new.modules[change.path].source)
        return languages.decode(change.before or b""), languages.decode(change.after or b"")
