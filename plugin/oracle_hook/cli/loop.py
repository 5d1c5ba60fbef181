"""`oracle-hook loop`: works on a project unattended until the gate passes or a brake stops it.

It prints JSON lines on stdout, and words for a person on stderr.
"""

import argparse
import json
import shlex
import shutil
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

from oracle_hook.agents import load_agent
from oracle_hook.agents.call import agent_version
from oracle_hook.cli.arguments import target_of
from oracle_hook.cli.loop_options import add_arguments as add_arguments
from oracle_hook.cli.loop_options import apply_flags, check_combination
from oracle_hook.cli.progress import PrintedProgress
from oracle_hook.config.load import load_config
from oracle_hook.errors import Refusal
from oracle_hook.loop.driver import Watcher, agent_time_limit
from oracle_hook.loop.engine import Ending, drive
from oracle_hook.loop.goal_driver import GoalDriver, fits, goal_prompt, route
from oracle_hook.loop.loop_driver import LoopDriver
from oracle_hook.loop.pinned_gate import gate_time_limit
from oracle_hook.loop.state import (
    RunState,
    goal_cannot_resume,
    load_state,
    new_run_id,
    only_run,
    refuse_dirty_tree,
    refuse_to_resume,
)
from oracle_hook.loop.vendor import PORTABLE_COMMAND, VENDORED_FILES, vendor_for_commit, vendor_for_run, vendor_task
from oracle_hook.process.detach import start_detached
from oracle_hook.process.runner import Cancel, cancel_on_signals
from oracle_hook.results import CheckResult
from oracle_hook.store.files import Lock
from oracle_hook.text import counted, one_line

# Endings that a resume would only repeat.
_FINAL = ("oracle_passed", "internal_error")


def run(arguments: argparse.Namespace) -> int:
    try:
        with cancel_on_signals() as cancel:
            return _run(arguments, cancel)
    except Refusal as refusal:
        state = RunState(driver="goal" if arguments.wanted_driver == "goal" or arguments.background else "loop")
        ending = Ending(refusal.reason, refusal.message, 2)
        tell_ending(state, ending)
        print_json(summary_line(state, ending) | {"status": "env_error", "reason": refusal.reason})
        return 2


def _run(arguments: argparse.Namespace, cancel: Cancel) -> int:
    check_combination(arguments)
    root = target_of(arguments)
    if arguments.detached_run:  # our parent has made every check, and handed us its lock
        return _drive(load_state(root, arguments.detached_run, anyway=False), arguments, cancel)
    if arguments.explain_routing:
        host = arguments.host or RunState.host
        print_json(route(root, arguments.wanted_driver, host, agent_version(load_agent(host))).to_json())
        return 0
    agent_time_limit()  # refuses a bad value now
    if arguments.resume is not None:
        if not (root / ".servo").is_dir():
            load_config(root)
        with only_run(root):
            return _drive(_resumed(root, arguments), arguments, cancel)
    gate_time_limit(load_config(root))  # likewise
    if arguments.emit_routine_prompt:
        return _emit_routine_prompt(root, arguments.prompt)
    with only_run(root) as lock:
        state = _fresh(root, arguments)
        return _detach(state, lock) if arguments.background else _drive(state, arguments, cancel)


def _fresh(root: Path, arguments: argparse.Namespace) -> RunState:
    if not arguments.allow_dirty:
        refuse_dirty_tree(root)
    host = arguments.host or RunState.host
    version = agent_version(load_agent(host))
    routing = route(root, "goal" if arguments.background else arguments.wanted_driver, host, version)
    if routing.driver is None and version is None:
        raise Refusal("claude_invocation_failed", f"`{host} --version` did not run; install it, or put it on PATH.")
    if routing.driver is None:
        raise Refusal("goal_unavailable", f"The goal driver cannot run: {routing.obstacle}; use --driver loop.")
    if routing.requested == "auto" and routing.obstacle and host == "claude" and version:
        tell(f"oracle-hook: using the loop driver, because {routing.obstacle}.")
    state = RunState(driver=routing.driver, target_path=str(root), claude_version=version)
    apply_flags(state, arguments)
    state.run_id = new_run_id(root)
    if state.driver == "goal":
        try:
            vendor_for_run(root, state.folder)
        except Refusal:
            shutil.rmtree(state.folder, ignore_errors=True)
            raise
    return state


def _resumed(root: Path, arguments: argparse.Namespace) -> RunState:
    if arguments.wanted_driver == "goal":
        raise goal_cannot_resume()
    state = load_state(root, arguments.resume, arguments.resume_anyway)
    if arguments.host not in (None, state.host):
        raise Refusal("usage", f"This run is on {state.host}; leave out --host, or start a new run.")
    version = agent_version(load_agent(state.host))
    refuse_to_resume(state, version, arguments.resume_anyway)
    state.claude_version = version or state.claude_version
    if arguments.resume_anyway and state.last_terminal_reason == "context_full":
        state.current_session_id = state.last_context_fill_ratio = None  # a new session gets the task and the evidence
    apply_flags(state, arguments)
    return state


def _drive(state: RunState, arguments: argparse.Namespace, cancel: Cancel) -> int:
    with ExitStack() as stack:
        is_live = sys.stderr.isatty() or arguments.detached_run  # its log is all that there is to watch
        watcher = stack.enter_context(LiveWatcher(cancel)) if is_live else PrintedWatcher(cancel)
        driver = GoalDriver if state.driver == "goal" else LoopDriver
        job = driver(state, cancel, watcher)
        ending = drive(job, cancel)
    tell_ending(state, ending)
    print_json(summary_line(state, ending) | job.summary())
    is_short_of_a_pass = arguments.require_pass and not ending.is_pass and ending.reason != "interrupted"
    return 1 if is_short_of_a_pass else ending.exit_code


def _detach(state: RunState, lock: Lock) -> int:
    state.save()
    log = state.folder / "background.log"
    try:
        child = start_detached(["loop", state.target_path, "--detached-run", state.run_id], log, [lock.descriptor])
    except OSError as error:
        state.last_terminal_reason = state.others["terminal_reason"] = "detach_failed"
        state.save()
        raise Refusal("detach_failed", f"The run could not be started ({error.strerror}); check {log}.") from None
    ending = Ending("detached", f"The run goes on as process {child.pid}; its state.json will hold the outcome.")
    tell_ending(state, ending)
    paths = {"state_path": str(state.folder / "state.json"), "log_path": str(log)}
    print_json(summary_line(state, ending) | {"detached": True, "pid": child.pid, **paths})
    return 0


def _emit_routine_prompt(root: Path, task: str) -> int:
    vendor_for_commit(root)
    prompt, files = goal_prompt(task, PORTABLE_COMMAND), list(VENDORED_FILES)
    if not fits(prompt):
        files.append(vendor_task(root, task))
        prompt = goal_prompt(f"Read it in {files[-1]}.", PORTABLE_COMMAND)
    print(prompt)
    tell(f"oracle-hook: commit {', '.join(files)} with the gate's config, then paste this prompt into a Routine.")
    return 0


class PrintedWatcher(Watcher):
    def __init__(self, cancel: Cancel) -> None:
        self._cancel = cancel

    def iteration_ended(self, line: dict[str, Any]) -> None:
        try:
            print_json(line)
        except OSError:  # the reader has gone
            self._cancel.set()


class LiveWatcher(PrintedProgress, PrintedWatcher):
    def __init__(self, cancel: Cancel) -> None:
        PrintedProgress.__init__(self, sys.stderr)
        PrintedWatcher.__init__(self, cancel)

    def finished(self, result: CheckResult) -> None:
        with suppress(OSError):
            super().finished(result)

    def say(self, line: str) -> None:
        indent = line.removesuffix(line.lstrip())
        tell(indent + one_line(line, 110))


def print_json(line: dict[str, Any]) -> None:
    print(json.dumps(line), flush=True)


def tell(text: str) -> None:
    with suppress(OSError):  # the terminal may have closed
        print(text, file=sys.stderr, flush=True)


def summary_line(state: RunState, ending: Ending) -> dict[str, Any]:
    return {
        "schema_version": 1,
        "driver": state.driver,
        "terminal_reason": ending.reason,
        "cause": ending.cause,
        "message": ending.message,
        "iterations_completed": state.iteration_count,
        "cumulative_cost_usd": state.cumulative_cost_usd,
        "cumulative_tokens": state.tokens,
        "max_iterations": state.max_iterations,
        "cost_ceiling_usd": state.cost_ceiling_usd,
        "max_tokens": state.max_tokens,
        "guard_findings": state.others.get("guard_findings", []),
        "resume_command": resume_command(state, ending),
        "run_id": state.run_id or None,
    }


def tell_ending(state: RunState, ending: Ending) -> None:
    if sys.stderr.isatty() or not ending.is_pass:
        tell(f"oracle-hook: {one_line(ending.message, 1500)}")
    if not (sys.stderr.isatty() and state.run_id):
        return
    spend = f"${state.cumulative_cost_usd:.2f}" if load_agent(state.host).reports_cost else f"{state.tokens:,} tokens"
    tell(f"  {ending.reason}: {counted(state.iteration_count, 'iteration')}, {spend}; state in {state.folder}")
    if ending.reason != "check_weakened":
        for finding in state.others.get("guard_findings", []):
            tell(f"  Look at this: {one_line(finding, 300)}")
    if command := resume_command(state, ending):
        tell(f"  To go on: {command}")


def resume_command(state: RunState, ending: Ending) -> str | None:
    """With the flag that lifts whatever stopped the run."""
    if state.driver != "loop" or not state.run_id or ending.reason in _FINAL:
        return None
    words = ["oracle-hook", "loop", state.target_path, "--resume", state.run_id]
    if state.iteration_count >= state.max_iterations:
        words += ["--max-iterations", str(state.iteration_count + RunState.max_iterations)]
    if ending.cause == "tokens":
        words += ["--max-tokens", str(state.tokens + (state.max_tokens or 0))]
    elif ending.reason == "cost_ceiling_reached":
        words += ["--cost-ceiling", f"{state.cumulative_cost_usd + state.cost_ceiling_usd:.2f}"]
    lifts = {"oracle_plateau": ["--plateau-window", "0"], "context_full": ["--resume-anyway"]}
    return shlex.join(words + lifts.get(ending.reason, []))
