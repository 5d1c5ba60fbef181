"""Connects the ids that runners print with tests in the source."""

from collections import defaultdict
from collections.abc import Iterable

from oracle_hook.languages import language_of, paths
from oracle_hook.languages.model import Function
from oracle_hook.results import TestId

_MAX_NAMESAKES = 50


class Locator:
    def __init__(self, tests: Iterable[Function]) -> None:
        self._by_label: dict[str, Function] = {}
        self._by_name: dict[str, list[Function]] = defaultdict(list)
        for test in tests:
            self._by_label[test.label] = test
            self._by_name[test.name].append(test)

    def find(self, test_id: str) -> Function | None:
        parsed = TestId.parse(test_id)
        if parsed.is_doc_test:
            return None
        if test := self._by_label.get(parsed.family):
            return test
        fitting = [test for test in self._by_name.get(parsed.name, [])[:_MAX_NAMESAKES] if _fits(test, parsed)]
        return max(fitting, key=lambda test: _closeness(test, parsed), default=None)


def _fits(test: Function, parsed: TestId) -> bool:
    language = language_of(test.path)
    return language is not None and language.is_id_of(parsed, test)


def _closeness(test: Function, parsed: TestId) -> int:
    return sum(part in parsed.family for part in (*test.names, *paths.folder(test.path).split("/")))
