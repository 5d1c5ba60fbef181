"""Which project each folder of state belongs to. A folder's own name keeps only the ASCII of the project's."""

import os
import time

from oracle_hook.store.records import Record, data_dir, project_dir, read_or_none, write_if_possible

_FILE = "project.json"


def project_folders() -> list[str]:
    projects = os.path.join(data_dir(), "projects")
    return [entry.path for entry in os.scandir(projects) if entry.is_dir()] if os.path.isdir(projects) else []


def note_project(root: str, main: str) -> None:
    """`main` is the same project in its repository's main checkout, which a removed worktree could no longer tell."""
    folder, wanted = project_dir(root), {"path": root, "main": main}
    if read_project(folder) != wanted:
        write_if_possible(os.path.join(folder, _FILE), wanted)


def note_uninstalled(root: str) -> None:
    folder = project_dir(root)
    if (known := read_project(folder)) and "uninstalled_at" not in known:
        write_if_possible(os.path.join(folder, _FILE), known | {"uninstalled_at": time.time()})


def read_project(folder: str) -> Record:
    """Empty where nothing was noted."""
    stored = read_or_none(os.path.join(folder, _FILE)) or {}
    kinds = {"path": str, "main": str, "uninstalled_at": float}
    known = {name: stored[name] for name, kind in kinds.items() if isinstance(stored.get(name), kind)}
    return known if "path" in known and "main" in known else {}
