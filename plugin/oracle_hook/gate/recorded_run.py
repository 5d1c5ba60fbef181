"""A run of the gate that is remembered: as the baseline of later turns, and so that a pass can be reused."""

import time
from dataclasses import replace
from pathlib import Path

from oracle_hook.config import SERVO_ORACLE
from oracle_hook.config.model import Check, Config
from oracle_hook.gate.bytecode import drop_stale_bytecode
from oracle_hook.gate.inputs import touches_inputs
from oracle_hook.gate.memory import Memory, Remembered, digest_of
from oracle_hook.gate.run import Progress, run_gate
from oracle_hook.results import CheckResult, GateResult
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.copies import Copies
from oracle_hook.workspace.litter import Litter
from oracle_hook.workspace.snapshot import take_snapshot
from oracle_hook.workspace.tree import Tree


def checks_of(config: Config) -> list[Check]:
    return [Check("oracle", f"./{SERVO_ORACLE}")] if config.is_servo else list(config.checks)


class RecordedRun:
    """Make it just before the run. `tree` is the project now; after `run`, it is the project as the checks left it."""

    def __init__(self, root: Path, config: Config, tree: Tree | None = None, copies: Copies | None = None) -> None:
        self._root, self._config, self._copies = root, config, copies
        self._litter = Litter(str(root))
        self.memory = Memory.of(root)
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
        return {name: replace(r, is_reused=True) for name, r in self._still_true.items() if r.status == "passed"}

    def run(
        self,
        timeout: float,
        progress: Progress | None = None,
        time_advice: str = "allow more time",
        reuse: bool = False,
    ) -> GateResult:
        known = self.reusable if reuse else {}
        result = run_gate(self._root, self._config, timeout, progress, time_advice, known)
        self.remember(result)
        return result

    def remember(self, result: GateResult) -> None:
        fresh = {check.name: check for check in result.checks if not check.is_reused}
        if not fresh:
            return
        before, self.tree = self.tree, take_snapshot(str(self._root), self.tree, self._copies)
        during = differences(str(self._root), before, self.tree)
        if before and self.tree and during is not None:
            all_ran = len(fresh) == len(checks_of(self._config)) and not result.missing
            self._litter.learn(during, before, self.tree, all_checks_ran=all_ran)
        during = self._litter.leave_out(during)
        entries = {}
        for check in checks_of(self._config):
            held_still = not touches_inputs(check, during)
            ran = fresh.get(check.name)
            if ran and ran.status != "missing" and held_still:
                entries[check.name] = Remembered(ran, digest_of(check), time.time(), is_current=True)
            elif old := self.memory.checks.get(check.name):
                is_current = held_still and ran is None and check.name in self._still_true
                entries[check.name] = replace(old, is_current=is_current)
        Memory(self.tree, digest_of(self._config), entries).save(self._root)
