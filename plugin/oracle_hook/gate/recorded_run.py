"""A run of the gate that is remembered: as the baseline of later turns, and so that a pass can be reused."""

import os
import time
from dataclasses import replace
from pathlib import Path

from oracle_hook.config import SERVO_ORACLE
from oracle_hook.config.model import Check, Config
from oracle_hook.gate.bytecode import drop_stale_bytecode
from oracle_hook.gate.inputs import touches_inputs
from oracle_hook.gate.memory import Memory, Pace, Remembered, digest_of
from oracle_hook.gate.run import run_gate
from oracle_hook.gate.schedule import Progress
from oracle_hook.gate.shortcut import Shortcut
from oracle_hook.process.cancel import Cancel
from oracle_hook.results import CheckResult, GateResult
from oracle_hook.store.paths import project_dir, results_file
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.litter import Litter
from oracle_hook.workspace.snapshot import take_snapshot
from oracle_hook.workspace.tree import Tree

_MOST_ALONE = 500


def checks_of(config: Config) -> list[Check]:
    return [Check("oracle", f"./{SERVO_ORACLE}")] if config.is_servo else list(config.checks)


class RecordedRun:
    """Make it just before the run. `tree` is the project now; after `run`, it is the project as the checks left it."""

    def __init__(
        self,
        root: Path,
        config: Config,
        tree: Tree | None = None,
        copies: Copies | None = None,
        is_one_off: bool = False,
    ) -> None:
        """`is_one_off` is for checks that are not the project's own, and must not displace its baseline."""
        self._file = os.path.join(project_dir(root), "one-off-results.json") if is_one_off else results_file(root)
        self._root, self._config, self._copies = root, config, copies
        self._litter = Litter(str(root))
        self.memory = Memory.read(self._file)
        self.tree = tree or take_snapshot(str(root), None if copies else self.memory.tree, copies)
        since = self._litter.leave_out(differences(str(root), self.memory.tree, self.tree))
        drop_stale_bytecode(root, {*(since or ()), *(self.tree.files if self.tree else ())})
        self._still_true = {
            check.name: result
            for check in checks_of(config)
            if (result := self.memory.current_result(check)) and not touches_inputs(check, since)
        }

    @property
    def reusable(self) -> dict[str, CheckResult]:
        """Passes only: what mends a failure may lie outside the tree."""
        if self.memory.config != digest_of(self._config):
            return {}
        passes = {name: replace(r, is_reused=True) for name, r in self._still_true.items() if r.status == "passed"}
        # What one check builds for another is not among the inputs, so those tied by `needs` run together.
        ties = [{check.name, *check.needs} for check in self._config.checks if check.needs]
        while broken := [tie for tie in ties if not tie.isdisjoint(passes) and not tie <= passes.keys()]:
            passes = {name: result for name, result in passes.items() if not any(name in tie for tie in broken)}
        return passes

    def run(
        self,
        timeout: float,
        progress: Progress | None = None,
        time_advice: str = "allow more time",
        reuse: bool = False,
        shortcut: Shortcut | None = None,
        cancel: Cancel | None = None,
    ) -> GateResult:
        known = self.reusable if reuse else {}
        result = run_gate(self._root, self._config, timeout, progress, time_advice, known, shortcut, cancel)
        self.remember(result)
        return result

    def remember(self, result: GateResult) -> None:
        fresh = {check.name: check for check in result.checks if not check.is_reused}
        if not fresh:
            return
        before, self.tree = self.tree, take_snapshot(str(self._root), self.tree, self._copies)
        during = differences(str(self._root), before, self.tree)
        if before and self.tree and during is not None:
            all_ran = len(fresh) == len(checks_of(self._config)) and not any(
                check.status == "missing" or check.is_partial for check in result.checks
            )
            self._litter.learn(
                during, before, self.tree, all_checks_ran=all_ran and self._file == results_file(self._root)
            )
        during = self._litter.leave_out(during)
        entries, paces = {}, {}
        for check in checks_of(self._config):
            held_still = not touches_inputs(check, during)
            ran, old = fresh.get(check.name), self.memory.checks.get(check.name)
            if ran and ran.status != "missing" and held_still:
                whole = _with_the_rest(ran, old.result) if old else ran
                entries[check.name] = Remembered(whole, digest_of(check), time.time(), is_current=not ran.is_partial)
            elif old:
                is_current = held_still and ran is None and check.name in self._still_true
                entries[check.name] = replace(old, is_current=is_current)
            if pace := _pace(ran, self.memory.pace_of(check)):
                paces[check.name] = pace
        Memory(self.tree, digest_of(self._config), entries, paces).save(self._file)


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
    tests = ran.counts.passed + ran.counts.failed if ran.counts else 0
    if ran.status == "passed" or ran.ran_to_end:
        alone = list(dict.fromkeys([*ran.failed_only_alone, *(old.failed_only_alone if old else ())]))[:_MOST_ALONE]
        return Pace(ran.command, ran.duration_seconds, ran.runner, tests, alone)
    # A run that ended early, as on a syntax error, shows only that the check takes at least so long.
    if old is None:
        return Pace(ran.command, ran.duration_seconds, ran.runner, 0)
    return replace(old, seconds=max(old.seconds, ran.duration_seconds), runner=ran.runner or old.runner)
