"""Finds a test runner's own words in a check's command."""

import os
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from oracle_hook.commands.scripts import script_words
from oracle_hook.commands.shell import simple_words, split_at

_PROGRAMS = {
    "pytest": r"pytest|py\.test",
    "unittest": "unittest",
    "node": "--test",
    "vitest": r"vitest(\.mjs)?",
    "jest": r"jest(\.js)?",
    "go": "go",
    "cargo": "cargo",
}
_WRAPPERS = {"make", "tox", "nox", "just", "task", "sh", "bash", "docker", "podman"}
# After any other option, a path is taken to be that option's value.
_SWITCH = re.compile(
    r"-[qvxsl]+|-r\w+|-n\w+|--?[\w.-]+=.*|--(test|run|ci|quiet|verbose|silent|coverage|runInBand|no-[\w-]+|strict[\w-]*"
    r"|doctest-modules|exitfirst|disable-warnings|experimental-[\w-]+)|-(race|short|cover|json|failfast)"
)


def runner_position(words: Sequence[str], runner: str | None) -> int | None:
    """Where the runner's own arguments start."""
    if runner not in _PROGRAMS or not words or os.path.basename(words[0]) in _WRAPPERS:
        return None
    named = [index + 1 for index, word in enumerate(words) if re.fullmatch(_PROGRAMS[runner], os.path.basename(word))]
    if runner in ("go", "cargo"):
        return next((index + 1 for index in named if list(words[index : index + 1]) == ["test"]), None)
    return next((index for index in named if index < 2 or words[index - 2] not in ("--with", "-p")), None)


def runner_command(command: str | Sequence[str], runner: str | None, cwd: Path) -> list[str]:
    """The words that start the runner, less the files that they name. Empty unless the command runs nothing else."""
    words = simple_words(command) or []
    words = script_words(words, cwd) or words
    start = runner_position(words, runner)
    if start is None:
        return []
    if runner in ("unittest", "cargo"):
        return words
    kept = words[:start]
    for index, word in enumerate(words[start:], start):
        previous = words[index - 1]
        is_value = index > start and previous.startswith("-") and not _SWITCH.fullmatch(previous)
        is_path = "*" in word or word.endswith("...") or os.path.exists(cwd / word.partition("::")[0])
        if word.startswith("-") or is_value or not is_path:
            kept.append(word)
    return kept


def guess_runner(command: str | Sequence[str], cwd: Path) -> str | None:
    """From the command alone, for a check whose output has not been seen."""
    return next((runner for runner in _PROGRAMS if runner_command(command, runner, cwd)), None)


def named_paths(command: str | Sequence[str], runner: str, cwd: Path) -> list[str]:
    """The words that `runner_command` leaves out."""
    words = simple_words(command) or []
    return list(Counter(script_words(words, cwd) or words) - Counter(runner_command(command, runner, cwd)))


def ends_with_runner(command: str | Sequence[str], runner: str | None) -> bool:
    """Whether the last step of an && list is the runner, and no earlier step is."""
    steps = split_at(command, "&&") if isinstance(command, str) else [command]
    named = [runner_position(simple_words(step) or [], runner) is not None for step in steps]
    return named[-1] and not any(named[:-1])


def has_step(command: str | Sequence[str], runner: str, cwd: Path) -> bool:
    """Whether the runner is a step of an && list: one in which nothing starts after a step that was killed."""
    steps = split_at(command, "&&") if isinstance(command, str) else [command]
    return all(map(simple_words, steps)) and any(runner_command(step, runner, cwd) for step in steps)
