"""Every place where a project's hook may be registered."""

import os
from pathlib import Path

from oracle_hook.hosts import HOST_NAMES, load_host
from oracle_hook.install.place import FILE, PLUGIN, USER, Place
from oracle_hook.store.paths import project_dir
from oracle_hook.store.records import read_or_none, write_if_possible


def all_places(root: Path) -> list[Place]:
    hosts = list(map(load_host, HOST_NAMES))
    places = [Place(root, host, scope) for host in hosts for scope in (*host.settings_files, USER)]
    usual = {place.path for place in places}
    given = [Place(root, load_host(host), FILE, Path(file)) for file, host in _given_files(root).items()]
    return [*places, *(place for place in given if place.path not in usual), Place(root, hosts[0], PLUGIN)]


def other_places(place: Place) -> list[Place]:
    return [other for other in all_places(place.root) if other.path != place.path]


def note_given_file(place: Place, is_installed: bool) -> None:
    """Nothing else would lead `status` and `doctor` to a file given with --settings."""
    if place.scope == FILE:
        files = {file: host for file, host in _given_files(place.root).items() if file != str(place.path)}
        files |= {str(place.path): place.host.name} if is_installed else {}
        write_if_possible(_record_path(place.root), {"files": files})


def _given_files(root: Path) -> dict[str, str]:
    files = (read_or_none(_record_path(root)) or {}).get("files")
    return {file: host for file, host in files.items() if host in HOST_NAMES} if isinstance(files, dict) else {}


def _record_path(root: Path) -> str:
    return os.path.join(project_dir(root), "settings-files.json")
