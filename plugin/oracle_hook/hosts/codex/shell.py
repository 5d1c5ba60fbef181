"""What Codex gives a command: its snapshot of a login shell, as far as `shell_environment_policy` lets it through."""

import glob
import os
from collections.abc import Mapping
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from oracle_hook.folder import section, strings
from oracle_hook.hosts.codex.rules import is_trusted_folder
from oracle_hook.hosts.settings import read_toml
from oracle_hook.hosts.shell import after_sourcing
from oracle_hook.process.user import login_shell
from oracle_hook.workspace.locate import ancestors, contains, find_worktree

_CORE = ["HOME", "LOGNAME", "PATH", "SHELL", "USER", "USERNAME", "TMPDIR", "TEMP", "TMP", "LANG", "LC_*"]
_DEFAULT_EXCLUDES = ["*KEY*", "*SECRET*", "*TOKEN*"]


def shell_environment(home: str, session: str, ours: Mapping[str, str], folder: str, seconds: float) -> dict[str, str]:
    policy = _policy(home, folder)
    snapshots = []
    with suppress(ValueError):
        snapshots = glob.glob(glob.escape(os.path.join(home, "shell_snapshots", os.path.basename(session))) + ".*sh")
    variables = after_sourcing(sorted(snapshots)[-1:], login_shell(), ours, folder, seconds)

    inherited = {"core": _CORE, "none": []}.get(str(policy.get("inherit")), ["*"])
    variables = {name: value for name, value in variables.items() if _matches(name, inherited)}
    excluded = strings(policy.get("exclude")) + (_DEFAULT_EXCLUDES * (policy.get("ignore_default_excludes") is False))
    variables = {name: value for name, value in variables.items() if not _matches(name, excluded)}
    variables |= {name: value for name, value in policy["set"].items() if isinstance(value, str)}
    included = strings(policy.get("include_only")) or ["*"]
    return {name: value for name, value in variables.items() if _matches(name, included)}


def _policy(home: str, folder: str) -> dict[str, Any]:
    """The user's, under that of each folder from the project's top down, where the user trusts it."""
    policy: dict[str, Any] = {"set": {}}
    with suppress(ValueError):  # Codex does not start with such a file
        layers = [read_toml(Path(home, "config.toml"))]
        if is_trusted_folder(layers[0], Path(folder)):
            top = worktree.top if (worktree := find_worktree(folder)) else folder
            folders = [each for each in reversed(ancestors(folder)) if contains(top, each)]
            layers += [read_toml(Path(each, ".codex/config.toml")) for each in folders]
        for layer in layers:
            own = section(layer, "shell_environment_policy")
            policy = {**policy, **own, "set": {**policy["set"], **section(own, "set")}}
    return policy


def _matches(name: str, patterns: list[str]) -> bool:
    return any(fnmatchcase(name.upper(), pattern.upper()) for pattern in patterns)
