"""`oracle-hook status`: installed, not_installed or inconsistent."""

import argparse
import json

from oracle_hook.cli.place import add_file_options, command_for, file_of, show
from oracle_hook.hosts.base import STOP, TURN_START
from oracle_hook.hosts.settings import PLUGIN
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.status import InstallStatus, installed_elsewhere, read_status


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")


def run(arguments: argparse.Namespace) -> int:
    status = read_status(file_of(arguments))
    is_place_given = arguments.host or arguments.scope or arguments.settings
    elsewhere = installed_elsewhere(status.file)
    if arguments.json:
        listed = [{"host": each.host.name, "scope": each.scope, "settings_path": str(each.path)} for each in elsewhere]
        print(json.dumps(status.to_json() | {"installed_elsewhere": listed}))
        return 0
    lines = _describe(status)
    # The script belongs to another host's entry, then, and is no sign of a half-done install.
    is_only_elsewhere = bool(elsewhere) and not status.entry_present
    if is_only_elsewhere or not is_place_given:
        also = "also " if status.entry_present else ""
        for other in elsewhere:
            command = command_for("status", other, arguments)
            lines.append(f"The hook is {also}registered in {other.name}; see {command}.")
    if not is_only_elsewhere:
        lines += _advice(status, arguments)
    show(lines, status.warnings)
    return 0


def _describe(status: InstallStatus) -> list[str]:
    file, events = status.file, status.file.host.event_names
    parts = [
        (status.entry_present, f"the {events[STOP]} entry in {file.name}"),
        (status.turn_start_present, f"the {events[TURN_START]} entry in {file.name}"),
    ]
    if file.scope == PLUGIN:
        parts = [(status.entry_present, f"the opt-in in {file.name}")]
    if file.is_in_project:
        parts.append((status.script_present, SCRIPT + (" (edited)" if status.script_edited else "")))
    else:
        parts.append((status.program_present, status.program or "the oracle-hook program"))
    lines = [f"oracle-hook: {status.state} ({file.host.title}, {file.scope} scope, {file.root})"]
    if status.state != "not_installed":
        lines += [f"  {'present' if is_present else 'missing'}  {part}" for is_present, part in parts]
    if status.workflow:
        lines.append(f"  It asks for a receipt (--workflow {status.workflow}).")
    return lines


def _advice(status: InstallStatus, arguments: argparse.Namespace) -> list[str]:
    flags = ["--workflow", status.workflow] if status.workflow else []  # or the entry would become the gate's
    install = command_for("install", status.file, arguments, *flags)
    if status.state == "installed":
        return [] if status.turn_start_present else [f"Run {install} to add what is missing."]
    if status.state == "not_installed":
        return [f"Run {install} to install it."]
    purge = command_for("uninstall", status.file, arguments, purge=True)
    return [f"Run {install} to add what is missing, or {purge} to remove the rest."]
