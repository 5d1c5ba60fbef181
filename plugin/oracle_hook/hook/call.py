"""One call of the hook: its flags, what came in, which project it is about, and what goes back."""

import os
import time
import zlib

from oracle_hook.config import is_set_up
from oracle_hook.hosts import DEFAULT_HOST, HOST_NAMES, calling_host
from oracle_hook.hosts.base import OWN_AGENT_VARIABLE, TURN_START, TURN_START_SECONDS, Payload
from oracle_hook.store.journal import note_decision
from oracle_hook.store.records import cycle_file, session_dir
from oracle_hook.store.switches import is_paused
from oracle_hook.workspace.locate import default_target, in_every_worktree, real_path, workspace_for

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle_hook.hook.background import Background
    from oracle_hook.hook.decision import Decision

_FLAGS = ("--host", "--workspace", "--host-timeout", "--scope", "--workflow", "--claude", "--wake")


class BadArguments(Exception):
    pass


class Arguments:
    """Read by hand: argparse is slow to import, and exits 2."""

    def __init__(self, words: list[str]) -> None:
        self.words = words
        values = _read_flags(words)
        self.host = values.get("--host", DEFAULT_HOST)
        self.workspace = values.get("--workspace")
        self.is_plugin = values.get("--scope") == "plugin"
        self.is_wake = "--wake" in values
        self.workflow, self.claude = values.get("--workflow"), values.get("--claude")
        timeout = values.get("--host-timeout")
        if self.host not in HOST_NAMES:
            raise BadArguments(f"--host must be one of {', '.join(HOST_NAMES)}")
        if self.workflow not in (None, "check", "verify") or (self.workflow and not self.workspace):
            raise BadArguments("--workflow must be check or verify, and needs --workspace")
        if "--scope" in values and not self.is_plugin:
            raise BadArguments("--scope can only be plugin")
        if timeout is not None and not (timeout.isdecimal() and len(timeout) < 10 and int(timeout) > 0):
            raise BadArguments("--host-timeout must be a whole number of seconds")
        self.host_timeout = None if timeout is None else int(timeout)


def _read_flags(words: list[str]) -> dict[str, str]:
    values = {}
    remaining = iter(words)
    for word in remaining:
        flag, equals, value = word.partition("=")
        if flag not in _FLAGS:
            raise BadArguments(f"unknown argument {word!r}")
        values[flag] = value if equals else next(remaining, "")
        if not values[flag]:
            raise BadArguments(f"{flag} needs a value")
    return values


class Call:
    def __init__(self, handler: str, arguments: Arguments, payload: Payload, started: float) -> None:
        """Raises InvalidPayload. `started` is by `time.monotonic`."""
        self.handler, self.arguments, self.payload, self.started = handler, arguments, payload, started
        self.host = calling_host(arguments.host, payload)
        self.event = self.host.read_event(handler, payload)
        self.limit: float | None = arguments.host_timeout  # in seconds, for all that we do
        self.background: Background | None = None  # set in the copy of the hook that may outlive the turn
        self.root: str | None = None  # these two, once a stop knows them: its project, and its turn's serial
        self.turn = ""
        self._seconds_counted = 0.0

    @property
    def seconds_spent(self) -> float:
        return time.monotonic() - self.started

    @property
    def seconds_left(self) -> float | None:
        """For the checks, or for waiting. What follows them has the margin."""
        ends = self.before_the_limit(margins=1)
        return None if ends is None else max(ends - time.monotonic(), 0.1)

    def before_the_limit(self, margins: float) -> float | None:
        """A moment shortly before the host gives up on us, by `time.monotonic`. None when its limit is unknown."""
        limit = self.limit
        if self.handler == TURN_START:
            limit = min(limit or TURN_START_SECONDS, TURN_START_SECONDS)
        if limit is None:
            return None
        return self.started + limit - margins * min(5, max(1.2, limit / 5))

    def session_folder(self, root: str, purpose: str = "") -> str:
        return session_dir(root, self.host.name + purpose, self.event.session)

    @property
    def is_late(self) -> bool:
        """Whether the turn has ended without us."""
        return bool(self.background and self.background.released_at)

    def take_wait(self) -> float:
        """How long the session was held up. One stop may make several decisions, and each second counts once."""
        earlier, self._seconds_counted = self._seconds_counted, self.seconds_spent
        return 0 if self.is_late else round(self._seconds_counted - earlier, 3)

    def log(self, root: str, decision: "Decision", detail: str = "", **facts: object) -> None:
        summary = f"{decision.summary}: {detail}" if detail else decision.summary
        about = {"host": self.host.name, "session": self.event.session[:100], "row": decision.row, **facts}
        if self.turn:
            about["turn"] = self.turn
        if self.is_late:
            about["is_late"] = True
        note_decision(root, "hook", decision.action, decision.why, summary, self.seconds_spent, **about)

    @property
    def identity(self) -> str:
        """The same for each copy of the hook that the host calls for one event."""
        event = self.event
        message = zlib.crc32(event.last_message.encode(errors="replace"))
        return event.moment or f"{event.turn} {event.is_reentry} {message}"

    @property
    def registration(self) -> str:
        """Tells apart the copies of the hook, such as the plugin's and the project's."""
        arguments = self.arguments
        return f"{arguments.host} {arguments.workspace} {arguments.host_timeout} {arguments.is_plugin}"


class Reply:
    def __init__(
        self, hint: str | None = None, notice: str | None = None, as_context: bool = False, halt: str | None = None
    ) -> None:
        self.hint = hint  # for the agent
        self.notice = notice  # for the user
        self.as_context = as_context
        self.deferred_hint: str | None = None  # for the agent, with the next prompt
        self.summary: str | None = None  # what fails, for a user who does not see the hint
        self.halt = halt  # ends the turn whatever other hooks say, with these words

    def add(self, other: "Reply") -> None:
        """The answer for one more workspace. Only the last one may block."""
        self.hint, self.as_context, self.summary = other.hint, other.as_context, other.summary
        self.deferred_hint = self.deferred_hint or other.deferred_hint
        self.add_notice(other.notice)

    def add_notice(self, notice: str | None) -> None:
        if notice:
            self.notice = f"{self.notice}\n{notice}" if self.notice else notice


class Workspace:
    """The folder that a call is about: a project, or its git worktree that the session is in."""

    def __init__(self, root: str, installed_for: str, is_for_cycle_only: bool = False) -> None:
        self.root = root
        self.is_for_cycle_only = is_for_cycle_only  # then nothing may run but what until-green was armed with
        self._installed_for = installed_for
        # A new worktree lacks a config that is not yet committed.
        self.config_root = root if is_set_up(root) else installed_for
        self.left_behind: Workspace | None = None  # another project, in which the session began
        self._worktrees: list[Workspace] | None = None

    @property
    def worktrees(self) -> "list[Workspace]":
        """The project in each of its repository's worktrees, this one included."""
        if self._worktrees is None:
            roots = [self.root] if self.is_for_cycle_only else in_every_worktree(self.root)
            self._worktrees = [self if root == self.root else Workspace(root, self._installed_for) for root in roots]
        return self._worktrees

    @property
    def is_paused(self) -> bool:
        return is_paused(self.root) or is_paused(self._installed_for)


def find_workspace(call: Call) -> Workspace | None:
    """None when this call is not ours to answer at all."""
    if os.environ.get("ORACLE_HOOK_OFF") == "1" or os.environ.get(OWN_AGENT_VARIABLE):
        return None
    cwd = real_path(call.event.cwd or call.arguments.workspace or ".")
    # In a host that does not set it, the variable could only be an outer session's.
    start = os.environ.get(call.host.project_variable) if call.host.project_variable else None
    folders = [cwd, start] if start else [cwd]
    if call.arguments.is_plugin:
        from oracle_hook.hook.plugin import plugin_workspace

        return plugin_workspace(call, folders)
    project = call.arguments.workspace or _nearest_project(call, folders)
    found = (workspace_in(call, project, each) for each in (cwd, *map(real_path, call.event.other_folders)))
    return next(filter(None, found), None)


def workspace_in(call: Call, project: str | None, cwd: str) -> Workspace | None:
    if project is None:
        return None
    project = real_path(project)
    if root := workspace_for(project, cwd):
        return Workspace(root, project)
    # The agent has changed to an unrelated folder. What it did here before still counts.
    for root in in_every_worktree(project):
        if os.path.isdir(call.session_folder(root)):
            return Workspace(root, project)
    return None


def _nearest_project(call: Call, folders: list[str]) -> str | None:
    for folder in folders:
        root = default_target(os.path.abspath(folder))
        # A project that this session knows stays ours, even if the turn deletes its config.
        is_known = os.path.isdir(call.session_folder(root))
        if is_known or is_set_up(root):
            return root
        if os.path.exists(cycle_file(root)):
            from oracle_hook.hook.until_green import Cycle

            if Cycle.read(root):
                return root
    return None
