"""What several commands share: the TARGET argument, and how they speak of their work."""

import argparse
import shlex
import sys
from collections.abc import Iterable
from pathlib import Path

from oracle_hook.config import is_set_up
from oracle_hook.config.load import not_set_up
from oracle_hook.text import plain
from oracle_hook.workspace.locate import find_target


def add_target(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "target",
        nargs="?",
        metavar="TARGET",
        help="the project's folder (default: the nearest that holds .servo/, else the git root, else this one)",
    )


def target_of(arguments: argparse.Namespace) -> Path:
    return Path(find_target(arguments.target))


def set_up_target_of(arguments: argparse.Namespace) -> Path:
    """For a command that needs the project, but must work while its config is broken."""
    root = target_of(arguments)
    if not is_set_up(str(root)):
        from oracle_hook.install.status import has_workflow_entry  # which needs no config

        if not has_workflow_entry(root):
            raise not_set_up(root)
    return root


def command_line(verb: str, root: Path, arguments: argparse.Namespace, *flags: str) -> str:
    """Another command for the same project, as the user would type it from where they are."""
    target = [] if arguments.target is None else [str(root)]
    return f"`{shlex.join(['oracle-hook', verb, *target, *flags])}`"


def show(lines: Iterable[str], warnings: Iterable[str] = ()) -> None:
    print(plain("\n".join(lines)), flush=True)
    for warning in warnings:
        print(plain(f"oracle-hook: warning: {warning}"), file=sys.stderr)
