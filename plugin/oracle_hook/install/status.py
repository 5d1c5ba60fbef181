"""Whether the hook is installed in one place. Reads only."""

import os
from contextlib import suppress
from dataclasses import dataclass

from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import STOP, TURN_START
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.entries import script_registration
from oracle_hook.install.json_edit import Document
from oracle_hook.install.json_tree import Malformed
from oracle_hook.install.place import Place
from oracle_hook.install.plan import check_shape, our_entries, read_document
from oracle_hook.install.script import Script
from oracle_hook.install.warnings import script_warnings, settings_warnings


@dataclass(frozen=True)
class Status:
    place: Place
    entry_present: bool  # for Stop
    turn_start_present: bool
    script_present: bool
    script_edited: bool
    installed_elsewhere: list[Place]
    warnings: list[str]

    @property
    def state(self) -> str:
        if self.entry_present and self.script_present:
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
            "script_path": str(self.place.root / SCRIPT),
            "host": self.place.host.name,
            "scope": self.place.scope,
            "turn_start_present": self.turn_start_present,
            "script_edited": self.script_edited,
            "warnings": self.warnings,
        }


def read_status(place: Place) -> Status:
    document = _read(place)
    warnings = settings_warnings(place, document)
    try:
        check_shape(document, script_registration(place.host))
    except Malformed as problem:
        warnings.append(f"{place.name} {problem}.")
    script = Script(place.root) if os.path.isfile(place.root / SCRIPT) else None
    return Status(
        place,
        entry_present=_has_entry(place, document, STOP),
        turn_start_present=_has_entry(place, document, TURN_START),
        script_present=script is not None,
        script_edited=script is not None and script.is_edited,
        installed_elsewhere=installed_elsewhere(place),
        warnings=warnings + (script_warnings(script) if script else []),
    )


def installed_elsewhere(place: Place) -> list[Place]:
    return [other for other in place.others() if _has_stop_entry(other)]


def _read(place: Place) -> Document:
    with place.refusing_malformed():
        return read_document(place.read())


def _has_entry(place: Place, document: Document, handler: str) -> bool:
    return bool(our_entries(document, script_registration(place.host), place.host.event_names[handler]))


def _has_stop_entry(place: Place) -> bool:
    with suppress(Refusal):
        return _has_entry(place, _read(place), STOP)
    return False
