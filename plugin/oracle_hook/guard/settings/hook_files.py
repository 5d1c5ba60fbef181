"""The files that make the host call us. Seen only while some registration still gets the hook to run."""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from oracle_hook.guard.settings import shell
from oracle_hook.guard.settings.edit import Edit
from oracle_hook.guard.settings.loss import Loss
from oracle_hook.guard.settings.pair import Pair, number
from oracle_hook.guard.settings.tree import Table, Tree, Unreadable, section, sections

_SCRIPT = ".servo/hooks/meta-judge.sh"
_SETTINGS = (
    ".claude/settings.json",
    ".claude/settings.local.json",
    ".codex/hooks.json",
    ".gemini/settings.json",
    ".github/hooks/oracle-hook.json",
)
_SWITCHES = ("ORACLE_HOOK_OFF", "ORACLE_HOOK_BIN", "ORACLE_HOOK_DATA_DIR", "SERVO_META_JUDGE_GATE_TIMEOUT")
_VERSION = re.compile(r"# oracle-hook shim, version (\d{1,6})")


def hook_losses(edit: Edit) -> Iterator[Loss]:
    if _SCRIPT in edit.changes and edit.old.has(_SCRIPT):
        yield from _script_losses(edit)
    if not any(path in edit.changes for path in _SETTINGS):
        return
    for path in _SETTINGS:
        if path not in edit.changes:
            continue
        pair = Pair(edit, path, _settings(edit.old, path), _settings(edit.new, path))
        yield from pair.stays_off("disableAllHooks")
        env = pair.inside("env")
        for name in _SWITCHES:
            if env.new.get(name) not in (None, "", "0", env.old.get(name)):
                yield env.loss(name, f"is now `{env.new[name]}`", name != _SWITCHES[-1])
        siblings = [other for other in _SETTINGS if other.split("/")[0] == path.split("/")[0]]
        now = {event: entry for other in siblings for event, entry in _our_entries(_settings(edit.new, other))}
        for event, entry in _our_entries(pair.old):
            if event not in now:
                yield Loss(path, "entry", "the entry that runs oracle-hook was removed or can no longer be read")
            elif now[event].get("command") != entry.get("command"):
                yield Loss(path, "command", "the command that runs oracle-hook was changed", _is_cut_off(now[event]))
            elif now[event].get("async") and not entry.get("async"):
                yield Loss(path, "async", "oracle-hook now runs in the background, where it cannot block")
            elif (number(now[event].get("timeout")) or 1e9) < (number(entry.get("timeout")) or 0):
                yield Loss(path, "timeout", "the time that the host gives oracle-hook was cut")


def _script_losses(edit: Edit) -> Iterator[Loss]:
    if not edit.new.has(_SCRIPT):
        yield Loss(_SCRIPT, "file", "the hook's script was deleted")
        return
    old, new = edit.old.text(_SCRIPT), edit.new.text(_SCRIPT)
    if shell.parse(old) != shell.parse(new):
        was, now = (int(found[1]) if (found := _VERSION.search(text)) else 0 for text in (old, new))
        yield Loss(_SCRIPT, "file", "the hook's script was " + ("upgraded" if now > was else "edited"), now <= was)


def _settings(tree: Tree, path: str) -> Table:
    try:
        return tree.json(path)
    except Unreadable:
        return {}


def _our_entries(settings: Table) -> Iterator[tuple[str, Table]]:
    for event, groups in section(settings, "hooks").items():
        for group in sections(groups):
            for entry in sections(group.get("hooks")) or [group]:
                if re.search(r"meta-judge\.sh|oracle-hook\b", _command(entry)):
                    yield event, entry


def _command(entry: Mapping[str, Any]) -> str:
    return str(entry.get("command") or entry.get("bash") or "")


def _is_cut_off(entry: Table) -> bool:
    """True when the command can no longer reach us, or throws our reply away."""
    command = _command(entry)
    reached = " ".join(word for part in shell.parse(command) for word in part.words)
    is_silenced = re.search(r"(?<![2>])>\s?/dev/null|ORACLE_HOOK_OFF=1", command)
    return bool(is_silenced) or not re.search(r"meta-judge\.sh|oracle-hook\b", reached)
