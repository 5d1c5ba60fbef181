"""What a project had before `install`, kept in the user's data folder so that `uninstall` can give it back."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

from oracle_hook.install.plan import Origin
from oracle_hook.store.files import make_private_dirs, remove_if_present, write_atomically
from oracle_hook.store.paths import project_dir
from oracle_hook.validation import schema_problem


@dataclass
class Record:
    origins: dict[str, Origin] = field(default_factory=dict)  # by settings file, relative to the project
    empty_folders: set[str] = field(default_factory=set)  # the user's own, which stay when they are empty again


def load_record(root: Path) -> Record:
    """An empty record when there is none that this version can read."""
    try:
        stored = json.loads(_path(root).read_bytes())
    except (OSError, ValueError, RecursionError):
        return Record()
    if schema_problem("install-record", stored):
        return Record()
    origins = {name: Origin(**origin) for name, origin in stored["origins"].items()}
    return Record(origins, set(stored["empty_folders"]))


def save_record(root: Path, record: Record) -> None:
    if not record.origins:
        remove_if_present(_path(root))
        return
    origins = {name: asdict(origin) for name, origin in record.origins.items()}
    stored = {"schema_version": 1, "origins": origins, "empty_folders": sorted(record.empty_folders)}
    make_private_dirs(project_dir(root))
    write_atomically(_path(root), json.dumps(stored).encode(), mode=0o600)


def _path(root: Path) -> Path:
    return Path(project_dir(root), "install.json")
