"""`oracle-hook uninstall`: removes our entries, and nothing of the user's."""

import argparse

from oracle_hook.cli.place import add_place, add_write_options, command_for, file_line, place_of, show, show_dry_run
from oracle_hook.hosts.base import STOP
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.installer import Outcome, uninstall
from oracle_hook.install.place import Place
from oracle_hook.install.status import installed_elsewhere


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
    parser.add_argument("--purge", action="store_true", help=f"also remove {SCRIPT}, unless it has been edited")
    add_write_options(parser)


def run(arguments: argparse.Namespace) -> int:
    place = place_of(arguments)
    outcome = uninstall(place, purge=arguments.purge, dry_run=arguments.dry_run)
    if arguments.dry_run:
        show_dry_run(place, outcome)
    else:
        others = [
            f"It is still installed in {other.name}; to remove that: {command_for('uninstall', other, arguments)}"
            for other in installed_elsewhere(place)
        ]
        show(_describe(place, outcome) + others, outcome.warnings)
    return 0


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
