"""The variables of the agent's own shell. A host adds to them what it does not give a hook, such as direnv's."""

import os
import shlex
import shutil
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager

from oracle_hook.errors import Refusal
from oracle_hook.process.reaper import MARK_VARIABLE
from oracle_hook.process.runner import capture

_PRINT = "import os,sys;sys.stdout.buffer.write(b'\\0'+b''.join(b'%s=%s\\0'%pair for pair in os.environb.items()))"
_SHELLS_OWN = ("PWD", "OLDPWD", "SHLVL", "_", MARK_VARIABLE)
_in_use: list[Mapping[str, str]] = []  # not in `os.environ`, where they would steer our own git and our data folder


def current_variables() -> Mapping[str, str]:
    """The agent's while a stop runs checks, and ours at any other time."""
    return _in_use[-1] if _in_use else os.environ


@contextmanager
def using_variables(variables: Mapping[str, str]) -> Iterator[None]:
    """Our PATH follows the agent's, so that a profile which sets its own loses no program that checks used to find."""
    folders = [*filter(None, variables.get("PATH", "").split(os.pathsep)), *os.get_exec_path()]
    _in_use.append({**variables, "PATH": os.pathsep.join(dict.fromkeys(folders))})
    try:
        yield
    finally:
        _in_use.pop()


def after_sourcing(
    files: Sequence[str], shell: str, variables: Mapping[str, str], folder: str, seconds: float
) -> dict[str, str]:
    """A command that fails in a file is passed over, as in the agent's shell."""
    if not files:
        return dict(variables)
    if os.path.basename(shell) not in ("bash", "zsh") or not os.path.isfile(shell):
        shell = shutil.which("bash") or "/bin/sh"
    sourcing = "".join(f". {shlex.quote(file)}\n" for file in files)
    printing = shlex.join([sys.executable, "-I", "-S", "-c", _PRINT])
    script = f"{{\ncd {shlex.quote(folder)}\n{sourcing}}} >/dev/null 2>&1\nexec {printing}"
    done = capture([shell, "-c", script], env=variables, timeout=seconds)
    _, marker, printed = done.output.partition(b"\0")  # a file that every shell reads may have printed something
    if done.exit_code != 0 or not marker:
        problem = f"The agent's shell gets its variables from {', '.join(files)}, which did not load ({done.complaint})"
        raise Refusal("invocation_failed", f"{problem}; mend that, or run `oracle-hook check`.")
    pairs = (os.fsdecode(pair).partition("=") for pair in printed.split(b"\0")[:-1])
    found = {name: value for name, _, value in pairs if name not in _SHELLS_OWN}
    return found | {name: variables[name] for name in _SHELLS_OWN if name in variables}
