"""Arguments that several commands share."""

import argparse
from pathlib import Path

from oracle_hook.config import is_set_up
from oracle_hook.config.load import not_set_up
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
