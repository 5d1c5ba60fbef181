"""Things in a project that we leave alone, but that keep an installed hook from working as the user expects."""

from oracle_hook.hosts.base import STOP
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.entries import script_registration
from oracle_hook.install.json_edit import Document
from oracle_hook.install.place import Place
from oracle_hook.install.plan import entries_of, read_document
from oracle_hook.install.script import Script
from oracle_hook.process.capture import capture


def settings_warnings(place: Place, document: Document) -> list[str]:
    warnings = []
    switch = document.find("disableAllHooks")
    if switch and switch.value is True:
        warnings.append(f"`disableAllHooks` is true in {place.name}, so no hook runs until you remove it.")
    event = place.host.event_names[STOP]
    registration = script_registration(place.host)
    commands = [
        registration.command_of(document.value(each)) or "" for each in entries_of(document, registration, event)
    ]
    if place.is_in_project and any(SCRIPT in command and not registration.is_ours(command) for command in commands):
        warnings.append(
            f"Your own {event} command in {place.name} names {SCRIPT}, and was left alone; "
            "it need not run the script once our entry is there."
        )
    return warnings


def lost_trust_warnings(place: Place, old: bytes | None, new: bytes | None) -> list[str]:
    """Codex files a hook's trust under its position, so a removal costs those after it theirs."""
    if place.host.name != "codex":
        return []
    registration = script_registration(place.host)
    for event in registration.events:
        before, after = (
            [document.value(entry) for entry in entries_of(document, registration, event)]
            for document in map(read_document, (old, new))
        )
        if after != before[: len(after)]:
            return [f"Other hooks move up in {place.name}, and Codex skips them until you trust them again in /hooks."]
    return []


def script_warnings(script: Script) -> list[str]:
    if script.is_edited and script.content is None:
        return [f"{SCRIPT} is a broken link; delete it and install again."]
    if script.is_edited and script.content and b"\r\n" in script.content:
        return [f"{SCRIPT} has CRLF line endings, which a shell cannot run; save it with LF."]
    if script.is_edited and script.content and _has_syntax_error(script.content):
        return [f"{SCRIPT} has a syntax error, so nothing is checked; correct it, or delete it and install again."]
    return []


def _has_syntax_error(script: bytes) -> bool:
    """Only a plain `sh` script can be told without running it."""
    if not script.startswith(b"#!/bin/sh\n"):
        return False
    return capture(["/bin/sh", "-n"], stdin=script).exit_code != 0
