"""The projects that this user lets the plugin guard.

The plugin's launcher reads the file without starting a program, so it is text: the format version, then a path a line.
"""

import os

from oracle_hook.store.files import make_private_dirs, write_atomically
from oracle_hook.store.locks import Lock
from oracle_hook.store.paths import data_dir


def opt_in_file() -> str:
    return os.path.join(data_dir(), "opted-in")


def opted_in_projects() -> list[str]:
    try:
        with open(opt_in_file(), "rb") as file:
            version, *roots = os.fsdecode(file.read()).split("\n")
    except (FileNotFoundError, NotADirectoryError):
        return []
    return [root for root in roots if root] if version == "1" else []


def set_opted_in(root: str, is_opted_in: bool) -> None:
    make_private_dirs(data_dir())
    with Lock(data_dir(), wait_seconds=10):
        roots = [other for other in opted_in_projects() if other != root] + [root] * is_opted_in
        write_atomically(opt_in_file(), os.fsencode("\n".join(["1", *roots, ""])), mode=0o600)
