"""Whose failure is it?

A failure is *old* if it failed the same way before this turn: in the latest recorded run, or when an earlier turn of
this session was told of it. An old failure is excused as `[hook] inherited` says. A new one is the turn's, unless it
follows from someone else's change; where that cannot be told, the agent is asked about it once. No failure that the
prompt names is excused as old or as someone else's, since it is the task.

`History` is what the session has been told so far, `Attribution` does the sorting, and the table and the messages read
the `Verdict`.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from oracle_hook.config.model import Config
from oracle_hook.evidence.grouping import stable_message
from oracle_hook.gate.judgement import Edits, Judgement, requested_failures
from oracle_hook.gate.memory import Memory, digest, failure_from
from oracle_hook.guard.model import Finding
from oracle_hook.hook.authorship import Blame, Cause
from oracle_hook.results import CheckResult, Failure, GateResult, TestId
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.workspace.snapshot import Snapshot

# The excuses.
INHERITED, REPORTED, REQUESTED, NOT_ITS_DOING, ASKED = "inherited", "reported", "requested", "not_its_doing", "asked"
_CHOSE_NONE = Cause("its command chooses its own tests and chose none, so the change went unchecked", True)
_SHORTEST_NAME = 4  # a test called "a" is not named by every prompt


@dataclass(frozen=True)
class AttributedFailure:
    check: str
    failure: Failure
    stable_message: str
    is_old: bool = False
    is_in_scope: bool = True  # it is new, or the prompt names it
    is_left_behind: bool = False  # the agent caused it in an earlier turn
    excuse: str | None = None
    cause: Cause | None = None  # for a new failure that is not the turn's, or may not be


@dataclass(frozen=True)
class Verdict:
    judgement: Judgement
    failures: Sequence[AttributedFailure]  # those that are the turn's to fix come first
    unsent_findings: Sequence[Finding]  # those that block, and that the agent has not heard in this chain
    doubt_about_findings: str | None  # why they may not be the turn's doing
    root: str
    cwd: str  # where the agent is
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
    turn: str  # its serial
    blocks: list[SentBlock] = field(default_factory=list)  # of this chain
    reported: dict[str, ReportedFailure] = field(default_factory=dict)  # by `_key`
    has_nudged: bool = False  # about failures older than the turn
    own_paths: Sequence[str] = ()  # the files that this turn is known to have changed

    @staticmethod
    def read(session_folder: str, turn: str, is_in_chain: bool) -> "History":
        path = os.path.join(session_folder, "said.json")
        record = read_or_none(path) or {}
        try:
            blocks = [SentBlock.from_record(block) for block in record["blocks"]] if is_in_chain else []
            reported = {key: ReportedFailure(**entry) for key, entry in record["reported"].items()}
            own_paths = list(record["own_paths"]) if record.get("turn") == turn else []
            return History(path, turn, blocks, reported, record["has_nudged"], own_paths)
        except (KeyError, TypeError, AttributeError):
            return History(path, turn)

    def save(self) -> None:
        blocks = [block.to_record() for block in self.blocks]
        reported = {key: vars(entry) for key, entry in self.reported.items()}
        record = {"blocks": blocks, "reported": reported, "has_nudged": self.has_nudged}
        write_if_possible(self.path, record | {"turn": self.turn, "own_paths": self.own_paths})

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

    def note_failures(self, verdict: Verdict, was_hinted: bool) -> None:
        self._forget_what_is_fixed(verdict.result)
        for each in verdict.failures:
            if was_hinted and not each.is_in_scope and not each.excuse:
                self.has_nudged = True
            if each.failure.id is None:
                continue
            key = _key(each.check, each.failure.id)
            earlier, first_turn = self.reported.get(key), self.turn
            if earlier and each.is_old and earlier.message == each.stable_message:
                first_turn = earlier.turn
            is_agents = each.is_left_behind or not (each.is_old or each.excuse or each.cause)
            self.reported[key] = ReportedFailure(each.check, each.stable_message, first_turn, time.time(), is_agents)

    def _forget_what_is_fixed(self, result: GateResult) -> None:
        failing = {_key(check.name, failure.id) for check in result.checks for failure in check.failures}
        judged = {check.name for check in result.checks if check.status != "missing" and not check.is_partial}
        self.reported = {
            key: entry for key, entry in self.reported.items() if key in failing or entry.check not in judged
        }


class Attribution:
    """It changes nothing, so the gate's threads may ask it whether a failure is reason enough to end a run."""

    def __init__(
        self,
        config: Config,
        edits: Edits,
        baseline: Memory,
        history: History,
        blame: Blame,
        prompts: str,
        excuses: bool,
    ) -> None:
        """Without `excuses`, not even a failing test that the turn was asked to write has one."""
        self._config, self._edits, self._baseline, self._history = config, edits, baseline, history
        self._blame, self._prompts, self._excuses = blame, prompts, excuses
        self._reported_earlier: set[str] = set()
        self._old: dict[str, dict[str, str]] = defaultdict(dict)  # by check and id, their stable messages
        for name, entry in baseline.checks.items():
            self._old[name] = {each.id: stable_message(each.message) for each in entry.result.failures if each.id}
        for key, report in history.reported.items():
            test_id, latest = key.partition("\n")[2], baseline.checks.get(report.check)
            messages = self._old[report.check]
            # By a later run, of anyone's, in which it did not fail the same way.
            was_mended = latest and latest.time > report.time and messages.get(test_id) != report.message
            if report.turn != history.turn and not was_mended:
                messages[test_id] = report.message
                self._reported_earlier.add(key)

    def old_ids(self, check_name: str) -> list[str]:
        return list(self._old.get(check_name, ()))

    def blames_the_turn(self, result: CheckResult) -> bool:
        return any(not each.is_old and not each.excuse for each in self.attribute([result]))

    def attribute(self, failed: Sequence[CheckResult]) -> list[AttributedFailure]:
        """Those that are the turn's to fix come first."""
        requested = requested_failures(self._edits, failed) if self._excuses else set()
        failures = []
        for result in failed:
            for failure in self._with_old_ids(result):
                message = stable_message(failure.message)
                old_message = self._old.get(result.name, {}).get(failure.id or "")
                attributed = AttributedFailure(result.name, failure, message)
                if result.found_no_tests and result.chooses_tests and self._excuses:
                    failures.append(replace(attributed, cause=_CHOSE_NONE, excuse=NOT_ITS_DOING))
                elif old_message == message:
                    failures.append(self._as_old(attributed))
                elif old_message is None and failure.id in requested:
                    failures.append(replace(attributed, excuse=REQUESTED))
                else:
                    failures.append(self._as_new(attributed))
        return sorted(failures, key=lambda each: (bool(each.excuse), each.is_old, not each.is_in_scope))

    def _as_old(self, old: AttributedFailure) -> AttributedFailure:
        key, inherited = _key(old.check, old.failure.id), self._config.hook.inherited
        is_in_scope, excuse = self._is_named(old.failure), None
        if not is_in_scope and inherited != "block":
            if key in self._reported_earlier:
                excuse = REPORTED
            elif inherited == "ignore" or self._history.has_nudged:
                excuse = INHERITED
        report = self._history.reported.get(key)
        is_left_behind = report is not None and report.is_agents
        return replace(old, is_old=True, is_in_scope=is_in_scope, is_left_behind=is_left_behind, excuse=excuse)

    def _as_new(self, new: AttributedFailure) -> AttributedFailure:
        check = next(check for check in self._config.all_checks if check.name == new.check)
        cause = self._blame.cause_of(check, new.failure)
        if cause is None or self._config.hook.inherited == "block" or self._is_named(new.failure):
            return replace(new, cause=cause)
        if cause.is_certain:
            return replace(new, cause=cause, excuse=NOT_ITS_DOING)
        was_asked = (new.failure.id, new.stable_message) in self._sent
        return replace(new, cause=cause, excuse=ASKED if was_asked else None)

    @cached_property
    def _sent(self) -> set[tuple[str | None, str]]:
        return {(each.id, stable_message(each.message)) for block in self._history.blocks for each in block.failures}

    def _with_old_ids(self, result: CheckResult) -> list[Failure]:
        """Equal findings in one file are numbered from the top, so a new copy can take an old one's id.

        Following the old lines through the diff gives each id back to its owner.
        """
        before = self._baseline.checks.get(result.name)
        old, new = _copies_of_findings(before.result.failures if before else ()), _copies_of_findings(result.failures)
        changes = {change.path: change for change in self._edits.since_pin} if old else {}
        renamed: dict[str | None, str | None] = {}
        for (file, message), copies in new.items():
            earlier, change = old.get((file, message), []), changes.get(file)
            if change and change.before and change.after and 0 < len(earlier) < len(copies):
                moved = _moved_lines(change.before, change.after)
                old_lines = {moved.get(failure.line or 0) for failure in earlier}
                old_first = sorted(copies, key=lambda failure: failure.line not in old_lines)
                renamed |= {failure.id: namesake.id for failure, namesake in zip(old_first, copies, strict=True)}
        return [replace(each, id=renamed[each.id]) if each.id in renamed else each for each in result.failures]

    def _is_named(self, failure: Failure) -> bool:
        if failure.kind == "finding" or failure.id is None:
            return False
        name = TestId.parse(failure.id).name
        if " " in name:
            return name.lower() in self._lower_prompts
        file_name = (failure.file or "").rpartition("/")[2]
        return (len(name) >= _SHORTEST_NAME and name in self._words) or file_name in self._words

    @cached_property
    def _lower_prompts(self) -> str:
        return self._prompts.lower()

    @cached_property
    def _words(self) -> set[str]:
        file_names = (word.strip(".") for word in re.findall(r"[\w.-]+", self._prompts))
        return {*re.findall(r"\w+", self._prompts), *file_names} - {""}


def _copies_of_findings(failures: Iterable[Failure]) -> dict[tuple[str, str], list[Failure]]:
    copies = defaultdict(list)
    for failure in failures:
        if failure.kind == "finding" and failure.file:
            copies[failure.file, stable_message(failure.message)].append(failure)
    return copies


def _moved_lines(before: bytes, after: bytes) -> dict[int, int]:
    """Where each unchanged line has gone."""
    blocks = SequenceMatcher(None, before.splitlines(), after.splitlines()).get_matching_blocks()
    return {old + offset: new + offset for old, new, size in blocks for offset in range(1, size + 1)}


def signature_of(failures: Iterable[AttributedFailure]) -> str:
    return digest(sorted((each.check, each.failure.id or "", each.stable_message) for each in failures))


def _key(check: str, test_id: str | None) -> str:
    return f"{check}\n{test_id}"
