"""`oracle-hook install`: registers the hook. It runs no check."""

import argparse
import math
import os
import shlex
import shutil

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
from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.load import load_config
from oracle_hook.config.model import Config
from oracle_hook.config.rules import MAX_SECONDS
from oracle_hook.errors import Refusal
from oracle_hook.hook.plugin import note_turn_before_opt_in
from oracle_hook.hosts import all_hosts, sessions_around
from oracle_hook.hosts.base import STOP
from oracle_hook.hosts.settings import LOCAL, PLUGIN, SettingsFile
from oracle_hook.install.changes import PlannedChange
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.installer import InstallOutcome, install, path_to_write
from oracle_hook.install.records import change_opt_in, is_opted_in
from oracle_hook.workflow.admission import requirement_for
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workspace.repo import Repo

# The host waits this much longer than the gate, so that we report a time-out before it kills us.
MARGIN_SECONDS = 15
DIRECT_SECONDS = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_file_options(parser)
    parser.add_argument(
        "--timeout",
        metavar="S",
        type=_seconds,
        help=f"seconds that the host waits for the hook (default: [hook] timeout plus {MARGIN_SECONDS}; "
        f"outside the project, {DIRECT_SECONDS})",
    )
    parser.add_argument(
        "--workflow",
        choices=("check", "verify"),
        help="ask for a receipt instead of running the gate: check makes one, verify only looks for one",
    )
    parser.add_argument(
        "--claude", metavar="PROGRAM", help="with --workflow check: the reviewer (default: claude on PATH)"
    )
    add_write_options(parser)


def run(arguments: argparse.Namespace) -> int:
    file = file_of(arguments)
    if file.is_in_project and str(file.root) == os.path.realpath(os.path.expanduser("~")):
        raise Refusal(
            "target_is_home",
            f"{file.root} is your home folder, where {file.host.title} keeps the settings for all your projects; "
            "run this in a project's folder, with `--scope user` if the hook is to go in your own settings.",
        )
    flags = _workflow_flags(file, arguments)
    config = Config() if flags else load_config(file.root)
    if file.scope == PLUGIN:
        return _opt_in(file, arguments)
    fitted = math.ceil(config.hook.timeout) + MARGIN_SECONDS
    seconds = arguments.timeout or (fitted if file.is_in_project else DIRECT_SECONDS)
    outcome = install(file, seconds, flags=flags, dry_run=is_preview(file, arguments))
    if seconds <= config.hook.timeout and not flags:
        outcome.warnings.append(
            f"--timeout {seconds} leaves the checks less than the {config.hook.timeout:g} s of `[hook] timeout`."
        )
    if is_preview(file, arguments):
        show_preview(file, outcome, arguments)
        return 0
    lines = _describe(file, outcome, seconds)
    if file.host.trust_step and (file.is_in_project or file.host.trusts_each_hook):
        lines.append(file.host.trust_step)
    if outcome.settings or outcome.script:
        if file.is_in_project:
            lines.append(_what_to_commit(file, config))
        lines.append(f"To undo: {command_for('uninstall', file, arguments, purge=True)}")
    show(lines, outcome.warnings)
    return 0


def _workflow_flags(file: SettingsFile, arguments: argparse.Namespace) -> list[str]:
    if arguments.claude and arguments.workflow != "check":
        raise Refusal("usage", "--claude goes only with `--workflow check`; leave it out.")
    if not arguments.workflow:
        return []
    if not (file.is_users_own and file.host.can_halt):
        titles = " or ".join(host.title for host in all_hosts() if host.can_halt)
        raise Refusal(
            "usage",
            f"A workflow entry is for {titles}, in a file that the change cannot edit; "
            "give `--scope user` or --settings FILE.",
        )
    with open_authority() as authority:
        requirement = requirement_for(authority, Repo.at(str(file.root)), None)
    flags = ["--workflow", arguments.workflow]
    if arguments.workflow == "check" and any(step["type"] == "review" for step in requirement.steps):
        # The hook's PATH may not be this one.
        if (program := shutil.which(arguments.claude or "claude")) is None:
            raise Refusal("reviewer_unavailable", "The review's `claude` was not found; give its path with --claude.")
        flags += ["--claude", os.path.abspath(program)]
    return flags


def _opt_in(file: SettingsFile, arguments: argparse.Namespace) -> int:
    if arguments.timeout:
        raise Refusal("usage", f"The plugin's own limit is {DIRECT_SECONDS} s; set `[hook] timeout`, not --timeout.")
    if arguments.dry_run:
        show([f"oracle-hook: dry run; {file.root} would be listed in {file.name}."], [])
        return 0
    if not is_opted_in(file):
        for host, session in sessions_around():  # the turn in which this is typed began without us
            note_turn_before_opt_in(str(file.root), host, session)
    change_opt_in(file, True)
    lines = [f"oracle-hook: the plugin guards {file.root} for you, from the next turn.", f"  listed in {file.name}"]
    if file.host.trust_step:
        lines.append(file.host.trust_step)
    show([*lines, f"To undo: {command_for('uninstall', file, arguments)}"], [])
    return 0


def _seconds(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_SECONDS):
        raise argparse.ArgumentTypeError(f"give a whole number of seconds from 1 to {MAX_SECONDS}")
    return int(text)


def _describe(file: SettingsFile, outcome: InstallOutcome, seconds: int) -> list[str]:
    hook = f"the {file.host.event_names[STOP]} hook for {file.host.title}"
    if outcome.settings or outcome.script:
        lines = [f"oracle-hook: installed {hook} in {file.root} (timeout {seconds} s)."]
    else:
        lines = [f"oracle-hook: {hook} is already installed in {file.root}; nothing changed."]
    if outcome.settings:
        lines.append(file_line(file, "created" if outcome.settings.old is None else "updated", outcome.settings))
    if outcome.backup:
        lines.append(file_line(file, "saved", outcome.backup, "the file as it was"))
    if outcome.script:
        lines.append(_script_line(file, outcome.script))
    if outcome.script_kept_because:
        lines.append(f"  kept     {SCRIPT} ({outcome.script_kept_because}; for a new one, delete it and install again)")
    return lines


def _script_line(file: SettingsFile, script: PlannedChange) -> str:
    if script.old is None:
        return file_line(file, "created", script)
    return file_line(file, "updated", script, "made executable" if script.old == script.new else "it was unedited")


def _what_to_commit(file: SettingsFile, config: Config) -> str:
    if file.scope == LOCAL:
        return f"This install is yours alone: do not commit {file.name}. Commit or ignore .servo/, as you prefer."
    files = [str(path_to_write(file).relative_to(file.root)), SCRIPT]
    if not config.is_servo:
        files.append(CONFIG_FILE)
    return f"To share it with your team, commit: {shlex.join(files)}"
