"""`oracle-hook check`: the gate, for people, scripts and CI."""

import argparse
import sys
from pathlib import Path

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.cli.progress import PrintedProgress
from oracle_hook.cli.report import DEFAULT_TIMEOUT, add_answer_options, print_answer
from oracle_hook.config.load import load_config
from oracle_hook.errors import Refusal
from oracle_hook.gate.memory import RecordedRun
from oracle_hook.gate.run import RunOptions, parse_time_limit, time_limit_from
from oracle_hook.results import GateResult
from oracle_hook.text import plain

_TIME_ADVICE = "allow more with --timeout"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    add_answer_options(parser)
    parser.add_argument("--verbose", action="store_true", help="also show each check's output, on stderr")
    parser.add_argument(
        "--timeout",
        metavar="S",
        help=f"seconds for all the checks together (default: SERVO_GATE_TIMEOUT, else {DEFAULT_TIMEOUT})",
    )


def run(arguments: argparse.Namespace) -> int:
    try:
        result = _judge(arguments)
    except Refusal as refusal:
        result = GateResult("env_error", reason=refusal.reason, message=refusal.message)
    return print_answer(result, arguments)


def _judge(arguments: argparse.Namespace) -> GateResult:
    root = target_of(arguments)
    config = load_config(root)
    if arguments.timeout is None:
        timeout = time_limit_from("SERVO_GATE_TIMEOUT", DEFAULT_TIMEOUT)
    else:
        timeout = parse_time_limit(arguments.timeout, "--timeout")
    if arguments.json:
        result = RecordedRun(root, config).run(RunOptions(timeout, _TIME_ADVICE))
    else:
        with PrintedProgress(sys.stdout) as progress:
            result = RecordedRun(root, config).run(RunOptions(timeout, _TIME_ADVICE, progress))
    if arguments.verbose:
        _show_output(root, result)
    return result


def _show_output(root: Path, result: GateResult) -> None:
    for check in result.checks:
        if check.log and (root / check.log).is_file():
            output = (root / check.log).read_bytes().decode(errors="replace")
            print(plain(f"--- {check.name}: {check.command}\n{output}").rstrip(), file=sys.stderr)
