"""What `install`, `uninstall` and `status` share: the PLACE arguments, and how they show their work."""

import argparse
import shlex
import sys
from collections.abc import Iterable

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.errors import Refusal
from oracle_hook.hosts import HOST_NAMES, load_host
from oracle_hook.install.changes import Change
from oracle_hook.install.installer import Outcome
from oracle_hook.install.place import Place
from oracle_hook.text import plain

DEFAULT_HOST = "claude"
DEFAULT_SCOPE = "project"


def add_place(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--host", choices=HOST_NAMES, default=DEFAULT_HOST, help="the agent (default: %(default)s)")
    parser.add_argument(
        "--scope",
        choices=("project", "local"),
        default=DEFAULT_SCOPE,
        help="project: the settings that the team commits (default); local: yours alone",
    )


def add_write_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="print the diff and write nothing")
    parser.add_argument("--apply", action="store_true", help="has no effect at project and local scope")


def place_of(arguments: argparse.Namespace) -> Place:
    host = load_host(arguments.host)
    if arguments.scope not in host.settings_files:
        raise Refusal("usage", f"{host.title} has no {arguments.scope} scope; leave out --scope.")
    return Place(target_of(arguments), host, arguments.scope)


def command_for(verb: str, place: Place, arguments: argparse.Namespace, *flags: str) -> str:
    """The command that acts on `place` from where the user is now."""
    words = ["oracle-hook", verb]
    if arguments.target is not None:
        words.append(str(place.root))
    if place.host.name != DEFAULT_HOST:
        words += ["--host", place.host.name]
    if place.scope != DEFAULT_SCOPE:
        words += ["--scope", place.scope]
    return f"`{shlex.join([*words, *flags])}`"


def file_line(place: Place, verb: str, change: Change, remark: str = "") -> str:
    return f"  {verb:<8} {change.path.relative_to(place.root)}" + (f" ({remark})" if remark else "")


def show(lines: Iterable[str], warnings: Iterable[str]) -> None:
    print(plain("\n".join(lines)), flush=True)
    for warning in warnings:
        print(plain(f"oracle-hook: warning: {warning}"), file=sys.stderr)


def show_dry_run(place: Place, outcome: Outcome) -> None:
    diff = b"".join(change.diff(place.root) for change in (outcome.settings, outcome.script) if change)
    sys.stdout.flush()
    sys.stdout.buffer.write(diff)
    show([f"oracle-hook: dry run; nothing {'was written' if diff else 'would change'}."], outcome.warnings)
