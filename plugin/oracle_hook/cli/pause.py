"""`oracle-hook pause` and `resume`: switch the hook off and on, for this user and project."""

import argparse
import shlex

from oracle_hook.cli.arguments import add_target, set_up_target_of, target_of
from oracle_hook.store.switches import is_paused, set_paused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    return _pause(arguments) if arguments.command_name == "pause" else _resume(arguments)


def _pause(arguments: argparse.Namespace) -> int:
    root = set_up_target_of(arguments)
    set_paused(root, True)
    way_back = "oracle-hook resume"
    if arguments.target is not None:
        way_back += f" {shlex.quote(str(root))}"
    print(f"oracle-hook: paused for you in {root}, from the next turn, until you run `{way_back}`.")
    return 0


def _resume(arguments: argparse.Namespace) -> int:
    root = target_of(arguments)
    was_paused = is_paused(root)
    set_paused(root, False)
    if was_paused:
        print(f"oracle-hook: on again in {root}, from the next turn.")
    else:
        print(f"oracle-hook: {root} is not paused.")
    return 0
