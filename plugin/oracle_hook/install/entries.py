"""The entries that we want in a settings file, and how to tell ours from the user's."""

import re
import shlex
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from oracle_hook.hosts.base import STOP, TURN_START, Host, Payload
from oracle_hook.install.commands import SCRIPT, script_command
from oracle_hook.install.direct import direct_entry, read_direct_call
from oracle_hook.install.place import Place
from oracle_hook.validation import schema_problem

TURN_START_SECONDS = 30

_PATH = re.escape(SCRIPT)
_HANDLER = f"(?:{STOP}|{TURN_START})"


@dataclass(frozen=True)
class Registration:
    """Which commands in one host's file are ours."""

    host: Host
    is_ours: Callable[[str], bool]

    @property
    def events(self) -> tuple[str, ...]:
        return tuple(self.host.event_names.values())

    def command_of(self, entry: object) -> str | None:
        """An exec form reads as the shell string that does the same."""
        if not isinstance(entry, dict) or not isinstance(command := entry.get(self.host.command_key), str):
            return None
        words = entry.get("args")
        return (
            shlex.join([command, *map(str, words)]) if self.host.has_exec_form and isinstance(words, list) else command
        )

    def holds(self, entry: object) -> bool:
        command = self.command_of(entry)
        return command is not None and self.is_ours(command)


def script_registration(host: Host) -> Registration:
    return Registration(host, lambda command: runs_our_script(host, command))


def registration_of(place: Place, any_workspace: bool = False) -> Registration:
    def is_ours(command: str) -> bool:
        call = read_direct_call(command)
        return call is not None and (any_workspace or call.workspace == str(place.root))

    return script_registration(place.host) if place.is_in_project else Registration(place.host, is_ours)


def script_entries(host: Host, stop_seconds: int) -> dict[str, Payload]:
    return _entries(
        host,
        stop_seconds,
        lambda handler, seconds: host.settings_entry(handler, script_command(host, handler, seconds), seconds),
    )


def entries_for(place: Place, stop_seconds: int, extra: Sequence[str] = ()) -> dict[str, Payload]:
    """The host's name for each event -> our entry. `extra` are more arguments for a direct entry."""
    if place.is_in_project:
        return script_entries(place.host, stop_seconds)
    return _entries(
        place.host, stop_seconds, lambda handler, seconds: direct_entry(place.host, handler, place.root, seconds, extra)
    )


def _entries(host: Host, stop_seconds: int, make: Callable[[str, int], Payload]) -> dict[str, Payload]:
    entries = {}
    for handler, seconds in ((STOP, stop_seconds), (TURN_START, TURN_START_SECONDS)):
        entry = make(handler, seconds)
        if problem := schema_problem(f"{host.name}-entry", entry):
            raise ValueError(f"our {handler} entry is invalid: {problem}")
        entries[host.event_names[handler]] = entry
    return entries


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
    variables = "|".join(re.findall("[A-Z][A-Z_]+", host.start_folder)) or "PWD"
    folder = rf"(?:\./|\$(?:{variables})/|\$\{{(?:{variables})(?::-\.)?\}}/)?"
    arguments = rf"(?: {_HANDLER}(?: [\w-]+)*)?(?: 2>/dev/null)?(?: \|\| true)?"
    return bool(re.fullmatch(rf"(?:exec )?(?:(?:ba)?sh )?{folder}{_PATH}{arguments}", words))
