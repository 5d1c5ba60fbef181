"""Whether the hook is installed in one place. Reads only."""

import os
import shutil
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import STOP, TURN_START, Payload
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.direct import read_direct_call
from oracle_hook.install.entries import registration_of
from oracle_hook.install.json_tree import Malformed
from oracle_hook.install.known_places import all_places, other_places
from oracle_hook.install.opt_in import is_opted_in
from oracle_hook.install.place import PLUGIN, Place
from oracle_hook.install.plan import check_shape, our_entries, read_document
from oracle_hook.install.script import Script
from oracle_hook.install.warnings import script_warnings, settings_warnings
from oracle_hook.store.location import recorded_location


@dataclass
class Status:
    place: Place
    entry_present: bool = False  # for Stop; for the plugin, the opt-in
    turn_start_present: bool = False
    entries: dict[str, Payload] = field(default_factory=dict)  # ours, by handler
    script_present: bool = False
    script_edited: bool = False
    program: str | None = None  # where there is no script
    program_present: bool = False
    workflow: str | None = None  # check or verify, for an entry that asks for a receipt
    warnings: list[str] = field(default_factory=list)

    @property
    def state(self) -> str:
        if self.entry_present and (self.script_present or self.program_present):
            return "installed"
        return (
            "inconsistent" if self.entry_present or self.turn_start_present or self.script_present else "not_installed"
        )

    def to_json(self) -> dict[str, object]:
        return {
            "schema_version": 1,
            "state": self.state,
            "entry_present": self.entry_present,
            "script_present": self.script_present,
            "settings_path": str(self.place.path),
            "script_path": str(self.place.root / SCRIPT) if self.place.is_in_project else None,
            "program_path": self.program,
            "host": self.place.host.name,
            "scope": self.place.scope,
            "turn_start_present": self.turn_start_present,
            "script_edited": self.script_edited,
            "workflow": self.workflow,
            "warnings": self.warnings,
        }


def read_status(place: Place) -> Status:
    if place.scope == PLUGIN:
        return _plugin_status(place)
    registration = registration_of(place)
    with place.refusing_malformed():
        document = read_document(place.read(), place.host)
    status = Status(place, warnings=settings_warnings(place, document))
    try:
        check_shape(document, registration)
    except Malformed as problem:
        status.warnings.append(f"{place.name} {problem}.")
    for handler, event in place.host.event_names.items():
        if ours := our_entries(document, registration, event):
            status.entries[handler] = document.value(ours[0])
    status.entry_present, status.turn_start_present = STOP in status.entries, TURN_START in status.entries
    if place.is_in_project and os.path.isfile(place.root / SCRIPT):
        script = Script(place.root)
        status.script_present, status.script_edited = True, script.is_edited
        status.warnings += script_warnings(script)
    elif call := read_direct_call(registration.command_of(status.entries.get(STOP)) or ""):
        status.program, status.program_present = call.program, bool(shutil.which(call.program))
        status.workflow = call.workflow_flags.get("--workflow")
    return status


def installed_elsewhere(place: Place) -> list[Place]:
    return [other for other in other_places(place) if has_stop_entry(other)]


def has_workflow_entry(root: Path) -> bool:
    for place in all_places(root):
        with suppress(Refusal):
            if not place.is_in_project and read_status(place).workflow:
                return True
    return False


def _plugin_status(place: Place) -> Status:
    if not is_opted_in(place):
        return Status(place)
    program = os.environ.get("ORACLE_HOOK_BIN") or recorded_location() or shutil.which("oracle-hook")
    return Status(place, True, True, program=program, program_present=bool(program and os.path.isfile(program)))


def has_stop_entry(place: Place) -> bool:
    with suppress(Refusal):
        return read_status(place).entry_present
    return False
