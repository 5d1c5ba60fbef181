"""Arguments that several commands share."""

import argparse
from pathlib import Path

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
