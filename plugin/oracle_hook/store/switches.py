"""What this user has switched on or off for one project. A switch is on while its file exists."""

import os

from oracle_hook.store.files import remove_if_present
from oracle_hook.store.paths import project_dir
from oracle_hook.store.records import write_record

PAUSED = "paused"


def is_on(root: str | os.PathLike[str], switch: str) -> bool:
    return os.path.exists(os.path.join(project_dir(root), switch))


def set_switch(root: str | os.PathLike[str], switch: str, on: bool) -> None:
    path = os.path.join(project_dir(root), switch)
    write_record(path, {}) if on else remove_if_present(path)
