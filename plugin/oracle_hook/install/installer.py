"""`install` and `uninstall`: read the project, plan every change, and only then write."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.install.apply import apply_changes, check_writable, locked, remove_empty_folders
from oracle_hook.install.changes import Change, mode_of
from oracle_hook.install.commands import SCRIPT
from oracle_hook.install.entries import entries_for, registration_of
from oracle_hook.install.exclude import hide_from_git
from oracle_hook.install.json_tree import Malformed, decode, is_blank
from oracle_hook.install.known_places import note_given_file, other_places
from oracle_hook.install.place import Place, read_file
from oracle_hook.install.plan import Origin, origin_of, read_document, with_entries, without_entries
from oracle_hook.install.record import Record, load_record, save_record
from oracle_hook.install.script import Script
from oracle_hook.install.warnings import lost_trust_warnings, script_warnings, settings_warnings
from oracle_hook.store.location import record_location
from oracle_hook.store.locks import Busy
from oracle_hook.store.paths import data_dir


@dataclass
class Outcome:
    """What changed, or in a dry run, what would."""

    settings: Change | None = None
    backup: Change | None = None
    script: Change | None = None
    script_kept_because: str | None = None
    warnings: list[str] = field(default_factory=list)


def refuse_home_folder(place: Place) -> None:
    if str(place.root) == os.path.realpath(os.path.expanduser("~")):
        raise Refusal(
            "target_is_home",
            f"{place.root} is your home folder, where {place.host.title} keeps the settings for all your projects; "
            "run this in a project's folder, with `--scope user` if the hook is to go in your own settings.",
        )


def install(place: Place, stop_seconds: int, *, extra: Sequence[str] = (), dry_run: bool = False) -> Outcome:
    registration = registration_of(place)
    with locked(_folder_to_lock(place)), place.refusing_malformed():
        place.real_file()
        old = place.read()
        new = with_entries(old, registration, entries_for(place, stop_seconds, extra))
        place.check_size(new)
        outcome = _plan_settings(place, old, new)
        outcome.warnings += settings_warnings(place, read_document(new, place.host))
        if place.is_in_project:
            script = Script(place.root)
            outcome.script = script.refresh()
            outcome.script_kept_because = "it has been edited" if script.is_edited else None
            outcome.warnings += script_warnings(script)
        # The script comes first, so that no entry ever points at nothing.
        changes = [change for change in (outcome.script, outcome.backup, outcome.settings) if change]
        check_writable(place.root, changes)
        if dry_run:
            return outcome
        if changes:
            _hide(place, outcome)
        try:
            record_location()
            if outcome.settings:
                _record_origin(place, old)
        except OSError as error:
            outcome.warnings.append(
                f"{data_dir()} cannot be written ({error.strerror}), so the hook may find this tool only through "
                "PATH or ORACLE_HOOK_BIN."
            )
        apply_changes(place.root, changes)
        note_given_file(place, is_installed=True)
    return outcome


def uninstall(place: Place, *, purge: bool = False, dry_run: bool = False) -> Outcome:
    with locked(_folder_to_lock(place)), place.refusing_malformed():
        place.real_file()
        old = place.read()
        record = load_record(place.owner)
        new = without_entries(old, registration_of(place), _origin(place, record))
        outcome = _plan_settings(place, old, new)
        outcome.warnings += lost_trust_warnings(place, old, new)
        if place.is_in_project and os.path.lexists(place.root / SCRIPT):
            outcome.script_kept_because = _why_keep_script(place, new) if purge else "--purge was not given"
            outcome.script = None if outcome.script_kept_because else Script(place.root).removal()
        changes = [change for change in (outcome.backup, outcome.settings, outcome.script) if change]
        check_writable(place.root, changes)
        if dry_run or not changes:
            return outcome
        _hide(place, outcome)
        apply_changes(place.root, changes)
        keep = {place.root / folder for folder in record.empty_folders}
        if place.is_in_project and outcome.settings and new is None:
            remove_empty_folders(place.root, place.path, keep)
        if outcome.script:
            remove_empty_folders(place.root, place.root / SCRIPT, keep)
        note_given_file(place, is_installed=False)
        serves_others = without_entries(new, registration_of(place, any_workspace=True), Origin()) != new
        if not serves_others and place.name in record.origins:
            del record.origins[place.name]
            with suppress(OSError):  # The next install replaces a stale record.
                save_record(place.owner, record)
    return outcome


def _folder_to_lock(place: Place) -> Path:
    return place.root if place.is_in_project else next(folder for folder in place.path.parents if folder.is_dir())


def _plan_settings(place: Place, old: bytes | None, new: bytes | None) -> Outcome:
    if new == old:
        return Outcome()
    mode = mode_of(place.path)
    outcome = Outcome(settings=Change(place.real_file(), old, new, mode, mode))
    backup = place.backup()
    previous = read_file(backup, backup.name)
    if new is None:
        # The file held only our entries. A backup of nothing more would just keep its folder alive.
        if previous and _holds_only_ours(place, previous):
            outcome.backup = Change(backup, previous, None, mode_of(backup))
    elif old is not None and not is_blank(decode(old)):
        outcome.backup = Change(backup, previous, old, mode_of(backup), mode)
    return outcome


def _holds_only_ours(place: Place, data: bytes) -> bool:
    with suppress(Malformed):
        return without_entries(data, registration_of(place, any_workspace=True), Origin()) is None
    return False


def _origin(place: Place, record: Record) -> Origin:
    """From the record; in a project that has moved, from the backup; in a fresh clone, the likeliest one."""
    if place.name in record.origins:
        return record.origins[place.name]
    registration = registration_of(place)
    with suppress(Malformed, Refusal):
        backup = read_file(place.backup(), place.name)
        if backup and without_entries(backup, registration, Origin()) == backup:
            return origin_of(backup, registration)
    # Deleting a link's target would leave the link dangling.
    return Origin({"": ""}) if place.path.is_symlink() else Origin()


def _record_origin(place: Place, old: bytes | None) -> None:
    record, registration = load_record(place.owner), registration_of(place, any_workspace=True)
    record.origins[place.name] = origin_of(without_entries(old, registration, _origin(place, record)), registration)
    for folder in (*Path(place.name).parents[:-1], Path(SCRIPT).parent) if place.is_in_project else ():
        if not (place.root / folder).is_dir():
            record.empty_folders.discard(str(folder))
        elif not os.listdir(place.root / folder):
            record.empty_folders.add(str(folder))
    save_record(place.owner, record)


def _hide(place: Place, outcome: Outcome) -> None:
    if not place.is_in_project:
        return
    files = [outcome.backup.path] if outcome.backup else []
    if place.is_personal and outcome.settings and outcome.settings.old is None:
        files.append(outcome.settings.path)
    try:
        hide_from_git(place.root, files)
    except (OSError, Busy):
        if files:
            names = " and ".join(str(file.relative_to(place.root)) for file in files)
            outcome.warnings.append(f".git/info/exclude cannot be written, so take care not to commit {names}.")


def _why_keep_script(place: Place, remaining: bytes | None) -> str | None:
    if Script(place.root).is_edited:
        return "it has been edited"
    # Any mention counts, also in a user's own command or a file that we cannot parse.
    mention = os.path.basename(SCRIPT).encode()
    if mention in (remaining or b""):
        return f"{place.name} still uses it"
    for other in other_places(place):
        if other.is_in_project and mention in (read_file(other.path, other.name) or b""):
            return f"{other.name} still uses it"
    return None
