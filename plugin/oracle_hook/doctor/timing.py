"""Each time-out must leave room for the one inside it: the checks' pace, their limits, the gate's, the host's."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.model import Config
from oracle_hook.gate.memory import Memory
from oracle_hook.gate.run import time_limit_from
from oracle_hook.hosts.rules import DoctorFinding, InstalledHook
from oracle_hook.store.records import results_file

_VARIABLE = "SERVO_META_JUDGE_GATE_TIMEOUT"
# A run that was cut off is recorded a little under its limit, and one this near it will be cut off some day.
_TOO_NEAR = 0.9


def timing_findings(root: Path, config: Config, hooks: list[InstalledHook]) -> Iterator[DoctorFinding]:
    gate = time_limit_from(_VARIABLE, config.hook.timeout)
    is_variable = config.is_servo or os.environ.get(_VARIABLE, "").strip()
    setting = _VARIABLE if is_variable else f"`timeout` under [hook] in {CONFIG_FILE}"
    for check in config.checks:
        if check.timeout and check.timeout > gate:
            message = f"`{check.name}` may take {check.timeout:g} s, but the hook ends all checks after {gate:g} s."
            fix = f"Lower or remove that check's `timeout`, or raise {setting} and install again."
            yield DoctorFinding("timeout_order", message, fix)
    for hook in hooks:
        if hook.stop and (seconds := hook.host.seconds_allowed(hook.stop.values)) <= gate:
            message = f"The hook gets {seconds:g} s in {hook.name}, but allows the checks {gate:g} s."
            longer = hook.command("install", "--timeout", str(math.ceil(gate) + 15))
            yield hook.finding("timeout_order", message, f"Lower {setting}." if hook.plugin else f"Run {longer}.")
    yield from _pace_findings(root, config, gate, setting)


def _pace_findings(root: Path, config: Config, gate: float, setting: str) -> Iterator[DoctorFinding]:
    memory, checks = Memory.read(results_file(root)), config.all_checks
    paces = {check.name: pace.seconds for check in checks if (pace := memory.pace_of(check))}
    for check in checks:
        took = paces.get(check.name, 0)
        if check.timeout and took >= check.timeout * _TOO_NEAR:
            message = f"`{check.name}` last took {took:.1f} s, and its own time-out is {check.timeout:g} s."
            yield DoctorFinding("suite_too_slow", message, f"Raise that check's `timeout` in {CONFIG_FILE}.")
    if (took := _least_seconds(config, paces)) >= gate * _TOO_NEAR:
        message = f"The checks need {took:.1f} s or more, going by their last runs, and the hook allows {gate:g} s."
        fix = f"Raise {setting} to {math.ceil(took * 2)} and install again, or make the checks faster."
        yield DoctorFinding("suite_too_slow", message, fix)
    if untimed := [f"`{check.name}`" for check in checks if check.name not in paces]:
        message = f"No run of {', '.join(untimed)} has been timed yet."
        yield DoctorFinding("not_timed", message, "Run `oracle-hook check`.", is_note=True)


def _least_seconds(config: Config, paces: dict[str, float]) -> float:
    """Checks run side by side, so: the longest chain of `needs`, or all the work spread over the jobs."""
    ends = dict(paces)
    waiting = {check.name: check for check in config.checks if check.needs}
    while ready := [check for check in waiting.values() if waiting.keys().isdisjoint(check.needs)]:
        for check in ready:
            ends[check.name] = paces.get(check.name, 0) + max(ends.get(name, 0) for name in check.needs)
            del waiting[check.name]
    return max([sum(paces.values()) / (config.jobs or os.cpu_count() or 1), *ends.values()])
