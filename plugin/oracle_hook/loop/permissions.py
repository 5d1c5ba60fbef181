"""The least that an agent needs: to edit the project but not its gate, and to run its checks."""

import os
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from oracle_hook.commands.shell import split_at
from oracle_hook.config import SERVO_ORACLE
from oracle_hook.config.model import Check
from oracle_hook.evidence.commands import guess_runner, runner_command, runner_position
from oracle_hook.gate.environment import check_environment

DENIED_TOOLS = ("Edit(./.servo/**)", f"Edit(./{SERVO_ORACLE})")
_SHELL_TIME_VARIABLE = "BASH_DEFAULT_TIMEOUT_MS"


def allowed_tools(root: Path, checks: Sequence[Check]) -> list[str]:
    commands = [command for check in checks for command in _commands(root, check)]
    rules = [rule for command in commands for rule in command_rules(command)]
    return list(dict.fromkeys(["Edit(./**)", *rules, *(rule for check in checks for rule in _rerun_rules(check))]))


def command_rules(command: str) -> list[str]:
    # The host ends a rule at a bracket.
    return [] if not command or set(command) & set("()") else [f"Bash({command})", f"Bash({command} *)"]


def tool_variables(root: Path) -> dict[str, str]:
    """So that the agent finds the programs that the checks do, and starts each command in the root as they do."""
    environment = check_environment(root, root, {})
    found = {name: environment[name] for name in ("PATH", "VIRTUAL_ENV", "PYTHONPATH") if name in environment}
    return found | {"CLAUDE_BASH_MAINTAIN_PROJECT_WORKING_DIR": "1"}


def shell_time_limit(gate_seconds: float) -> dict[str, str]:
    """Claude Code gives a command two minutes, and the checks may need longer."""
    seconds = min(max(gate_seconds + 15, 120), 24 * 3600)
    return {} if _SHELL_TIME_VARIABLE in os.environ else {_SHELL_TIME_VARIABLE: f"{seconds * 1000:.0f}"}


def _rerun_rules(check: Check) -> list[str]:
    """For the steps that a rerun command puts before the check."""
    variables = " ".join(f"{name}={shlex.quote(value)}" for name, value in check.env.items())
    steps = [f"cd {shlex.quote(check.cwd)}"] * (check.cwd != ".") + [f"export {variables}"] * bool(variables)
    return [*(rule for step in steps for rule in command_rules(step)[:1]), "Bash(export PYTEST_ADDOPTS=*)"]


def _commands(root: Path, check: Check) -> Iterator[str]:
    """The host judges each step of a list by itself. The bare runner lets the agent name a few tests."""
    yield from split_at(check.command, "&&", "||", ";", "|", "\n")
    runner = guess_runner(check.run, root / check.cwd)
    words = runner_command(check.run, runner, root / check.cwd)
    if start := runner_position(words, runner):
        yield shlex.join(words[:start])
