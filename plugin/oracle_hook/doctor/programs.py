"""Whether each check finds its programs when the host has a bare PATH. The check itself is not run."""

import os
import re
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from oracle_hook.commands.shell import split_at, words_of
from oracle_hook.config import CONFIG_FILE, SERVO_ORACLE
from oracle_hook.config.model import Check, Config
from oracle_hook.doctor.environment import BARE_PATH, variable_set
from oracle_hook.gate.environment import check_environment
from oracle_hook.hosts.rules import DoctorFinding
from oracle_hook.process.runner import run
from oracle_hook.runners import runner_of

_PLAIN_WORD = re.compile(r"[\w./@+ -]+")
_ASSIGNMENT = re.compile(r"\w+=")
_PREFIXES = {"env", "exec", "time", "!"}
_BUILT_IN = {"echo", "printf", "test", "[", "true", "false", ":", "set", "unset", "exit", "umask", "ulimit", "wait"}
# After one of these, only running the command would tell what it starts, or where it looks.
_OPAQUE = {".", "source", "export", "eval", "if", "for", "while", "until", "case", "command", "trap", "type", "read"}
_HAS_MODULE = "import importlib.util, sys; sys.exit(0 if importlib.util.find_spec(sys.argv[1]) else 3)"


def program_findings(root: Path, config: Config) -> Iterator[DoctorFinding]:
    if config.is_servo and not os.access(root / SERVO_ORACLE, os.X_OK):
        yield DoctorFinding("check_missing", f"{SERVO_ORACLE} is not executable.", f"Run `chmod +x {SERVO_ORACLE}`.")
    for check in config.checks:
        if finding := _examine(root, check):
            yield finding


def _examine(root: Path, check: Check) -> DoctorFinding | None:
    cwd = root / check.cwd
    if not cwd.is_dir():
        message = f"`{check.name}` cannot run, because its folder {check.cwd} is gone."
        return None if check.needs else DoctorFinding("check_missing", message, f"Correct `cwd` in {CONFIG_FILE}.")
    yours = check_environment(root, cwd, check.env)
    with variable_set("PATH", BARE_PATH):
        bare = check_environment(root, cwd, check.env)
    for index, (words, folder) in enumerate(_steps(check.run, cwd)):
        # An earlier step, or a check that this one needs, may build it.
        if ("/" in words[0] and (index or check.needs)) or not (absent := _absent(words, folder, bare)):
            continue
        what, program = absent
        if (also_absent := _absent(words, folder, yours)) or not (found := _which(program, folder, yours)):
            message = f"`{check.name}` cannot run, because {(also_absent or absent)[0]} is not found."
            return DoctorFinding("check_missing", message, f"Install it, or correct `run` in {CONFIG_FILE}.")
        where = Path(found).parent
        path = f"${{HOME}}/{where.relative_to(Path.home())}" if where.is_relative_to(Path.home()) else where
        message = (
            f"`{check.name}` finds {what} on your PATH, but not under PATH={BARE_PATH}, which a host may have "
            "when a desktop launcher starts it."
        )
        fix = f'Add `env = {{ PATH = "{path}:${{PATH}}" }}` to that check in {CONFIG_FILE}'
        return DoctorFinding(
            "check_needs_path", message, f"{fix}, or install it in the project's .venv or node_modules."
        )
    return None


def _steps(command: str | Sequence[str], cwd: Path) -> Iterator[tuple[list[str], Path]]:
    """The programs that a command certainly starts, with their arguments and folders."""
    for words in _split(command) if isinstance(command, str) else [list(command)]:
        while words and (words[0] in _PREFIXES or (_ASSIGNMENT.match(words[0]) and "PATH=" not in words[0])):
            words = words[1:]
        if not words or words[0] in _BUILT_IN:
            continue
        if words[0] == "cd" and len(words) == 2 and (cwd / words[1]).is_dir():
            cwd = cwd / words[1]
            continue
        if words[0] in {*_OPAQUE, "cd"} or words[0].startswith("-") or not _PLAIN_WORD.fullmatch(words[0]):
            return
        yield words, cwd
        if words[0] == "npm" and (runner := runner_of(words, cwd)):
            yield from _steps(runner.own_words(words, cwd), cwd)


def _split(command: str) -> list[list[str]]:
    """Stops at a here-document, and before a step that may be meant to fail or be a function."""
    certain, *rest = split_at(command.partition("<<")[0], "||", "(", "$(")
    steps = [words_of(step) for step in split_at(certain, "&&", ";", "|", "\n")]
    return steps[:-1] if rest else steps


def _absent(words: list[str], cwd: Path, env: Mapping[str, str]) -> tuple[str, str] | None:
    """What is not found, and the program that must be on PATH for it to be."""
    program = _which(words[0], cwd, env)
    if program is None:
        return f"`{words[0]}`", words[0]
    if (interpreter := _interpreter(program)) and not _which(interpreter, cwd, env):
        return f"`{interpreter}`, which `{words[0]}` needs,", interpreter
    if re.fullmatch(r"(python|pypy)[\d.]*", os.path.basename(program)) and words[1:2] == ["-m"] and words[2:]:
        module = words[2].partition(".")[0]  # looking for a submodule would import its package
        with suppress(OSError):
            done = run([program, "-B", "-c", _HAS_MODULE, module], cwd=cwd, env=env, timeout=20, output=len)
            return (f"the Python module `{module}`", words[0]) if done.exit_code == 3 else None
    return None


def _which(name: str, cwd: Path, env: Mapping[str, str]) -> str | None:
    path = os.pathsep.join(str(cwd / folder) for folder in env["PATH"].split(os.pathsep))
    return shutil.which(str(cwd / name) if "/" in name else name, path=path)


def _interpreter(program: str) -> str | None:
    with suppress(OSError), open(program, "rb") as file:
        line = file.readline(256)
        words = [word for word in os.fsdecode(line[2:]).split() if word[0] != "-" and "=" not in word]
        if line.startswith(b"#!") and words and b"\0" not in line:
            return words[1] if words[0].endswith("/env") and words[1:] else words[0]
    return None
