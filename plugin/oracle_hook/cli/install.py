"""`oracle-hook install`, `uninstall` and `status`: add, remove and show our entries in one settings file.

All three take the same options to say which file. None runs a check, or touches an entry of the user's.
"""

import argparse
import json
import math
import os
import shlex
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

from oracle_hook.cli.arguments import add_target, command_line, show, target_of
from oracle_hook.cli.owed import describe_owed, owed_json
from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.load import load_config
from oracle_hook.config.model import Config
from oracle_hook.config.rules import MAX_SECONDS
from oracle_hook.errors import Refusal
from oracle_hook.hook.owed import end_background_runs
from oracle_hook.hook.plugin import note_turn_before_opt_in
from oracle_hook.hook.status_line import print_status_line
from oracle_hook.hosts import DEFAULT_HOST, HOST_NAMES, all_hosts, load_host, sessions_around
from oracle_hook.hosts.base import STOP, TURN_START, Host
from oracle_hook.hosts.rules import load_rules
from oracle_hook.hosts.settings import FILE, LOCAL, PLUGIN, PROJECT, USER, SettingsFile, shown
from oracle_hook.install.changes import PlannedChange
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.installer import InstallOutcome, install, path_to_write, uninstall
from oracle_hook.install.records import change_opt_in, is_opted_in
from oracle_hook.install.status import InstallStatus, installed_among, installed_elsewhere, read_status
from oracle_hook.store.projects import note_project, note_uninstalled
from oracle_hook.store.switches import keep_path
from oracle_hook.workflow.admission import requirement_for
from oracle_hook.workflow.authority import open_authority
from oracle_hook.workspace.locate import in_every_worktree
from oracle_hook.workspace.repo import Repo

# The host waits this much longer than the gate, so that we report a time-out before it kills us.
MARGIN_SECONDS = 15
DIRECT_SECONDS = 600
AUTO = "auto"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--host", choices=(*HOST_NAMES, AUTO), help=f"the agent (default: {DEFAULT_HOST}); {AUTO}: each that is in use"
    )
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--scope",
        choices=(PROJECT, LOCAL, USER, PLUGIN),
        help="project: the settings that the team commits (default); local: yours, in the project; "
        "user: yours, outside it; plugin: let the installed plugin guard it",
    )
    where.add_argument("--settings", metavar="FILE", help="a settings file outside the project")

    command = parser.get_default("command_name")
    if command == "status":
        parser.add_argument("--json", action="store_true", help="answer with one line of JSON")
        parser.add_argument("--line", action="store_true", help="say in a few words how the checks stand")
        return
    if command == "install":
        _add_install_options(parser)
    else:
        parser.add_argument("--purge", action="store_true", help=f"also remove {SCRIPT}, unless it has been edited")
    parser.add_argument("--dry-run", action="store_true", help="print the diff and write nothing")
    parser.add_argument("--apply", action="store_true", help="write a file outside the project; else it is previewed")


def _add_install_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    default = f"[hook] timeout plus {MARGIN_SECONDS}; outside the project, {DIRECT_SECONDS}"
    add("--timeout", metavar="S", type=_seconds, help=f"seconds that the host waits for the hook (default: {default})")
    add("--keep-path", action="store_true", help="let checks find the programs on this PATH, whatever the host's")
    add(
        "--workflow",
        choices=("check", "verify"),
        help="ask for a receipt instead of running the gate: check makes one, verify only looks for one",
    )
    add("--claude", metavar="PROGRAM", help="with --workflow check: the reviewer (default: claude on PATH)")


def run(arguments: argparse.Namespace) -> None:
    if getattr(arguments, "line", False):
        _status_line(arguments)
        return
    commands = {"install": _install, "uninstall": _uninstall, "status": _status}
    if arguments.host == AUTO:
        _for_each_host(commands[arguments.command_name], arguments)
    else:
        commands[arguments.command_name](_file_of(arguments), arguments)
    if getattr(arguments, "keep_path", False) and not arguments.dry_run:
        keep_path(but_not_under=str(target_of(arguments)))
        print("oracle-hook: checks now look on your present PATH too. That is kept for you, in all your projects.")


def _for_each_host(command: Callable[[SettingsFile, argparse.Namespace], None], arguments: argparse.Namespace) -> None:
    """One host's broken file does not hold up the others."""
    if arguments.settings or arguments.scope in (LOCAL, PLUGIN) or getattr(arguments, "json", False):
        raise Refusal("usage", f"--host {AUTO} goes only with the project or the user scope, and not with --json.")
    root, scope = target_of(arguments), arguments.scope or PROJECT
    files = [SettingsFile(root, host, scope) for host in all_hosts()]
    if command is _install:
        files = [file for file in files if load_rules(file.host).is_in_use(root)]
        if not files:
            raise Refusal(
                "usage", "There is no sign of an agent in the project or on this machine; name one with --host."
            )
    else:
        files = [status.file for status in installed_among(files)] or files[:1]
    refusals = []
    for file in files:
        try:
            command(file, arguments)
        except Refusal as refusal:
            refusals.append(refusal)
    if refusals:
        raise Refusal(refusals[0].reason, " ".join(dict.fromkeys(each.message for each in refusals)))


def _status_line(arguments: argparse.Namespace) -> None:
    if arguments.json or arguments.host or arguments.scope or arguments.settings:
        raise Refusal("usage", "--line takes only a TARGET; leave out the other options.")
    print_status_line(arguments.target and str(target_of(arguments)))


def _file_of(arguments: argparse.Namespace) -> SettingsFile:
    host = load_host(arguments.host) if arguments.host else _host_of(arguments.settings)
    scope, given = arguments.scope or PROJECT, None
    if arguments.settings is not None:
        scope, given = FILE, Path(os.path.abspath(os.path.expanduser(arguments.settings)))
    if scope == LOCAL and scope not in host.settings_files:
        raise Refusal("usage", f"{host.title} has no local scope; use `--scope user`, or leave out --scope.")
    if scope == PLUGIN and not host.loads_plugin:
        raise Refusal("usage", f"{host.title} cannot load the plugin; use `--scope user`, or leave out --scope.")
    is_gone = arguments.target and not os.path.lexists(arguments.target)
    # Entries outside a project can be removed after the project has been deleted.
    if arguments.command_name == "uninstall" and is_gone and scope not in host.settings_files:
        return SettingsFile(Path(os.path.realpath(arguments.target)), host, scope, given)
    return SettingsFile(target_of(arguments), host, scope, given)


def _host_of(settings: str | None) -> Host:
    """A host's own user file, or what that links to, is never given another host's entries unasked."""
    for host in all_hosts():
        users_file = os.path.realpath(Path(host.home, host.user_file))
        if settings and os.path.realpath(os.path.expanduser(settings)) == users_file:
            return host
    return load_host(DEFAULT_HOST)


def _is_preview(file: SettingsFile, arguments: argparse.Namespace) -> bool:
    return bool(arguments.dry_run or (file.is_users_own and not arguments.apply))


def _command_for(verb: str, file: SettingsFile, arguments: argparse.Namespace, *flags: str, purge: bool = False) -> str:
    words = list(file.options)
    if verb != "status" and file.is_users_own:
        words.append("--apply")
    if purge and file.is_in_project:
        words.append("--purge")
    return command_line(verb, file.root, arguments, *words, *flags)


def _file_line(file: SettingsFile, verb: str, change: PlannedChange, remark: str = "") -> str:
    return f"  {verb:<8} {shown(file.root, change.path)}" + (f" ({remark})" if remark else "")


def _show_preview(file: SettingsFile, outcome: InstallOutcome, arguments: argparse.Namespace) -> None:
    diff = b"".join(change.diff(file.root) for change in (outcome.settings, outcome.script, outcome.loader) if change)
    sys.stdout.flush()
    sys.stdout.buffer.write(diff)
    kind, advice = ("dry run", "") if arguments.dry_run else ("preview", " Add --apply to write it.")
    effect = f"nothing was written.{advice}" if diff else "nothing would change."
    show([f"oracle-hook: {kind}; {effect}"], outcome.warnings)


def _install(file: SettingsFile, arguments: argparse.Namespace) -> None:
    if file.is_in_project and str(file.root) == os.path.realpath(os.path.expanduser("~")):
        raise Refusal(
            "target_is_home",
            f"{file.root} is your home folder, where {file.host.title} keeps the settings for all your projects; "
            "run this in a project's folder, with `--scope user` if the hook is to go in your own settings.",
        )
    flags = _workflow_flags(file, arguments)
    config = Config() if flags else load_config(file.root)
    if file.scope == PLUGIN:
        _opt_in(file, arguments)
        return
    fitted = math.ceil(config.hook.timeout) + MARGIN_SECONDS
    seconds = arguments.timeout or (fitted if file.is_in_project else DIRECT_SECONDS)
    outcome = install(file, seconds, flags=flags, dry_run=_is_preview(file, arguments))
    if seconds <= config.hook.timeout and not flags:
        outcome.warnings.append(
            f"--timeout {seconds} leaves the checks less than the {config.hook.timeout:g} s of `[hook] timeout`."
        )
    if _is_preview(file, arguments):
        _show_preview(file, outcome, arguments)
        return
    if not flags:
        _list_project(file)
    lines = _describe_installed(file, outcome, seconds)
    if file.host.trust_step and (file.is_in_project or file.host.trusts_each_hook):
        lines.append(file.host.trust_step)
    if outcome.settings or outcome.script or outcome.loader:
        if file.is_in_project:
            lines.append(_what_to_commit(file, config))
        lines.append(f"To undo: {_command_for('uninstall', file, arguments, purge=True)}")
    show(lines, outcome.warnings)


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


def _opt_in(file: SettingsFile, arguments: argparse.Namespace) -> None:
    if arguments.timeout:
        raise Refusal("usage", f"The plugin's own limit is {DIRECT_SECONDS} s; set `[hook] timeout`, not --timeout.")
    if arguments.dry_run:
        show([f"oracle-hook: dry run; {file.root} would be listed in {file.name}."])
        return
    if not is_opted_in(file):
        for host, session in sessions_around():  # the turn in which this is typed began without us
            note_turn_before_opt_in(str(file.root), host, session)
    change_opt_in(file, True)
    _list_project(file)
    lines = [f"oracle-hook: the plugin guards {file.root} for you, from the next turn.", f"  listed in {file.name}"]
    if file.host.trust_step:
        lines.append(file.host.trust_step)
    show([*lines, f"To undo: {_command_for('uninstall', file, arguments)}"])


def _list_project(file: SettingsFile) -> None:
    """So that the dashboard shows it before its first stop."""
    note_project(str(file.root), in_every_worktree(str(file.root))[0])


def _seconds(text: str) -> int:
    if not (text.isdecimal() and len(text) < 10 and 1 <= int(text) <= MAX_SECONDS):
        raise argparse.ArgumentTypeError(f"give a whole number of seconds from 1 to {MAX_SECONDS}")
    return int(text)


def _describe_installed(file: SettingsFile, outcome: InstallOutcome, seconds: int) -> list[str]:
    hook = f"the {file.host.event_names[STOP]} hook for {file.host.title}"
    if outcome.settings or outcome.script or outcome.loader:
        lines = [f"oracle-hook: installed {hook} in {file.root} (timeout {seconds} s)."]
    else:
        lines = [f"oracle-hook: {hook} is already installed in {file.root}; nothing changed."]
    if outcome.settings:
        lines.append(_file_line(file, "created" if outcome.settings.old is None else "updated", outcome.settings))
    if outcome.loader:
        lines.append(_file_line(file, "created" if outcome.loader.old is None else "updated", outcome.loader))
    if outcome.backup:
        lines.append(_file_line(file, "saved", outcome.backup, "the file as it was"))
    if outcome.script and outcome.script.old is None:
        lines.append(_file_line(file, "created", outcome.script))
    elif outcome.script:
        remark = "made executable" if outcome.script.old == outcome.script.new else "it was unedited"
        lines.append(_file_line(file, "updated", outcome.script, remark))
    if outcome.script_kept_because:
        lines.append(f"  kept     {SCRIPT} ({outcome.script_kept_because}; for a new one, delete it and install again)")
    return lines


def _what_to_commit(file: SettingsFile, config: Config) -> str:
    if file.scope == LOCAL:
        return f"This install is yours alone: do not commit {file.name}. Commit or ignore .servo/, as you prefer."
    files = [str(path_to_write(file).relative_to(file.root)), *file.host.committed_files[1:], SCRIPT]
    if not config.is_servo:
        files.append(CONFIG_FILE)
    return f"To share it with your team, commit: {shlex.join(files)}"


def _uninstall(file: SettingsFile, arguments: argparse.Namespace) -> None:
    if file.scope == PLUGIN:
        lines, warnings = [_opt_out(file, arguments.dry_run)], list[str]()
    else:
        outcome = uninstall(file, purge=arguments.purge, dry_run=_is_preview(file, arguments))
        if _is_preview(file, arguments):
            _show_preview(file, outcome, arguments)
            return
        lines, warnings = _describe_removed(file, outcome), outcome.warnings
    elsewhere = installed_elsewhere(file)
    if not arguments.dry_run:
        # An entry that stays still answers for the verdict.
        end_background_runs(str(file.root), forget=not elsewhere)
        if not elsewhere:
            note_uninstalled(str(file.root))
    for other in elsewhere if arguments.host != AUTO else ():
        command = _command_for("uninstall", other, arguments)
        lines.append(f"It is still installed in {other.name}; to remove that: {command}")
    show(lines, warnings)


def _opt_out(file: SettingsFile, dry_run: bool) -> str:
    if not is_opted_in(file):
        return f"oracle-hook: {file.root} was not opted in to the plugin."
    if dry_run:
        return f"oracle-hook: dry run; {file.root} would be taken out of {file.name}."
    change_opt_in(file, False)
    return f"oracle-hook: the plugin leaves {file.root} alone, from the next turn."


def _describe_removed(file: SettingsFile, outcome: InstallOutcome) -> list[str]:
    if outcome.settings is None:
        lines = [f"oracle-hook: {file.path} has no entry of ours to remove."]
    else:
        hook = f"the {file.host.event_names[STOP]} hook for {file.host.title}"
        lines = [f"oracle-hook: removed {hook} from {file.root}."]
        if outcome.settings.new is None:
            lines.append(_file_line(file, "deleted", outcome.settings, "it held nothing else"))
        else:
            lines.append(_file_line(file, "updated", outcome.settings))
    if outcome.backup and outcome.backup.new is not None:
        lines.append(_file_line(file, "saved", outcome.backup, "the file as it was"))
    lines += [_file_line(file, "deleted", change) for change in (outcome.loader, outcome.script) if change]
    if outcome.script_kept_because:
        lines.append(f"  kept     {SCRIPT} ({outcome.script_kept_because})")
    return lines


def _status(file: SettingsFile, arguments: argparse.Namespace) -> None:
    status = read_status(file)
    is_place_given = arguments.host or arguments.scope or arguments.settings
    elsewhere = installed_elsewhere(file)
    if arguments.json:
        listed = [{"host": each.host.name, "scope": each.scope, "settings_path": str(each.path)} for each in elsewhere]
        print(json.dumps(status.to_json() | {"installed_elsewhere": listed, "owed": owed_json(file.root)}))
        return
    lines = _describe_status(status)
    # The script belongs to another host's entry, then, and is no sign of a half-done install.
    is_only_elsewhere = bool(elsewhere) and not status.entry_present
    if is_only_elsewhere or not is_place_given:
        also = "also " if status.entry_present else ""
        for other in elsewhere:
            command = _command_for("status", other, arguments)
            lines.append(f"The hook is {also}registered in {other.name}; see {command}.")
    if not is_only_elsewhere:
        lines += _advice(status, arguments)
    show(lines + describe_owed(file.root), status.warnings)


def _describe_status(status: InstallStatus) -> list[str]:
    file, events = status.file, status.file.host.event_names
    parts = [
        (status.entry_present, f"the {events[STOP]} entry in {file.name}"),
        (status.turn_start_present, f"the {events[TURN_START]} entry in {file.name}"),
    ]
    if status.wake_present:
        parts.append((True, f"the wake entry in {file.name}"))
    if file.loader:
        parts.append((not status.lacks_loader, shown(file.root, file.loader)))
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
    install = _command_for("install", status.file, arguments, *flags)
    if status.state == "installed":
        return [] if status.turn_start_present else [f"Run {install} to add what is missing."]
    if status.state == "not_installed":
        return [f"Run {install} to install it."]
    purge = _command_for("uninstall", status.file, arguments, purge=True)
    return [f"Run {install} to add what is missing, or {purge} to remove the rest."]
