"""`oracle-hook uninstall`: removes our entries, and nothing of the user's."""

import argparse

from oracle_hook.cli.place import (
    add_file_options,
    add_write_options,
    command_for,
    file_line,
    file_of,
    is_preview,
    show,
    show_preview,
)
from oracle_hook.hosts.base import STOP
from oracle_hook.hosts.settings import PLUGIN, SettingsFile
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.installer import InstallOutcome, uninstall
from oracle_hook.install.records import change_opt_in, is_opted_in
from oracle_hook.install.status import installed_elsewhere


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    parser.add_argument("--purge", action="store_true", help=f"also remove {SCRIPT}, unless it has been edited")
    add_write_options(parser)


def run(arguments: argparse.Namespace) -> int:
    file = file_of(arguments, may_be_gone=True)
    if file.scope == PLUGIN:
        lines, warnings = _opt_out(file, arguments.dry_run), list[str]()
    else:
        outcome = uninstall(file, purge=arguments.purge, dry_run=is_preview(file, arguments))
        if is_preview(file, arguments):
            show_preview(file, outcome, arguments)
            return 0
        lines, warnings = _describe(file, outcome), outcome.warnings
    for other in installed_elsewhere(file):
        lines.append(
            f"It is still installed in {other.name}; to remove that: {command_for('uninstall', other, arguments)}"
        )
    show(lines, warnings)
    return 0


def _opt_out(file: SettingsFile, dry_run: bool) -> list[str]:
    if not is_opted_in(file):
        return [f"oracle-hook: {file.root} was not opted in to the plugin."]
    if dry_run:
        return [f"oracle-hook: dry run; {file.root} would be taken out of {file.name}."]
    change_opt_in(file, False)
    return [f"oracle-hook: the plugin leaves {file.root} alone, from the next turn."]


def _describe(file: SettingsFile, outcome: InstallOutcome) -> list[str]:
    if outcome.settings is None:
        lines = [f"oracle-hook: {file.path} has no entry of ours to remove."]
    else:
        hook = f"the {file.host.event_names[STOP]} hook for {file.host.title}"
        lines = [f"oracle-hook: removed {hook} from {file.root}."]
        if outcome.settings.new is None:
            lines.append(file_line(file, "deleted", outcome.settings, "it held nothing else"))
        else:
            lines.append(file_line(file, "updated", outcome.settings))
    if outcome.backup and outcome.backup.new is not None:
        lines.append(file_line(file, "saved", outcome.backup, "the file as it was"))
    if outcome.script:
        lines.append(file_line(file, "deleted", outcome.script))
    if outcome.script_kept_because:
        lines.append(f"  kept     {SCRIPT} ({outcome.script_kept_because})")
    return lines
