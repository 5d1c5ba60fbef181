"""Whose failure is it? Tells new from old, and which old ones are excused. No I/O."""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from functools import cached_property

from oracle_hook.evidence.grouping import stable_message
from oracle_hook.gate.memory import Remembered
from oracle_hook.results import Failure, GateResult

INHERITED, REPORTED, REQUESTED = "inherited", "reported", "requested"
_SHORTEST_NAME = 4  # a test called "a" is not named by every prompt


@dataclass(frozen=True)
class Reported:
    check: str
    message: str  # its stable form
    turn: str  # the serial of the turn in which it was first reported
    time: float  # when it was last seen
    is_agents: bool  # the agent caused it


@dataclass(frozen=True)
class Standing:
    check: str
    failure: Failure
    stable_message: str
    is_old: bool = False  # it failed the same way before the turn
    is_in_scope: bool = True  # new, or the turn or its prompt was about it
    is_left_behind: bool = False  # the agent caused it in an earlier turn
    excuse: str | None = None


@dataclass(frozen=True)
class Past:
    """All that is known from before the checks ran."""

    baseline: Mapping[str, Remembered]
    reported: Mapping[str, Reported]
    turn: str
    changed: Collection[str] | None  # None: the turn may have changed anything
    prompts: str
    inherited: str  # the setting
    has_nudged: bool

    def judge(self, result: GateResult, requested: Collection[str] = ()) -> list[Standing]:
        """The failures, with those that are the turn's to fix first."""
        standings = [
            self._standing(check.name, failure, requested)
            for check in result.failed_checks
            for failure in check.failures
        ]
        return sorted(standings, key=lambda each: (bool(each.excuse), each.is_old, not each.is_in_scope))

    def _standing(self, check: str, failure: Failure, requested: Collection[str]) -> Standing:
        message = stable_message(failure.message)
        if failure.id is None:
            return Standing(check, failure, message)
        key = key_of(check, failure)
        report = self._earlier_report(check, key)
        old_message = report.message if report else self._baseline_messages.get(key)
        if old_message != message:
            is_requested = old_message is None and failure.id in requested
            return Standing(check, failure, message, excuse=REQUESTED if is_requested else None)
        is_in_scope = self._is_touched(failure) or self._is_named(failure)
        excuse = None
        if self.inherited != "block" and not is_in_scope:
            excuse = REPORTED if report else INHERITED if self.inherited == "ignore" or self.has_nudged else None
        is_left_behind = key in self.reported and self.reported[key].is_agents
        return Standing(check, failure, message, True, is_in_scope, is_left_behind, excuse)

    def _earlier_report(self, check: str, key: str) -> Reported | None:
        report = self.reported.get(key)
        if report is None or report.turn == self.turn:
            return None
        # A later run, by anyone, in which it did not fail the same way.
        latest = self.baseline.get(check)
        was_mended = latest and latest.time > report.time and self._baseline_messages.get(key) != report.message
        return None if was_mended else report

    @cached_property
    def _baseline_messages(self) -> dict[str, str]:
        return {
            key_of(name, failure): stable_message(failure.message)
            for name, entry in self.baseline.items()
            for failure in entry.result.failures
        }

    def _is_touched(self, failure: Failure) -> bool:
        return self.changed is None or any(path in self.changed for path in (failure.file, *failure.trace))

    def _is_named(self, failure: Failure) -> bool:
        if failure.kind == "finding" or failure.id is None:
            return False
        name = _own_name(failure.id)
        if " " in name:
            return name.lower() in self._lower_prompts
        file_name = (failure.file or "").rpartition("/")[2]
        return (len(name) >= _SHORTEST_NAME and name in self._words) or file_name in self._words

    @cached_property
    def _lower_prompts(self) -> str:
        return self.prompts.lower()

    @cached_property
    def _words(self) -> set[str]:
        return {
            *re.findall(r"\w+", self.prompts),
            *(word.strip(".") for word in re.findall(r"[\w.-]+", self.prompts)),
        } - {""}


def key_of(check: str, failure: Failure) -> str:
    return f"{check}\n{failure.id}"


def _own_name(test_id: str) -> str:
    """The name by which a person would call the test: without its file, class, parameters or subtest."""
    test_id = re.sub(r" #\d+$", "", test_id)
    if " > " in test_id:
        return test_id.rpartition(" > ")[2]
    bare = re.split(r" ?[\[(]", test_id, maxsplit=1)[0]
    if go_test := re.search(r"\.((?:Test|Example|Fuzz)\w*)(?:/|$)", bare):
        return go_test[1]
    return re.split(r"::|\.", bare)[-1]
