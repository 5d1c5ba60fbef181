"""`oracle-hook uninstall`: removes our entries, and nothing of the user's."""

import argparse

from oracle_hook.cli.place import (
    add_place,
    add_write_options,
    command_for,
    file_line,
    is_preview,
    place_of,
    show,
    show_preview,
)
from oracle_hook.hosts.base import STOP
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.installer import Outcome, uninstall
from oracle_hook.install.opt_in import change_opt_in, is_opted_in
from oracle_hook.install.place import PLUGIN, Place
from oracle_hook.install.status import installed_elsewhere


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    parser.add_argument("--purge", action="store_true", help=f"also remove {SCRIPT}, unless it has been edited")
    add_write_options(parser)


def run(arguments: argparse.Namespace) -> int:
    place = place_of(arguments, may_be_gone=True)
    if place.scope == PLUGIN:
        lines, warnings = _opt_out(place, arguments.dry_run), list[str]()
    else:
        outcome = uninstall(place, purge=arguments.purge, dry_run=is_preview(place, arguments))
        if is_preview(place, arguments):
            show_preview(place, outcome, arguments)
            return 0
        lines, warnings = _describe(place, outcome), outcome.warnings
    for other in installed_elsewhere(place):
        lines.append(
            f"It is still installed in {other.name}; to remove that: {command_for('uninstall', other, arguments)}"
        )
    show(lines, warnings)
    return 0


def _opt_out(place: Place, dry_run: bool) -> list[str]:
    if not is_opted_in(place):
        return [f"oracle-hook: {place.root} was not opted in to the plugin."]
    if dry_run:
        return [f"oracle-hook: dry run; {place.root} would be taken out of {place.name}."]
    change_opt_in(place, False)
    return [f"oracle-hook: the plugin leaves {place.root} alone, from the next turn."]


def _describe(place: Place, outcome: Outcome) -> list[str]:
    if outcome.settings is None:
        lines = [f"oracle-hook: {place.path} has no entry of ours to remove."]
    else:
        hook = f"the {place.host.event_names[STOP]} hook for {place.host.title}"
        lines = [f"oracle-hook: removed {hook} from {place.root}."]
        if outcome.settings.new is None:
            lines.append(file_line(place, "deleted", outcome.settings, "it held nothing else"))
        else:
            lines.append(file_line(place, "updated", outcome.settings))
    if outcome.backup and outcome.backup.new is not None:
        lines.append(file_line(place, "saved", outcome.backup, "the file as it was"))
    if outcome.script:
        lines.append(file_line(place, "deleted", outcome.script))
    if outcome.script_kept_because:
        lines.append(f"  kept     {SCRIPT} ({outcome.script_kept_because})")
    return lines
