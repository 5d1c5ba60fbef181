"""The entries that we want in a settings file, and how to tell ours from the user's."""

import re
from collections.abc import Callable
from dataclasses import dataclass

from oracle_hook.hosts.base import STOP, TURN_START, Host, Payload
from oracle_hook.install.commands import SCRIPT, script_command
from oracle_hook.validation import schema_problem

TURN_START_SECONDS = 30

_PATH = re.escape(SCRIPT)
_HANDLER = f"(?:{STOP}|{TURN_START})"


@dataclass(frozen=True)
class Registration:
    """Which events we hook in one file, and which commands there are ours."""

    events: tuple[str, ...]
    is_ours: Callable[[str], bool]


def script_registration(host: Host) -> Registration:
    return Registration(tuple(host.event_names.values()), lambda command: runs_our_script(host, command))


def script_entries(host: Host, stop_seconds: int) -> dict[str, Payload]:
    """The host's name for each event -> our entry."""
    entries = {}
    for handler, seconds in ((STOP, stop_seconds), (TURN_START, TURN_START_SECONDS)):
        entry = host.settings_entry(handler, script_command(host, handler, seconds), seconds)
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
