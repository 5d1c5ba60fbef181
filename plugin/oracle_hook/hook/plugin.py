"""The plugin's hooks fire in every folder. This decides where they may act."""

import os

from oracle_hook.store.opt_ins import opted_in_projects
from oracle_hook.store.paths import session_dir
from oracle_hook.store.records import read_or_none, write_if_possible
from oracle_hook.workspace.locate import workspace_for
from oracle_hook.workspace.repository import contains

_OUTDATED = "oracle-hook: the plugin was updated, but its tool was not. Run /oracle-hook:doctor to rebuild it."


def opted_in_project(cwd: str) -> str | None:
    """The innermost one that the session is in. Being above a project is not being in it."""
    for root in sorted(opted_in_projects(), key=len, reverse=True):
        if (workspace := workspace_for(root, cwd)) and contains(workspace, cwd):
            return root
    return None


def note_plugin_turn(root: str, host: str, session: str, is_opted_in: bool) -> None:
    if was_opted_in(root, host, session) is not is_opted_in:
        write_if_possible(_path(root, host, session), {"is_opted_in": is_opted_in})


def was_opted_in(root: str, host: str, session: str) -> bool | None:
    """At the turn's start. None with no record."""
    record = read_or_none(_path(root, host, session))
    return None if record is None else bool(record.get("is_opted_in"))


def update_notice(session_folder: str) -> str | None:
    """Once in a session. The launcher sets the variable."""
    path = os.path.join(session_folder, "told-of-update.json")
    is_new = os.environ.get("ORACLE_HOOK_PLUGIN_OUTDATED") and not os.path.exists(path)
    return _OUTDATED if is_new and write_if_possible(path, {}) else None


def _path(root: str, host: str, session: str) -> str:
    return os.path.join(session_dir(root, host, session), "plugin.json")
