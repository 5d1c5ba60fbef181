"""Claude Code's reasons to pass over a hook, and where it keeps plugins."""

from collections.abc import Iterator
from pathlib import Path

from oracle_hook.hosts.base import Payload
from oracle_hook.hosts.claude import HOST, policy
from oracle_hook.hosts.rules import DoctorFinding, HostRules, InstalledHook, InstalledPlugin, common_fields
from oracle_hook.hosts.settings import array, dig, read_json, table

_PLUGINS_ONLY = "strictPluginOnlyCustomization"


class ClaudeRules(HostRules):
    takes_bom = True
    merges_identical = True
    plugin_step = "`claude plugin marketplace add PATH_OR_GIT_URL` and `claude plugin install oracle-hook@oracle-hook`"

    def obstacles(self, hook: InstalledHook) -> Iterator[DoctorFinding]:
        if cause := policy.why_dropped(hook.settings):
            yield hook.dropped(cause)
        yield from _skipped_entries(hook)
        yield from _switches(hook)

    def sample_payload(self, handler: str, session: str, cwd: str) -> Payload:
        fields = {"session_id": session, "prompt_id": session, "permission_mode": "default"}
        return {"hook_event_name": HOST.event_names[handler], **fields, **common_fields(handler, cwd)}

    def plugins(self, root: Path) -> list[InstalledPlugin]:
        folder, found = Path(HOST.home, "plugins"), []
        for name, installs in table(read_json(folder / "installed_plugins.json"), "plugins").items():
            plugin, _, market = name.partition("@")
            here = [each for each in array(installs) if dig(each, "projectPath") in (None, str(root))]
            if plugin == "oracle-hook" and here:
                source = table(read_json(folder / "known_marketplaces.json"), market, "source")
                data_folder = folder / "data" / f"{plugin}-{market}"
                found.append(InstalledPlugin(name, _plugin_folder(here[0], source), data_folder, _is_on(name, root)))
        return found

    def shell(self) -> str:
        return "/bin/sh"


def _skipped_entries(hook: InstalledHook) -> Iterator[DoctorFinding]:
    for handler, (entry, *_) in hook.entries.items():
        ours = f"our {HOST.event_names[handler]} entry in {hook.name}"
        if cause := policy.why_skipped(entry.group, entry.values):
            fix = f"Correct that in {hook.show(hook.path)}."
            yield hook.finding("entry_dropped", f"Claude Code skips {ours}: {cause}.", fix)
        elif keys := [key for key in ("if", "async") if entry.values.get(key)]:
            message = f"With `{keys[0]}` set, Claude Code does not wait for an answer from {ours}."
            yield hook.finding("entry_dropped", message, f"Remove `{keys[0]}` from that entry.")


def _switches(hook: InstalledHook) -> Iterator[DoctorFinding]:
    layers, managed = policy.settings_layers(hook.root), policy.managed_files()
    if restriction := policy.hook_restriction(hook.root):
        setting = f"`{restriction.key}` is true"
        if restriction.file in managed:
            yield _by_policy(hook, setting, restriction.file)
        else:
            yield hook.switched_off(setting, restriction.file)
    strict = policy.managed_layer_with(_PLUGINS_ONLY, layers)
    if strict and not hook.plugin:
        locked = strict.settings[_PLUGINS_ONLY]
        if locked is True or "hooks" in array(locked):
            yield _by_policy(hook, f"`{_PLUGINS_ONLY}` allows only plugins' hooks", strict.file)
    for file in managed:
        if file.is_file() and policy.read_settings(file) is None:
            yield _by_policy(hook, "there is no JSON object to read", file)
    off = next((layer for layer in layers if "ORACLE_HOOK_OFF" in table(layer.settings, "env")), None)
    if off and str(off.settings["env"]["ORACLE_HOOK_OFF"]) == "1":
        message = f"`env` in {hook.show(off.file)} sets ORACLE_HOOK_OFF=1, so the hook does nothing in Claude Code."
        yield hook.finding("switched_off", message, "Remove that variable.")


def _by_policy(hook: InstalledHook, setting: str, file: Path) -> DoctorFinding:
    message = f"Managed policy keeps Claude Code from running our hook: {setting} in {file}."
    return hook.finding("managed_policy", message, "Ask whoever manages this machine to change that file.")


def _plugin_folder(install: object, source: Payload) -> Path:
    """A marketplace in a local folder is used where it lies, and not through the copy."""
    local = Path(str(source.get("path")), str(dig(install, "entryDeclarations", "relativeSource") or "."))
    if source.get("source") == "directory" and (local / "hooks/hooks.json").is_file():
        return local
    return Path(str(dig(install, "installPath")))


def _is_on(plugin: str, root: Path) -> bool:
    for layer in policy.settings_layers(root):
        if (switch := dig(layer.settings, "enabledPlugins", plugin)) is not None:
            return bool(switch)
    return False


RULES = ClaudeRules()
