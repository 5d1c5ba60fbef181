"""Runs one check, and holds the rule by which it passes: for the hook, loops and receipts alike."""

from dataclasses import replace

from oracle_hook.config.model import Check
from oracle_hook.errors import Refusal
from oracle_hook.evidence.commands import ends_with_runner, guess_runner, runner_command
from oracle_hook.evidence.model import Where
from oracle_hook.evidence.narrowing import Narrowing
from oracle_hook.evidence.reports.watch import ReportWatch
from oracle_hook.gate.context import RunContext
from oracle_hook.gate.environment import check_environment, runner_environment, tool_folders
from oracle_hook.gate.execution import Execution, execute
from oracle_hook.gate.outcome import failing_score, failures_of, gather, record
from oracle_hook.gate.retries import Attempt, with_retries
from oracle_hook.gate.unrunnable import missing_program
from oracle_hook.results import CheckResult, Failure
from oracle_hook.text import counted


def run_check(context: RunContext, check: Check) -> CheckResult:
    return with_retries(check, lambda narrowing: run_once(context, check, narrowing))


def run_once(context: RunContext, check: Check, narrowing: Narrowing | None = None) -> Attempt:
    if check.sandbox is None:
        return _attempt(context, check, narrowing)
    try:
        with check.sandbox.copy() as copy:
            attempt = _attempt(replace(context, root=copy), check, narrowing)
    except Refusal as refusal:
        result = CheckResult(check.name, check.command, "missing", weight=check.weight)
        return Attempt(replace(result, reason=refusal.reason, message=refusal.message))
    # The copy is gone, and has another name at each run.
    attempt.result.failures = [
        replace(failure, message=failure.message.replace(str(copy), str(context.root)))
        for failure in attempt.result.failures
    ]
    return attempt


def _attempt(context: RunContext, check: Check, narrowing: Narrowing | None) -> Attempt:
    root, seconds_left, time_advice = context.root, context.seconds_left, context.time_advice
    result = CheckResult(check.name, check.command, "missing", weight=check.weight)
    execution: Execution | None = None

    def missing(reason: str, message: str) -> Attempt:
        result.reason, result.message = reason, f"`{check.name}` {message}"
        return Attempt(result, execution=execution)

    def not_found(program: str) -> Attempt:
        return missing("check_missing", f"could not run, because {program} was not found; install it, or fix `run`.")

    where = Where(root, root / check.cwd)
    if not where.cwd.is_dir():
        return missing("check_missing", f"could not run, because its folder {check.cwd} is gone; fix `cwd`.")
    if seconds_left <= 0:
        return missing("timeout", f"did not start, because the time was used up; {time_advice}.")
    own_limit_binds = check.timeout is not None and check.timeout <= seconds_left
    timeout = min(check.timeout or seconds_left, seconds_left)
    plan = narrowing or Narrowing(check.run)
    if check.sandbox:
        env = dict(check.sandbox.env)
    else:
        env = check_environment(root, where.cwd, check.env)
        env |= runner_environment(plan.run, env)
    env |= plan.env
    watch = ReportWatch(where, check.report) if check.report else None
    try:
        execution = execute(context, check.name, plan.run, where=where, env=env, timeout=timeout, sandbox=check.sandbox)
    except FileNotFoundError:
        return not_found(plan.run[0])
    except OSError as error:
        return missing("invocation_failed", f"could not start ({error.strerror}); fix that, or fix `run`.")

    finished = execution.finished
    result.duration_seconds, result.log = finished.seconds, execution.log
    exited_well = finished.exit_code == 0 and not finished.timed_out and not finished.limit_met
    try:
        report = watch.read(None if finished.timed_out else finished.exit_code) if watch else None
    except Refusal as refusal:
        return missing(refusal.reason, f"exited with 0, but cannot be judged. {refusal.message}")
    evidence = gather(execution, report, guess_runner(check.run, where.cwd))
    record(result, evidence)
    result.runner_command = runner_command(check.run, result.runner, where.cwd)
    result.tool_folders = tool_folders(root, where.cwd)
    if exited_well:  # only a report, or a pytest that died, outweighs exit 0
        evidence.failures = report.failures if report else []
        if not (evidence.failures or evidence.cut_off):
            result.status, result.score = "passed", 1.0
            return Attempt(result, execution=execution)
    elif finished.limit_met:
        evidence.failures.append(Failure(None, f"It was stopped at {finished.limit_met}."))
    elif finished.timed_out:
        late = f"did not finish in {round(timeout, 1):g} s"
        remedy = "raise its `timeout`" if own_limit_binds else time_advice
        if not evidence.failures:
            if evidence.counts and evidence.counts.passed:
                late += f": {counted(evidence.counts.passed, 'test')} passed, and the rest did not run"
            return missing("timeout", f"{late}; {remedy}.")
        result.message = f"`{check.name}` {late}, so some tests did not run; {remedy}."
    elif not evidence.failures and (program := missing_program(finished.exit_code, execution.output_end, where.cwd)):
        return not_found(program)
    result.status, result.score = "failed", failing_score(result.counts)
    result.failures = failures_of(execution, evidence, where)
    if finished.limit_suspected:
        result.failures.append(Failure(None, f"It may have met {finished.limit_suspected}."))
    # A failure may have kept a wrapper, or the rest of an && list, from starting more tests.
    result.ran_to_end &= exited_well or bool(result.runner_command) or ends_with_runner(check.run, result.runner)
    runs = sum(part.runner == result.runner for part in execution.evidence)
    return Attempt(result, runs if evidence.ran_to_end else 0, finished.timed_out, execution)
