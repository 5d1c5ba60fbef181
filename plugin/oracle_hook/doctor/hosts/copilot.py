"""Copilot CLI."""

import os
import shutil
import time
from collections.abc import Iterator
from pathlib import Path

from oracle_hook.doctor.model import Finding, Hook, Plugin
from oracle_hook.doctor.settings import array, read_json
from oracle_hook.hosts.base import Payload
from oracle_hook.hosts.copilot import HOST
from oracle_hook.workspace.repository import contains

TAKES_BOM, MERGES_IDENTICAL, DEFAULT_SECONDS = False, False, 30

_SWITCH = "disableAllHooks"
# Strongest first. It reads Claude Code's files too. In the user's own settings the switch was seen to do nothing.
_PROJECT_SETTINGS = [
    f"{folder}/settings{kind}.json" for folder in (".github/copilot", ".claude") for kind in (".local", "")
]


def obstacles(hook: Hook) -> Iterator[Finding]:
    if hook.settings.get("version", 1) != 1:
        yield hook.dropped("`version` must be 1")
    if any(type(entry.values.get("timeoutSec", 1)) not in (int, float) for entry, *_ in hook.entries.values()):
        message = f"Copilot CLI skips our entry in {hook.name}: `timeoutSec` must be a number."
        yield hook.finding("entry_dropped", message, hook.reinstall)
    if hook.settings.get(_SWITCH) is True:
        yield hook.switched_off(f"`{_SWITCH}` is true", hook.file)
    root = hook.place.root
    folders = [each for each in array(read_json(Path(HOST.home, "config.json")), "trustedFolders") if _is_path(each)]
    is_trusted = any(contains(os.path.realpath(folder), str(root)) for folder in folders)
    if hook.place.is_in_project and not is_trusted:
        yield hook.untrusted_folder("copilot")
    for name in _PROJECT_SETTINGS if is_trusted or hook.place.is_in_project else ():
        if isinstance(is_off := read_json(root / name).get(_SWITCH), bool):
            yield from [hook.switched_off(f"`{_SWITCH}` is true", root / name)] if is_off else []
            break


def _is_path(value: object) -> bool:
    return isinstance(value, str) and os.path.isabs(value) and "\0" not in value


def plugins(root: Path) -> list[Plugin]:
    return []


def payload_fields(session: str) -> Payload:
    return {"sessionId": session, "timestamp": int(time.time() * 1000)}


def shell() -> str:
    return shutil.which("bash", path=os.defpath) or "/bin/sh"
