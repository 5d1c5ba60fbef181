"""Runs one check from `oracle.toml`."""

from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.evidence.excerpt import excerpt
from oracle_hook.gate.environment import check_environment
from oracle_hook.gate.execution import execute
from oracle_hook.gate.logs import RunLogs
from oracle_hook.gate.unrunnable import missing_program
from oracle_hook.results import CheckResult, Failure


def run_check(root: Path, check: Check, seconds_left: float, time_advice: str, logs: RunLogs) -> CheckResult:
    result = CheckResult(check.name, check.command, "missing", weight=check.weight)

    def missing(reason: str, message: str) -> CheckResult:
        result.reason, result.message = reason, f"`{check.name}` {message}"
        return result

    def not_found(program: str) -> CheckResult:
        return missing("check_missing", f"could not run, because {program} was not found; install it, or fix `run`.")

    cwd = root / check.cwd
    if not cwd.is_dir():
        return missing("check_missing", f"could not run, because its folder {check.cwd} is gone; fix `cwd`.")
    if seconds_left <= 0:
        return missing("timeout", f"did not start, because the time was used up; {time_advice}.")
    own_limit_binds = check.timeout is not None and check.timeout <= seconds_left
    timeout = min(check.timeout or seconds_left, seconds_left)
    env = check_environment(root, cwd, check.env)
    try:
        execution = execute(check.name, check.run, cwd=cwd, env=env, timeout=timeout, logs=logs)
    except FileNotFoundError:
        return not_found(check.run[0])
    except OSError as error:
        return missing("invocation_failed", f"could not start ({error.strerror}); fix that, or fix `run`.")

    finished = execution.finished
    result.duration_seconds, result.log = finished.seconds, execution.log
    if finished.timed_out:
        remedy = "raise its `timeout`" if own_limit_binds else time_advice
        return missing("timeout", f"did not finish in {round(timeout, 1):g} s; {remedy}.")
    if finished.exit_code == 0:
        result.status, result.score = "passed", 1.0
    elif program := missing_program(finished.exit_code, execution.output_end):
        return not_found(program)
    else:
        result.status = "failed"
        silent = f"exited with {finished.exit_code} and printed no message"
        result.failures = [Failure(None, excerpt(execution.output_end) or silent)]
    return result
