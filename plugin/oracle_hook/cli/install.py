"""`oracle-hook install`: registers the hook. It runs no check."""

import argparse
import math
import os
import shlex
import shutil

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
from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.load import load_config
from oracle_hook.config.model import Config
from oracle_hook.config.rules import MAX_SECONDS
from oracle_hook.errors import Refusal
from oracle_hook.hook.plugin import note_turn_before_opt_in
from oracle_hook.hosts import sessions_around
from oracle_hook.hosts.base import STOP
from oracle_hook.install.changes import Change
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.installer import Outcome, install, refuse_home_folder
from oracle_hook.install.opt_in import change_opt_in, is_opted_in
from oracle_hook.install.place import FILE, PLUGIN, USER, Place
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workflow.candidate import requirement_for
from oracle_hook.workspace.repo import Repo

# The host waits this much longer than the gate, so that we report a time-out before it kills us.
MARGIN_SECONDS = 15
DIRECT_SECONDS = 600


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_place(parser)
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
    place = place_of(arguments)
    if place.is_in_project:
        refuse_home_folder(place)
    extra = _workflow_flags(place, arguments)
    config = Config() if extra else load_config(place.root)
    if place.scope == PLUGIN:
        return _opt_in(place, arguments)
    fitted = math.ceil(config.hook.timeout) + MARGIN_SECONDS
    seconds = arguments.timeout or (fitted if place.is_in_project else DIRECT_SECONDS)
    outcome = install(place, seconds, extra=extra, dry_run=is_preview(place, arguments))
    if seconds <= config.hook.timeout and not extra:
        outcome.warnings.append(
            f"--timeout {seconds} leaves the checks less than the {config.hook.timeout:g} s of `[hook] timeout`."
        )
    if is_preview(place, arguments):
        show_preview(place, outcome, arguments)
        return 0
    lines = _describe(place, outcome, seconds)
    if place.host.trust_step and (place.is_in_project or place.host.name == "codex"):
        lines.append(place.host.trust_step)
    if outcome.settings or outcome.script:
        lines += [_what_to_commit(place, config)] if place.is_in_project else []
        lines.append(f"To undo: {command_for('uninstall', place, arguments, '--purge')}")
    show(lines, outcome.warnings)
    return 0


def _workflow_flags(place: Place, arguments: argparse.Namespace) -> list[str]:
    if arguments.claude and arguments.workflow != "check":
        raise Refusal("usage", "--claude goes only with `--workflow check`; leave it out.")
    if not arguments.workflow:
        return []
    if place.scope not in (USER, FILE) or place.host.name not in ("claude", "codex"):
        raise Refusal(
            "usage",
            "A workflow entry is for Claude Code or Codex, in a file that the change cannot edit; "
            "give `--scope user` or --settings FILE.",
        )
    with open_authority() as authority:
        requirement = requirement_for(authority, Repo.at(str(place.root)), None)
    flags = ["--workflow", arguments.workflow]
    if arguments.workflow == "check" and any(step["type"] == "review" for step in requirement.steps):
        # The hook's PATH may not be this one.
        if (program := shutil.which(arguments.claude or "claude")) is None:
            raise Refusal("reviewer_unavailable", "The review's `claude` was not found; give its path with --claude.")
        flags += ["--claude", os.path.abspath(program)]
    return flags


def _opt_in(place: Place, arguments: argparse.Namespace) -> int:
    if arguments.timeout:
        raise Refusal("usage", f"The plugin's own limit is {DIRECT_SECONDS} s; set `[hook] timeout`, not --timeout.")
    if arguments.dry_run:
        show([f"oracle-hook: dry run; {place.root} would be listed in {place.name}."], [])
        return 0
    if not is_opted_in(place):
        for host, session in sessions_around():  # the turn in which this is typed began without us
            note_turn_before_opt_in(str(place.root), host, session)
    change_opt_in(place, True)
    lines = [f"oracle-hook: the plugin guards {place.root} for you, from the next turn.", f"  listed in {place.name}"]
    lines += [place.host.trust_step] if place.host.trust_step else []
    show([*lines, f"To undo: {command_for('uninstall', place, arguments)}"], [])
    return 0


def _seconds(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_SECONDS):
        raise argparse.ArgumentTypeError(f"give a whole number of seconds from 1 to {MAX_SECONDS}")
    return int(text)


def _describe(place: Place, outcome: Outcome, seconds: int) -> list[str]:
    hook = f"the {place.host.event_names[STOP]} hook for {place.host.title}"
    if outcome.settings or outcome.script:
        lines = [f"oracle-hook: installed {hook} in {place.root} (timeout {seconds} s)."]
    else:
        lines = [f"oracle-hook: {hook} is already installed in {place.root}; nothing changed."]
    if outcome.settings:
        lines.append(file_line(place, "created" if outcome.settings.old is None else "updated", outcome.settings))
    if outcome.backup:
        lines.append(file_line(place, "saved", outcome.backup, "the file as it was"))
    if outcome.script:
        lines.append(_script_line(place, outcome.script))
    if outcome.script_kept_because:
        lines.append(f"  kept     {SCRIPT} ({outcome.script_kept_because}; for a new one, delete it and install again)")
    return lines


def _script_line(place: Place, script: Change) -> str:
    if script.old is None:
        return file_line(place, "created", script)
    return file_line(place, "updated", script, "made executable" if script.old == script.new else "it was unedited")


def _what_to_commit(place: Place, config: Config) -> str:
    if place.is_personal:
        return f"This install is yours alone: do not commit {place.name}. Commit or ignore .servo/, as you prefer."
    files = [str(place.real_file().relative_to(place.root)), SCRIPT, *([] if config.is_servo else [CONFIG_FILE])]
    return f"To share it with your team, commit: {shlex.join(files)}"
