"""Connects the ids that runners print with tests in the source."""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from oracle_hook.guard import paths
from oracle_hook.guard.described import Function

_REPEAT = re.compile(r" #\d+$")
_GO_TEST = re.compile(r"\.((?:Test|Example|Fuzz)\w*)(?:/|$)")
_MAX_NAMESAKES = 50


@dataclass(frozen=True)
class TestId:
    place: str  # a file, a package or a class
    name: str  # without its parameters or subtest
    family: str  # the id that all its cases share


def parse(test_id: str) -> TestId:
    test_id = _REPEAT.sub("", test_id)
    head = test_id.partition("[")[0]
    if "::" in head and " > " not in head:
        return TestId(head.partition("::")[0], head.rpartition("::")[2], head)
    if " > " in test_id:
        return TestId(test_id.partition(" > ")[0], test_id.rpartition(" > ")[2], test_id)
    if found := _GO_TEST.search(test_id):
        return TestId(test_id[: found.start()], found[1], test_id[: found.end(1)])
    head = head.partition(" (")[0]
    place, _, name = head.rpartition(".")
    return TestId(place, name, head)


class Locator:
    def __init__(self, tests: Iterable[Function]) -> None:
        self._by_label: dict[str, Function] = {}
        self._by_name: dict[str, list[Function]] = defaultdict(list)
        for test in tests:
            self._by_label[test.label] = test
            self._by_name[test.name].append(test)

    def find(self, test_id: str) -> Function | None:
        parsed = parse(test_id)
        if test := self._by_label.get(parsed.family):
            return test
        fitting = [test for test in self._by_name.get(parsed.name, [])[:_MAX_NAMESAKES] if _fits(test, parsed)]
        return max(fitting, key=lambda test: _closeness(test, parsed), default=None)


def _fits(test: Function, parsed: TestId) -> bool:
    if test.path.endswith(".rs"):  # the id names the target's root file, and then the modules
        return parsed.place == test.path or paths.stem(test.path) in (*parsed.family.split("::"), "mod")
    if test.path.endswith(".go"):
        return parsed.place.endswith(paths.file_name(paths.folder(test.path))) or "/" in parsed.place
    if paths.language(parsed.place) or "/" in parsed.place:
        return parsed.place == test.path
    return paths.stem(test.path) in parsed.place.split(".") or parsed.place in ("", *test.names)


def _closeness(test: Function, parsed: TestId) -> int:
    return sum(part in parsed.family for part in (*test.names, *paths.folder(test.path).split("/")))
