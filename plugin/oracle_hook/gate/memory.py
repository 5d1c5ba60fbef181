"""The latest result of each check of a project, and the run that records it.

The record serves three ends: it is the baseline of later turns, a pass in it can be reused while the check's inputs are
unchanged, and it says how long each check takes. If its inputs changed while it ran, a result serves fewer ends: it is
never reused, and if code changed, only its failures stay known. A run that went on after the turn had ended is *void*
if it was stopped or if anyone touched its inputs, and then it records no result at all.
"""

import hashlib
import os
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.model import Check, Config
from oracle_hook.gate.environment import drop_stale_caches
from oracle_hook.gate.flaky import remember_flaky, suspects
from oracle_hook.gate.history import last_changed
from oracle_hook.gate.retries import now_passing
from oracle_hook.gate.run import RunOptions, run_gate
from oracle_hook.gate.run_lock import turn_to_run
from oracle_hook.gate.summary import save_summary
from oracle_hook.hosts import all_hosts
from oracle_hook.results import CheckResult, Counts, Failure, GateResult
from oracle_hook.store.files import Busy
from oracle_hook.store.records import Record, project_dir, read_or_none, results_file, write_if_possible
from oracle_hook.workspace.compare import Differences, Litter, changed_files, differences
from oracle_hook.workspace.contents import list_files
from oracle_hook.workspace.kinds import is_code
from oracle_hook.workspace.snapshot import Copies, Snapshot, has_changed_since, take_snapshot

_MOST_FAILED_ALONE = 500
_MOST_TOUCHED = 5000
_STILL_WAITING = (
    "Another run of this repository's checks took all the time; run `oracle-hook check`, which waits for it."
)


@dataclass(frozen=True)
class Remembered:
    result: CheckResult
    definition: str  # a digest of the check's table in the config
    time: float
    is_current: bool  # it is the whole result for the memory's snapshot, and not only the latest that we have
    held_still: bool = True  # none of its inputs changed while it ran
    suspects: Sequence[str] = ()  # what failed on that snapshot, and is flaky if it passes on it


@dataclass(frozen=True)
class Pace:
    """What a whole run of a check takes."""

    command: str
    seconds: float
    runner: str | None
    tests: int  # 0 when unknown
    failed_only_alone: Sequence[str] = ()


@dataclass
class Memory:
    snapshot: Snapshot | None = None
    config: str = ""  # a digest
    checks: dict[str, Remembered] = field(default_factory=dict)
    paces: dict[str, Pace] = field(default_factory=dict)
    saved_meanwhile: list[str] = field(default_factory=list)  # files of the snapshot that the checks may not have seen
    rewritten: dict[str, tuple[float, float]] = field(default_factory=dict)  # path -> its time before a run, and after
    touched: list[str] = field(default_factory=list)  # files written during the last run in the background
    before_the_break: "Memory | None" = None  # from before the present failures, since their change may be discarded

    @staticmethod
    def read(path: str) -> "Memory":
        """Empty when there is none, or it is damaged."""
        try:
            return Memory._from_record(read_or_none(path) or {})
        except (KeyError, TypeError, AttributeError, ValueError):
            return Memory()

    @staticmethod
    def _from_record(record: Record) -> "Memory":
        checks = {
            name: Remembered(**entry | {"result": result_from(entry["result"])})
            for name, entry in record["checks"].items()
        }
        earlier = record.get("before_the_break")
        return Memory(
            Snapshot.from_record(record["tree"]),
            record["config"],
            checks,
            {name: Pace(**entry) for name, entry in record["paces"].items()},
            [*record.get("saved_meanwhile", ())],
            {path: (float(old), float(new)) for path, (old, new) in record.get("rewritten", {}).items()},
            [*record.get("touched", ())],
            Memory._from_record(earlier) if earlier else None,
        )

    def save(self, path: str) -> None:
        write_if_possible(path, self._to_record())

    def _to_record(self) -> Record:
        checks = {name: vars(entry) | {"result": result_record(entry.result)} for name, entry in self.checks.items()}
        return {
            "tree": self.snapshot and self.snapshot.to_record(),
            "config": self.config,
            "checks": checks,
            "paces": {name: vars(pace) for name, pace in self.paces.items()},
            "touched": self.touched,
            "saved_meanwhile": self.saved_meanwhile,
            "rewritten": self.rewritten,
            "before_the_break": self.before_the_break and self.before_the_break._to_record(),
        }

    def follow(self, last: "Memory") -> None:
        """Keeps how things stood before the present failures. People seldom go back beyond the last commit."""
        candidates, failing = [last], self._failing
        if last.before_the_break and last.before_the_break._heads == self._heads:
            candidates.insert(0, last.before_the_break)
        earlier = next((each for each in candidates if failing - each._failing), None)
        self.before_the_break = earlier and replace(earlier, before_the_break=None)

    @property
    def _heads(self) -> object:
        return self.snapshot and self.snapshot.heads

    @property
    def _failing(self) -> set[tuple[str, str | None]]:
        return {(name, failure.id) for name, entry in self.checks.items() for failure in entry.result.failures}

    def at_start(self, root: str, start: Snapshot | None, moment: float) -> tuple["Memory", Differences | None]:
        """The baseline for work that began on `start` at that moment, and what had changed since it was recorded."""
        changed, earlier = changed_files(root, self.snapshot, start, new_is_now=False), self.before_the_break
        if changed and earlier and changed_files(root, earlier.snapshot, start, new_is_now=False) == {}:
            # The files are back as they were, which is as good as a run that saw the failures go.
            checks = {name: replace(each, time=moment) for name, each in earlier.checks.items()}
            return replace(earlier, checks=checks), {}
        return self, changed

    def last_edited(self, root: str, path: str) -> float:
        """When the file last changed, other than under a run of the checks, which may include a formatter."""
        now = last_changed(root, path)
        before, after = self.rewritten.get(path, (now, now))
        return before if after == now else now

    def pace_of(self, check: Check) -> Pace | None:
        pace = self.paces.get(check.name)
        return pace if pace and pace.command == check.command else None

    def results_that_hold(self, config: Config, changed: Differences | None) -> dict[str, CheckResult]:
        """By check, those that are still true after these files have changed."""
        results = {}
        for check in config.all_checks:
            entry = self.checks.get(check.name)
            if entry and entry.is_current and entry.definition == digest(check) and not touches_inputs(check, changed):
                results[check.name] = entry.result
        return results


class RecordedRun:
    def __init__(self, root: Path, config: Config, is_one_off: bool = False) -> None:
        """`is_one_off` is for checks that are not the project's own, and must not displace its baseline."""
        self.config = config
        self._root, self._is_one_off = root, is_one_off
        self._file = os.path.join(project_dir(root), "one-off-results.json") if is_one_off else results_file(root)
        self._shared_file = os.path.join(project_dir(root), "last-run.json")
        self._version = _version_of(self._file)
        self.memory = Memory.read(self._file)
        self.snapshot: Snapshot | None = None  # after `run`, the project as the checks left it
        self.is_void = False
        self._changed: Differences | None = None  # since the memory's snapshot

    def run(self, options: RunOptions, now: Snapshot | None = None, copies: Copies | None = None) -> GateResult:
        """`now` is the project's snapshot, if the caller has just taken one."""
        root = str(self._root)
        now = now or take_snapshot(root, None if copies else self.memory.snapshot, copies)
        self.snapshot = now
        still_true, passes = self._recall(now, options)
        if self._has_all(passes, options):
            return run_gate(self._root, self.config, options, passes)
        try:
            with turn_to_run(self._root, options) as waited:
                if waited or _version_of(self._file) != self._version:
                    self.memory, self.snapshot = Memory.read(self._file), take_snapshot(root, now, copies)
                    still_true, passes = self._recall(self.snapshot, options)
                shared = self._shared_result(now, options)
                return shared or self._run_now(_after_waiting(options, waited), still_true, passes, copies, now)
        except Busy:
            return GateResult("env_error", reason="timeout", message=_STILL_WAITING)

    def _recall(
        self, now: Snapshot | None, options: RunOptions
    ) -> tuple[dict[str, CheckResult], dict[str, CheckResult]]:
        """The results that are still true, and those of them that stand for a run."""
        self._changed = changed_files(str(self._root), self.memory.snapshot, now)
        still_true = self.memory.results_that_hold(self.config, self._changed)
        return still_true, self._reusable(still_true) if options.may_reuse else {}

    def _has_all(self, passes: dict[str, CheckResult], options: RunOptions) -> bool:
        names = options.only or [check.name for check in self.config.all_checks]
        return bool(passes) and all(name in passes for name in names)

    def _run_now(
        self,
        options: RunOptions,
        still_true: dict[str, CheckResult],
        passes: dict[str, CheckResult],
        copies: Copies | None,
        asked_for: Snapshot | None,
    ) -> GateResult:
        before = self.snapshot
        touched = {*(self._changed or ()), *(before.files if before else ())}
        drop_stale_caches(self._root, touched)
        times = {path: self.memory.last_edited(str(self._root), path) for path in {*touched, *self.memory.rewritten}}
        result = run_gate(self._root, self.config, options, passes)
        if all(check.is_reused for check in result.checks):
            return result
        released_at = options.released_at()
        if released_at and options.cancel and options.cancel.is_set():
            self.is_void = True
            return result
        self.snapshot = take_snapshot(str(self._root), before, copies)
        edited = self._edited_meanwhile(before, result)
        if released_at and self._was_disturbed(result, asked_for, released_at):
            self.is_void = True
            self._remember_only_paces(result)
            return result
        self._note_flaky(result, self._changed)
        self._remember(result, still_true, edited, times)
        if before and options.only is None and (edited or any(check.status != "passed" for check in result.checks)):
            self._share(result, before)
        return result

    def _was_disturbed(self, result: GateResult, asked_for: Snapshot | None, since: float) -> bool:
        """Times count and not contents, since an edit may have been undone again. What two runs touch is their own."""
        root = str(self._root)
        changed = changed_files(root, asked_for, self.snapshot) or {}
        code = [
            path for path in list_files(root, self.snapshot) if is_code(path) and os.path.lexists(self._root / path)
        ]
        touched = {path for path in (*changed, *code) if last_changed(root, path) > since}
        by_others, self.memory.touched = touched.difference(self.memory.touched), sorted(touched)[:_MOST_TOUCHED]
        judged = {each.name for each in result.checks}
        return any(touches_inputs(check, by_others) for check in self.config.all_checks if check.name in judged)

    def _remember_only_paces(self, result: GateResult) -> None:
        fresh = {each.name: each for each in result.checks if not each.is_reused}
        for check in self.config.all_checks:
            if pace := _pace(fresh.get(check.name), self.memory.pace_of(check)):
                self.memory.paces[check.name] = pace
        self.memory.save(self._file)

    def _share(self, result: GateResult, tree: Snapshot) -> None:
        """What cannot be reused later is still the answer for those who are waiting to run the same tree."""
        if not any(check.reason == "timeout" or check.failed_then_timed_out for check in result.checks):
            about = {"ended": time.time(), "config": _digest_of_config(self.config), "tree": tree.to_record()}
            checks = [*map(result_record, result.checks)]
            write_if_possible(self._shared_file, about | {"result": vars(result) | {"checks": checks}})

    def _shared_result(self, now: Snapshot | None, options: RunOptions) -> GateResult | None:
        if (
            options.asked_at is None
            or options.only is not None
            or not options.may_reuse
            or not has_changed_since(self._shared_file, options.asked_at)
        ):
            return None
        record = read_or_none(self._shared_file) or {}
        try:
            result = GateResult(**record["result"] | {"checks": [*map(result_from, record["result"]["checks"])]})
            if not (
                options.asked_at <= record["ended"] <= time.time()
                and record["config"] == _digest_of_config(self.config)
            ):
                return None
            tree = Snapshot.from_record(record["tree"])
        except (KeyError, TypeError, AttributeError):
            return None
        if changed_files(str(self._root), tree, now) != {}:
            return None
        # A run that ended at its first failures serves only one who would have ended there too.
        if result.is_whole or (options.shortcut and any(map(options.shortcut.settles, result.failed_checks))):
            return result
        return None

    def _note_flaky(self, result: GateResult, changed: Differences | None) -> None:
        fresh = {each.name: each for each in result.checks if not each.is_reused}
        for check in self.config.all_checks:
            ran, old = fresh.get(check.name), self.memory.checks.get(check.name)
            if ran and old and old.suspects and old.definition == digest(check) and not touches_inputs(check, changed):
                ran.flaky = list(dict.fromkeys([*ran.flaky, *now_passing(old.suspects, ran)]))
        remember_flaky(self._root, fresh.values())

    def _reusable(self, still_true: dict[str, CheckResult]) -> dict[str, CheckResult]:
        """Passes only: what mends a failure may lie outside the project's files."""
        if self.memory.config != _digest_of_config(self.config):
            return {}
        passes = {
            name: replace(each, is_reused=True)
            for name, each in still_true.items()
            if each.status == "passed" and self.memory.checks[name].held_still
        }
        # What one check builds for another is not among the inputs, so those tied by `needs` run together.
        ties = [{check.name, *check.needs} for check in self.config.checks if check.needs]
        while broken := [tie for tie in ties if not tie.isdisjoint(passes) and not tie <= passes.keys()]:
            passes = {name: result for name, result in passes.items() if not any(name in tie for tie in broken)}
        return passes

    def _edited_meanwhile(self, before: Snapshot | None, result: GateResult) -> Differences | None:
        """What changed during the run, other than what it has now shown to be its own litter."""
        changed = differences(str(self._root), before, self.snapshot)
        if before is None or self.snapshot is None or changed is None:
            return None
        is_whole = not any(each.is_reused or each.is_partial or each.status == "missing" for each in result.checks)
        is_whole &= len(result.checks) == len(self.config.all_checks)
        litter = Litter(str(self._root))
        litter.learn(changed, before, self.snapshot, all_checks_ran=is_whole and not self._is_one_off)
        return litter.leave_out(changed, before, self.snapshot)

    def _remember(
        self,
        result: GateResult,
        still_true: dict[str, CheckResult],
        edited: Differences | None,
        times_before: dict[str, float],
    ) -> None:
        fresh = {check.name: check for check in result.checks if not check.is_reused}
        memory = Memory(self.snapshot, _digest_of_config(self.config), touched=self.memory.touched)
        # A formatter rewrites what was edited before the run. Any other file may have been saved by a person.
        memory.saved_meanwhile = sorted(set(edited or ()).difference(self._changed or ()))
        for path, before in times_before.items():
            if before != (after := last_changed(str(self._root), path)):
                memory.rewritten[path] = before, after
        for check in self.config.all_checks:
            held_still = not touches_inputs(check, edited)
            is_same_code = not touches_inputs(check, edited and [*filter(is_code, edited)])
            ran, old = fresh.get(check.name), self.memory.checks.get(check.name)
            if ran and ran.status != "missing":
                whole = _with_the_rest(ran, old.result) if old else ran
                failed = suspects(ran, self._root) if held_still else ()
                memory.checks[check.name] = Remembered(
                    whole, digest(check), time.time(), is_same_code and not ran.is_partial, held_still, failed
                )
            elif old:
                is_current = is_same_code and ran is None and check.name in still_true
                memory.checks[check.name] = replace(
                    old, is_current=is_current, held_still=held_still and old.held_still, suspects=()
                )
            if pace := _pace(ran, self.memory.pace_of(check)):
                memory.paces[check.name] = pace
        memory.follow(self.memory)
        memory.save(self._file)
        if not self._is_one_off:
            current = {name: entry.result for name, entry in memory.checks.items() if entry.is_current}
            moved = {name for name, entry in memory.checks.items() if not entry.held_still}
            results = current | fresh
            save_summary(self._root, self.config, self.snapshot, results, was_disturbed=not moved.isdisjoint(results))


def _version_of(path: str) -> tuple[int, int] | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_ino, status.st_mtime_ns


def _after_waiting(options: RunOptions, waited: float) -> RunOptions:
    if not waited or options.ends_by is None or (left := options.ends_by - time.monotonic()) >= options.timeout:
        return options
    advice = f"{waited:.0f} s went on waiting for another run of this repository's checks, so run `oracle-hook check`"
    return replace(options, timeout=max(left, 0.1), time_advice=advice)


def _with_the_rest(ran: CheckResult, old: CheckResult) -> CheckResult:
    """A run that did not come to every test leaves what was known of the others standing."""
    if not (ran.is_partial or ran.failed_then_timed_out):
        return ran
    seen = ran.tests.keys() | {failure.id for failure in ran.failures}
    failures = [*ran.failures, *(failure for failure in old.failures if failure.id and failure.id not in seen)]
    return replace(ran, failures=failures, tests=old.tests | ran.tests if ran.is_partial else ran.tests)


def _pace(ran: CheckResult | None, old: Pace | None) -> Pace | None:
    if ran is None or ran.is_partial or (ran.status == "missing" and not (ran.reason == "timeout" and ran.log)):
        return old
    if ran.status == "passed" or ran.ran_to_end:
        tests = ran.counts.passed + ran.counts.failed if ran.counts else 0
        alone = dict.fromkeys([*ran.failed_only_alone, *(old.failed_only_alone if old else ())])
        return Pace(ran.command, ran.duration_seconds, ran.runner, tests, list(alone)[:_MOST_FAILED_ALONE])
    # A run that ended early, as on a syntax error, shows only that the check takes at least so long.
    if old is None:
        return Pace(ran.command, ran.duration_seconds, ran.runner, 0)
    return replace(old, seconds=max(old.seconds, ran.duration_seconds), runner=ran.runner or old.runner)


def digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:32]


def _digest_of_config(config: Config) -> str:
    return digest(replace(config, hook=replace(config.hook, timeout=0)))  # `init` sets the time limit after its run


def failure_from(record: dict[str, Any]) -> Failure:
    return replace(Failure(**_known_fields(Failure, record)), trace=tuple(record["trace"]))


def result_record(result: CheckResult) -> dict[str, Any]:
    return vars(result) | {"counts": result.counts and vars(result.counts), "failures": [*map(vars, result.failures)]}


def result_from(record: dict[str, Any]) -> CheckResult:
    counts = record["counts"] and Counts(**_known_fields(Counts, record["counts"]))
    failures = [failure_from(failure) for failure in record["failures"]]
    return replace(CheckResult(**_known_fields(CheckResult, record)), counts=counts, failures=failures)


def _known_fields(kind: Any, record: dict[str, Any]) -> dict[str, Any]:
    return {each.name: record[each.name] for each in fields(kind) if each.name in record}


def touches_inputs(check: Check, changed: Iterable[str] | None) -> bool:
    """None stands for a change of unknown extent."""
    return changed is None or bool(inputs_among(check, changed))


def installed_paths() -> tuple[str, ...]:
    """`install` writes these after `init` has run the checks."""
    return (".servo/hooks/", *(path for host in all_hosts() for path in host.committed_files))


def inputs_among(check: Check, paths: Iterable[str]) -> list[str]:
    if check.starts_from_everything:
        never = (CONFIG_FILE, *installed_paths())  # the config is compared by its meaning instead
        paths = [path for path in paths if not path.startswith(never)]
    if not check.paths:
        return list(paths)
    import pathspec

    try:
        return list(map(str, pathspec.GitIgnoreSpec.from_lines(check.paths).match_files(paths)))
    except ValueError:
        return list(paths)  # a pattern that git would not understand either must not hide a change
