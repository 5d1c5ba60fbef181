"""`oracle-hook check`: the gate, for people, scripts and CI."""

import argparse
import json
import sys
from pathlib import Path

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.cli.progress import PrintedProgress
from oracle_hook.cli.report import describe_checks
from oracle_hook.config.load import load_config
from oracle_hook.errors import Refusal
from oracle_hook.gate.recorded_run import RecordedRun
from oracle_hook.gate.run import parse_time_limit, time_limit_from
from oracle_hook.results import GateResult
from oracle_hook.text import one_line, plain

DEFAULT_TIMEOUT = 300
_TIME_ADVICE = "allow more with --timeout"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")
    parser.add_argument("--sentinel", action="store_true", help="end with a SERVO_ORACLE_VERDICT line")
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
    if result.message:
        print(f"oracle-hook: {one_line(result.message, 1000)}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(result.to_json()))
    else:
        print(*describe_checks(result), _summary(result), sep="\n")
    if arguments.sentinel:
        print(_sentinel(result))
    return result.exit_code


def _judge(arguments: argparse.Namespace) -> GateResult:
    root = target_of(arguments)
    config = load_config(root)
    if arguments.timeout is None:
        timeout = time_limit_from("SERVO_GATE_TIMEOUT", DEFAULT_TIMEOUT)
    else:
        timeout = parse_time_limit(arguments.timeout, "--timeout")
    if arguments.json:
        result = RecordedRun(root, config).run(timeout, time_advice=_TIME_ADVICE)
    else:
        with PrintedProgress(sys.stdout) as progress:
            result = RecordedRun(root, config).run(timeout, progress, _TIME_ADVICE)
    if arguments.verbose:
        _show_output(root, result)
    return result


def _show_output(root: Path, result: GateResult) -> None:
    for check in result.checks:
        if check.log and (root / check.log).is_file():
            output = (root / check.log).read_bytes().decode(errors="replace")
            print(plain(f"--- {check.name}: {check.command}\n{output}").rstrip(), file=sys.stderr)


def _summary(result: GateResult) -> str:
    if result.status == "env_error":
        return f"oracle-hook: status=env_error reason={result.reason}"
    return f"oracle-hook: status={result.status} composite={result.composite} threshold={result.threshold}"


def _sentinel(result: GateResult) -> str:
    status = "pass" if result.status == "pass" else "fail"
    scores = f"composite={result.composite or 0.0} threshold={result.threshold or 0.0}"
    return f"SERVO_ORACLE_VERDICT exit={result.exit_code} status={status} {scores}"
