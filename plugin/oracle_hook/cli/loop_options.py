"""The flags of `oracle-hook loop`, and which of them go together."""

import argparse
import math
from collections.abc import Callable
from dataclasses import fields

from oracle_hook.agents import AGENT_NAMES, load_agent
from oracle_hook.cli.arguments import add_target
from oracle_hook.errors import Refusal
from oracle_hook.loop.goal_driver import TURNS_PER_ROUND
from oracle_hook.loop.state import RunState

CODEX_TOKENS = 500_000
_MODES = ("dontAsk", "acceptEdits", "auto", "default", "plan", "bypassPermissions")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """A flag that is stored with the run has no default here, so that a resume can tell whether it was given."""
    add_target(parser)
    add, usual = parser.add_argument, RunState()
    add("--prompt", metavar="TEXT", help="the task")
    add(
        "--driver",
        dest="wanted_driver",
        choices=("auto", "loop", "goal"),
        default="auto",
        help="auto: goal, if it can run",
    )
    add("--host", choices=AGENT_NAMES, help=f"the agent (default: {usual.host})")
    add("--model", help="the agent's model (default: its own)")
    add("--require-pass", action="store_true", help="exit 1 for a run that ends without a pass")

    add = parser.add_argument_group("brakes").add_argument
    whole, number = _number(int, 1), _number(float, 0)
    add(
        "--max-iterations",
        type=whole,
        metavar="N",
        help=f"iterations, or goal rounds (default: {usual.max_iterations})",
    )
    add(
        "--max-turns",
        type=whole,
        metavar="N",
        help=f"model requests in a call (goal default: {TURNS_PER_ROUND} a round)",
    )
    add(
        "--cost-ceiling",
        dest="cost_ceiling_usd",
        type=number,
        metavar="USD",
        help=f"0 for none (default: {usual.cost_ceiling_usd})",
    )
    add("--max-tokens", type=_number(int, 0), metavar="N", help=f"0 for none (default for Codex: {CODEX_TOKENS})")
    add(
        "--context-fill-threshold",
        type=_number(float, 0, 1),
        metavar="SHARE",
        help=f"0 for none (default: {usual.context_fill_threshold})",
    )
    add("--plateau-window", type=_number(int, 0), metavar="N", help=f"0 for none (default: {usual.plateau_window})")
    add("--plateau-noise-floor", type=number, metavar="GAIN", help="a smaller gain is no progress (default: 0)")
    add("--allow-dirty", action="store_true", help="start although tracked files have uncommitted changes")
    add("--guard", choices=("block", "warn"), help="warn: a weakened check is reported, and may pass (default: block)")

    add = parser.add_argument_group("permissions, for Claude Code").add_argument
    add(
        "--allow-tool",
        action="append",
        default=[],
        metavar="RULE",
        help="such as 'Bash(npm install *)'; may be repeated",
    )
    add("--permission-mode", choices=_MODES, help=f"default: {usual.permission_mode}")

    group = parser.add_argument_group("other ways to run")
    add = group.add_mutually_exclusive_group().add_argument
    add("--resume", metavar="RUN", help="go on with a run of the loop driver")
    add("--background", action="store_true", help="start a goal run that outlives this terminal")
    add("--emit-routine-prompt", action="store_true", help="vendor the gate, and print a prompt for a Routine")
    add("--explain-routing", action="store_true", help="say which driver would run, and why")
    add("--detached-run", help=argparse.SUPPRESS)
    group.add_argument(
        "--resume-anyway", action="store_true", help="although the state's or the agent's version differs"
    )


def check_combination(arguments: argparse.Namespace) -> None:
    needs_prompt = not (arguments.resume is not None or arguments.explain_routing or arguments.detached_run)
    if needs_prompt and arguments.prompt is None:
        raise Refusal("usage", "Give the task with --prompt TEXT.")
    if arguments.prompt is not None and not arguments.prompt.strip():
        raise Refusal("usage", "--prompt is empty; give the task.")
    if arguments.resume_anyway and arguments.resume is None:
        raise Refusal("usage", "--resume-anyway needs --resume RUN.")
    if arguments.background and arguments.wanted_driver == "loop":
        raise Refusal("usage", "--background needs the goal driver; to detach the loop driver, use nohup.")
    if arguments.background and arguments.require_pass:
        raise Refusal("usage", "--background ends before the run does, so it cannot --require-pass; leave one out.")
    for name in (*arguments.allow_tool, arguments.model or "any"):
        if not name.strip() or name.startswith("-"):
            raise Refusal("usage", "--allow-tool and --model each need a name that does not begin with a dash.")


def apply_flags(state: RunState, arguments: argparse.Namespace) -> None:
    if arguments.prompt is not None and state.last_terminal_reason == "oracle_plateau":
        state.plateau_from = len(state.oracle_score_history) - 1
    # A new prompt, an answer or a permission is for the agent that can act on it.
    is_new_task = arguments.resume is not None and arguments.prompt not in (None, state.prompt)
    if is_new_task or state.last_terminal_reason in ("permission_denied", "agent_blocked"):
        state.next_agent, state.last_terminal_reason = "runner", None
    for name in (each.name for each in fields(RunState)):
        if (value := getattr(arguments, name, None)) is not None:
            setattr(state, name, value)
    state.allow_tools = list(dict.fromkeys([*state.allow_tools, *arguments.allow_tool]))
    if not load_agent(state.host).reports_cost:
        if arguments.allow_tool or arguments.permission_mode or arguments.cost_ceiling_usd or arguments.max_turns:
            raise Refusal(
                "usage",
                "Codex reports no cost, and has a sandbox instead of rules; use --max-tokens, and leave out "
                "--cost-ceiling, --max-turns, --allow-tool and --permission-mode.",
            )
        state.cost_ceiling_usd = 0.0
        state.max_tokens = CODEX_TOKENS if state.max_tokens is None else state.max_tokens
    if state.driver == "goal":
        if state.max_tokens:
            raise Refusal("usage", "Tokens are counted between calls, and /goal is one call; add --driver loop.")
        state.max_turns = state.max_turns or TURNS_PER_ROUND * state.max_iterations


def _number(kind: Callable[[str], float], low: float, high: float = 10**12) -> Callable[[str], float]:
    def parse(text: str) -> float:
        try:
            value = kind(text)
        except ValueError:
            value = math.nan
        if not low <= value <= high:
            limits = f"from {low} to {high}" if high == 1 else f"of {low} or more"
            noun = "whole number" if kind is int else "number"
            raise argparse.ArgumentTypeError(f"give a {noun} {limits}")
        return value

    return parse
