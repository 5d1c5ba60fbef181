"""Gemini CLI."""

import os
import shutil
import sys
from collections.abc import Iterator
from pathlib import Path

from oracle_hook.doctor.model import Finding, Hook, Plugin
from oracle_hook.doctor.settings import array, dig, read_json
from oracle_hook.hosts.base import Payload
from oracle_hook.hosts.gemini import HOST
from oracle_hook.workspace.repository import contains

TAKES_BOM, MERGES_IDENTICAL, DEFAULT_SECONDS = False, True, 60

_SYSTEM_FOLDER = "/Library/Application Support/GeminiCli" if sys.platform == "darwin" else "/etc/gemini-cli"


def obstacles(hook: Hook) -> Iterator[Finding]:
    root, user = hook.place.root, Path(HOST.home, HOST.user_file)
    system = Path(os.environ.get("GEMINI_CLI_SYSTEM_SETTINGS_PATH") or f"{_SYSTEM_FOLDER}/settings.json")
    defaults = Path(os.environ.get("GEMINI_CLI_SYSTEM_DEFAULTS_PATH") or system.with_name("system-defaults.json"))
    asks = (dig(read_json(file), "security", "folderTrust", "enabled") for file in (system, user, defaults))
    is_trusted = _is_trusted(root, user.parent, next((each for each in asks if each is not None), True))
    if hook.place.is_in_project and not is_trusted:
        yield hook.untrusted_folder("gemini")
    project = [root / HOST.settings_files["project"]] if is_trusted or hook.place.is_in_project else []
    layers = [(file, read_json(file).get("hooksConfig")) for file in (system, *project, user, defaults)]
    for file, config in [layer for layer in layers if dig(layer[1], "enabled") is not None][:1]:
        if dig(config, "enabled") is False:
            yield hook.switched_off("`hooksConfig.enabled` is false", file)
    names = [entry.values.get("name") or entry.command for entry, *_ in hook.entries.values()]
    for file, config in layers:  # these lists add up
        if any(name in array(config, "disabled") for name in names):
            yield hook.switched_off("`hooksConfig.disabled` names it", file)


def _is_trusted(root: Path, user_folder: Path, asks_for_trust: object) -> bool:
    if (word := os.environ.get("GEMINI_CLI_TRUST_WORKSPACE")) in ("true", "false"):
        return word == "true"
    if not asks_for_trust:
        return True
    rules = read_json(Path(os.environ.get("GEMINI_CLI_TRUSTED_FOLDERS_PATH") or user_folder / "trustedFolders.json"))
    for folder in sorted(rules, key=len, reverse=True):
        covered = os.path.dirname(folder) if rules[folder] == "TRUST_PARENT" else folder
        if "\0" not in covered and contains(os.path.realpath(covered), str(root)):
            return rules[folder] in ("TRUST_FOLDER", "TRUST_PARENT")
    return False


def plugins(root: Path) -> list[Plugin]:
    return []


def payload_fields(session: str) -> Payload:
    return {"session_id": session, "timestamp": "2000-01-01T00:00:00.000Z"}


def shell() -> str:
    return shutil.which("bash", path=os.defpath) or "/bin/sh"
