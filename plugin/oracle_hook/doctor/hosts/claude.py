"""Claude Code."""

from collections.abc import Iterator
from pathlib import Path

from oracle_hook.doctor.model import Finding, Hook, Plugin
from oracle_hook.doctor.settings import array, dig, read_json, table
from oracle_hook.hosts import claude_policy as policy
from oracle_hook.hosts.base import Payload
from oracle_hook.hosts.claude import HOST

TAKES_BOM, MERGES_IDENTICAL, DEFAULT_SECONDS = True, True, 600

_PLUGINS_ONLY = "strictPluginOnlyCustomization"


def obstacles(hook: Hook) -> Iterator[Finding]:
    if cause := policy.why_dropped(hook.settings):
        yield hook.dropped(cause)
    for handler, (entry, *_) in hook.entries.items():
        ours = f"our {HOST.event_names[handler]} entry in {hook.name}"
        if cause := policy.why_skipped(entry.group, entry.values):
            yield hook.finding(
                "entry_dropped", f"Claude Code skips {ours}: {cause}.", f"Correct that in {hook.show(hook.file)}."
            )
        elif keys := [key for key in ("if", "async") if entry.values.get(key)]:
            message = f"With `{keys[0]}` set, Claude Code does not wait for an answer from {ours}."
            yield hook.finding("entry_dropped", message, f"Remove `{keys[0]}` from that entry.")
    yield from _switches(hook)


def _switches(hook: Hook) -> Iterator[Finding]:
    layers = policy.settings_layers(hook.place.root)
    managed = policy.managed_files()
    if restriction := policy.hook_restriction(hook.place.root):
        is_managed = restriction.file in managed
        setting = f"`{restriction.key}` is true"
        yield (_by_policy if is_managed else Hook.switched_off)(hook, setting, restriction.file)
    strict = next((layer for layer in layers if layer.scope == "managed" and _PLUGINS_ONLY in layer.settings), None)
    is_strict = strict and (strict.settings[_PLUGINS_ONLY] is True or "hooks" in array(strict.settings, _PLUGINS_ONLY))
    if strict and is_strict and not hook.plugin:
        yield _by_policy(hook, f"`{_PLUGINS_ONLY}` allows only plugins' hooks", strict.file)
    for file in managed:
        if file.is_file() and policy.read_settings(file) is None:
            yield _by_policy(hook, "there is no JSON object to read", file)
    off = next((layer for layer in layers if "ORACLE_HOOK_OFF" in table(layer.settings, "env")), None)
    if off and str(off.settings["env"]["ORACLE_HOOK_OFF"]) == "1":
        message = f"`env` in {hook.show(off.file)} sets ORACLE_HOOK_OFF=1, so the hook does nothing in Claude Code."
        yield hook.finding("switched_off", message, "Remove that variable.")


def _by_policy(hook: Hook, setting: str, file: Path) -> Finding:
    message = f"Managed policy keeps Claude Code from running our hook: {setting} in {file}."
    return hook.finding("managed_policy", message, "Ask whoever manages this machine to change that file.")


def plugins(root: Path) -> list[Plugin]:
    folder, layers = Path(HOST.home, "plugins"), policy.settings_layers(root)
    found = []
    for name, installs in table(read_json(folder / "installed_plugins.json"), "plugins").items():
        plugin, _, market = name.partition("@")
        here = [each for each in array(installs) if dig(each, "projectPath") in (None, str(root))]
        if plugin != "oracle-hook" or not here:
            continue
        # A marketplace in a local folder is used where it lies, and not through the copy.
        source = table(read_json(folder / "known_marketplaces.json"), market, "source")
        local = Path(str(source.get("path")), str(dig(here[0], "entryDeclarations", "relativeSource") or "."))
        is_local = source.get("source") == "directory" and (local / "hooks/hooks.json").is_file()
        switches = (dig(layer.settings, "enabledPlugins", name) for layer in layers)
        is_enabled = bool(next((switch for switch in switches if switch is not None), False))
        copy = local if is_local else Path(str(dig(here[0], "installPath")))
        found.append(Plugin(name, copy, folder / "data" / f"{plugin}-{market}", is_enabled))
    return found


def payload_fields(session: str) -> Payload:
    return {"session_id": session, "prompt_id": session, "permission_mode": "default"}


def shell() -> str:
    return "/bin/sh"
