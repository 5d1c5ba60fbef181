"""The front door of the vendored gate. It may import only the standard library, and it keeps no state."""

import argparse
import os
from pathlib import Path

from oracle_hook.cli.report import DEFAULT_TIMEOUT, add_answer_options, print_answer
from oracle_hook.config.load import load_config
from oracle_hook.errors import Refusal
from oracle_hook.gate.environment import drop_stale_caches
from oracle_hook.gate.run import RunOptions, run_gate, time_limit_from
from oracle_hook.results import GateResult
from oracle_hook.workspace.contents import list_files
from oracle_hook.workspace.locate import find_target


def main(own_project: str) -> int:
    parser = argparse.ArgumentParser(description="Runs the project's checks and scores them.")
    parser.add_argument("target", nargs="?", default=os.environ.get("CLAUDE_PROJECT_DIR") or own_project)
    add_answer_options(parser)
    arguments = parser.parse_args()
    try:
        root = Path(find_target(arguments.target))
        config = load_config(root)
        drop_stale_caches(root, list_files(str(root), None))
        seconds = time_limit_from("SERVO_GATE_TIMEOUT", max(DEFAULT_TIMEOUT, config.hook.timeout))
        result = run_gate(root, config, RunOptions(seconds, "raise SERVO_GATE_TIMEOUT"))
    except Refusal as refusal:
        result = GateResult("env_error", reason=refusal.reason, message=refusal.message)
    except Exception as error:  # a traceback would exit 1, which means that the checks fail
        result = GateResult("env_error", reason="invocation_failed", message=f"The gate failed: {error!r}")
    return print_answer(result, arguments)
