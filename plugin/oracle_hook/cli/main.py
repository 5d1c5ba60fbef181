"""The table of commands, and their fail-closed boundary: whatever goes wrong becomes a refusal with exit 2.

A command is the module of its name, with `add_arguments(parser)` and `run(arguments)`, which may return an exit code.
It is imported only when it is called, so that a command pays for no other module's imports.
"""

import argparse
import importlib
import io
import json
import os
import sys
from typing import NoReturn

from oracle_hook.assets import version
from oracle_hook.errors import Refusal
from oracle_hook.store.crashes import record_crash
from oracle_hook.text import one_line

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
    "log": "Show recent decisions, or one in full",
    "stats": "Count what the hook has caught, and how long it kept you waiting",
    "completion": "Print a tab-completion script for your shell",
}
_OTHER_MODULES = {"uninstall": "install", "status": "install", "resume": "pause", "until-green": "until_green"}
# What each command's `--help` ends with. A test parses every line.
_EXAMPLES = {
    "init": "detect the checks, and run them once",
    "init --dry-run": "only print the file",
    "init --check 'tests=make test'": "name a check yourself",
    "check": "exit 0 on a pass, 1 on a failure",
    "check --json --timeout 600": "for a script, with ten minutes",
    "check --base origin/main": "a whole branch: was a check weakened?",
    "install": "Claude Code, for the whole team",
    "install --host codex": "Codex, for the whole team",
    "install --scope user --apply": "for you alone, outside the project",
    "install --scope plugin": "let the plugin guard this project",
    "uninstall --purge": "remove the entries and the script",
    "uninstall --scope user --apply": "remove your own entries",
    "status": "every place where it is installed",
    "status --host codex --json": "one place, for a script",
    "status --line": "checking, green or what fails, for a status bar",
    "doctor": "each finding, with its fix",
    "doctor --json": "the same, for a script",
    "pause": "this project",
    "pause ~/src/app": "another one",
    "resume": "this project",
    "resume ~/src/app": "another one",
    "until-green start": "until the project's checks pass",
    "until-green start --command 'make test'": "until this command passes",
    "until-green stop": "end it early",
    "loop --prompt 'Make the tests pass'": "up to 5 iterations and $2",
    "loop --prompt 'Fix the build' --driver loop --require-pass": "resumable; exit 1 without a pass",
    "loop --resume 20260520T143205-a3f1 --max-iterations 10": "go on with a run",
    "workflow configure --review-changed": "main requires the project's checks, and a review",
    "workflow check": "run them on the work tree, for a receipt",
    "workflow approve . HEAD": "a person's word",
    "workflow land . HEAD": "move main, if both are current",
    "loops create --name green --goal 'The tests pass' --command 'make test' --prompt 'Fix one failure'": "save one",
    "loops run green --wait": "run it, and print its progress at the end",
    "loops run --template test-coverage --param coverage_threshold=90": "run a template",
    "loops pause": "pause the run that is under way",
    "serve": "on 127.0.0.1:8765",
    "serve --port 0": "on any free port",
    "log": "the last 20 decisions",
    "log --limit 1 --json": "the last one, for a script",
    "log 5f1c09a2be47": "one decision: its failures, hint and findings",
    "stats": "this project, with advice on its settings",
    "stats --json": "the same, and each day's figures, for a script",
    "completion bash": "save to a file that ~/.bashrc sources",
    "completion zsh": "save as _oracle-hook in a folder of $fpath",
    "completion fish": "save as ~/.config/fish/completions/oracle-hook.fish",
}
_FIRST_STEPS = {
    "init": "in the project's folder: find its checks",
    "install": "then register the hook with Claude Code",
    "install --help": "a command's options and examples",
}
_HOOK_HANDLERS = {
    "stop": "The Stop handler that hosts call, with the payload on stdin",
    "turn-start": "The prompt handler that hosts call, with the payload on stdin",
}


class _RefusingParser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise Refusal("usage", f"{message}; see `{self.prog} --help`.")


def run_command(words: list[str]) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    as_json = "--json" in words or words[:1] == ["loop"] or (words[:1] == ["workflow"] and not sys.stdout.isatty())
    try:
        arguments = _parse(words)
        exit_code = arguments.run(arguments) or 0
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
    if len(rest) == 1 and (rest[0] == "-" or not rest[0].startswith("-")):
        for name in ("target", "file"):
            if name in arguments and getattr(arguments, name) is None:
                setattr(arguments, name, rest[0])
                return arguments
    if rest:
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    return arguments


def build_parser(load: list[str]) -> argparse.ArgumentParser:
    """The parser of the command line, with the arguments of the commands in `load`."""
    parser = _RefusingParser(
        prog="oracle-hook",
        description="Runs a project's own checks when a coding agent tries to stop,\nand sends it back if they fail.",
    )
    _add_examples(parser, _FIRST_STEPS)
    parser.add_argument("--version", action="version", version=f"oracle-hook {version()}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", dest="command_name", required=True)
    listed = COMMANDS | _HOOK_HANDLERS
    if len(load) == 1 and load[0] in COMMANDS:  # the others only show in the top help
        listed = {load[0]: COMMANDS[load[0]]}
    for name, summary in listed.items():
        command = commands.add_parser(name, help=summary, description=f"{summary}.", allow_abbrev=False)
        if name in load and name in COMMANDS:
            module = importlib.import_module(f"oracle_hook.cli.{_OTHER_MODULES.get(name, name)}")
            command.set_defaults(run=module.run, command_name=name)
            module.add_arguments(command)
            _add_examples(command, {words: effect for words, effect in _EXAMPLES.items() if words.split()[0] == name})
    return parser


def _add_examples(parser: argparse.ArgumentParser, examples: dict[str, str]) -> None:
    width = max(map(len, examples), default=0)
    lines = [f"  oracle-hook {words:{width}}  # {effect}" for words, effect in examples.items()]
    parser.epilog = "\n".join(["examples:", *lines])
    parser.formatter_class = argparse.RawDescriptionHelpFormatter


def _refuse(refusal: Refusal, as_json: bool) -> int:
    message = one_line(refusal.message, 1000)
    print(f"oracle-hook: {message}", file=sys.stderr)
    if as_json:
        answer = {"schema_version": 1, "exit_code": 2, "status": "env_error", "reason": refusal.reason}
        print(json.dumps(answer | {"message": message}))
    else:
        print(f"oracle-hook: status=env_error reason={refusal.reason}")
    return 2
