"""One call of the hook: what came in, which project it is about, and what goes back."""

import os
import time

from oracle_hook.config import CONFIG_FILE, SERVO_MANIFEST
from oracle_hook.hook.arguments import Arguments
from oracle_hook.hosts.base import Event, Host, Payload
from oracle_hook.workspace.locate import default_target, workspace_for

# Our loop and our reviewer set this for the agents that they start.
OWN_AGENT_VARIABLE = "ORACLE_HOOK_DRIVER"


class Reply:
    def __init__(self, hint: str | None = None, notice: str | None = None, as_context: bool = False) -> None:
        self.hint = hint  # for the agent
        self.notice = notice  # for the user
        self.as_context = as_context


class Place:
    def __init__(self, root: str, config_root: str) -> None:
        self.root = root  # the folder to judge
        self.config_root = config_root  # differs in a worktree that lacks the not yet committed config


class Call:
    def __init__(self, host: Host, payload: Payload, event: Event, arguments: Arguments, started: float) -> None:
        self.host = host
        self.payload = payload
        self.event = event
        self.arguments = arguments
        self._started = started

    @property
    def seconds_spent(self) -> float:
        return time.monotonic() - self._started

    def find_place(self) -> Place | None:
        """None when this call is not ours to answer at all."""
        if os.environ.get("ORACLE_HOOK_OFF") == "1" or os.environ.get(OWN_AGENT_VARIABLE):
            return None
        cwd = os.path.realpath(self.event.cwd or self.arguments.workspace or ".")
        installed_for = self.arguments.workspace or _nearest_set_up(cwd, os.environ.get("CLAUDE_PROJECT_DIR"))
        if installed_for is None:
            return None
        installed_for = os.path.realpath(installed_for)
        root = workspace_for(installed_for, cwd)
        return None if root is None else Place(root, root if _is_set_up(root) else installed_for)


def _nearest_set_up(*folders: str | None) -> str | None:
    return next(filter(_is_set_up, (default_target(os.path.abspath(folder)) for folder in folders if folder)), None)


def _is_set_up(root: str) -> bool:
    return any(os.path.lexists(os.path.join(root, name)) for name in (CONFIG_FILE, SERVO_MANIFEST))
