"""Which of Claude Code's settings are in force in a project, and whether they keep hooks from running.

Only files are read. Policy from a server or from macOS device management, and `claude --settings`, are not seen.
"""

import json
import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oracle_hook.hosts.claude import HOST
from oracle_hook.hosts.settings import table
from oracle_hook.workspace.locate import find_worktree

DISABLE_ALL, MANAGED_ONLY = HOST.off_switch, "allowManagedHooksOnly"
MANAGED_FOLDER = Path("/Library/Application Support/ClaudeCode" if sys.platform == "darwin" else "/etc/claude-code")

_TEXT, _SWITCH, _NUMBER, _LIST, _OBJECT = "a string", "true or false", "a number", "an array", "an object"
_TYPES = {_TEXT: (str,), _SWITCH: (bool,), _NUMBER: (int, float), _LIST: (list,), _OBJECT: (dict,)}
# The everyday settings for which a value of another type makes Claude Code drop the whole file.
_SETTINGS = {
    _OBJECT: "permissions env statusLine enabledPlugins sandbox attribution",
    _LIST: "permissions.allow permissions.deny permissions.ask permissions.additionalDirectories",
    _TEXT: "model outputStyle apiKeyHelper language permissions.defaultMode",
    _NUMBER: "cleanupPeriodDays",
    _SWITCH: f"{DISABLE_ALL} includeCoAuthoredBy enableAllProjectMcpServers alwaysThinkingEnabled respectGitignore "
    "sandbox.enabled",
}
# A malformed hook is skipped alone, except under the events that can deny a tool call.
_GUARDING_EVENTS = ("PreToolUse", "PermissionRequest")
_ENTRY_FIELDS = {"type": _TEXT, "command": _TEXT, "args": _LIST, "timeout": _NUMBER, "statusMessage": _TEXT}


@dataclass(frozen=True)
class Restriction:
    key: str
    file: Path


@dataclass(frozen=True)
class Layer:
    scope: str  # managed, local, project or user
    file: Path
    settings: dict[str, Any]


def hook_restriction(root: Path) -> Restriction | None:
    """What keeps the user's, the project's and a plugin's hooks from running when Claude Code starts in `root`."""
    layers = settings_layers(root)
    for layer in layers:
        value = layer.settings.get(DISABLE_ALL)
        if value is True:
            return Restriction(DISABLE_ALL, layer.file)
        # The file that a team commits can switch hooks off, but cannot overrule a user who has.
        if value is False and layer.scope != "project":
            break
    policy = managed_layer_with(MANAGED_ONLY, layers)
    # A mistyped value counts as true.
    if policy and policy.settings[MANAGED_ONLY] not in (False, "false", None):
        return Restriction(MANAGED_ONLY, policy.file)
    return None


def settings_layers(root: Path) -> list[Layer]:
    """The files that Claude Code loads, strongest first. Policy stands even when a part of it is invalid."""
    layers = []
    for scope, file in settings_files(root):
        settings = read_settings(file)
        if settings is not None and (scope == "managed" or not why_dropped(settings)):
            layers.append(Layer(scope, file, settings))
    return layers


def managed_layer_with(key: str, layers: list[Layer]) -> Layer | None:
    return next((layer for layer in layers if layer.scope == "managed" and key in layer.settings), None)


def settings_files(root: Path) -> list[tuple[str, Path]]:
    """Each scope and file that it looks at, strongest first."""
    local, project = HOST.settings_files["local"], HOST.settings_files["project"]
    files = [("managed", file) for file in managed_files()]
    files += [("local", folder / local) for folder in dict.fromkeys([_main_checkout(root), root])]
    return [*files, ("project", root / project), ("user", Path(HOST.home, HOST.user_file))]


def managed_files() -> list[Path]:
    """Strongest first."""
    folder = MANAGED_FOLDER / "managed-settings.d"
    try:
        names = [name for name in os.listdir(folder) if name.endswith(".json") and not name.startswith(".")]
    except OSError:
        names = []
    return [*(folder / name for name in sorted(names, reverse=True)), MANAGED_FOLDER / "managed-settings.json"]


def read_settings(file: Path) -> dict[str, Any] | None:
    """None for a file that is absent, or holds no JSON object."""
    try:
        if not file.is_file():
            return None
        settings = json.loads(file.read_text("utf-8-sig", "replace").strip() or "{}")
    except (OSError, ValueError, RecursionError):
        return None
    return settings if isinstance(settings, dict) else None


def why_dropped(settings: dict[str, Any]) -> str | None:
    """The wrong value for which Claude Code ignores all of a user's or a project's file."""
    for kind, names in _SETTINGS.items():
        for name in names.split():
            *parents, key = name.split(".")
            holder = table(settings, *parents)
            if key in holder and type(holder[key]) not in _TYPES[kind]:
                return f"`{name}` must be {kind}"
    if any(not isinstance(value, bool | list) for value in settings.get("enabledPlugins", {}).values()):
        return f"each value in `enabledPlugins` must be {_SWITCH}"
    for event in _GUARDING_EVENTS:
        if problem := _event_problem(table(settings, "hooks").get(event, [])):
            return f"in `hooks.{event}`, {problem}"
    return None


def why_skipped(group: dict[str, Any], entry: object) -> str | None:
    """The wrong value for which Claude Code passes over one hook."""
    if not isinstance(group.get("matcher", ""), str):
        return f"`matcher` must be {_TEXT}"
    if not isinstance(entry, dict) or "type" not in entry:
        return "a hook must be an object with a `type`"
    for key, kind in (_ENTRY_FIELDS | {"async": _SWITCH}).items():
        if key in entry and type(entry[key]) not in _TYPES[kind]:
            return f"`{key}` must be {kind}"
    return "`timeout` must be above 0" if entry.get("timeout", 1) <= 0 else None


def _event_problem(groups: object) -> str | None:
    if not isinstance(groups, list) or not all(isinstance(group, dict) for group in groups):
        return "the value must be an array of objects"
    if not all(isinstance(group.get("hooks"), list) for group in groups):
        return "each group needs a `hooks` array"
    for group in groups:
        for entry in group["hooks"]:
            if problem := why_skipped(group, entry):
                return problem
    return None


def _main_checkout(root: Path) -> Path:
    """Its local settings also hold in its subfolders and worktrees."""
    repository = find_worktree(str(root))
    if repository is None:
        return root
    common = Path(repository.common_dir)
    return common.parent if common.name == ".git" else Path(repository.top)
