"""`oracle-hook status`: installed, not_installed or inconsistent."""

import argparse
import json

from oracle_hook.cli.place import add_place, command_for, place_of, show
from oracle_hook.hosts.base import STOP, TURN_START
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.place import PLUGIN
from oracle_hook.install.status import Status, installed_elsewhere, read_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")


def run(arguments: argparse.Namespace) -> int:
    status = read_status(place_of(arguments))
    is_place_given = arguments.host or arguments.scope or arguments.settings
    elsewhere = installed_elsewhere(status.place)
    if arguments.json:
        listed = [{"host": each.host.name, "scope": each.scope, "settings_path": str(each.path)} for each in elsewhere]
        print(json.dumps(status.to_json() | {"installed_elsewhere": listed}))
        return 0
    lines = _describe(status)
    # The script belongs to another host's entry, then, and is no sign of a half-done install.
    is_only_elsewhere = bool(elsewhere) and not status.entry_present
    if is_only_elsewhere or not is_place_given:
        lines += [
            f"The hook is {'also ' * status.entry_present}registered in {other.name}; "
            f"see {command_for('status', other, arguments)}."
            for other in elsewhere
        ]
    show(lines + ([] if is_only_elsewhere else _advice(status, arguments)), status.warnings)
    return 0


def _describe(status: Status) -> list[str]:
    place, events = status.place, status.place.host.event_names
    parts = [
        (status.entry_present, f"the {events[STOP]} entry in {place.name}"),
        (status.turn_start_present, f"the {events[TURN_START]} entry in {place.name}"),
    ]
    if place.scope == PLUGIN:
        parts = [(status.entry_present, f"the opt-in in {place.name}")]
    if place.is_in_project:
        parts.append((status.script_present, SCRIPT + (" (edited)" if status.script_edited else "")))
    else:
        parts.append((status.program_present, status.program or "the oracle-hook program"))
    lines = [f"oracle-hook: {status.state} ({place.host.title}, {place.scope} scope, {place.root})"]
    if status.state != "not_installed":
        lines += [f"  {'present' if is_present else 'missing'}  {part}" for is_present, part in parts]
    return lines + ([f"  It asks for a receipt (--workflow {status.workflow})."] if status.workflow else [])


def _advice(status: Status, arguments: argparse.Namespace) -> list[str]:
    install = command_for("install", status.place, arguments)
    if status.workflow:  # without it, the entry would become the gate's
        install = f"{install[:-1]} --workflow {status.workflow}`"
    if status.state == "installed":
        return [] if status.turn_start_present else [f"Run {install} to add what is missing."]
    if status.state == "not_installed":
        return [f"Run {install} to install it."]
    purge = command_for("uninstall", status.place, arguments, "--purge")
    return [f"Run {install} to add what is missing, or {purge} to remove the rest."]
