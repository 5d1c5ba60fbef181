"""Decides which folder a command or a hook event is about."""

import os

from oracle_hook.errors import Refusal
from oracle_hook.workspace.repository import ancestors, contains, find_repository, is_known_to_git, repository_at


def find_target(given: str | None) -> str:
    """TARGET as a real, absolute path. Left out: the nearest `.servo/`, else the git root, else where we are."""
    if given is not None:
        if not os.path.exists(given):
            raise Refusal("target_missing", f"{given} does not exist; give the path of the project's folder.")
        if not os.path.isdir(given):
            raise Refusal("target_not_directory", f"{given} is not a folder; give the path of the project's folder.")
        return os.path.realpath(given)
    try:
        here = os.getcwd()
    except FileNotFoundError:
        raise Refusal("target_missing", "The working directory no longer exists; change to the project.") from None
    return default_target(here)


def default_target(folder: str) -> str:
    for candidate in ancestors(folder):
        if os.path.isdir(os.path.join(candidate, ".servo")):
            return candidate
    repository = find_repository(folder)
    return repository.top if repository else folder


def workspace_for(installed_for: str, cwd: str) -> str | None:
    """The folder to judge for a session that is in `cwd`, or None when the session is somewhere unrelated."""
    home = find_repository(installed_for)
    if home is not None:
        for folder in ancestors(cwd):
            other = repository_at(folder)
            if other is not None and other.common_dir == home.common_dir:
                if other.top == home.top:
                    break
                if not is_known_to_git(other):
                    continue
                twin = os.path.normpath(os.path.join(other.top, os.path.relpath(installed_for, home.top)))
                return twin if _related(twin, cwd) and os.path.isdir(twin) else None
    return installed_for if _related(installed_for, cwd) else None


def _related(first: str, second: str) -> bool:
    return contains(first, second) or contains(second, first)
