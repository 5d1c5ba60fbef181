"""The entries that we want in a settings file, and how to tell ours from the user's.

An entry in a project's file is committed, so it holds no path of one machine: it finds the project's script, and runs
that. An entry in a file outside the project is direct: it names the tool and the project by absolute path. Both kinds
always exit 0. A host may trust an entry by its hash, so a change to either makes every user trust it again.
"""

import json
import os
import re
import shlex
import shutil
import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.hosts.base import STOP, TURN_START, Host, Payload
from oracle_hook.hosts.settings import HookEntry, SettingsFile, command_of, entries_under
from oracle_hook.validation import schema_problem

PROGRAM = "oracle-hook"
SCRIPT = ".servo/hooks/meta-judge.sh"
TURN_START_SECONDS = 30

_SCRIPT_FAILED = f"oracle-hook: {SCRIPT} is missing or broken, so nothing was checked. Run `oracle-hook install`."
_PATH = re.escape(SCRIPT)
_HANDLER = f"(?:{STOP}|{TURN_START})"


def script_entries(host: Host, stop_seconds: int) -> dict[str, Payload]:
    """The host's name for each event -> our entry."""

    def entry(handler: str, seconds: int) -> Payload:
        return host.settings_entry(handler, script_command(host, handler, seconds), seconds)

    return _validated(host, entry(STOP, stop_seconds), entry(TURN_START, TURN_START_SECONDS))


def direct_entries(host: Host, stop_seconds: int, root: Path, flags: Sequence[str]) -> dict[str, Payload]:
    words = ["--host", host.name, "--workspace", str(root), *flags]
    stop = _direct_entry(host, STOP, [*words, "--host-timeout", str(stop_seconds)], stop_seconds)
    return _validated(host, stop, _direct_entry(host, TURN_START, words, TURN_START_SECONDS))


def _validated(host: Host, stop: Payload, turn_start: Payload) -> dict[str, Payload]:
    entries = {host.event_names[STOP]: stop, host.event_names[TURN_START]: turn_start}
    for event, entry in entries.items():
        if problem := schema_problem(f"{host.name}-entry", entry):
            raise ValueError(f"our {event} entry is invalid: {problem}")
    return entries


def script_command(host: Host, handler: str, timeout_seconds: int) -> str:
    command = f'cd "${{{host.project_variable}:-.}}" 2>/dev/null; ' if host.follows_agent else ""
    # The session may have begun in a subfolder, so climb, but never out of the repository.
    command += f"s={SCRIPT}; until [ -f $s ] || [ -d .git ] || [ . -ef .. ]; do cd .. || break; done; "
    call = f"$([ -x $s ] || echo sh) $s {handler} --host {host.name}"
    if handler == STOP:
        notice = shlex.quote(json.dumps(host.stop_reply(None, _SCRIPT_FAILED, as_context=False)))
        command += f'{call} --host-timeout {timeout_seconds} 2>/dev/null || [ "$ORACLE_HOOK_OFF" = 1 ] || echo {notice}'
    else:
        # A script that knows only Stop, as servo's does, would answer a prompt with a block, which drops the prompt.
        command += f"grep -qs turn-start $s && {call} 2>/dev/null || true"
    if host.expands_variables:  # it would put a user's own `s` in the place of ours
        command = command.replace("$s", "$oracle_hook_script").replace("s=", "oracle_hook_script=", 1)
    return command if host.uses_sh else f"sh -c {shlex.quote(command)} || true"


def _direct_entry(host: Host, handler: str, words: list[str], seconds: int) -> Payload:
    # The one in our own environment has a path that outlives upgrades.
    found = shutil.which(PROGRAM, path=os.path.dirname(sys.executable)) or shutil.which(PROGRAM)
    if found is None:
        raise Refusal("program_missing", f"The `{PROGRAM}` program was not found; put its folder on PATH.")
    program = os.path.abspath(found)
    if host.has_exec_form:
        return host.settings_entry(handler, program, seconds) | {"args": [handler, *words]}
    command = shlex.join([program, handler, *words])
    if host.expands_variables:
        command = command.replace("$", "$''")  # the same word to the shell, but no longer a variable to the host
    # Some hosts read "command not found" as a block, and would loop for ever once the tool has gone.
    return host.settings_entry(handler, f"{command} 2>/dev/null || true", seconds)


@dataclass(frozen=True)
class EntryFilter:
    """Which entries in one host's file are ours."""

    host: Host
    is_our_command: Callable[[str], bool]

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(self.host.event_names.values())

    def holds(self, entry: object) -> bool:
        return self.is_our_command(command_of(self.host, entry))

    def find(self, settings: object) -> dict[str, list[HookEntry]]:
        """By handler. One that has no entry is left out."""
        found: dict[str, list[HookEntry]] = {}
        for handler, event in self.host.event_names.items():
            for entry in entries_under(settings, self.host, event):
                if self.is_our_command(entry.command):
                    found.setdefault(handler, []).append(entry)
        return found


def script_filter(host: Host) -> EntryFilter:
    return EntryFilter(host, partial(runs_our_script, host))


def filter_for(file: SettingsFile, any_workspace: bool = False) -> EntryFilter:
    def is_our_direct_call(command: str) -> bool:
        call = read_direct_call(command)
        return call is not None and (any_workspace or call.workspace == str(file.root))

    return script_filter(file.host) if file.is_in_project else EntryFilter(file.host, is_our_direct_call)


def runs_our_script(host: Host, command: str) -> bool:
    """True for any version's spelling of our command, and for servo's; false for one that only mentions the script."""
    if SCRIPT not in command:
        return False
    words = " ".join(re.sub("[\"']", "", command).split())
    return _calls_through_variable(words) or _only_calls(host, words)


def _calls_through_variable(words: str) -> bool:
    """As ours do: `s=SCRIPT; ...; $s stop --host ...`."""
    assigned = re.findall(rf"\b(\w+)=(?:\./)?{_PATH}[; ]", words)
    called = re.findall(rf"\$\{{?(\w+)\}}? {_HANDLER} --host ", words)
    return not set(assigned).isdisjoint(called)


def _only_calls(host: Host, words: str) -> bool:
    """As servo's does. A command that does anything more is the user's, and replacing it would lose their work."""
    variable = host.project_variable if host.follows_agent else "PWD"
    folder = rf"(?:\./|\${variable}/|\$\{{{variable}(?::-\.)?\}}/)?"
    arguments = rf"(?: {_HANDLER}(?: [\w-]+)*)?(?: 2>/dev/null)?(?: \|\| true)?"
    return bool(re.fullmatch(rf"(?:exec )?(?:(?:ba)?sh )?{folder}{_PATH}{arguments}", words))


@dataclass(frozen=True)
class DirectCall:
    program: str
    workspace: str  # a real path
    workflow_flags: dict[str, str]  # empty for an entry that runs the gate


def read_direct_call(command: str) -> DirectCall | None:
    """None for a command that is not ours, or that does anything more."""
    if PROGRAM not in command:
        return None
    try:
        program, handler, *words = shlex.split(command.removesuffix(" || true").removesuffix(" 2>/dev/null"))
        flags = dict(zip(words[::2], words[1::2], strict=True))
    except ValueError:
        return None
    if os.path.basename(program) != PROGRAM or handler not in (STOP, TURN_START):
        return None
    if not flags.get("--workspace") or not all(flag.startswith("--") for flag in flags):
        return None
    workflow_flags: dict[str, str] = {}
    if "--workflow" in flags:
        workflow_flags = {flag: flags[flag] for flag in ("--workflow", "--claude") if flag in flags}
    return DirectCall(program, os.path.realpath(flags["--workspace"].replace("\0", "")), workflow_flags)
