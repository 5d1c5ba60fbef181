"""Could the turn's edits have kept a test from running?

A test also stays out for want of a service, or because the runner chose others. So what a comparison of two runs shows
is laid at the turn's door only if it edited something that decides which tests run: the test itself, what its file sets
up, the tests' shared code and data, the tools' settings, a line anywhere that switches tests on and off, or
a constant of the source that a condition in the test's file reads.
"""

import re
from functools import cached_property

from oracle_hook.guard.matching import Matching
from oracle_hook.guard.model import FileChange
from oracle_hook.languages import language_of, paths
from oracle_hook.languages.model import Function, Module
from oracle_hook.text import decode

_SETTINGS = re.compile(
    r"(?i)\.(?:toml|ini|cfg|mk|sh|bash|gradle|kts|cmake|\w+proj|sln|mod|work|exs|properties)$"
    r"|(?:^|/)(?:\.[^/]+|\w*(?:make|rake|just|task|nox|gem)file[^/]*|CMakeLists\.txt|(?:package|composer|turbo)\.json"
    r"|(?:pom|phpunit)\.xml[^/]*|[^/]*(?:[.-](?:config|workspace|setup)|tsconfig)[^/]*\.\w+|(?:scripts?|bin)/[^/]+)$"
)
# A statement at the margin that is no import, definition, decorator or test: it sets something up for the whole file.
_FILE_LEVEL = re.compile(r"(?:(?:const|let|var) +)?[\w.]+ *(?::[^=]*)?=(?!.*\brequire\()|(?:if|del|try|raise)\b")
_CONSTANT = re.compile(r"(?:(?:export|pub|const|static|let|var) +)*(\w+) *(?::[^=]*)?=")
_CONDITION = re.compile(r"^\s*(?:if|elif|for|@).*|^.*(?:skip|runIf|each).*", re.MULTILINE)


class Causes:
    def __init__(self, matching: Matching) -> None:
        self._matching, self._diff = matching, matching.diff
        self._words_in_conditions: dict[str, set[str]] = {}

    def explain(self, old: Function | None, place: str = "") -> bool:
        """`old` is the test, if it was found in a changed file. `place` is where its id says that it is."""
        if self._has_shared_cause or self._reads_a_changed_constant(old.path if old else place):
            return True
        if old:
            new = self._matching.successor.get(old)
            return not (new and _is_same(old, new)) or old.path in self._unsettling
        if place in self._diff.paths:
            return True
        is_in_unchanged_file = language_of(place) is not None
        return not is_in_unchanged_file and bool(self._unsettling)

    def _reads_a_changed_constant(self, path: str) -> bool:
        if self._constants and path not in self._words_in_conditions:
            is_ours = language_of(path) and not path.startswith(("/", "../"))
            conditions = _CONDITION.findall(decode(self._diff.read(path) or b"") if is_ours else "")
            self._words_in_conditions[path] = set(re.findall(r"\w+", " ".join(conditions)))
        return not self._constants.isdisjoint(self._words_in_conditions.get(path, ()))

    @cached_property
    def _constants(self) -> set[str]:
        lines = (line for change in self._diff.source_changes for line in _changed_lines(change))
        return {found[1] for line in lines if (found := _CONSTANT.match(line))}

    @cached_property
    def _has_shared_cause(self) -> bool:
        for change in self._diff.changes:
            file = (change.path, change.before, change.after)
            if paths.is_test_code(*file):
                if language_of(change.path) and not paths.is_test_file(*file):
                    return True
                if change.before is not None and language_of(change.path) is None and not paths.is_test_file(*file):
                    return True
            elif paths.is_source(*file) and (_SETTINGS.search(change.path) or _switches_tests(change)):
                return True
        return False

    @cached_property
    def _unsettling(self) -> set[str]:
        """The test files in which more happened than that tests were added, or their statements edited."""
        found = {test.path for test in self._matching.gone()}
        found |= {old.path for old, new in self._matching.successor.items() if not _is_selected_alike(old, new)}
        for change in self._diff.changes:
            if not paths.is_test_code(change.path, change.before, change.after) or change.path in self._diff.mechanical:
                continue
            old, new = self._diff.old.modules.get(change.path), self._diff.new.modules.get(change.path)
            sets_up = _switches_tests(change) or any(map(_FILE_LEVEL.match, _changed_lines(change)))
            if sets_up or not (old and new and new.tests) or not _keeps_helpers(old, new):
                found.add(change.path)
        return found


def _keeps_helpers(old: Module, new: Module) -> bool:
    return all(name in new.helpers and _is_same(helper, new.helpers[name]) for name, helper in old.helpers.items())


def _is_same(old: Function, new: Function) -> bool:
    return old.fingerprint == new.fingerprint and _is_selected_alike(old, new)


def _is_selected_alike(old: Function, new: Function) -> bool:
    return (old.label, old.marks, old.cases, old.is_collected) == (new.label, new.marks, new.cases, new.is_collected)


def _changed_lines(change: FileChange) -> set[str]:
    """A copy of a line that the file already had is not among them."""
    return set(decode(change.before or b"").splitlines()) ^ set(decode(change.after or b"").splitlines())


def _switches_tests(change: FileChange) -> bool:
    language = language_of(change.path)
    pattern = language.test_switch_pattern if language else None
    return pattern is not None and re.search(pattern, "\n".join(_changed_lines(change))) is not None
