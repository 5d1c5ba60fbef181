"""Puts the questions in order: is it registered, does the host run it, does it answer, can it judge, has it fired."""

import os
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.config.load import load_config
from oracle_hook.doctor.probe import probe
from oracle_hook.doctor.programs import program_findings
from oracle_hook.doctor.registrations import (
    double_registrations,
    find_hooks,
    missing_entries,
    missing_tool,
    script_finding,
)
from oracle_hook.doctor.timing import timing_findings
from oracle_hook.doctor.workflow import last_workflow_stops, workflow_findings
from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE
from oracle_hook.hosts.rules import DoctorFinding, InstalledHook, load_rules
from oracle_hook.install.entries import script_command
from oracle_hook.install.records import load_record
from oracle_hook.install.script import HookScript
from oracle_hook.store.journal import read_entries
from oracle_hook.store.records import Record, project_dir
from oracle_hook.store.switches import is_paused

ANSWERED, FAILED, NOT_SENT = "answered", "failed", "not_sent"
# A hook that has never fired is no fault on the day of its install.
_GRACE_SECONDS = 24 * 3600


@dataclass
class Examination:
    root: Path
    hooks: list[tuple[InstalledHook, str]] = field(default_factory=list)  # each with the outcome of its probe
    last_fired: dict[str, Record] = field(default_factory=dict)  # by host
    reports: list[DoctorFinding] = field(default_factory=list)  # findings and notes, perhaps with repeats

    @property
    def findings(self) -> list[DoctorFinding]:
        return [report for report in dict.fromkeys(self.reports) if not report.is_note]

    @property
    def notes(self) -> list[DoctorFinding]:
        return [report for report in dict.fromkeys(self.reports) if report.is_note]


def examine(root: Path) -> Examination:
    hooks, reports = find_hooks(root)
    result = Examination(root, last_fired=_last_fired(root), reports=reports)
    result.reports += _switches(root)
    script_runs = False
    if in_project := [hook for hook in hooks if hook.file.is_in_project]:
        finding, script_runs = script_finding(root, in_project[0])
        if finding:
            result.reports.append(finding)

    live = []
    for hook in hooks:
        obstacles = list(load_rules(hook.host).obstacles(hook))
        if hook.unreadable:
            result.reports += [hook.dropped(hook.unreadable), *obstacles]
        else:
            result.reports += [*obstacles, *missing_entries(hook)]
            if not obstacles:
                live.append(hook)
        outcome, finding = _try_out(hook, script_runs, has_fired=bool(result.last_fired))
        result.hooks.append((hook, outcome))
        if finding:
            result.reports.append(finding)

    for_gate = [hook for hook in hooks if not hook.workflow_flags]
    for_receipts = [hook for hook in hooks if hook.workflow_flags]
    for kind in (for_gate, for_receipts):
        result.reports += double_registrations([hook for hook in live if hook in kind])
    if for_gate or not for_receipts:
        result.reports += _gate_findings(root, for_gate)
    for hook in for_receipts:
        result.reports += workflow_findings(hook)

    result.last_fired = last_workflow_stops(for_receipts) | result.last_fired
    result.reports += _never_fired(hooks, result.last_fired)
    return result


def _try_out(hook: InstalledHook, script_runs: bool, has_fired: bool) -> tuple[str, DoctorFinding | None]:
    """Sends a test stop, where that is possible and safe."""
    if finding := missing_tool(hook):
        return NOT_SENT, finding
    if not hook.stop:
        return NOT_SENT, None
    if hook.file.is_in_project:
        if not has_fired and _is_someone_elses_code(hook):
            message = f"The entry in {hook.name}, or its script, is not as we write it, so it was not run."
            return NOT_SENT, hook.finding("not_probed", message, "Read both, and then run `oracle-hook install`.")
        if not script_runs:
            return NOT_SENT, None
    if finding := probe(hook):
        return FAILED, finding
    return ANSWERED, None


def _is_someone_elses_code(hook: InstalledHook) -> bool:
    """A project's entry or script that differs from ours, where this user has not installed the hook."""
    if hook.file.name in load_record(hook.file).origins:
        return False
    for handler, entries in hook.entries.items():
        for entry in entries:
            command = re.sub(r"--host-timeout \d+", "--host-timeout 1", entry.command)
            if command != script_command(hook.host, handler, 1):
                return True
    return HookScript(hook.root).is_edited


def _switches(root: Path) -> Iterator[DoctorFinding]:
    if is_paused(root):
        yield DoctorFinding("paused", "You have paused the hook in this project.", "Run `oracle-hook resume`.")
    is_set = {
        "ORACLE_HOOK_OFF": os.environ.get("ORACLE_HOOK_OFF") == "1",
        OWN_AGENT_VARIABLE: bool(os.environ.get(OWN_AGENT_VARIABLE)),
    }
    for name, value in is_set.items():
        if value:
            message = f"{name} is set, so the hook does nothing in a host that is started from here."
            yield DoctorFinding("switched_off", message, f"Unset {name}, also in your shell's profile.")
    state = Path(project_dir(root))
    folder = next(each for each in (state, *state.parents) if os.path.lexists(each))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        message = f"{folder} is not a folder that you can write, so the hook can keep no count, baseline or log."
        yield DoctorFinding("state_unwritable", message, "Mend that, or set ORACLE_HOOK_DATA_DIR to another folder.")


def _gate_findings(root: Path, hooks: list[InstalledHook]) -> Iterator[DoctorFinding]:
    try:
        config = load_config(root)
        yield from program_findings(root, config)
        yield from timing_findings(root, config, hooks)
    except Refusal as refusal:
        yield DoctorFinding("config_invalid", refusal.message, "Do that; until then, every turn ends unchecked.")


def _last_fired(root: Path) -> dict[str, Record]:
    last = {}
    with suppress(OSError):
        for entry in read_entries(str(root)):
            is_whole = all(isinstance(entry.get(key), str) for key in ("host", "time", "summary"))
            if is_whole and entry.get("source") == "hook":
                last[entry["host"]] = entry
    return last


def _never_fired(hooks: list[InstalledHook], last_fired: dict[str, Record]) -> Iterator[DoctorFinding]:
    unfired = [hook for hook in hooks if hook.host.name not in last_fired]
    titles = {hook.host.name: hook.host.title for hook in unfired}
    if unfired:
        is_new = all(time.time() - os.path.getmtime(hook.file.path) < _GRACE_SECONDS for hook in unfired)
        yield DoctorFinding(
            "never_fired",
            f"The hook has never fired here in {' or '.join(titles.values())}.",
            "Start the agent in the project's top folder, finish one turn, and run `oracle-hook doctor` again.",
            host=unfired[0].host.name if len(titles) == 1 else None,
            # A team's project may also be set up for hosts that this user does not use.
            is_note=is_new or bool(last_fired),
        )
