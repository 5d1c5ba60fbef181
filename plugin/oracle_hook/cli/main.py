"""Picks the command, and is the fail-closed error boundary: whatever goes wrong becomes a refusal with exit 2."""

import argparse
import importlib
import io
import json
import os
import sys
from typing import NoReturn

from oracle_hook.assets import version
from oracle_hook.cli.examples import examples_for
from oracle_hook.errors import Refusal
from oracle_hook.store.crashes import record_crash
from oracle_hook.text import one_line

# Names, not modules, so that a command pays only for its own imports.
COMMANDS = {
    "init": "Detect the project's checks, write .servo/oracle.toml and run them once",
    "check": "Run the checks and score them",
    "install": "Register the hook with an agent host",
    "uninstall": "Remove the hook's entries",
    "status": "Say whether the hook is installed",
    "doctor": "Find out whether the hook will really fire, and can judge",
    "pause": "Switch the hook off for you in this project, from the next turn",
    "resume": "Switch the hook on again",
    "until-green": "Hold the agent to a check until it passes, for the current task",
    "loop": "Work on the project unattended until the checks pass or a brake stops it",
    "workflow": "Receipts: pinned tests in isolation, a review, and landing only with proof",
    "loops": "Saved loops: create, run, pause and watch them",
    "serve": "The REST API, the scheduler and the dashboard",
    "log": "Show recent decisions, and where their output is",
    "completion": "Print a tab-completion script for your shell",
}
_HOOK_HANDLERS = {
    "stop": "The Stop handler that hosts call, with the payload on stdin",
    "turn-start": "The prompt handler that hosts call, with the payload on stdin",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("usage", f"{message}; see `{self.prog} --help`.")


def run_command(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    as_json = "--json" in words or words[:1] in (["loop"], ["workflow"])
    try:
        arguments = _parse(words)
        exit_code = int(arguments.run(arguments))
        sys.stdout.flush()
        return exit_code
    except Refusal as refusal:
        return _refuse(refusal, as_json)
    except BrokenPipeError:
        # The reader, such as `head`, has gone. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 2
    except Exception as error:
        return _refuse(Refusal("internal_error", record_crash(error)), as_json)


def _parse(words: list[str]) -> argparse.Namespace:
    parser = build_parser(words[:1])
    arguments, rest = parser.parse_known_args(words)
    # Before Python 3.12, an optional argument that follows a flag is lost if another came before the flag.
    for name in ("target", "file"):
        if len(rest) == 1 and (rest[0] == "-" or rest[0][:1] != "-") and getattr(arguments, name, "") is None:
            setattr(arguments, name, rest.pop())
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def build_parser(load: list[str]) -> argparse.ArgumentParser:
    """The parser of the whole command line, with the arguments of the commands in `load`."""
    parser = _Parser(
        prog="oracle-hook",
        description="Runs a project's own checks when a coding agent tries to stop,\nand sends it back if they fail.",
        epilog=examples_for(""),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"oracle-hook {version()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in (COMMANDS | _HOOK_HANDLERS).items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False)
        if name in load and name in COMMANDS:
            command.epilog, command.formatter_class = examples_for(name), parser.formatter_class
            module = importlib.import_module(f"oracle_hook.cli.{name.replace('-', '_')}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def _refuse(refusal: Refusal, as_json: bool) -> int:
    message = one_line(refusal.message, 1000)
    print(f"oracle-hook: {message}", file=sys.stderr)
    if as_json:
        answer = {"schema_version": 1, "exit_code": 2, "status": "env_error", "reason": refusal.reason}
        print(json.dumps(answer | {"message": message}))
    else:
        print(f"oracle-hook: status=env_error reason={refusal.reason}")
    return 2
