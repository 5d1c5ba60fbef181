"""One call of the hook: what came in, which project it is about, and what goes back."""

import os
import time

from oracle_hook.config.set_up import is_set_up
from oracle_hook.hook.arguments import Arguments
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE, Event, Host, Payload
from oracle_hook.store.paths import session_dir
from oracle_hook.store.switches import PAUSED, is_on
from oracle_hook.store.until_green import Cycle
from oracle_hook.workspace.locate import default_target, workspace_for


class Reply:
    def __init__(
        self, hint: str | None = None, notice: str | None = None, as_context: bool = False, halt: str | None = None
    ) -> None:
        self.hint = hint  # for the agent
        self.notice = notice  # for the user
        self.as_context = as_context
        self.halt = halt  # ends the turn whatever other hooks say, with these words


class Place:
    def __init__(self, root: str, installed_for: str, is_for_cycle_only: bool = False) -> None:
        self.root = root  # the folder to judge
        self.is_for_cycle_only = is_for_cycle_only  # then nothing may run but what until-green was armed with
        self._installed_for = installed_for  # differs when the session is in a worktree
        # A new worktree lacks a config that is not yet committed.
        self.config_root = root if is_set_up(root) else installed_for

    @property
    def is_paused(self) -> bool:
        return any(is_on(folder, PAUSED) for folder in {self.root, self._installed_for})


class Call:
    def __init__(
        self, handler: str, host: Host, payload: Payload, event: Event, arguments: Arguments, started: float
    ) -> None:
        self.handler = handler
        self.host = host
        self.payload = payload
        self.event = event
        self.arguments = arguments
        self._started = started

    @property
    def seconds_spent(self) -> float:
        return time.monotonic() - self._started

    @property
    def copy(self) -> str:
        """Tells apart the hook's registrations, such as the plugin's and the project's."""
        arguments = self.arguments
        return f"{arguments.host} {arguments.workspace} {arguments.host_timeout} {arguments.is_plugin}"

    def find_place(self) -> Place | None:
        """None when this call is not ours to answer at all."""
        if os.environ.get("ORACLE_HOOK_OFF") == "1" or os.environ.get(OWN_AGENT_VARIABLE):
            return None
        cwd = os.path.realpath(self.event.cwd or self.arguments.workspace or ".")
        # In a host that does not set it, the variable could only be an outer session's.
        start = os.environ.get(self.host.project_variable) if self.host.project_variable else None
        if self.arguments.is_plugin:
            return self._plugins_place(cwd, start)
        return _place_for(self.arguments.workspace or self._nearest_project(cwd, start), cwd)

    def _plugins_place(self, cwd: str, start: str | None) -> Place | None:
        from oracle_hook.hook.plugin import guarded_project

        guarded = _place_for(guarded_project(self.handler, self.host.name, self.event, cwd), cwd)
        # Arming until-green is the user's word too, but for that cycle alone.
        for root in (default_target(os.path.realpath(folder)) for folder in (cwd, start) if folder):
            cycle = Cycle.read(root)
            if cycle and cycle.is_for(self.event.session) and not (guarded and guarded.root == root):
                return Place(root, root, is_for_cycle_only=True)
        return guarded

    def _nearest_project(self, *folders: str | None) -> str | None:
        for root in (default_target(os.path.abspath(folder)) for folder in folders if folder):
            # A project that this session knows stays ours, even if the turn deletes its config.
            if is_set_up(root) or os.path.isdir(session_dir(root, self.host.name, self.event.session)):
                return root
            if Cycle.read(root):
                return root
        return None


def _place_for(installed_for: str | None, cwd: str) -> Place | None:
    if installed_for is None:
        return None
    installed_for = os.path.realpath(installed_for)
    root = workspace_for(installed_for, cwd)
    return None if root is None else Place(root, installed_for)
