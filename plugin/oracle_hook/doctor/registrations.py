"""Finds every registration of the hook for a project, including those in a file that the host cannot read."""

import json
from pathlib import Path

from oracle_hook.doctor.hosts import RULES
from oracle_hook.doctor.model import Entry, Finding, Hook
from oracle_hook.doctor.settings import entries_under, parse_settings
from oracle_hook.errors import Refusal
from oracle_hook.hosts import load_host
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.direct import PROGRAM
from oracle_hook.install.entries import Registration, registration_of
from oracle_hook.install.json_tree import Malformed
from oracle_hook.install.known_places import all_places
from oracle_hook.install.opt_in import is_opted_in
from oracle_hook.install.place import MAX_SETTINGS_BYTES, PLUGIN, Place, read_file

_PLUGIN_LAUNCHER = "plugin-hook.sh"


def find_hooks(root: Path) -> tuple[list[Hook], list[Finding]]:
    hooks: list[Hook] = []
    findings: list[Finding] = []
    for place in all_places(root):
        if place.scope == PLUGIN:
            if is_opted_in(place):
                _find_plugins(root, hooks, findings)
            continue
        try:
            hook = _read(Hook(place), registration_of(place))
        except Refusal as refusal:
            findings.append(Finding("settings_unreadable", refusal.message, "Mend that file.", place.host.name))
            continue
        hooks += [hook] if hook.entries or hook.unreadable else []
    if not hooks and not findings:
        fix = "Run `oracle-hook install`; `oracle-hook install --help` lists the hosts and scopes."
        findings.append(Finding("not_installed", "The hook is not registered with any host for this project.", fix))
    return hooks, findings


def _find_plugins(root: Path, hooks: list[Hook], findings: list[Finding]) -> None:
    places = [Place(root, load_host(name), PLUGIN) for name in RULES]
    copies = [Hook(place, plugin) for place in places for plugin in RULES[place.host.name].plugins(root)]
    enabled = [hook for hook in copies if hook.plugin and hook.plugin.is_enabled]
    for hook in enabled:
        try:
            _read(hook, Registration(hook.host, lambda command: _PLUGIN_LAUNCHER in command))
        except Refusal as refusal:
            hook.unreadable = refusal.message
        if hook.entries:
            hooks.append(hook)
        else:
            message = f"The files of {hook.name} are missing or damaged: {hook.file} has no hook of ours."
            findings.append(hook.finding("plugin_missing", message, hook.reinstall))
    for hook in [] if enabled else copies:
        message = f"This project is opted in, but {hook.name} is not enabled in {hook.host.title}."
        findings.append(hook.finding("plugin_disabled", message, f"Enable it in {hook.host.title}'s list of plugins."))
    if not copies:
        message = "This project is opted in, but neither Claude Code nor Codex has the plugin installed."
        fix = (
            "Run `claude plugin marketplace add PATH_OR_GIT_URL` and `claude plugin install oracle-hook@oracle-hook`, "
            "or opt out with `oracle-hook uninstall --scope plugin`."
        )
        findings.append(Finding("plugin_missing", message, fix))


def _read(hook: Hook, registration: Registration) -> Hook:
    data, rules = read_file(hook.file, hook.name) or b"", RULES[hook.host.name]
    if len(data) > MAX_SETTINGS_BYTES:
        raise Refusal("settings_malformed", f"{hook.name} was not examined, as it is over the limit of 1 MiB.")
    try:
        hook.settings = parse_settings(data, comments=hook.host.allows_comments, bom=rules.TAKES_BOM)
    except Malformed as problem:
        hook.unreadable = str(problem) if _mentions_us(hook, data) else None
        return hook
    for handler, event in hook.host.event_names.items():
        for position, group, values in entries_under(hook.settings, hook.host, event):
            if registration.holds(values):
                entry = Entry(values, registration.command_of(values) or "", group, position)
                hook.entries.setdefault(handler, []).append(entry)
    return hook


def _mentions_us(hook: Hook, data: bytes) -> bool:
    """A broken file that holds nothing of ours is not our concern."""
    text = data.replace(b"\0", b"").decode(errors="replace")  # UTF-16 too
    root = str(hook.place.root)
    if hook.place.is_in_project:
        return SCRIPT in text
    return PROGRAM in text and (root in text or json.dumps(root)[1:-1] in text)
