"""Finds every registration of the hook for a project, and whether each is whole and has something to start."""

import json
import os
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from oracle_hook.doctor.environment import BARE_PATH
from oracle_hook.errors import Refusal
from oracle_hook.hosts import DEFAULT_HOST, all_hosts, load_host
from oracle_hook.hosts.base import STOP, TURN_START
from oracle_hook.hosts.rules import DoctorFinding, InstalledHook, load_rules
from oracle_hook.hosts.settings import FILE, MAX_SETTINGS_BYTES, PLUGIN, SettingsFile, parse_settings, read_file
from oracle_hook.install.entries import PROGRAM, SCRIPT, EntryFilter, filter_for, read_direct_call
from oracle_hook.install.records import is_opted_in
from oracle_hook.install.script import HookScript, template
from oracle_hook.install.status import all_files
from oracle_hook.json_text import Malformed

_PLUGIN_LAUNCHER = "plugin-hook.sh"
_WITHOUT = {STOP: "nothing is checked", TURN_START: "every turn counts as having changed everything"}


def find_hooks(root: Path) -> tuple[list[InstalledHook], list[DoctorFinding]]:
    """Also those in a file that the host cannot read."""
    hooks: list[InstalledHook] = []
    findings: list[DoctorFinding] = []
    for file in all_files(root):
        if file.scope == PLUGIN:
            if is_opted_in(file):
                _find_plugins(root, hooks, findings)
            continue
        hook = InstalledHook(file)
        try:
            _read(hook, filter_for(file))
        except Refusal as refusal:
            findings.append(hook.finding("settings_unreadable", refusal.message, "Mend that file."))
        if hook.entries or hook.unreadable:
            hooks.append(hook)
    if not hooks and not findings:
        message = "The hook is not registered with any host for this project."
        fix = "Run `oracle-hook install`; `oracle-hook install --help` lists the hosts and scopes."
        findings.append(DoctorFinding("not_installed", message, fix))
    return hooks, findings


def _find_plugins(root: Path, hooks: list[InstalledHook], findings: list[DoctorFinding]) -> None:
    hosts = [host for host in all_hosts() if host.loads_plugin]
    copies = []
    for host in hosts:
        copies += [InstalledHook(SettingsFile(root, host, PLUGIN), plugin) for plugin in load_rules(host).plugins(root)]
    enabled = [hook for hook in copies if hook.plugin and hook.plugin.is_enabled]
    if not copies:
        titles = " nor ".join(host.title for host in hosts)
        message = f"This project is opted in, but neither {titles} has the plugin installed."
        step = load_rules(load_host(DEFAULT_HOST)).plugin_step
        fix = f"Run {step}, or opt out with `oracle-hook uninstall --scope plugin`."
        findings.append(DoctorFinding("plugin_missing", message, fix))
    if not enabled:
        for hook in copies:
            message = f"This project is opted in, but {hook.name} is not enabled in {hook.host.title}."
            fix = f"Enable it in {hook.host.title}'s list of plugins."
            findings.append(hook.finding("plugin_disabled", message, fix))
    for hook in enabled:
        with suppress(Refusal):
            _read(hook, EntryFilter(hook.host, lambda command: _PLUGIN_LAUNCHER in command))
        if hook.entries:
            hooks.append(hook)
        else:
            message = f"The files of {hook.name} are missing or damaged: {hook.path} has no hook of ours."
            findings.append(hook.finding("plugin_missing", message, hook.reinstall))


def _read(hook: InstalledHook, ours: EntryFilter) -> None:
    data = read_file(hook.path, hook.name) or b""
    if len(data) > MAX_SETTINGS_BYTES:
        raise Refusal("settings_malformed", f"{hook.name} was not examined, as it is over the limit of 1 MiB.")
    try:
        hook.settings = parse_settings(data, comments=hook.host.allows_comments, bom=load_rules(hook.host).takes_bom)
    except Malformed as problem:
        hook.unreadable = str(problem) if _mentions_us(hook, data) else None
    hook.entries = ours.find(hook.settings)
    entries = hook.entries.get(STOP) or hook.entries.get(TURN_START)
    if entries and (call := read_direct_call(entries[0].command)):
        hook.workflow_flags = call.workflow_flags


def _mentions_us(hook: InstalledHook, data: bytes) -> bool:
    """A broken file that holds nothing of ours is not our concern."""
    text = data.replace(b"\0", b"").decode(errors="replace")  # UTF-16 too
    root = str(hook.root)
    if hook.file.is_in_project:
        return SCRIPT in text
    return PROGRAM in text and (root in text or json.dumps(root)[1:-1] in text)


def missing_entries(hook: InstalledHook) -> Iterator[DoctorFinding]:
    for handler, event in hook.host.event_names.items():
        if handler not in hook.entries:
            loss = "a pause holds at once" if hook.workflow_flags and handler == TURN_START else _WITHOUT[handler]
            message = f"There is no {event} entry of ours in {hook.name}, so {loss}."
            yield hook.finding("entry_missing", message, hook.reinstall)


def missing_tool(hook: InstalledHook) -> DoctorFinding | None:
    """For an entry that names the program. Whether a script finds it shows only when the script runs."""
    for entry, *_ in hook.entries.values():
        call = read_direct_call(entry.command)
        if call and not shutil.which(call.program, path=BARE_PATH):
            message = f"Our entry in {hook.name} runs {call.program}, which is not found under PATH={BARE_PATH}."
            return hook.finding("tool_missing", message, hook.reinstall)
    return None


def script_finding(root: Path, hook: InstalledHook) -> tuple[DoctorFinding | None, bool]:
    """`hook` is one that runs the script. Also says whether it is worth sending a payload to, and safe."""
    afresh = f"Delete it, and run {hook.command('install')}."
    try:
        script = HookScript(root)
    except Refusal as refusal:
        return DoctorFinding("script_broken", refusal.message, afresh), False
    if problems := script.problems():
        return DoctorFinding("script_broken", problems[0], afresh), False
    if script.content is None:
        return DoctorFinding("script_missing", f"{SCRIPT} is missing, so nothing is checked.", hook.reinstall), False
    if b"\r\n" in script.content:
        fix = f"{hook.reinstall} If git converts it, add `*.sh text eol=lf` to .gitattributes."
        return DoctorFinding("script_broken", f"{SCRIPT} has CRLF line endings, which a shell cannot run.", fix), False
    # servo's script would run the checks itself.
    calls_us = PROGRAM.encode() in script.content
    if script.is_edited and not calls_us:
        return DoctorFinding("script_broken", f"{SCRIPT} has been edited, and does not call {PROGRAM}.", afresh), False
    if not script.is_edited and script.content != template():
        return DoctorFinding("script_outdated", f"{SCRIPT} is from an earlier version.", hook.reinstall), calls_us
    if not os.access(root / SCRIPT, os.X_OK):
        fix = f"Run `chmod +x {SCRIPT}`, and commit that."
        return DoctorFinding("script_not_executable", f"{SCRIPT} is not executable.", fix), True
    return None, True


def double_registrations(hooks: list[InstalledHook]) -> Iterator[DoctorFinding]:
    """`hooks` are those that their hosts do run."""
    for host in all_hosts():
        usual = [hook for hook in hooks if hook.host is host and hook.file.scope != FILE]
        given = [hook for hook in hooks if hook.host is host and hook.file.scope == FILE]
        # A session is started with one settings file at most.
        runs = [(entry.command, hook) for hook in usual + given[:1] for entry in hook.entries.get(STOP, [])]
        if load_rules(host).merges_identical:
            runs = list({(command, hook.plugin): (command, hook) for command, hook in runs}.values())
        if len(runs) > 1:
            first, last = runs[0][1], runs[-1][1]
            places = " and ".join(dict.fromkeys(hook.name for _, hook in runs))
            message = f"{host.title} starts the hook {len(runs)} times at each stop, from {places}."
            fix = first.reinstall if first is last else f"Keep one; for example, run {last.command('uninstall')}."
            yield first.finding("double_registration", message, fix)
