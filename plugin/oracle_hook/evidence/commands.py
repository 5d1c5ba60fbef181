"""Finds a test runner's own words in a check's command."""

import json
import os
import re
import shlex
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

_SHELL_SYNTAX = re.compile(r"[;&|<>()$`\n#~]")
_QUOTED = re.compile(r"""'[^']*'|"[^"$`]*\"""")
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


def simple_words(command: str | Sequence[str]) -> list[str] | None:
    """The words of a command that runs just one program."""
    if not isinstance(command, str):
        return list(command)
    with suppress(ValueError):
        if not _SHELL_SYNTAX.search(_QUOTED.sub("", command.strip())):
            words = shlex.split(command)
            return ["env", *words] if words and "=" in words[0] else words
    return None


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
    words = _npm_script(words, cwd) or words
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
    return list(Counter(_npm_script(words, cwd) or words) - Counter(runner_command(command, runner, cwd)))


def ends_with_runner(command: str | Sequence[str], runner: str | None) -> bool:
    """Whether the last step of an && list is the runner, and no earlier step is."""
    steps = command.split("&&") if isinstance(command, str) else [command]
    named = [runner_position(simple_words(step) or [], runner) is not None for step in steps]
    return named[-1] and not any(named[:-1])


def has_step(command: str | Sequence[str], runner: str, cwd: Path) -> bool:
    """Whether the runner is a step of an && list: one in which nothing starts after a step that was killed."""
    steps = command.split("&&") if isinstance(command, str) else [command]
    return all(map(simple_words, steps)) and any(runner_command(step, runner, cwd) for step in steps)


def _npm_script(words: list[str], cwd: Path) -> list[str] | None:
    """What `npm test` runs, when it runs just that."""
    rest = [word for word in words[1:] if word not in ("run", "--silent", "-s")]
    if words[:1] not in (["npm"], ["pnpm"], ["yarn"]) or not rest or rest[1:2] not in ([], ["--"]):
        return None
    with suppress(OSError, ValueError, LookupError, TypeError):
        scripts = json.loads((cwd / "package.json").read_bytes())["scripts"]
        if f"pre{rest[0]}" not in scripts and f"post{rest[0]}" not in scripts:
            script = simple_words(str(scripts[rest[0]]))
            return script and [*script, *words[words.index("--") + 1 :]] if "--" in words else script
    return None
