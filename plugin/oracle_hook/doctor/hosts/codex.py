"""Codex, which must trust both the project and each hook."""

import hashlib
import json
import os
import pwd
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

from oracle_hook.doctor.model import Entry, Finding, Hook, Plugin
from oracle_hook.doctor.settings import dig, entries_under, read_toml, table
from oracle_hook.hosts.base import STOP, TURN_START, Payload
from oracle_hook.hosts.codex import HOST
from oracle_hook.workspace.repository import find_repository

TAKES_BOM, MERGES_IDENTICAL, DEFAULT_SECONDS = False, False, 600

_EVENT_KEYS = {STOP: "stop", TURN_START: "user_prompt_submit"}
_KNOWN_EVENTS = ("Stop", "UserPromptSubmit", "SessionStart", "PreToolUse", "PostToolUse", "PermissionRequest")
_REVIEW = 'Start `codex` in the project, and accept both hooks under "Hooks need review" or /hooks.'


def obstacles(hook: Hook) -> Iterator[Finding]:
    if cause := _why_dropped(hook.settings):
        yield hook.dropped(cause)
    file = _config_file()
    try:
        config = read_toml(file)
        is_trusted = _is_trusted(config, hook.place.root)
        layers = [(file, config)]
        if is_trusted:
            file = hook.place.root / ".codex/config.toml"
            layers.insert(0, (file, read_toml(file)))
    except ValueError as error:
        message = f"Codex cannot load {hook.show(file)}, which is not valid TOML: {error}."
        yield hook.finding("settings_dropped", message, f"Correct that in {hook.show(file)}.")
        return
    switches = [(file, key, dig(each, "features", key)) for file, each in layers for key in ("hooks", "codex_hooks")]
    for file, key, value in [switch for switch in switches if switch[2] is not None][:1]:
        if value is False:
            yield hook.switched_off(f"`{key} = false` is under [features]", file)
    if hook.place.is_in_project and not is_trusted:
        yield hook.untrusted_folder("codex")
    if not cause:
        yield from _hook_trust(hook, table(config, "hooks", "state"))


def trust_key(hook: Hook, handler: str, entry: Entry) -> str:
    source = f"{hook.plugin.name}:hooks/hooks.json" if hook.plugin else hook.file
    return f"{source}:{_EVENT_KEYS[handler]}:{entry.position[0]}:{entry.position[1]}"


def trust_hash(handler: str, entry: Entry) -> str:
    """Codex's own format, which it does not document. A test holds this to the real program."""
    given = {key: entry.values.get(key) for key in ("type", "command", "timeout", "async", "statusMessage")}
    values = {"timeout": DEFAULT_SECONDS, "async": False} | {key: it for key, it in given.items() if it is not None}
    document = {"event_name": _EVENT_KEYS[handler], "hooks": [values]}
    text = json.dumps(document, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + hashlib.sha256(text.encode(errors="replace")).hexdigest()


def _hook_trust(hook: Hook, states: dict[str, Any]) -> Iterator[Finding]:
    events: dict[str, list[str]] = {}
    for handler, (entry, *_) in hook.entries.items():
        state = table(states, trust_key(hook, handler, entry))
        if state.get("enabled") is False:
            events.setdefault("hooks_disabled", []).append(HOST.event_names[handler])
        elif "trusted_hash" not in state:
            events.setdefault("hook_untrusted", []).append(HOST.event_names[handler])
        # For a plugin, Codex also keeps a hash of its files, which is not recomputed here.
        elif state["trusted_hash"] != trust_hash(handler, entry):
            events.setdefault("hook_modified", []).append(HOST.event_names[handler])
    causes = {
        "hooks_disabled": ("you switched it off", "Start `codex`, and switch it on under /hooks."),
        "hook_untrusted": ("you have not trusted it", _REVIEW),
        "hook_modified": ("it has changed or moved since you trusted it", _REVIEW),
    }
    for code, names in events.items():
        cause, fix = causes[code]
        yield hook.finding(code, f"Codex silently skips our hook in {hook.name} ({', '.join(names)}): {cause}.", fix)


def _why_dropped(settings: dict[str, Any]) -> str | None:
    if unknown := sorted(settings.keys() - {"hooks", "description"}):
        return f"the top level may hold only `hooks` and `description`, not `{unknown[0]}`"
    for event in _KNOWN_EVENTS:
        for _, _, entry in entries_under(settings, HOST, event):
            timeout = dig(entry, "timeout")
            if timeout is not None and (type(timeout) is not int or timeout < 0):
                return f"a `timeout` under {event} must be a whole number, without quotes or a decimal point"
            if not isinstance(dig(entry, "type"), str):
                return f"a hook under {event} has no `type`"
    return None


def _is_trusted(config: dict[str, Any], root: Path) -> bool:
    """The folder's own word, or its repository's. Trust in a folder above the repository does not count."""
    repository = find_repository(str(root))
    folders = [str(root), *([repository.top, os.path.dirname(repository.common_dir)] if repository else [])]
    levels = (dig(config, "projects", folder, "trust_level") for folder in folders)
    return next(filter(None, levels), None) == "trusted"


def plugins(root: Path) -> list[Plugin]:
    folder, found = Path(HOST.home, "plugins"), []
    with suppress(ValueError):
        for name, settings in table(read_toml(_config_file()), "plugins").items():
            plugin, _, market = name.partition("@")
            versions = list((folder / "cache" / market / plugin).glob("*/hooks")) if plugin == "oracle-hook" else []
            if versions:
                copy, data = max(versions, key=os.path.getmtime).parent, folder / "data" / f"{plugin}-{market}"
                found.append(Plugin(name, copy, data, dig(settings, "enabled") is not False))
    return found


def payload_fields(session: str) -> Payload:
    return {"session_id": session, "turn_id": session, "permission_mode": "default"}


def shell() -> str:
    """The login shell, whatever SHELL says."""
    with suppress(KeyError):
        login = pwd.getpwuid(os.getuid()).pw_shell
        if login.endswith("sh") and os.access(login, os.X_OK):
            return login
    return "/bin/sh"


def _config_file() -> Path:
    return Path(HOST.home, "config.toml")
