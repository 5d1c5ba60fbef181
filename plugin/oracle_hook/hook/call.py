"""One call of the hook: what came in, which project it is about, and what goes back."""

import os
import time

from oracle_hook.config.set_up import is_set_up
from oracle_hook.hook.arguments import Arguments
from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload
from oracle_hook.store.paths import session_dir
from oracle_hook.store.switches import PAUSED, is_on
from oracle_hook.store.until_green import Cycle
from oracle_hook.workspace.locate import default_target, workspace_for

# Our loop and our reviewer set this for the agents that they start.
OWN_AGENT_VARIABLE = "ORACLE_HOOK_DRIVER"


class Reply:
    def __init__(self, hint: str | None = None, notice: str | None = None, as_context: bool = False) -> None:
        self.hint = hint  # for the agent
        self.notice = notice  # for the user
        self.as_context = as_context


class Place:
    def __init__(self, root: str, installed_for: str) -> None:
        self.root = root  # the folder to judge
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
        # Codex does not set it, so there it could only be an outer session's.
        start = os.environ.get("CLAUDE_PROJECT_DIR") if self.host.name != "codex" else None
        if self.arguments.is_plugin:
            installed_for = self._plugins_project(cwd, start)
        else:
            installed_for = self.arguments.workspace or self._nearest_project(cwd, start)
        if installed_for is None:
            return None
        installed_for = os.path.realpath(installed_for)
        root = workspace_for(installed_for, cwd)
        return None if root is None else Place(root, installed_for)

    def _plugins_project(self, cwd: str, start: str | None) -> str | None:
        from oracle_hook.hook.plugin import note_plugin_turn, opted_in_project, was_opted_in

        opted_in = opted_in_project(cwd)
        root = opted_in or self._nearest_project(cwd, start)
        if root is None:
            return None
        host, session = self.host.name, self.event.session
        if self.handler == TURN_START:
            note_plugin_turn(root, host, session, bool(opted_in))
        at_the_start = was_opted_in(root, host, session) if self.handler == STOP else None
        cycle = Cycle.read(root)  # arming one is the user's word too
        may_act = bool(opted_in) if at_the_start is None else at_the_start
        return root if may_act or (cycle and cycle.is_for(session)) else None

    def _nearest_project(self, *folders: str | None) -> str | None:
        for root in (default_target(os.path.abspath(folder)) for folder in folders if folder):
            # A project that this session knows stays ours, even if the turn deletes its config.
            if is_set_up(root) or os.path.isdir(session_dir(root, self.host.name, self.event.session)):
                return root
            if Cycle.read(root):
                return root
        return None
