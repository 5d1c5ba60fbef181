"""What `install`, `uninstall` and `status` share: the PLACE arguments, and how they show their work."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.errors import Refusal
from oracle_hook.hosts import DEFAULT_HOST, HOST_NAMES, all_hosts, load_host
from oracle_hook.hosts.base import Host
from oracle_hook.hosts.settings import FILE, LOCAL, PLUGIN, PROJECT, USER, SettingsFile, shown
from oracle_hook.install.changes import PlannedChange
from oracle_hook.install.installer import InstallOutcome
from oracle_hook.text import plain


def add_file_options(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--host", choices=HOST_NAMES, help=f"the agent (default: {DEFAULT_HOST})")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--scope",
        choices=(PROJECT, LOCAL, USER, PLUGIN),
        help="project: the settings that the team commits (default); local: yours, in the project; "
        "user: yours, outside it; plugin: let the installed plugin guard it",
    )
    where.add_argument("--settings", metavar="FILE", help="a settings file outside the project")


def add_write_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="print the diff and write nothing")
    parser.add_argument("--apply", action="store_true", help="write a file outside the project; else it is previewed")


def file_of(arguments: argparse.Namespace, may_be_gone: bool = False) -> SettingsFile:
    """`may_be_gone` lets entries be removed for a project that has been deleted."""
    host = load_host(arguments.host) if arguments.host else _host_of(arguments.settings)
    scope, given = arguments.scope or PROJECT, None
    if arguments.settings is not None:
        scope, given = FILE, Path(os.path.abspath(os.path.expanduser(arguments.settings)))
    if scope == LOCAL and scope not in host.settings_files:
        raise Refusal("usage", f"{host.title} has no local scope; use `--scope user`, or leave out --scope.")
    if scope == PLUGIN and not host.loads_plugin:
        raise Refusal("usage", f"{host.title} cannot load the plugin; use `--scope user`, or leave out --scope.")
    is_gone = arguments.target and not os.path.lexists(arguments.target)
    if may_be_gone and is_gone and scope not in host.settings_files:
        return SettingsFile(Path(os.path.realpath(arguments.target)), host, scope, given)
    return SettingsFile(target_of(arguments), host, scope, given)


def _host_of(settings: str | None) -> Host:
    """A host's own user file, or what that links to, is never given another host's entries unasked."""
    for host in all_hosts():
        users_file = os.path.realpath(Path(host.home, host.user_file))
        if settings and os.path.realpath(os.path.expanduser(settings)) == users_file:
            return host
    return load_host(DEFAULT_HOST)


def is_preview(file: SettingsFile, arguments: argparse.Namespace) -> bool:
    return bool(arguments.dry_run or (file.is_users_own and not arguments.apply))


def command_for(verb: str, file: SettingsFile, arguments: argparse.Namespace, *flags: str, purge: bool = False) -> str:
    """The command that acts on `file` from where the user is now."""
    words = ["oracle-hook", verb]
    if arguments.target is not None:
        words.append(str(file.root))
    words += file.options
    if verb != "status" and file.is_users_own:
        words.append("--apply")
    if purge and file.is_in_project:
        words.append("--purge")
    return f"`{shlex.join([*words, *flags])}`"


def file_line(file: SettingsFile, verb: str, change: PlannedChange, remark: str = "") -> str:
    return f"  {verb:<8} {shown(file.root, change.path)}" + (f" ({remark})" if remark else "")


def show(lines: Iterable[str], warnings: Iterable[str]) -> None:
    print(plain("\n".join(lines)), flush=True)
    for warning in warnings:
        print(plain(f"oracle-hook: warning: {warning}"), file=sys.stderr)


def show_preview(file: SettingsFile, outcome: InstallOutcome, arguments: argparse.Namespace) -> None:
    diff = b"".join(change.diff(file.root) for change in (outcome.settings, outcome.script) if change)
    sys.stdout.flush()
    sys.stdout.buffer.write(diff)
    kind, advice = ("dry run", "") if arguments.dry_run else ("preview", " Add --apply to write it.")
    effect = f"nothing was written.{advice}" if diff else "nothing would change."
    show([f"oracle-hook: {kind}; {effect}"], outcome.warnings)
