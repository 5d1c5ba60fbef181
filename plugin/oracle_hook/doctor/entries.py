"""Whether our entries are whole, and whether what they start is there."""

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from oracle_hook.doctor.environment import BARE_PATH
from oracle_hook.doctor.hosts import RULES
from oracle_hook.doctor.model import Finding, Hook
from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import STOP, TURN_START
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.direct import PROGRAM, read_direct_call
from oracle_hook.install.place import FILE
from oracle_hook.install.script import Script, template
from oracle_hook.install.warnings import script_warnings

_WITHOUT = {STOP: "nothing is checked", TURN_START: "every turn counts as having changed everything"}


def missing_entries(hook: Hook) -> Iterator[Finding]:
    for handler, event in hook.host.event_names.items():
        if handler not in hook.entries:
            loss = "a pause holds at once" if hook.workflow_flags and handler == TURN_START else _WITHOUT[handler]
            message = f"There is no {event} entry of ours in {hook.name}, so {loss}."
            yield hook.finding("entry_missing", message, hook.reinstall)


def missing_tool(hook: Hook) -> Finding | None:
    """For an entry that names the program. Whether a script finds it shows only when the script runs."""
    for entry, *_ in hook.entries.values():
        call = read_direct_call(entry.command)
        if call and not shutil.which(call.program, path=BARE_PATH):
            message = f"Our entry in {hook.name} runs {call.program}, which is not found under PATH={BARE_PATH}."
            return hook.finding("tool_missing", message, hook.reinstall)
    return None


def script_finding(root: Path, hook: Hook) -> tuple[Finding | None, bool]:
    """`hook` is one that runs the script. Also says whether it is worth sending a payload to, and safe."""
    afresh = f"Delete it, and run {hook.command('install')}."
    try:
        script = Script(root)
    except Refusal as refusal:
        return Finding("script_broken", refusal.message, afresh), False
    if problems := script_warnings(script):
        return Finding("script_broken", problems[0], afresh), False
    if script.content is None:
        return Finding("script_missing", f"{SCRIPT} is missing, so nothing is checked.", hook.reinstall), False
    if b"\r\n" in script.content:
        fix = f"{hook.reinstall} If git converts it, add `*.sh text eol=lf` to .gitattributes."
        return Finding("script_broken", f"{SCRIPT} has CRLF line endings, which a shell cannot run.", fix), False
    # servo's script would run the checks itself.
    calls_us = PROGRAM.encode() in script.content
    if script.is_edited and not calls_us:
        return Finding("script_broken", f"{SCRIPT} has been edited, and does not call {PROGRAM}.", afresh), False
    if not script.is_edited and script.content != template():
        return Finding("script_outdated", f"{SCRIPT} is from an earlier version.", hook.reinstall), calls_us
    if not os.access(root / SCRIPT, os.X_OK):
        fix = f"Run `chmod +x {SCRIPT}`, and commit that."
        return Finding("script_not_executable", f"{SCRIPT} is not executable.", fix), True
    return None, True


def double_registrations(hooks: list[Hook]) -> Iterator[Finding]:
    """`hooks` are those that their hosts do run."""
    for name, rules in RULES.items():
        ours = [hook for hook in hooks if hook.host.name == name]
        # A session is started with one settings file at most.
        given = [hook for hook in ours if hook.place.scope == FILE]
        ours = [hook for hook in ours if hook.place.scope != FILE] + given[:1]
        runs = [(entry.command, hook) for hook in ours for entry in hook.entries.get(STOP, [])]
        if rules.MERGES_IDENTICAL:
            runs = list({(command, hook.plugin): (command, hook) for command, hook in runs}.values())
        if len(runs) > 1:
            first, last = runs[0][1], runs[-1][1]
            places = " and ".join(dict.fromkeys(hook.name for _, hook in runs))
            message = f"{first.host.title} starts the hook {len(runs)} times at each stop, from {places}."
            fix = first.reinstall if first is last else f"Keep one; for example, run {last.command('uninstall')}."
            yield first.finding("double_registration", message, fix)
