"""What `install`, `uninstall` and `status` share: the PLACE arguments, and how they show their work."""

import argparse
import os
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.errors import Refusal
from oracle_hook.hosts import HOST_NAMES, load_host
from oracle_hook.install.changes import Change
from oracle_hook.install.installer import Outcome
from oracle_hook.install.place import FILE, PLUGIN, USER, Place, shown
from oracle_hook.text import plain

DEFAULT_HOST = "claude"
DEFAULT_SCOPE = "project"
_PLUGIN_HOSTS = ("claude", "codex")


def add_place(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--host", choices=HOST_NAMES, help=f"the agent (default: {DEFAULT_HOST})")
    where = parser.add_mutually_exclusive_group()
    where.add_argument(
        "--scope",
        choices=(DEFAULT_SCOPE, "local", USER, PLUGIN),
        help="project: the settings that the team commits (default); local: yours, in the project; "
        "user: yours, outside it; plugin: let the installed plugin guard it",
    )
    where.add_argument("--settings", metavar="FILE", help="a settings file outside the project")


def add_write_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="print the diff and write nothing")
    parser.add_argument("--apply", action="store_true", help="write a file outside the project; else it is previewed")


def place_of(arguments: argparse.Namespace, may_be_gone: bool = False) -> Place:
    """`may_be_gone` lets entries be removed for a project that has been deleted."""
    host = load_host(arguments.host or _host_of(arguments.settings))
    scope = FILE if arguments.settings is not None else arguments.scope or DEFAULT_SCOPE
    if scope == "local" and scope not in host.settings_files:
        raise Refusal("usage", f"{host.title} has no local scope; use `--scope user`, or leave out --scope.")
    if scope == PLUGIN and host.name not in _PLUGIN_HOSTS:
        raise Refusal("usage", f"{host.title} cannot load the plugin; use `--scope user`, or leave out --scope.")
    file = Path(os.path.abspath(os.path.expanduser(arguments.settings))) if scope == FILE else None
    is_gone = may_be_gone and arguments.target and not os.path.lexists(arguments.target)
    root = (
        Path(os.path.realpath(arguments.target)) if is_gone and scope in (USER, FILE, PLUGIN) else target_of(arguments)
    )
    return Place(root, host, scope, file)


def _host_of(settings: str | None) -> str:
    """A host's own user file, or what that links to, is never given another host's entries unasked."""
    real = settings and os.path.realpath(os.path.expanduser(settings))
    hosts = map(load_host, HOST_NAMES)
    return next(
        (each.name for each in hosts if os.path.realpath(Path(each.home, each.user_file)) == real), DEFAULT_HOST
    )


def is_preview(place: Place, arguments: argparse.Namespace) -> bool:
    return bool(arguments.dry_run or (place.scope in (USER, FILE) and not arguments.apply))


def command_for(verb: str, place: Place, arguments: argparse.Namespace, *flags: str) -> str:
    """The command that acts on `place` from where the user is now."""
    words = ["oracle-hook", verb]
    if arguments.target is not None:
        words.append(str(place.root))
    if place.host.name != DEFAULT_HOST:
        words += ["--host", place.host.name]
    if place.scope != DEFAULT_SCOPE:
        words += ["--settings", place.name] if place.scope == FILE else ["--scope", place.scope]
    if verb != "status" and place.scope in (USER, FILE):
        words.append("--apply")
    return f"`{shlex.join([*words, *(flags if place.is_in_project else ())])}`"


def file_line(place: Place, verb: str, change: Change, remark: str = "") -> str:
    return f"  {verb:<8} {shown(place.root, change.path)}" + (f" ({remark})" if remark else "")


def show(lines: Iterable[str], warnings: Iterable[str]) -> None:
    print(plain("\n".join(lines)), flush=True)
    for warning in warnings:
        print(plain(f"oracle-hook: warning: {warning}"), file=sys.stderr)


def show_preview(place: Place, outcome: Outcome, arguments: argparse.Namespace) -> None:
    diff = b"".join(change.diff(place.root) for change in (outcome.settings, outcome.script) if change)
    sys.stdout.flush()
    sys.stdout.buffer.write(diff)
    kind, advice = ("dry run", "") if arguments.dry_run else ("preview", " Add --apply to write it.")
    said = f"nothing was written.{advice}" if diff else "nothing would change."
    show([f"oracle-hook: {kind}; {said}"], outcome.warnings)
