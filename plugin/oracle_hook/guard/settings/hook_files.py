"""The files that make the host call us. Seen only while some registration still gets the hook to run."""

import re
from collections.abc import Iterator

from oracle_hook.commands import shell
from oracle_hook.folder import Table, UnreadableFile, section
from oracle_hook.hosts import all_hosts
from oracle_hook.hosts.base import Host
from oracle_hook.hosts.settings import HookEntry, entries_under
from oracle_hook.settings import Loss, Pair
from oracle_hook.settings.edit import Edit, EditSide

_SCRIPT = ".servo/hooks/meta-judge.sh"
_SWITCHES = ("ORACLE_HOOK_OFF", "ORACLE_HOOK_BIN", "ORACLE_HOOK_DATA_DIR", "SERVO_META_JUDGE_GATE_TIMEOUT")
_CALLS_US = re.compile(r"meta-judge\.sh|oracle-hook\b")
_VERSION = re.compile(r"# oracle-hook shim, version (\d{1,6})")


def hook_losses(edit: Edit) -> Iterator[Loss]:
    if _SCRIPT in edit.changes and edit.old.has(_SCRIPT):
        yield from _script_losses(edit)
    for host in all_hosts():
        for path in host.settings_files.values():
            if path in edit.changes:
                pair = Pair(edit, path, _settings(edit.old, path), _settings(edit.new, path))
                yield from _switch_losses(host, pair)
                yield from _entry_losses(host, pair)


def _switch_losses(host: Host, pair: Pair) -> Iterator[Loss]:
    yield from pair.stays_off(host.off_switch)
    env = pair.inside("env")
    for name in _SWITCHES:
        if env.new.get(name) not in (None, "", "0", env.old.get(name)):
            yield env.loss(name, f"is now `{env.new[name]}`", name != _SWITCHES[-1])


def _entry_losses(host: Host, pair: Pair) -> Iterator[Loss]:
    now: dict[str, HookEntry] = {}
    for path in host.settings_files.values():  # an entry may move from one of the host's files to another
        now.update(_our_entries(host, _settings(pair.edit.new, path)))
    for event, old in _our_entries(host, pair.old):
        new = now.get(event)
        if new is None:
            yield Loss(pair.path, "entry", "the entry that runs oracle-hook was removed or can no longer be read")
        elif new.command != old.command:
            yield Loss(pair.path, "command", "the command that runs oracle-hook was changed", _is_cut_off(new.command))
        elif new.values.get("async") and not old.values.get("async"):
            yield Loss(pair.path, "async", "oracle-hook now runs in the background, where it cannot block")
        elif host.seconds_allowed(new.values) < host.seconds_allowed(old.values):
            yield Loss(pair.path, "timeout", "the time that the host gives oracle-hook was cut")


def _script_losses(edit: Edit) -> Iterator[Loss]:
    if not edit.new.has(_SCRIPT):
        yield Loss(_SCRIPT, "file", "the hook's script was deleted")
        return
    old, new = edit.old.text(_SCRIPT), edit.new.text(_SCRIPT)
    if shell.parse(old) != shell.parse(new):
        is_upgrade = _version(new) > _version(old)
        yield Loss(_SCRIPT, "file", f"the hook's script was {'upgraded' if is_upgrade else 'edited'}", not is_upgrade)


def _version(script: str) -> int:
    found = _VERSION.search(script)
    return int(found[1]) if found else 0


def _settings(tree: EditSide, path: str) -> Table:
    try:
        return tree.json(path)
    except UnreadableFile:
        return {}


def _our_entries(host: Host, settings: Table) -> Iterator[tuple[str, HookEntry]]:
    for event in section(settings, "hooks"):
        for entry in entries_under(settings, host, event):
            if _CALLS_US.search(entry.command):
                yield event, entry


def _is_cut_off(command: str) -> bool:
    """True when the command can no longer reach us, or throws our reply away."""
    reached = " ".join(word for part in shell.parse(command) for word in part.words)
    is_silenced = re.search(r"(?<![2>])>\s?/dev/null|ORACLE_HOOK_OFF=1", command)
    return bool(is_silenced) or not _CALLS_US.search(reached)
