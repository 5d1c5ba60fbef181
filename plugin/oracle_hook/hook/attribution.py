"""Whose failure is it?

A failure is *old* if it failed with the same message before this turn: in the latest recorded run, or when an earlier
turn of this session was told of it. Anything else is new, and the turn's. An old failure is *in scope* if the turn
touched its files or the prompt named it, and is otherwise excused as `[hook] inherited` says. `History` is what the
session has been told so far, `OldFailures` does the sorting, and the table and the messages read the `Verdict`.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass, field
from functools import cached_property

from oracle_hook.evidence.grouping import stable_message
from oracle_hook.gate.judgement import Judgement
from oracle_hook.gate.memory import Memory, digest, failure_from
from oracle_hook.guard.model import Finding
from oracle_hook.results import Failure, GateResult, TestId
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.workspace.snapshot import Snapshot

INHERITED, REPORTED, REQUESTED = "inherited", "reported", "requested"
_SHORTEST_NAME = 4  # a test called "a" is not named by every prompt


@dataclass(frozen=True)
class AttributedFailure:
    check: str
    failure: Failure
    stable_message: str
    is_old: bool = False
    is_in_scope: bool = True  # a new failure always is
    is_left_behind: bool = False  # the agent caused it in an earlier turn
    excuse: str | None = None


@dataclass(frozen=True)
class Verdict:
    judgement: Judgement
    failures: Sequence[AttributedFailure]  # those that are the turn's to fix come first
    unsent_findings: Sequence[Finding]  # those that block, and that the agent has not heard in this chain
    outdated: Collection[str]  # checks that last ran on other files than the turn began with
    blocks: int  # so far
    concession: str | None  # the agent's reason for giving up
    progress_line: str | None

    @property
    def result(self) -> GateResult:
        return self.judgement.result

    @property
    def logs(self) -> list[str]:
        return [check.log for check in self.result.checks if check.log and check.status != "passed"]


@dataclass(frozen=True)
class SentBlock:
    snapshot: Snapshot | None  # as the checks left the project
    set_up: str  # a digest
    failures: Sequence[Failure]
    signature: str  # equal for equal failures
    findings: Sequence[str]  # their keys

    def to_record(self) -> Record:
        return {
            "tree": self.snapshot and self.snapshot.to_record(),
            "set_up": self.set_up,
            "failures": [vars(failure) for failure in self.failures],
            "signature": self.signature,
            "findings": self.findings,
        }

    @staticmethod
    def from_record(record: Record) -> "SentBlock":
        failures = [failure_from(failure) for failure in record["failures"]]
        snapshot = Snapshot.from_record(record["tree"])
        return SentBlock(snapshot, record["set_up"], failures, record["signature"], record["findings"])


@dataclass(frozen=True)
class ReportedFailure:
    check: str
    message: str  # its stable form
    turn: str  # the serial of the turn in which it was first reported
    time: float  # when it was last seen
    is_agents: bool  # the agent caused it


@dataclass
class History:
    """What the hook has already told the agent and the user in one session."""

    path: str
    blocks: list[SentBlock] = field(default_factory=list)  # of this chain
    reported: dict[str, ReportedFailure] = field(default_factory=dict)  # by `_key`
    has_nudged: bool = False  # about failures older than the turn

    @staticmethod
    def read(session_folder: str, blocks_in_chain: int) -> "History":
        path = os.path.join(session_folder, "said.json")
        record = read_or_none(path) or {}
        try:
            blocks = [SentBlock.from_record(block) for block in record["blocks"]] if blocks_in_chain else []
            reported = {key: ReportedFailure(**entry) for key, entry in record["reported"].items()}
            return History(path, blocks, reported, record["has_nudged"])
        except (KeyError, TypeError, AttributeError):
            return History(path)

    def save(self) -> None:
        blocks = [block.to_record() for block in self.blocks]
        reported = {key: vars(entry) for key, entry in self.reported.items()}
        write_if_possible(self.path, {"blocks": blocks, "reported": reported, "has_nudged": self.has_nudged})

    @property
    def sent_findings(self) -> set[str]:
        return {key for block in self.blocks for key in block.findings}

    @property
    def repeats(self) -> int:
        """How many blocks in a row had the failures of the last one."""
        return self.blocks_in_a_row_with(self.blocks[-1].signature) if self.blocks else 0

    def blocks_in_a_row_with(self, signature: str) -> int:
        count = 0
        for block in reversed(self.blocks):
            if block.signature != signature:
                break
            count += 1
        return count

    def note_failures(self, verdict: Verdict, turn: str, was_hinted: bool) -> None:
        self._forget_what_is_fixed(verdict.result)
        for each in verdict.failures:
            if was_hinted and not each.is_in_scope and not each.excuse:
                self.has_nudged = True
            if each.failure.id is None:
                continue
            key = _key(each.check, each.failure.id)
            earlier, first_turn = self.reported.get(key), turn
            if earlier and each.is_old and earlier.message == each.stable_message:
                first_turn = earlier.turn
            # A new failure of an outdated check may have come with a pull, so it is not put down to the agent.
            is_agents = each.is_left_behind or not (each.is_old or each.excuse or each.check in verdict.outdated)
            self.reported[key] = ReportedFailure(each.check, each.stable_message, first_turn, time.time(), is_agents)

    def _forget_what_is_fixed(self, result: GateResult) -> None:
        failing = {_key(check.name, failure.id) for check in result.checks for failure in check.failures}
        judged = {check.name for check in result.checks if check.status != "missing" and not check.is_partial}
        self.reported = {
            key: entry for key, entry in self.reported.items() if key in failing or entry.check not in judged
        }


@dataclass(frozen=True)
class TurnScope:
    """What a turn was about."""

    changed: Collection[str] | None  # None: it may have changed anything
    prompts: str
    requested: Collection[str]  # the ids of failing tests that it added while it changed no source

    def holds(self, failure: Failure) -> bool:
        if self.changed is None or any(path in self.changed for path in (failure.file, *failure.trace)):
            return True
        if failure.kind == "finding" or failure.id is None:
            return False
        name = TestId.parse(failure.id).name
        if " " in name:
            return name.lower() in self._lower_prompts
        file_name = (failure.file or "").rpartition("/")[2]
        return (len(name) >= _SHORTEST_NAME and name in self._words) or file_name in self._words

    @cached_property
    def _lower_prompts(self) -> str:
        return self.prompts.lower()

    @cached_property
    def _words(self) -> set[str]:
        file_names = (word.strip(".") for word in re.findall(r"[\w.-]+", self.prompts))
        return {*re.findall(r"\w+", self.prompts), *file_names} - {""}


class OldFailures:
    def __init__(self, baseline: Memory, history: History, turn: str) -> None:
        self._history = history
        self._reported_earlier: set[str] = set()
        self.messages: dict[str, dict[str, str]] = defaultdict(dict)  # by check and id, in their stable form
        for name, entry in baseline.checks.items():
            self.messages[name] = {each.id: stable_message(each.message) for each in entry.result.failures if each.id}
        for key, report in history.reported.items():
            test_id, latest = key.partition("\n")[2], baseline.checks.get(report.check)
            messages = self.messages[report.check]
            # By a later run, of anyone's, in which it did not fail the same way.
            was_mended = latest and latest.time > report.time and messages.get(test_id) != report.message
            if report.turn != turn and not was_mended:
                messages[test_id] = report.message
                self._reported_earlier.add(key)

    def attribute(self, result: GateResult, scope: TurnScope, inherited: str) -> list[AttributedFailure]:
        failures = [
            self._attribute(check.name, failure, scope, inherited)
            for check in result.failed_checks
            for failure in check.failures
        ]
        return sorted(failures, key=lambda each: (bool(each.excuse), each.is_old, not each.is_in_scope))

    def _attribute(self, check: str, failure: Failure, scope: TurnScope, inherited: str) -> AttributedFailure:
        message = stable_message(failure.message)
        old_message = self.messages[check].get(failure.id or "")
        if old_message is None and failure.id in scope.requested:
            return AttributedFailure(check, failure, message, excuse=REQUESTED)
        if old_message != message:
            return AttributedFailure(check, failure, message)
        key, is_in_scope, excuse = _key(check, failure.id), scope.holds(failure), None
        if not is_in_scope and inherited != "block":
            if key in self._reported_earlier:
                excuse = REPORTED
            elif inherited == "ignore" or self._history.has_nudged:
                excuse = INHERITED
        report = self._history.reported.get(key)
        is_left_behind = report is not None and report.is_agents
        return AttributedFailure(check, failure, message, True, is_in_scope, is_left_behind, excuse)


def signature_of(failures: Iterable[AttributedFailure]) -> str:
    return digest(sorted((each.check, each.failure.id or "", each.stable_message) for each in failures))


def _key(check: str, test_id: str | None) -> str:
    return f"{check}\n{test_id}"
