"""Puts the questions in order: is it registered, does the host run it, does it answer, can it judge, has it fired."""

import os
import re
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.config.load import load_config
from oracle_hook.doctor.entries import double_registrations, missing_entries, missing_tool, script_finding
from oracle_hook.doctor.hosts import RULES
from oracle_hook.doctor.model import Finding, Hook
from oracle_hook.doctor.probe import probe
from oracle_hook.doctor.programs import program_findings
from oracle_hook.doctor.registrations import find_hooks
from oracle_hook.doctor.timing import timing_findings
from oracle_hook.doctor.workflow import last_workflow_stops, workflow_findings
from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE
from oracle_hook.install.commands import script_command
from oracle_hook.install.record import load_record
from oracle_hook.install.script import Script
from oracle_hook.store.journal import read_entries
from oracle_hook.store.paths import project_dir
from oracle_hook.store.records import Record
from oracle_hook.store.switches import PAUSED, is_on

ANSWERED, FAILED, NOT_SENT = "answered", "failed", "not_sent"
# A hook that has never fired is no fault on the day of its install.
_GRACE_SECONDS = 24 * 3600


@dataclass
class Examination:
    root: Path
    hooks: list[tuple[Hook, str]] = field(default_factory=list)  # each with the outcome of its probe
    last_fired: dict[str, Record] = field(default_factory=dict)  # by host
    findings: list[Finding] = field(default_factory=list)
    notes: list[Finding] = field(default_factory=list)


def examine(root: Path) -> Examination:
    result = Examination(root)
    hooks, said = find_hooks(root)
    said += _switches(root)
    user_of_script = next((hook for hook in hooks if hook.place.is_in_project), None)
    script, script_runs = script_finding(root, user_of_script) if user_of_script else (None, False)
    said += [script] if script else []
    live, result.last_fired = [], _last_fired(root)
    for hook in hooks:
        obstacles = [hook.dropped(hook.unreadable)] if hook.unreadable else []
        obstacles += RULES[hook.host.name].obstacles(hook)
        live += [] if obstacles else [hook]
        said += obstacles + ([] if hook.unreadable else list(missing_entries(hook)))
        failure, outcome = missing_tool(hook), NOT_SENT
        if hook.stop and not failure and _is_someone_elses_code(hook, result.last_fired):
            said.append(_not_probed(hook))
        elif hook.stop and not failure and (script_runs or not hook.place.is_in_project):
            failure = probe(hook)
            outcome = FAILED if failure else ANSWERED
        said += [failure] if failure else []
        result.hooks.append((hook, outcome))
    for_gate = [hook for hook in hooks if not hook.workflow_flags]
    for_receipts = [hook for hook in hooks if hook.workflow_flags]
    for kind in (for_gate, for_receipts):
        said += double_registrations([hook for hook in live if hook in kind])
    said += _gate_findings(root, for_gate) if for_gate or not for_receipts else []
    said += [finding for hook in for_receipts for finding in workflow_findings(hook)]
    result.last_fired = last_workflow_stops(for_receipts) | result.last_fired
    said += _never_fired(hooks, result.last_fired)
    for finding in dict.fromkeys(said):
        (result.notes if finding.is_note else result.findings).append(finding)
    return result


def _is_someone_elses_code(hook: Hook, last_fired: dict[str, Record]) -> bool:
    """A project's entry or script that differs from ours, where this user has neither installed nor run the hook."""
    place = hook.place
    if not place.is_in_project or last_fired or place.name in load_record(place.root).origins:
        return False
    commands = {
        handler: [re.sub(r"--host-timeout \d+", "--host-timeout 1", entry.command) for entry in entries]
        for handler, entries in hook.entries.items()
    }
    is_ours = all(set(some) == {script_command(place.host, handler, 1)} for handler, some in commands.items())
    return not is_ours or Script(place.root).is_edited


def _not_probed(hook: Hook) -> Finding:
    message = f"The entry in {hook.name}, or its script, is not as we write it, so it was not run."
    return Finding("not_probed", message, "Read both, and then run `oracle-hook install`.", hook.host.name)


def _switches(root: Path) -> Iterator[Finding]:
    if is_on(root, PAUSED):
        yield Finding("paused", "You have paused the hook in this project.", "Run `oracle-hook resume`.")
    is_set = {"ORACLE_HOOK_OFF": os.environ.get("ORACLE_HOOK_OFF") == "1"}
    for name, value in (is_set | {OWN_AGENT_VARIABLE: bool(os.environ.get(OWN_AGENT_VARIABLE))}).items():
        if value:
            message = f"{name} is set, so the hook does nothing in a host that is started from here."
            yield Finding("switched_off", message, f"Unset {name}, also in your shell's profile.")
    state = Path(project_dir(root))
    folder = next(each for each in (state, *state.parents) if os.path.lexists(each))
    if not (folder.is_dir() and os.access(folder, os.W_OK | os.X_OK)):
        message = f"{folder} is not a folder that you can write, so the hook can keep no count, baseline or log."
        yield Finding("state_unwritable", message, "Mend that, or set ORACLE_HOOK_DATA_DIR to another folder.")


def _gate_findings(root: Path, hooks: list[Hook]) -> Iterator[Finding]:
    try:
        config = load_config(root)
        yield from program_findings(root, config)
        yield from timing_findings(root, config, hooks)
    except Refusal as refusal:
        yield Finding("config_invalid", refusal.message, "Do that; until then, every turn ends unchecked.")


def _last_fired(root: Path) -> dict[str, Record]:
    try:
        entries = read_entries(str(root))
    except OSError:
        return {}
    is_whole = [each for each in entries if all(isinstance(each.get(key), str) for key in ("host", "time", "summary"))]
    return {entry["host"]: entry for entry in is_whole if entry.get("source") == "hook"}


def _never_fired(hooks: list[Hook], last_fired: dict[str, Record]) -> Iterator[Finding]:
    unfired = [hook for hook in hooks if hook.host.name not in last_fired]
    titles = {hook.host.name: hook.host.title for hook in unfired}
    if unfired:
        is_new = all(time.time() - os.path.getmtime(hook.place.path) < _GRACE_SECONDS for hook in unfired)
        yield Finding(
            "never_fired",
            f"The hook has never fired here in {' or '.join(titles.values())}.",
            "Start the agent in the project's top folder, finish one turn, and run `oracle-hook doctor` again.",
            host=unfired[0].host.name if len(titles) == 1 else None,
            # A team's project may also be set up for hosts that this user does not use.
            is_note=is_new or bool(last_fired),
        )
