"""The projects that this user's hook knows: their names, their worktrees, and how each stands now."""

import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from oracle_hook.config import is_set_up
from oracle_hook.errors import Refusal
from oracle_hook.hook.call import Workspace
from oracle_hook.hook.status_line import state_of
from oracle_hook.install.status import all_files, installed_among
from oracle_hook.store.journal import HOOK, moment_of, newest_first
from oracle_hook.store.projects import project_folders, read_project
from oracle_hook.store.records import Record, project_dir
from oracle_hook.store.shapes import has_shape
from oracle_hook.store.switches import opted_in_projects
from oracle_hook.text import one_line
from oracle_hook.workspace.locate import in_every_worktree

_LONGEST_NAME = 1000
_ENTRY = {
    "id": str,
    "time": str,
    "source": str,
    "action": str,
    "why": str,
    "summary": str,
    "logs": list,
    "duration_seconds": int | float,
}


def is_whole(entry: Record) -> bool:
    """False for a line that something else has damaged."""
    return has_shape(entry, _ENTRY)


class Place:
    """One folder of state: a project's main checkout, or one of its worktrees."""

    def __init__(self, folder: str, path: str | None = None) -> None:
        self.folder, self._path = folder, path

    @cached_property
    def noted(self) -> Record:
        return read_project(self.folder)

    @cached_property
    def path(self) -> str | None:
        """None where only an earlier version has been, since that kept no path."""
        if path := self._path or self.noted.get("path"):
            return str(path)
        latest = next(newest_first([self.folder]), {}).get("path")
        return latest if isinstance(latest, str) else None

    @property
    def name(self) -> str:
        if self.path:
            return os.path.basename(self.path) or self.path
        return os.path.basename(self.folder).rpartition("-")[0]

    @cached_property
    def main(self) -> str | None:
        if self.path and not self.noted:
            return in_every_worktree(self.path)[0]
        return self.noted.get("main")

    @property
    def project_id(self) -> str:
        is_worktree = self.main and self.main != self.path
        return os.path.basename(project_dir(str(self.main)) if is_worktree else self.folder)

    @cached_property
    def last_stop(self) -> Record | None:
        return next(filter(is_whole, newest_first([self.folder], HOOK)), None)

    def to_json(self) -> Record:
        """What a decision says of where it was made."""
        paths = {"path": self.path, "short_path": self.path and short_path(self.path)}
        return {"project": _shown(self.name), "project_id": self.project_id, **paths}


@dataclass
class KnownProject:
    id: str
    places: list[Place]
    title: str = ""  # its name, with as much of its path as tells it from the others

    @property
    def path(self) -> str | None:
        return self.places[0].main

    @property
    def name(self) -> str:
        return os.path.basename(self.path or "") or self.places[0].name

    @cached_property
    def last_stop(self) -> Record | None:
        return max(filter(None, (place.last_stop for place in self.places)), key=moment_of, default=None)

    @property
    def is_uninstalled(self) -> bool:
        when = max(place.noted.get("uninstalled_at", 0) for place in self.places)
        return bool(when > moment_of(self.last_stop or {})[1])

    @property
    def is_listed(self) -> bool:
        """Other folders of state are those of loops, of checks run by hand, and of a user's own settings."""
        is_noted = any(place.noted for place in self.places)
        if self.path is None:
            return self.last_stop is not None
        if not os.path.isdir(self.path):
            return is_noted and self.last_stop is not None  # else a passing worktree, in which no check ever ran
        if self.last_stop or is_noted:
            return bool(self.last_stop) or not self.is_uninstalled
        # Its entries came with a clone, or from an earlier version.
        entries = installed_among(all_files(Path(self.path))) if is_set_up(self.path) else []
        return any(not entry.workflow for entry in entries)

    def to_json(self) -> Record:
        paths = (place.path for place in self.places if place.path and place.path != self.path)
        worktrees = [
            {"name": _shown(os.path.basename(path)), **self._at(path)} for path in paths if os.path.isdir(path)
        ]
        names = {"id": self.id, "name": _shown(self.name), "title": _shown(self.title)}
        return names | self._at(self.path) | {"worktrees": worktrees, "last_decision": self.last_stop}

    def _at(self, path: str | None) -> Record:
        state, words = self._state(path)
        return {"path": path, "short_path": path and short_path(path), "state": state, "state_text": words}

    def _state(self, path: str | None) -> tuple[str, str]:
        if path is None or self.path is None:
            return "unknown", "an earlier version kept no path; the next stop there will tell it"
        if not os.path.isdir(path):
            return "gone", "its folder was moved or deleted"
        if self.is_uninstalled:
            return "uninstalled", "the hook was removed; `oracle-hook install` puts it back"
        if not (is_set_up(path) or is_set_up(self.path)):
            return "not_checked", "it has no checks; `oracle-hook init` finds them"
        try:
            state, words = state_of(Workspace(path, self.path))
        except Exception as error:  # one damaged project must not hide the others
            return "unknown", f"status unknown ({type(error).__name__}); run `oracle-hook doctor`"
        if self.last_stop is None and state not in ("paused", "checking"):
            return "never_fired", "no agent has stopped here yet; if one has, run `oracle-hook doctor`"
        return state, words


def all_places(known_paths: Iterable[str] = ()) -> list[Place]:
    """`known_paths` may name a folder of state that does not know its own project."""
    paths = {project_dir(path): path for path in (*opted_in_projects(), *known_paths)}
    return [Place(folder, paths.get(folder)) for folder in sorted({*project_folders(), *paths})]


def list_projects(known_paths: Iterable[str] = ()) -> list[KnownProject]:
    """Those that never fired come first, since they may need mending, and then those that were last at work."""
    places = defaultdict(list)
    for place in all_places(known_paths):
        places[place.project_id].append(place)
    projects = [project for id, some in places.items() if (project := KnownProject(id, some)).is_listed]
    _give_titles(projects)
    return sorted(projects, key=lambda each: (not each.last_stop, moment_of(each.last_stop or {})), reverse=True)


def find_project(project_id: str, known_paths: Iterable[str] = ()) -> KnownProject:
    for project in list_projects(known_paths):
        if project.id == project_id:
            return project
    raise Refusal("project_missing", "The hook knows no such project; choose one from the list of projects.")


def short_path(path: str) -> str:
    home = os.path.realpath(os.path.expanduser("~"))
    return _shown(f"~{path.removeprefix(home)}" if path.startswith(f"{home}/") else path)


def _shown(name: str) -> str:
    """A control character could make a folder's name read as another's, as by turning it from right to left."""
    return one_line(name, _LONGEST_NAME)


def _give_titles(projects: Sequence[KnownProject]) -> None:
    for project in projects:
        project.title = project.name
    alike = [project for project in projects if project.path]
    length = 1
    while alike:
        for project in alike:
            project.title = "/".join(str(project.path).split("/")[-length:]) or "/"
        uses = Counter(project.title for project in alike)
        alike = [project for project in alike if uses[project.title] > 1 and project.title != project.path]
        length += 1
