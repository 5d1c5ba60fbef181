"""What `install` keeps in the user's data folder: what it found, the files that it was given, and the opt-ins."""

from dataclasses import asdict, dataclass, field
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.folder import section
from oracle_hook.hosts import HOST_NAMES
from oracle_hook.hosts.settings import FILE, SettingsFile
from oracle_hook.install.entries import Origin
from oracle_hook.store.files import Busy, remove_if_present
from oracle_hook.store.location import record_location
from oracle_hook.store.records import project_dir, read_or_none, write_if_possible, write_record
from oracle_hook.store.switches import opted_in_projects, set_opted_in
from oracle_hook.validation import schema_problem

_GIVEN_FILES = "settings-files.json"


@dataclass
class InstallRecord:
    """What was there before `install`, so that `uninstall` can give it back."""

    origins: dict[str, Origin] = field(default_factory=dict)  # by settings file, relative to the project
    empty_folders: set[str] = field(default_factory=set)  # the user's own, which stay when they are empty again


def load_record(file: SettingsFile) -> InstallRecord:
    """An empty record when there is none that this version can read."""
    stored = read_or_none(_record_path(file))
    if not stored or schema_problem("install-record", stored):
        return InstallRecord()
    origins = {name: Origin(**origin) for name, origin in stored["origins"].items()}
    return InstallRecord(origins, set(stored["empty_folders"]))


def save_record(file: SettingsFile, record: InstallRecord) -> None:
    if not record.origins:
        remove_if_present(_record_path(file))
        return
    origins = {name: asdict(origin) for name, origin in record.origins.items()}
    write_record(_record_path(file), {"origins": origins, "empty_folders": sorted(record.empty_folders)})


def _record_path(file: SettingsFile) -> str:
    # A user's file serves many projects, so its record is kept under its own path.
    return project_dir(file.root if file.is_in_project else file.path) + "/install.json"


def given_files(root: Path) -> dict[str, str]:
    """Each file that was given with --settings, and its host. Nothing else would lead `status` and `doctor` there."""
    files = section(read_or_none(f"{project_dir(root)}/{_GIVEN_FILES}"), "files")
    return {path: host for path, host in files.items() if host in HOST_NAMES}


def note_given_file(file: SettingsFile, is_installed: bool) -> None:
    if file.scope != FILE:
        return
    files = given_files(file.root)
    files.pop(file.name, None)
    if is_installed:
        files[file.name] = file.host.name
    write_if_possible(f"{project_dir(file.root)}/{_GIVEN_FILES}", {"files": files})


def is_opted_in(file: SettingsFile) -> bool:
    return str(file.root) in opted_in_projects()


def change_opt_in(file: SettingsFile, wanted: bool) -> None:
    """`--scope plugin` edits no settings. The plugin's hooks read this list."""
    if "\n" in str(file.root):
        raise Refusal("usage", "The project's path has a line break in it; rename its folder, or use another scope.")
    try:
        if wanted:
            record_location()
        if is_opted_in(file) != wanted:
            set_opted_in(str(file.root), wanted)
    except OSError as error:
        raise Refusal(
            "settings_unwritable", f"{file.name} cannot be written ({error.strerror}); fix that and try again."
        ) from None
    except Busy:
        raise Refusal("settings_unwritable", f"Another install is still writing {file.name}; try again.") from None
