"""`oracle-hook loop`: works on a project unattended until the gate passes or a brake stops it."""

import argparse
import shutil
import sys
from contextlib import ExitStack
from pathlib import Path

from oracle_hook.agents import load_agent
from oracle_hook.agents.call import agent_version
from oracle_hook.cli.arguments import target_of
from oracle_hook.cli.loop_options import add_arguments as add_arguments
from oracle_hook.cli.loop_options import apply_flags, check_combination
from oracle_hook.cli.loop_output import LiveWatcher, PrintedWatcher, print_json, summary_line, tell, tell_ending
from oracle_hook.config.load import load_config
from oracle_hook.errors import Refusal
from oracle_hook.loop.engine import Ending, drive
from oracle_hook.loop.goal_driver import GoalDriver
from oracle_hook.loop.goal_prompt import fits, goal_prompt
from oracle_hook.loop.loop_driver import LoopDriver
from oracle_hook.loop.pinned_gate import gate_time_limit
from oracle_hook.loop.preflight import goal_cannot_resume, only_run, refuse_dirty_tree, refuse_to_resume
from oracle_hook.loop.routing import route
from oracle_hook.loop.run import agent_time_limit
from oracle_hook.loop.state import RunState, load_state, new_run_id
from oracle_hook.loop.vendor import PORTABLE_COMMAND, VENDORED_GATE, vendor_for_commit, vendor_for_run, vendor_task
from oracle_hook.process.cancel import Cancel, cancel_on_signals
from oracle_hook.process.detach import start_detached
from oracle_hook.store.locks import Lock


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
        job = (GoalDriver if state.driver == "goal" else LoopDriver)(state, cancel, watcher)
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
    prompt, files = goal_prompt(task, PORTABLE_COMMAND), [VENDORED_GATE]
    if not fits(prompt):
        files.append(vendor_task(root, task))
        prompt = goal_prompt(f"Read it in {files[-1]}.", PORTABLE_COMMAND)
    print(prompt)
    tell(f"oracle-hook: commit {' and '.join(files)} with the gate's config, then paste this prompt into a Routine.")
    return 0
