"""A run's gate, as it stood when the run began, and the guard against that beginning."""

import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

from oracle_hook.config.load import load_pinned_config
from oracle_hook.config.model import Config
from oracle_hook.config.set_up import SetUp, read_set_up
from oracle_hook.gate.brief import DATA_NOTE, Section, describe_sections
from oracle_hook.gate.change import Change
from oracle_hook.gate.guarding import Guarding
from oracle_hook.gate.memory import result_from, result_record
from oracle_hook.gate.recorded_run import RecordedRun, checks_of
from oracle_hook.gate.run import time_limit_from
from oracle_hook.gate.schedule import Progress
from oracle_hook.guard.model import Finding
from oracle_hook.loop.quoting import as_data
from oracle_hook.process.cancel import Cancel
from oracle_hook.results import CheckResult, Failure, GateResult
from oracle_hook.store.records import read_or_none, write_record
from oracle_hook.text import one_line
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.litter import Litter
from oracle_hook.workspace.tree import Tree

_VARIABLE = "SERVO_GATE_TIMEOUT"
_SECONDS = 300
# The guard only notes an edit to a program that the gate runs, since that may be the very thing to fix. With nobody
# there to read the note, one that is named as a checker counts as weakened.
_EDITED_CHECKER = re.compile(r"(?:check|verif|validat|oracle|gate|goal)[^/]* program$", re.IGNORECASE)
_EVIDENCE_CHARACTERS = 6000
_SUBSHELL = re.compile(r"^(Rerun: )\(((?:cd|export) .*)\)$", re.MULTILINE)  # no permission rule allows one
_REMEMBERED_FAILURES = 4  # earlier red runs, against which an edited test is noticed


def gate_time_limit(config: Config) -> float:
    return time_limit_from(_VARIABLE, max(_SECONDS, config.hook.timeout))


@dataclass(frozen=True)
class Judgement:
    config: Config
    result: GateResult
    findings: list[Finding] = field(default_factory=list)
    has_changed: bool = True  # since the judgement before

    @property
    def weakenings(self) -> list[Finding]:
        return [each for each in self.findings if each.blocks or _EDITED_CHECKER.search(each.subject)]

    @property
    def failing(self) -> int:
        return sum(max(len(each.failures), each.counts.failed if each.counts else 0) for each in self.result.checks)

    def evidence(self) -> str:
        """For the next prompt."""
        result, checks = self.result, {check.name: check for check in checks_of(self.config)}
        said = "pass" if result.status == "pass" else "fail"
        parts = [f"The checks {said} (composite={result.composite}, threshold={result.threshold}). {DATA_NOTE}"]
        if self.weakenings:
            lines = [f"| {one_line(finding.message, 300)}" for finding in self.weakenings[:10]]
            parts.append("\n".join(["The checks were weakened. Undo this now, or the run ends as a failure:", *lines]))
        # The agent's PATH already leads to the project's tools, and an `export` would need a permission of its own.
        sections = [
            Section(f"`{each.name}` failed:", checks[each.name], replace(each, tool_folders=[]), each.failures)
            for each in result.failed_checks
        ]
        failures = _SUBSHELL.sub(r"\1\2", describe_sections(sections, _EVIDENCE_CHARACTERS))
        return as_data("\n\n".join([*parts, failures])).strip()


class PinnedGate:
    """`folder` keeps the pin where the agent cannot reach it. `adapt` puts other checks in the config's place."""

    def __init__(
        self, root: Path, folder: str, cancel: Cancel, progress: Progress, adapt: Callable[[], Config] | None = None
    ) -> None:
        self._root, self._cancel, self._progress, self._adapt = root, cancel, progress, adapt
        self._path = os.path.join(folder, "pin.json")
        self._left_path = os.path.join(folder, "left.json")
        self._copies = Copies(os.path.join(folder, "copies"))
        self._set_up: SetUp = read_set_up(str(root))
        self._start: Tree | None = None
        self._before: dict[str, CheckResult] = {}
        self._reds: list[tuple[list[Failure], Tree | None]] = []
        self._last_tree: Tree | None = None

    @property
    def config(self) -> Config:
        return self._adapt() if self._adapt else load_pinned_config(self._root, self._set_up)

    def begin(self) -> Judgement:
        """Runs the checks. A resumed run keeps its pin, but for a config that the user has edited since it ended."""
        left, now = read_or_none(self._left_path), self._set_up
        is_resumed = self._read_pin()
        if is_resumed and left and now not in (left.get("set_up"), self._set_up):
            self._set_up = now
            same = {(check.name, check.command) for check in checks_of(self.config)}
            self._before = {name: check for name, check in self._before.items() if (name, check.command) in same}
            self._write_pin()
        Path(self._left_path).unlink(missing_ok=True)
        if is_resumed:
            return self.judge()
        config = self.config
        result = self._run(config, None)
        if result.status != "env_error" and not self._cancel.is_set():
            self._start, self._before = self._last_tree, {check.name: check for check in result.checks}
            self._note_red(result)
            self._write_pin()
        return Judgement(config, result)

    def judge(self) -> Judgement:
        root, config, earlier = str(self._root), self.config, self._last_tree
        change = Change(root, root, self._start, self._set_up, self._copies)
        if change.paths and change.set_up_now == self._set_up:  # an edit there is then the user's
            change.paths = {path: old for path, old in change.paths.items() if path not in self._set_up}
        has_changed = Litter(root).leave_out(differences(root, earlier, change.now)) != {}
        result = self._run(config, change.now)
        reported = [failure for check in self._before.values() for failure in check.failures]
        findings = Guarding(change).findings(result, self._before, reported, self._reds)
        self._note_red(result)
        return Judgement(config, result, findings, has_changed)

    def leave(self) -> None:
        write_record(self._left_path, {"set_up": read_set_up(str(self._root))})

    def _run(self, config: Config, tree: Tree | None) -> GateResult:
        run = RecordedRun(self._root, config, tree, self._copies, is_one_off=self._adapt is not None)
        result = run.run(gate_time_limit(config), self._progress, f"raise {_VARIABLE}", cancel=self._cancel)
        self._last_tree = run.tree
        return result

    def _note_red(self, result: GateResult) -> None:
        if failures := [failure for check in result.failed_checks for failure in check.failures]:
            self._reds = [*self._reds[:1], *self._reds[1:][2 - _REMEMBERED_FAILURES :], (failures, self._last_tree)]

    def _write_pin(self) -> None:
        before = {name: result_record(check) for name, check in self._before.items()}
        write_record(
            self._path, {"set_up": self._set_up, "tree": self._start and self._start.to_record(), "before": before}
        )

    def _read_pin(self) -> bool:
        record = read_or_none(self._path) or {}
        try:
            self._before = {name: result_from(check) for name, check in record["before"].items()}
            self._set_up, self._start = record["set_up"], Tree.from_record(record["tree"])
        except (KeyError, TypeError, AttributeError):
            return False
        if failures := [failure for check in self._before.values() for failure in check.failures]:
            self._reds = [(failures, self._start)]
        return True
