"""The command that an agent or a person can paste to see some failures again."""

import re
import shlex
from collections.abc import Iterator, Sequence

from oracle_hook.config.model import Check
from oracle_hook.results import CheckResult, Failure
from oracle_hook.runners import runner_named

LIMIT = 300
_VARIABLE = re.compile(r"(\$\{\w+\})")


def rerun_command(check: Check, result: CheckResult, failures: Sequence[Failure]) -> str:
    """For a shell in the project's root: just these tests if that is short, else their files, else the whole check."""
    commands = (_from_root(check, result, command) for command in _candidates(check, result, failures))
    return next((text for text in commands if len(text) <= LIMIT and text.isprintable()), "oracle-hook check")


def _candidates(check: Check, result: CheckResult, failures: Sequence[Failure]) -> Iterator[str]:
    runner = runner_named(result.runner)
    if runner and failures and all(failure.id and failure.kind != "finding" for failure in failures):
        yield from runner.rerun_commands(check, result.runner_command, failures)
    yield result.command if result.is_partial else check.command


def _from_root(check: Check, result: CheckResult, command: str) -> str:
    variables = [f"{shlex.quote(name)}={_quoted(value)}" for name, value in check.env.items()]
    steps = [f"cd {shlex.quote(check.cwd)}"] if check.cwd != "." else []
    if result.tool_folders:
        folders = ":".join(f'"$PWD"/{shlex.quote(folder)}' for folder in result.tool_folders)
        steps.append(f'export PATH={folders}:"$PATH"')
    if variables:
        steps.append(f"export {' '.join(variables)}")
    # A subshell, so that a shell that stays open keeps its folder and its variables.
    return f"({' && '.join([*steps, command])})" if steps or command.startswith("export ") else command


def _quoted(value: str) -> str:
    """`${NAME}` stays a reference, so that no secret is spelled out."""
    parts = [f'"{part}"' if _VARIABLE.fullmatch(part) else shlex.quote(part) for part in _VARIABLE.split(value) if part]
    return "".join(parts) or "''"
