"""`oracle-hook pause`: switches the hook off for this user and project."""

import argparse
import shlex

from oracle_hook.cli.arguments import add_target, set_up_target_of
from oracle_hook.store.switches import PAUSED, set_switch


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)


def run(arguments: argparse.Namespace) -> int:
    root = set_up_target_of(arguments)
    set_switch(root, PAUSED, True)
    resume = "oracle-hook resume" + ("" if arguments.target is None else f" {shlex.quote(str(root))}")
    print(f"oracle-hook: paused for you in {root}, from the next turn, until you run `{resume}`.")
    return 0
