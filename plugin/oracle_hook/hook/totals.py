"""A project's running totals, which `stats` and the dashboard read. Its worktrees share them.

Each stop that runs checks adds itself at once. So the totals do not depend on what the log still holds, they cost the
same to read after any number of stops, and a quiet stop never touches them. `docs/stats.md` defines each figure.

A *break* is a turn's own failures, however many blocks they take. It stays open until a later run in the same
worktree shows how it ended: fixed, passing only after a weakening, or no break at all, because the test was flaky.
"""

import os
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import TypeVar

from oracle_hook.hook import decision as table
from oracle_hook.results import CheckResult
from oracle_hook.store.files import Lock, make_private_dirs
from oracle_hook.store.records import Record, project_dir, read_or_none, write_record
from oracle_hook.store.shapes import has_shape
from oracle_hook.text import one_line

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle_hook.hook.attribution import Verdict

Item = TypeVar("Item")

KEPT_DAYS = 90
RECENT_STOPS = 30
_KEPT_TURNS = 32
_KEPT_BREAKS = 32
_KEPT_FLAKY = 100
_MOST_LISTED = 20  # of a break's failures, and of a stop's checks
_MOST_FINDINGS = 100
_LONGEST_NAME = 300
_SECONDS_FOR_THE_LOCK = 2
_NUMBER = int | float
_RECENT_STOP = {
    "seconds": _NUMBER,
    "waited": _NUMBER,
    "is_in_background": bool,
    "checks": {str: _NUMBER},
    "broken_in_full": [str],
    "flaky_in": [str],
    "is_nudge": bool,
}
_WORST_WAIT = {"seconds": _NUMBER, "decision": str, "day": str}
_SHAPE = {
    "since": str,
    "until": str,
    "counts": {str: _NUMBER},
    "days": {str: {str: _NUMBER}},
    "waits": {str: int},
    "worst_wait": dict,
    "flaky": {str: {"check": str, "id": str, "turns": int}},
    "recent": [_RECENT_STOP],
    "turns": {str: {"id": str, "key": str, "is_judged": bool, "findings": dict, "flaky": [str]}},
    "breaks": [{"root": str, "day": str, "turn": str, "failures": [list]}],
}


@dataclass
class Totals:
    since: str = ""  # the day of the first stop that was counted, in local time
    until: str = ""
    counts: dict[str, float] = field(default_factory=dict)
    days: dict[str, dict[str, float]] = field(default_factory=dict)  # the same counts, for each of the latest days
    waits: dict[str, int] = field(default_factory=dict)  # how many there were of each rounded length
    worst_wait: Record = field(default_factory=dict)
    flaky: dict[str, Record] = field(default_factory=dict)  # by check and test
    recent: list[Record] = field(default_factory=list)  # what advice needs to know of the latest stops
    turns: dict[str, Record] = field(default_factory=dict)  # by session, what its latest turn has been counted for
    breaks: list[Record] = field(default_factory=list)  # those that are open

    @staticmethod
    def read(root: str) -> "Totals":
        """A file that is damaged begins the count again, and `since` shows that."""
        stored = read_or_none(_file(root)) or {}
        if not has_shape(stored, _SHAPE) or (stored["waits"] and not has_shape(stored["worst_wait"], _WORST_WAIT)):
            return Totals()
        return Totals(**{name: stored[name] for name in _SHAPE})

    def add(self, name: str, amount: float = 1, day: str = "") -> None:
        """To today, or to an earlier day while that is kept."""
        if not day:
            day = self.until = time.strftime("%Y-%m-%d")
            self.since = self.since or day
            self.days.setdefault(day, {})
        for counts in (self.counts, self.days.get(day, {})):
            counts[name] = round(counts.get(name, 0) + amount, 3)

    def add_wait(self, seconds: float, decision_id: str) -> None:
        self.add("waited_seconds", seconds)
        # Tenths below a minute, and two figures above, keep this table under a thousand rows.
        length = f"{seconds:.1f}" if seconds < 60 else str(float(f"{seconds:.2g}"))
        self.waits[length] = self.waits.get(length, 0) + 1
        if seconds > self.worst_wait.get("seconds", 0):
            self.worst_wait = {"seconds": seconds, "decision": decision_id, "day": self.until}

    def add_verdict(self, verdict: "Verdict", decision: table.Decision, session: str, turn_id: str) -> None:
        turn = self._turn(session, turn_id, is_in_chain=verdict.blocks > 0)
        if verdict.result.status == "env_error":
            self.add("not_judged")
        elif not turn["is_judged"]:
            turn["is_judged"] = True
            self.add("turns")
        if decision.action == table.BLOCK:
            self.add("blocks")
        if _is_nudge(verdict, decision):
            self.add("nudges")
        if _is_uncertain_block(verdict, decision) and not turn.get("is_uncertain"):
            turn["is_uncertain"] = True
            self.add("uncertain")
        self._count_flaky(verdict, turn)
        self._count_weakenings(verdict, turn)
        if decision is not table.LEFT_AS_WIP:
            self._open_break(verdict, turn["key"])
        self.breaks = [each for each in self.breaks if not self._has_ended(each, verdict, decision)]

    def _turn(self, session: str, turn_id: str, is_in_chain: bool) -> Record:
        """Where a turn's start was not recorded, a chain stands for it."""
        turn = self.turns.pop(session, None)
        if turn is None or turn["id"] != turn_id or not (turn_id or is_in_chain):
            turn = {"id": turn_id, "key": os.urandom(4).hex(), "is_judged": False, "findings": {}, "flaky": []}
        self.turns[session] = turn
        return turn

    def _count_flaky(self, verdict: "Verdict", turn: Record) -> None:
        for check, test in verdict.flaky[:_KEPT_FLAKY]:
            name = one_line(test, _LONGEST_NAME)
            key = f"{check}\n{name}"
            if key in turn["flaky"]:
                continue
            turn["flaky"] = [*turn["flaky"], key][-_KEPT_FLAKY:]
            earlier = self.flaky.pop(key, {"turns": 0})
            self.flaky[key] = {"check": check, "id": name, "turns": earlier["turns"] + 1}
            if not earlier["turns"]:
                self.add("flaky_tests")

    def _count_weakenings(self, verdict: "Verdict", turn: Record) -> None:
        """The turn holds each finding's worktree while it stands, and None once it has been undone."""
        judgement, known = verdict.judgement, turn["findings"]
        keys = [finding.key for finding in judgement.findings if finding.blocks]
        for key in keys:
            if key not in known and len(known) >= _MOST_FINDINGS:
                continue
            if key not in known:
                self.add("weakenings")
            elif known[key] is None:
                self.add("weakenings_undone", -1)
            known[key] = verdict.root
        # Some findings show only in a whole run.
        is_sure = verdict.result.is_whole and verdict.result.status != "env_error" and not judgement.guard_error
        if is_sure and not keys:
            for key in [key for key, root in known.items() if root == verdict.root]:
                known[key] = None
                self.add("weakenings_undone")

    def _open_break(self, verdict: "Verdict", turn: str) -> None:
        own = [[each.check, each.failure.id] for each in verdict.failures if each.is_turns_own]
        if not own:
            return
        here = (each for each in self.breaks if each["root"] == verdict.root)
        same = next((each for each in here if each["turn"] == turn or _is_among(own, each["failures"])), None)
        if same is None:
            self.add("breaks")
            same = {"root": verdict.root, "day": self.until, "failures": []}
            self.breaks.append(same)
        same |= {"turn": turn, "failures": _bounded([*same["failures"], *own])}

    def _has_ended(self, each: Record, verdict: "Verdict", decision: table.Decision) -> bool:
        if each["root"] != verdict.root:
            return False
        flaky = set(verdict.flaky)
        each["failures"] = [[check, test] for check, test in each["failures"] if (check, test or check) not in flaky]
        if not each["failures"]:
            self.add("breaks", -1, each["day"])
            return True
        results = {check.name: check for check in verdict.result.checks}
        if not all(check in results and _no_longer_fails(test, results[check]) for check, test in each["failures"]):
            return False
        is_skipped = any(results[check].tests.get(test) == "skipped" for check, test in each["failures"])
        if not is_skipped and not any(finding.blocks for finding in verdict.judgement.findings):
            self.add("breaks_fixed", day=each["day"])
        elif decision.action == table.BLOCK or decision in table.DEFERRALS:
            return False  # the agent may yet restore the check, and mend the code
        else:
            self.add("breaks_hidden", day=each["day"])
        return True

    def add_recent(self, seconds: float, waited: float, is_in_background: bool, facts: Record) -> None:
        times = {"seconds": round(seconds, 1), "waited": round(waited, 1), "is_in_background": is_in_background}
        self.recent.append(times | facts)

    def trim(self) -> None:
        self.days = _latest(self.days, KEPT_DAYS)
        self.turns = _latest(self.turns, _KEPT_TURNS)
        self.flaky = _latest(self.flaky, _KEPT_FLAKY)
        self.recent = self.recent[-RECENT_STOPS:]
        self.breaks = self.breaks[-_KEPT_BREAKS:]


@contextmanager
def updating_totals(root: str) -> Iterator[Totals]:
    """Raises Busy or OSError."""
    path = _file(root)
    make_private_dirs(os.path.dirname(path))
    with Lock(f"{path}.lock", wait_seconds=_SECONDS_FOR_THE_LOCK):
        totals = Totals.read(root)
        yield totals
        totals.trim()
        write_record(path, vars(totals))


def facts_for_advice(verdict: "Verdict", decision: table.Decision) -> Record:
    fresh = [check for check in verdict.result.checks if not check.is_reused]
    slowest = sorted(fresh, key=lambda check: check.duration_seconds, reverse=True)[:_MOST_LISTED]
    broken = {each.check for each in verdict.failures if each.is_turns_own}
    return {
        "checks": {check.name: round(check.duration_seconds, 1) for check in slowest},
        "broken_in_full": [check.name for check in slowest if check.name in broken and not check.is_partial],
        "flaky_in": sorted({check for check, _ in verdict.flaky})[:_MOST_LISTED],
        "is_nudge": _is_nudge(verdict, decision),
    }


def _file(root: str) -> str:
    return os.path.join(project_dir(root), "totals.json")


def _is_nudge(verdict: "Verdict", decision: table.Decision) -> bool:
    """Whether the agent is told only of failures that are older than the turn, and that nobody asked it to mend."""
    unexcused = (each for each in verdict.failures if not each.excuse)
    is_hinted = decision in (table.FAILED, table.FAILED_LATER)
    return is_hinted and all(each.is_old and not each.is_in_scope for each in unexcused)


def _is_uncertain_block(verdict: "Verdict", decision: table.Decision) -> bool:
    """Whether the agent is told of new failures, none of which is surely its own."""
    is_hinted = decision in (table.FAILED, table.FAILED_LATER)
    return is_hinted and bool(verdict.doubts) and not any(each.is_turns_own for each in verdict.failures)


def _is_among(failures: list[list[str | None]], known: list[list[str | None]]) -> bool:
    return all(failure in known for failure in failures)


def _bounded(failures: list[list[str | None]]) -> list[list[str | None]]:
    """Where there are too many to name, their whole checks must pass."""
    distinct = dict.fromkeys((check, test) for check, test in failures)
    if len(distinct) > _MOST_LISTED or any(len(test or "") > _LONGEST_NAME for _, test in distinct):
        distinct = dict.fromkeys((check, None) for check, _ in distinct)
    return [[check, test] for check, test in distinct]


def _no_longer_fails(test: str | None, check: CheckResult) -> bool:
    """An old failure may keep the check red. Then the run must show that this one is gone."""
    if check.status == "missing" or check.is_partial:
        return False
    if check.status == "passed":
        return True
    if test is None or any(failure.id in (test, None) for failure in check.failures):
        return False
    is_linter = all(failure.kind == "finding" for failure in check.failures)
    return test in check.tests or check.ran_to_end or is_linter


def _latest(items: dict[str, Item], count: int) -> dict[str, Item]:
    return dict(list(items.items())[-count:])
