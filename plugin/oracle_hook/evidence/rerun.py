"""The command that an agent or a person can paste to see some failures again."""

import re
import shlex
from collections.abc import Iterator, Sequence

from oracle_hook.config.model import Check
from oracle_hook.evidence.narrowing import narrowed_words
from oracle_hook.evidence.runners.tally import without_repeat
from oracle_hook.results import CheckResult, Failure

LIMIT = 300
_VARIABLE = re.compile(r"(\$\{\w+\})")
_TEST_FILE_ENDS = {"pytest": "::", "jest": " > ", "vitest": " > ", "node": " > "}


def rerun_command(check: Check, result: CheckResult, failures: Sequence[Failure]) -> str:
    """For a shell in the project's root: just these tests if that is short, else their files, else the whole check."""
    commands = (_from_root(check, result, command) for command in _candidates(check, result, failures))
    return next((text for text in commands if len(text) <= LIMIT and text.isprintable()), "oracle-hook check")


def _candidates(check: Check, result: CheckResult, failures: Sequence[Failure]) -> Iterator[str]:
    ids = [without_repeat(failure.id) for failure in failures if failure.id and failure.kind != "finding"]
    file_end = _TEST_FILE_ENDS.get(result.runner or "")
    are_tests = all(failure.kind == "test" for failure in failures)
    if ids and len(ids) == len(failures) and (are_tests or file_end):
        choices: list[tuple[list[str], list[str]]] = [(ids, [])] if are_tests else []
        if result.runner == "pytest":
            choices.append(([id.partition("[")[0] for id in ids], []))
        if file_end:
            choices.append(([], [id.partition(file_end)[0] for id in ids]))
        for tests, files in choices:
            if words := narrowed_words(check, result, tests, files):
                yield shlex.join(words)
        if result.runner == "pytest" and are_tests and "PYTEST_ADDOPTS" not in check.env:  # behind a wrapper
            names = dict.fromkeys(id.partition("[")[0].rpartition("::")[2] for id in ids)
            options = f'-k "{" or ".join(names)}"'
            if all(name.isidentifier() for name in names):
                yield f"export PYTEST_ADDOPTS={shlex.quote(options)} && {check.command}"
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
