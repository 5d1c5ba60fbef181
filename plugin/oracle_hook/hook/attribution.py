"""Whose failure is it?

A failure is *old* if it failed the same way before this turn: in the latest recorded run, or when an earlier turn of
this session was told of it. An old failure is excused as `[hook] inherited` says. A new one is the turn's, unless it
follows from someone else's change; where that cannot be told, the agent is asked about it once. No failure that the
prompt names is excused as old or as someone else's, since it is the task.
What a `#wip` turn left failing is new again for the next turn that changes code.
What the machine lacks is excused, whether it is old or new.

Two failures are the same if they have one `_identity`, and the later one's `_gist` says nothing new. For a tool that we
cannot parse, the gist is the fingerprint of its whole output.

`History` is what the session has been told so far, `Attribution` does the sorting, and the table and the messages read
the `Verdict`.
"""

import os
import re
import time
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from difflib import SequenceMatcher
from functools import cached_property

from oracle_hook.config.model import Check, Config
from oracle_hook.evidence.complaints import is_a_count, lines_beyond, says_nothing_new
from oracle_hook.evidence.grouping import stable_message
from oracle_hook.gate.environment import find_outage
from oracle_hook.gate.judgement import Edits, Judgement, requested_failures
from oracle_hook.gate.memory import Memory, digest, failure_from
from oracle_hook.guard.model import Finding
from oracle_hook.hook.authorship import Blame, Cause
from oracle_hook.hook.environment import Environment, both_versions
from oracle_hook.hook.observation import Stop
from oracle_hook.results import CheckResult, Failure, GateResult, TestId
from oracle_hook.store.records import Record, read_or_none, write_if_possible
from oracle_hook.text import clip
from oracle_hook.workspace.snapshot import Snapshot

# The excuses.
INHERITED, REPORTED, REQUESTED, NOT_ITS_DOING, ASKED = "inherited", "reported", "requested", "not_its_doing", "asked"
_CHOSE_NONE = Cause("its command chooses its own tests and chose none, so the change went unchecked", True)
ENVIRONMENT = "environment"
_UNNAMED = "\n"  # no id begins so
_NEW_LINES_ROOM = 700
_SHORTEST_NAME = 4  # a test called "a" is not named by every prompt


@dataclass(frozen=True)
class AttributedFailure:
    check: str
    failure: Failure
    gist: str
    is_old: bool = False
    is_in_scope: bool = True  # it is new, or the prompt names it
    is_left_behind: bool = False  # the agent caused it in an earlier turn
    excuse: str | None = None
    cause: Cause | None = None  # for a new failure that is not the turn's, or may not be
    shows_new_lines: bool = False  # its message is only what an old failure's output has gained

    @property
    def is_turns_own(self) -> bool:
        return not (self.is_old or self.excuse or self.cause)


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
    is_late: bool = False  # the turn has ended already

    @property
    def result(self) -> GateResult:
        return self.judgement.result

    @property
    def doubts(self) -> dict[str, str]:
        uncertain = [(each, each.cause) for each in self.failures if each.cause and not each.cause.is_certain]
        return {_key(each.check, each.failure): cause.text for each, cause in uncertain}

    @property
    def flaky(self) -> list[tuple[str, str]]:
        """Each with its check. After a block, the run that showed a test to be flaky may have been the agent's own."""
        checks = (check for check in self.result.checks if self.blocks or not check.is_reused)
        return [(check.name, test) for check in checks for test in check.flaky]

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
    doubts: Mapping[str, str]  # by `_key`, why a failure may not have been the turn's
    unnamed: Sequence[str]  # the checks that failed without naming a test

    def to_record(self) -> Record:
        return {
            "tree": self.snapshot and self.snapshot.to_record(),
            "set_up": self.set_up,
            "failures": [vars(failure) for failure in self.failures],
            "signature": self.signature,
            "findings": self.findings,
            "doubts": self.doubts,
            "unnamed": self.unnamed,
        }

    @staticmethod
    def from_record(record: Record) -> "SentBlock":
        failures = [failure_from(failure) for failure in record["failures"]]
        snapshot = Snapshot.from_record(record["tree"])
        doubts, unnamed = dict(record.get("doubts", {})), list(record.get("unnamed", ()))
        return SentBlock(snapshot, record["set_up"], failures, record["signature"], record["findings"], doubts, unnamed)


@dataclass(frozen=True)
class ReportedFailure:
    check: str
    message: str  # its gist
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
    left_as_wip: set[str] = field(default_factory=set)  # by `_key`
    answers_for_wip: bool = False  # this turn does
    blocks_elsewhere: list[SentBlock] = field(default_factory=list)  # of this chain, about other worktrees

    @staticmethod
    def read(session_folder: str, turn: str, is_in_chain: bool) -> "History":
        path = os.path.join(session_folder, "said.json")
        record = read_or_none(path) or {}
        try:
            blocks = [SentBlock.from_record(block) for block in record["blocks"]] if is_in_chain else []
            reported = {key: ReportedFailure(**entry) for key, entry in record["reported"].items()}
            own_paths = list(record["own_paths"]) if record.get("turn") == turn else []
            return History(path, turn, blocks, reported, record["has_nudged"], own_paths, set(record.get("wip", ())))
        except (KeyError, TypeError, AttributeError):
            return History(path, turn)

    def save(self) -> None:
        blocks = [block.to_record() for block in self.blocks]
        reported = {key: vars(entry) for key, entry in self.reported.items()}
        record = {
            "blocks": blocks,
            "reported": reported,
            "has_nudged": self.has_nudged,
            "wip": sorted(self.left_as_wip),
        }
        write_if_possible(self.path, record | {"turn": self.turn, "own_paths": self.own_paths})

    @property
    def saved_at(self) -> float:
        return os.path.getmtime(self.path) if os.path.exists(self.path) else 0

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
            key = _key(each.check, each.failure)
            earlier, first_turn = self.reported.get(key), self.turn
            if earlier and each.is_old and says_nothing_new(each.gist, earlier.message):
                first_turn = earlier.turn
            is_agents = each.is_left_behind or each.is_turns_own
            self.reported[key] = ReportedFailure(each.check, each.gist, first_turn, time.time(), is_agents)

    def note_wip(self, verdict: Verdict, is_wip: bool, is_over: bool) -> None:
        if is_wip:
            own = (each for each in verdict.failures if not (each.is_old or each.excuse))
            self.left_as_wip |= {_key(each.check, each.failure) for each in own}
        elif self.answers_for_wip and is_over:
            self.left_as_wip = set()

    def _forget_what_is_fixed(self, result: GateResult) -> None:
        failing = {_key(check.name, failure) for check in result.checks for failure in check.failures}
        judged = {check.name for check in result.checks if check.status != "missing" and not check.is_partial}
        self.reported = {
            key: entry for key, entry in self.reported.items() if key in failing or entry.check not in judged
        }


class Attribution:
    """It changes nothing, so the gate's threads may ask it whether a failure is reason enough to end a run."""

    def __init__(
        self, stop: Stop, config: Config, edits: Edits, baseline: Memory, history: History, blame: Blame
    ) -> None:
        self._config, self._edits, self._baseline, self._history = config, edits, baseline, history
        self._blame, self._prompts, self._environment = blame, stop.turn.prompts, Environment(stop, edits, blame)
        self._excuses = not stop.policy.is_strict  # else not even an outage or a requested red test has one
        self._roots = [stop.workspace.root, *(each.root for each in stop.workspace.worktrees)]
        self._reported_earlier: set[str] = set()
        self._old: dict[str, dict[str, str]] = defaultdict(dict)  # by check and identity, their gists
        for name, entry in baseline.checks.items():
            self._old[name] = {_identity(each): self._gist(each) for each in entry.result.failures}
        for key, report in history.reported.items():
            identity, latest = key.partition("\n")[2], baseline.checks.get(report.check)
            gists = self._old[report.check]
            if report.turn == history.turn:
                continue
            if not (latest and latest.time > report.time):
                gists[identity] = report.message
            # Else a later run, of anyone's, may have seen it mended.
            if identity in gists and says_nothing_new(gists[identity], report.message):
                self._reported_earlier.add(key)
        for key in history.left_as_wip if history.answers_for_wip else ():
            check, _, identity = key.partition("\n")
            self._old[check].pop(identity, None)

    def _gist(self, failure: Failure) -> str:
        return failure.fingerprint or stable_message(failure.message, self._roots)

    def old_ids(self, check_name: str) -> list[str]:
        return [identity for identity in self._old.get(check_name, ()) if not identity.startswith(_UNNAMED)]

    def blames_the_turn(self, result: CheckResult) -> bool:
        return any(not each.is_old and not each.excuse for each in self.attribute([result]))

    def attribute(self, failed: Sequence[CheckResult]) -> list[AttributedFailure]:
        """Those that are the turn's to fix come first."""
        requested = requested_failures(self._edits, failed) if self._excuses else set()
        failures = [self._sort(result, each, requested) for result in failed for each in self._with_old_ids(result)]
        return sorted(failures, key=lambda each: (bool(each.excuse), each.is_old, not each.is_in_scope))

    def _sort(self, result: CheckResult, failure: Failure, requested: set[str]) -> AttributedFailure:
        check = next(check for check in self._config.all_checks if check.name == result.name)
        each = AttributedFailure(check.name, failure, self._gist(failure))
        if result.found_no_tests and result.chooses_tests and self._excuses:
            return replace(each, cause=_CHOSE_NONE, excuse=NOT_ITS_DOING)
        before = self._old.get(check.name, {}).get(_identity(failure))
        is_old = says_nothing_new(each.gist, before)
        lines = self._lines_beyond(None if is_old else before, result) if failure.fingerprint else []
        outage = self._environment.cause_of(check, failure, lines, is_old)
        if is_old:
            each = self._as_old(each)
        elif before and lines:
            shown = replace(failure, message=self._shown(lines), file=None, line=None)
            each = replace(each, failure=shown, shows_new_lines=True)
        if outage and outage.is_certain and self._excuses and not each.is_left_behind:
            if not self._is_named(failure):
                return replace(each, cause=outage, excuse=ENVIRONMENT)
            return self._asked_once(each, Cause(f"{outage.text}, but the prompt names it", False, outage.remedy))
        if is_old:
            return each
        if before is None and failure.id in requested:
            return replace(each, excuse=REQUESTED)
        if outage and self._excuses:
            return self._asked_once(each, outage)
        cause = self._blame.cause_of(check, failure) or self._hidden_by_an_outage(check, each)
        return self._as_new(each, cause or self._earlier_doubt(each))

    def _lines_beyond(self, fingerprint: str | None, result: CheckResult) -> list[str]:
        output = ""
        with suppress(OSError):
            output = (self._edits.root / (result.log or "")).read_text(errors="replace")
        return lines_beyond(fingerprint, output or result.failures[0].message, str(self._edits.root))

    def _shown(self, lines: list[str]) -> str:
        """The first that fit. Of equal complaints, the new one is likely at a line that the turn wrote."""
        written: dict[str, set[int]] = {}
        for change in self._edits.since_pin if len(lines) > 1 else ():
            if any(change.path in line for line in lines):
                before, after = both_versions(self._edits.root, change)
                kept = _moved_lines(before, after).values()
                written[change.path] = set(range(1, after.count(b"\n") + 2)).difference(kept)

        def is_at_an_old_line(line: str) -> bool:
            place = re.search(r"([\w./-]+)(?:[:(]|,? line )(\d{1,9})", line[:500])
            return bool(place and int(place[2]) not in written.get(place[1].removeprefix("./"), [int(place[2])]))

        ordered = sorted(lines, key=lambda line: (is_at_an_old_line(line), is_a_count(line)))
        return clip("\n".join(clip(line, 240) for line in ordered[:8]), _NEW_LINES_ROOM)

    def _hidden_by_an_outage(self, check: Check, new: AttributedFailure) -> Cause | None:
        """While its service was down, nobody could see whether a test was broken."""
        earlier = self._failures_before.get(_key(new.check, new.failure))
        if earlier and find_outage(earlier, self._edits.root) and not find_outage(new.failure, self._edits.root):
            is_older = not self._blame.turn_reaches(check, new.failure)
            return Cause("the environment kept it from running before this turn", is_certain=is_older)
        return None

    @cached_property
    def _failures_before(self) -> dict[str, Failure]:
        checks = self._baseline.checks.items()
        return {_key(name, failure): failure for name, entry in checks for failure in entry.result.failures}

    def _as_old(self, old: AttributedFailure) -> AttributedFailure:
        key, inherited = _key(old.check, old.failure), self._config.hook.inherited
        is_in_scope, excuse = self._is_named(old.failure), None
        if not is_in_scope and inherited != "block":
            if key in self._reported_earlier:
                excuse = REPORTED
            elif inherited == "ignore" or self._history.has_nudged:
                excuse = INHERITED
        report = self._history.reported.get(key)
        is_left_behind = report is not None and report.is_agents
        return replace(old, is_old=True, is_in_scope=is_in_scope, is_left_behind=is_left_behind, excuse=excuse)

    def _as_new(self, new: AttributedFailure, cause: Cause | None) -> AttributedFailure:
        if cause is None or self._config.hook.inherited == "block" or self._is_named(new.failure):
            return replace(new, cause=cause)
        if cause.is_certain:
            return replace(new, cause=cause, excuse=NOT_ITS_DOING)
        return self._asked_once(new, cause)

    def _asked_once(self, each: AttributedFailure, cause: Cause) -> AttributedFailure:
        return replace(each, cause=cause, excuse=ASKED if self._was_sent(each) else None)

    def _earlier_doubt(self, each: AttributedFailure) -> Cause | None:
        """While a failure stays as it was, so does the doubt with which the agent heard of it."""
        for block in self._history.blocks:
            if (doubt := block.doubts.get(_key(each.check, each.failure))) and self._was_sent(each):
                return Cause(doubt, is_certain=False)
        return None

    def _was_sent(self, each: AttributedFailure) -> bool:
        return any(says_nothing_new(each.gist, gist) for gist in self._sent.get(_identity(each.failure), ()))

    @cached_property
    def _sent(self) -> dict[str, list[str]]:
        gists = defaultdict(list)
        for block in (*self._history.blocks, *self._history.blocks_elsewhere):
            for failure in block.failures:
                gists[_identity(failure)].append(self._gist(failure))
        return gists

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
        test = TestId.parse(failure.id)
        name = test.name
        if any(" " in each and each.lower() in self._lower_prompts for each in test.possible_names):
            return True
        if " " in name:
            return False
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
    return digest(sorted((each.check, each.failure.id or "", each.gist) for each in failures))


def _identity(failure: Failure) -> str:
    """Its id. A failure that has none is known by its words, or is the one that stands for the whole output."""
    if failure.id or failure.fingerprint:
        return failure.id or _UNNAMED
    return _UNNAMED + digest((failure.file, stable_message(failure.message)))


def _key(check: str, failure: Failure) -> str:
    return f"{check}\n{_identity(failure)}"
