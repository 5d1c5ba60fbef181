"""How `check` and the vendored gate answer."""

import argparse
import json
import sys

from oracle_hook.cli.report import describe_checks
from oracle_hook.results import GateResult
from oracle_hook.sentinel import format_sentinel
from oracle_hook.text import one_line

DEFAULT_TIMEOUT = 300


def add_answer_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")
    parser.add_argument("--sentinel", action="store_true", help="end with a SERVO_ORACLE_VERDICT line")


def print_answer(result: GateResult, arguments: argparse.Namespace) -> int:
    if result.message:
        print(f"oracle-hook: {one_line(result.message, 1000)}", file=sys.stderr)
    if arguments.json:
        print(json.dumps(result.to_json()))
    else:
        print(*describe_checks(result), _summary(result), sep="\n")
    if arguments.sentinel:
        print(format_sentinel(result.exit_code, result.composite, result.threshold))
    return result.exit_code


def _summary(result: GateResult) -> str:
    if result.status == "env_error":
        return f"oracle-hook: status=env_error reason={result.reason}"
    return f"oracle-hook: status={result.status} composite={result.composite} threshold={result.threshold}"
