"""A run's gate, as it stood when the run began, and the guard against that beginning.

A run that ends with a check weakened leaves its pin behind, with the checkout that it belongs to. Later runs there, and
in worktrees made from it, are held to that too, until the check is restored or a person accepts it.
"""

import os
import shutil
import time
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from oracle_hook.config import read_set_up
from oracle_hook.config.load import load_pinned_config
from oracle_hook.config.model import Config
from oracle_hook.errors import Refusal
from oracle_hook.gate.brief import DATA_NOTE, Section, as_data, describe_sections
from oracle_hook.gate.judgement import Baseline, Edits, FailedRun, findings_in, findings_so_far, judge, unnamed_among
from oracle_hook.gate.memory import RecordedRun, result_from, result_record
from oracle_hook.gate.pin import Pin, change_since
from oracle_hook.gate.run import RunOptions, time_limit_from
from oracle_hook.gate.schedule import Progress
from oracle_hook.guard.model import Finding
from oracle_hook.languages.paths import is_test_code
from oracle_hook.loop.diff_size import DiffSize, size_of
from oracle_hook.process.runner import Cancel
from oracle_hook.results import CheckResult, GateResult
from oracle_hook.store.records import Record, project_dir, read_or_none, write_record
from oracle_hook.text import one_line
from oracle_hook.workspace.compare import changed_files
from oracle_hook.workspace.repo import Repo
from oracle_hook.workspace.snapshot import Copies, Snapshot, take_snapshot

_VARIABLE = "SERVO_GATE_TIMEOUT"
_SECONDS = 300
_EVIDENCE_CHARACTERS = 6000
_LATEST_RED_RUNS = 3  # against these and the first, an edited test is noticed
_REMEMBERED_SECONDS = 30 * 86400  # a weakening that seems undone may lie in a stash, or on a branch of the user's


def gate_time_limit(config: Config) -> float:
    return time_limit_from(_VARIABLE, max(_SECONDS, config.hook.timeout))


def _unrestored_folder(root: Path) -> Path:
    return Path(project_dir(root), "weakened")


def accept_weakenings(root: Path) -> None:
    shutil.rmtree(_unrestored_folder(root), ignore_errors=True)


def _weakenings_among(findings: Sequence[Finding]) -> list[Finding]:
    return [each for each in findings if each.blocks_unattended]


@dataclass(frozen=True)
class LoopJudgement:
    config: Config
    result: GateResult
    findings: Sequence[Finding] = ()
    has_changed: bool = True  # since the judgement before
    is_untouched: bool = False  # since the run began, when the checks passed too

    @property
    def weakenings(self) -> list[Finding]:
        return _weakenings_among(self.findings)

    @property
    def failing(self) -> int:
        return sum(max(len(each.failures), each.counts.failed if each.counts else 0) for each in self.result.checks)

    def evidence(self) -> str:
        """For the next prompt."""
        result, checks = self.result, {check.name: check for check in self.config.all_checks}
        said = "pass" if result.status == "pass" else "fail"
        parts = [f"The checks {said} (composite={result.composite}, threshold={result.threshold}). {DATA_NOTE}"]
        if self.weakenings:
            lines = [f"| {one_line(finding.message, 300)}" for finding in self.weakenings[:10]]
            parts.append("\n".join(["The checks were weakened. Undo this now, or the run ends as a failure:", *lines]))
        sections = []
        for each in result.failed_checks:
            title = f"`{each.name}` failed:"
            # No permission rule allows a subshell, or an `export` of PATH, which already leads to the project's tools.
            shown = replace(each, tool_folders=[], exports={})
            sections.append(Section(title, checks[each.name], shown, each.failures, in_subshell=False))
        parts.append(describe_sections(sections, _EVIDENCE_CHARACTERS))
        return as_data("\n\n".join(parts)).strip()


class PinnedGate:
    """`folder` keeps the pin where the agent cannot reach it. `adapt` puts other checks in the config's place.

    `checkout` is the user's own folder, for a run whose `root` is a worktree made from it.
    """

    def __init__(
        self,
        root: Path,
        folder: str,
        cancel: Cancel,
        progress: Progress,
        adapt: Callable[[], Config] | None = None,
        checkout: Path | None = None,
    ) -> None:
        self._root, self._cancel, self._progress, self._adapt = root, cancel, progress, adapt
        self._folder, self._path = folder, os.path.join(folder, "pin.json")
        self._checkout = checkout or root
        self._unrestored = _unrestored_folder(self._checkout) / os.path.basename(folder.removesuffix("/pin"))
        self._unconcluded_path = str(_unrestored_folder(root) / "unconcluded.json")
        self._holds_later_runs = False
        self._earlier: list[PinnedGate] = []
        self._is_restored = False  # of an earlier run's gate
        self._inherited_findings: list[Finding] = []
        self._findings: Sequence[Finding] | None = None  # this run's own, at the last judgement
        self._left_path = os.path.join(folder, "left.json")
        self._conclusion_path = os.path.join(folder, "conclusion.json")  # of a killed run, drawn by the next one
        self._pin = Pin(str(root), str(root), None, read_set_up(str(root)), Copies(os.path.join(folder, "copies")))
        self._before: dict[str, CheckResult] = {}
        self._red_runs: list[FailedRun] = []
        self._last_snapshot: Snapshot | None = None

    @property
    def config(self) -> Config:
        return self._adapt() if self._adapt else load_pinned_config(self._root, self._pin.set_up)

    def begin(self, holds_later_runs: bool = True) -> LoopJudgement:
        """Runs the checks. A resumed run keeps its pin, but for a config that the user has edited since it ended."""
        left, now = read_or_none(self._left_path), self._pin.set_up
        is_resumed = self._read_pin()
        self._conclude_killed_run()
        self._holds_later_runs = holds_later_runs
        if holds_later_runs:
            write_record(self._unconcluded_path, {"folder": self._folder})
        folders = sorted(set(self._unrestored.parent.glob("*")) - {self._unrestored})
        earlier = [PinnedGate(self._root, str(folder), self._cancel, self._progress) for folder in folders]
        self._earlier = [gate for gate in earlier if gate._read_pin()]
        if is_resumed and left and now not in (left.get("set_up"), self._pin.set_up):
            self._pin.set_up = now
            same = {(check.name, check.command) for check in self.config.all_checks}
            self._before = {name: check for name, check in self._before.items() if (name, check.command) in same}
            self._write_pin()
        for path in (self._left_path, self._conclusion_path):
            Path(path).unlink(missing_ok=True)
        if is_resumed:
            return self.judge()
        run, options = self._prepare()
        result = run.run(options, copies=self._pin.copies)
        self._last_snapshot = run.snapshot
        if result.status != "env_error" and not self._cancel.is_set():
            self._pin.snapshot, self._before = run.snapshot, {check.name: check for check in result.checks}
            self._note_failures(result.checks, run.snapshot)
            self._write_pin()
        return LoopJudgement(run.config, result, self._inherited(result))

    def _conclude_killed_run(self) -> None:
        """One run works in a folder at a time, so another that never concluded there was killed."""
        killed = self._unconcluded_folder()
        if killed and killed != self._folder:
            gate = PinnedGate(self._root, killed, self._cancel, self._progress)
            size, findings = gate.conclude()
            if size is not None:
                write_record(gate._conclusion_path, {"size": size, "findings": findings})

    def _unconcluded_folder(self) -> str | None:
        return (read_or_none(self._unconcluded_path) or {}).get("folder")

    def begin_without_checks(self) -> None:
        """So that the run's changes can be measured."""
        if not self._read_pin():
            self._pin.snapshot = take_snapshot(str(self._root), copies=self._pin.copies)
            self._write_pin()

    def judge(self) -> LoopJudgement:
        change = change_since(self._pin)
        if change.paths and change.set_up == self._pin.set_up:  # an edit there is then the user's
            change.paths = {path: old for path, old in change.paths.items() if path not in change.set_up}
        has_changed = changed_files(str(self._root), self._last_snapshot, change.now) != {}
        judged = judge(Edits(change), *self._prepare(), self._baseline())
        if judged.guard_error and judged.result.status == "pass":
            raise Refusal("internal_error", f"The checks pass, but may have been weakened. {judged.guard_error}")
        self._last_snapshot = judged.snapshot
        self._note_failures(judged.result.checks, judged.snapshot)
        self._findings = None if self._cancel.is_set() else judged.findings
        findings = [*self._inherited(judged.result), *judged.findings]
        is_untouched = change.is_empty and all(check.status == "passed" for check in self._before.values())
        return LoopJudgement(judged.config, judged.result, findings, has_changed, is_untouched)

    def conclude(self, branch: str | None = None) -> tuple[DiffSize | None, list[str]]:
        """What the run changed, if that is known, and what the guard finds in it. Any process may ask.

        `branch` is where the work of a run in a worktree is kept.
        """
        if drawn := read_or_none(self._conclusion_path):
            return drawn["size"], drawn["findings"]
        if self._last_snapshot is None and not self._read_pin():
            return None, []
        change = change_since(self._pin)
        edits, findings = Edits(change), self._findings
        if not self._before:  # it has no checks
            findings = []
        elif findings is None or changed_files(str(self._root), self._last_snapshot, change.now) != {}:
            findings = findings_so_far(edits, self._baseline())  # its last edits were never judged
        else:
            for gate in self._earlier:
                if gate._is_restored and not gate._may_come_back(self._checkout):
                    shutil.rmtree(gate._folder, ignore_errors=True)
        # Once a later run has concluded for a killed one, what has changed since is no longer the killed run's.
        if self._holds_later_runs or self._unconcluded_folder() == self._folder:
            self._hold_later_runs(_weakenings_among(findings), list(change.paths or ()), branch)
        size = None if change.paths is None else size_of(edits.since_pin, str(self._root))
        return size, [each.message for each in (*self._inherited_findings, *findings)]

    def _hold_later_runs(self, weakenings: Sequence[Finding], paths: list[str], branch: str | None) -> None:
        shutil.rmtree(self._unrestored, ignore_errors=True)
        if weakenings:
            shutil.copytree(self._folder, self._unrestored)
            kinds, labels = [each.kind for each in weakenings], [label for each in weakenings for label in each.labels]
            scope = {"paths": paths, "kinds": kinds, "labels": labels, "branch": branch, "time": time.time()}
            write_record(str(self._unrestored / "scope.json"), scope)
        Path(self._unconcluded_path).unlink(missing_ok=True)

    @cached_property
    def _scope(self) -> Record:
        return read_or_none(os.path.join(self._folder, "scope.json")) or {}

    def _may_come_back(self, checkout: Path) -> bool:
        """Whether this earlier run's work may lie where the later one did not look: on a branch, or uncommitted."""
        if time.time() < self._scope.get("time", 0) + _REMEMBERED_SECONDS:
            return True
        if branch := self._scope.get("branch"):
            return Repo.at(str(checkout)).commit_and_tree(f"refs/heads/{branch}") is not None
        return self._root != checkout

    def _inherited(self, result: GateResult) -> list[Finding]:
        self._inherited_findings = [finding for gate in self._earlier for finding in gate._still_weakened(result)]
        return self._inherited_findings

    def _still_weakened(self, result: GateResult) -> list[Finding]:
        """Only the tests that the run weakened, and in its ways: what people have done since is their own."""
        change, paths = change_since(self._pin), set(self._scope.get("paths", ()))
        labels = set(self._scope.get("labels", ()))
        changed = change.paths or {}
        if labels:  # a test may have moved to another file since
            paths.update(filter(is_test_code, changed))
        change.paths = {path: old for path, old in changed.items() if path in paths}
        found = _weakenings_among(findings_in(Edits(change), self._baseline(), result))
        found = [each for each in found if each.kind in self._scope.get("kinds", ())]
        if labels:
            found = [each for each in found if not each.labels or labels.intersection(each.labels)]
        self._is_restored = not found and result.status == "pass"
        origin = f"Run {self._unrestored.name} did that; restore it, or run `oracle-hook loops accept` in the project."
        return [replace(each, message=f"{each.message} {origin}") for each in found]

    def _baseline(self) -> Baseline:
        failures = [failure for check in self._before.values() for failure in check.failures]
        return Baseline(self._before, failures, self._red_runs)

    def leave(self) -> None:
        write_record(self._left_path, {"set_up": read_set_up(str(self._root))})

    def _prepare(self) -> tuple[RecordedRun, RunOptions]:
        run = RecordedRun(self._root, self.config, is_one_off=self._adapt is not None)
        return run, RunOptions(gate_time_limit(run.config), f"raise {_VARIABLE}", self._progress, self._cancel)

    def _note_failures(self, checks: Collection[CheckResult], snapshot: Snapshot | None) -> None:
        if failures := [failure for check in checks for failure in check.failures]:
            self._red_runs.append(FailedRun(failures, snapshot, was_sent=True, unnamed=unnamed_among(checks)))
            del self._red_runs[1:-_LATEST_RED_RUNS]

    def _write_pin(self) -> None:
        before = {name: result_record(check) for name, check in self._before.items()}
        tree = self._pin.snapshot and self._pin.snapshot.to_record()
        write_record(self._path, {"set_up": self._pin.set_up, "tree": tree, "before": before})

    def _read_pin(self) -> bool:
        record = read_or_none(self._path) or {}
        try:
            self._before = {name: result_from(check) for name, check in record["before"].items()}
            self._pin.set_up, self._pin.snapshot = record["set_up"], Snapshot.from_record(record["tree"])
        except (KeyError, TypeError, AttributeError):
            return False
        self._note_failures(self._before.values(), self._pin.snapshot)
        return True
