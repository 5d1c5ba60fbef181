"""`oracle-hook resume`: undoes `pause`."""

import argparse

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.store.switches import PAUSED, is_on, set_switch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    root = target_of(arguments)
    was_paused = is_on(root, PAUSED)
    set_switch(root, PAUSED, False)
    print(
        f"oracle-hook: on again in {root}, from the next turn." if was_paused else f"oracle-hook: {root} is not paused."
    )
    return 0
