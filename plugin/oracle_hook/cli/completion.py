"""`oracle-hook completion SHELL`: a script made from the argument parser, so it knows every command."""

import argparse

import shtab

from oracle_hook.cli.main import COMMANDS, build_parser

_PATHS = {"TARGET": shtab.DIRECTORY, "FILE": shtab.FILE}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("shell", choices=("bash", "zsh", "fish"), help="the shell that will load the script")


def run(arguments: argparse.Namespace) -> None:
    parser = build_parser(list(COMMANDS))
    _mark_paths(parser)
    print(shtab.complete(parser, arguments.shell))


def _mark_paths(parser: argparse.ArgumentParser) -> None:
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for command in action.choices.values():
                _mark_paths(command)
        elif action.metavar in _PATHS:
            vars(action)["complete"] = _PATHS[action.metavar]
