"""What every host provides. The silent path imports this, so the classes are plain ones."""

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Protocol

    from oracle_hook.hosts.transcripts import Action, Reader
else:
    Protocol = object  # `typing` is too slow to import at every Stop

STOP = "stop"
TURN_START = "turn-start"
WAKE = "wake"  # no handler, but the second Stop entry of a host that `can_wake`
TURN_START_SECONDS = 30  # what every entry of ours allows a prompt
# Our loops and our reviewer set this for the agents that they start, and the hook then stays out of the way.
OWN_AGENT_VARIABLE = "ORACLE_HOOK_DRIVER"

Payload = dict[str, object]


class InvalidPayload(Exception):
    """stdin is not an event that this handler is for."""


class Event:
    """The few facts that we need from a Stop or a prompt payload."""

    def __init__(
        self,
        *,
        session: str,
        cwd: str | None,
        turn: str | None = None,
        moment: str | None = None,
        is_reentry: bool = False,
        prompt: str = "",
        last_message: str = "",
        is_planning: bool = False,
        has_background_agent: bool = False,
    ) -> None:
        self.session = session
        self.cwd = cwd
        self.other_folders: list[str] = []  # that are open in the same window
        self.turn = turn
        self.moment = moment  # when the host fired it: the same for each hook that it calls, and for no other event
        self.is_reentry = is_reentry
        self.prompt = prompt
        self.is_hosts_own_prompt = False  # the host wrote it, to report on background work
        self.last_message = last_message
        self.transcript = ""  # the path of the host's record of the session
        self.is_planning = is_planning
        self.has_background_agent = has_background_agent  # it will report back, and a later stop judges all
        self.is_background_agent_seen = False  # the transcript bears that out
        self.has_background_command = False  # still running, perhaps since an earlier turn
        self.leaves_subagent_working = False  # and no stop will follow when that ends
        self.is_subagents = False  # the host calls us for a subagent too, whose work is part of its parent's turn
        self.is_mid_turn = False  # it neither begins a turn nor ends one, as when the user interrupts


class Host(Protocol):
    """A host subclasses this. The defaults are what most hosts do."""

    name: str
    title: str
    event_names: dict[str, str]  # our handler's name -> the host's name for the event

    # How it calls a hook.
    session_variable: str | None = None  # tells the agent's own commands their session
    project_variable: str | None = None  # tells a hook the folder where the session began
    follows_agent: bool = False  # a hook starts wherever the agent has gone, and not where the session began
    uses_sh: bool = False  # it is known to run a command with sh, and not with a login shell that may be fish
    expands_variables: bool = False  # it replaces $NAME in a command before the shell does, whatever the quotes
    appends_payload: bool = False  # to the command's text, as a here-document, which only its last command gets
    runs_entries_of: tuple[str, ...] = ()  # other hosts, whose entries it runs as well
    loads_plugin: bool = False
    flags_every_reentry: bool = True  # `stop_hook_active` is true at each stop that follows a block
    can_halt: bool = False  # a reply can end the turn whatever other hooks say, which a workflow entry needs
    can_wake: bool = False  # an entry that outlives the turn can start a new one
    has_reader: bool = False  # its folder has a `transcript.py`
    silence: str = ""  # the reply that says nothing

    # The keys of its payloads, beside those that all share. An empty one is a fact that it does not send.
    turn_key: str = ""
    moment_key: str = ""
    mode_key: str = ""
    message_key: str = ""  # the agent's last message

    # What checks must not see of its environment.
    credential_prefixes: tuple[str, ...]  # PREFIX_…KEY, PREFIX_…TOKEN and the like
    other_credentials: tuple[str, ...] = ()  # regular expressions for whole names

    # Where its settings are.
    settings_files: dict[str, str]  # scope -> file, relative to the project
    loader: str = ""  # a file of ours beside the settings, for a host that does not run entries by itself
    home_variable: str  # if any; it overrides `home_folder`, which is under the user's home and holds `user_file`
    home_folder: str
    user_file: str

    # The shape of its settings.
    command_key: str = "command"
    timeout_key: str = "timeout"
    timeout_unit: int = 1  # how many of its units make a second
    default_seconds: int  # for an entry with no time-out
    has_groups: bool = True  # an event holds {"hooks": [entry]}, not the entries themselves
    has_exec_form: bool = False  # an entry may give `args`, and then no shell runs
    off_switch: str = "disableAllHooks"  # a key at the top of the file
    new_file_keys: dict[str, int] = {}
    allows_comments: bool = False

    # What `install` tells the user.
    trust_step: str = ""  # what to do before the host runs a new hook in a project
    trusts_each_hook: bool = False  # that step is needed outside a project too

    def is_sender_of(self, payload: Payload) -> bool:
        """Tells apart the hosts that run the same entries."""
        return not self.turn_key or self.turn_key in payload

    def read_event(self, handler: str, payload: Payload) -> Event:
        """Raises InvalidPayload for exactly what `schemas/HOST-HANDLER.schema.json` rejects."""
        if payload.get("hook_event_name") != self.event_names[handler]:
            raise InvalidPayload(f"`hook_event_name` must be {self.event_names[handler]}")
        event = Event(
            session=text_field(payload, "session_id") or "",
            cwd=text_field(payload, "cwd"),
            is_reentry=handler == STOP and reentry_flag(payload),
            prompt=text_field(payload, "prompt") or "",
            turn=text_field(payload, self.turn_key),
            moment=text_field(payload, self.moment_key),
            last_message=text_field(payload, self.message_key) or "",
            is_planning=text_field(payload, self.mode_key) == "plan",
        )
        event.transcript = str(payload.get("transcript_path") or "")
        return event

    def is_attended(self, event: Event) -> bool:
        """Whether a person is known to be waiting. Only then may a turn end before its verdict."""
        return False

    def has_left(self, session: str) -> bool:
        """Whether the process that calls us is done with this other session of its own."""
        return False

    def read_actions(self, transcript: str, since: float, stop: Event | None = None) -> "list[Action] | None":
        """What the session and its subagents have done since then, up to `stop`. None when that cannot be known."""
        return self._reader().read_actions(transcript, since, stop) if self.has_reader and transcript else None

    def subagent_worked_after(self, transcript: str, when: float) -> bool:
        """Whether one of the session's subagents was at work then, or has been since."""
        return self.may_have_subagents(transcript) and self._reader().subagent_worked_after(transcript, when)

    def may_have_subagents(self, transcript: str) -> bool:
        """Such as can outlast a stop. Each prompt asks, so this must be cheap."""
        return False

    def recorded_usage(self, session: str) -> list[Payload]:
        """The tokens of each response to the session and its subagents, in the host's words, as far as it kept them."""
        return []

    def shell_environment(self, event: Event, ours: "Mapping[str, str]", folder: str, seconds: float) -> dict[str, str]:
        """What the host makes of the hook's variables for its agent's shell. Raises Refusal when that fails."""
        return dict(ours)

    def _reader(self) -> "Reader":
        reader: Reader = __import__(f"oracle_hook.hosts.{self.name}.transcript", fromlist=["READER"]).READER
        return reader

    def stop_reply(self, hint: str | None, notice: str | None, as_context: bool) -> Payload:
        """A hint sends the agent back; a notice is for the user alone."""
        # A null or a stray value voids the whole reply, so a key is either right or absent.
        reply: Payload = {}
        if hint:
            reply.update(decision="block", reason=hint)
        if notice:
            reply["systemMessage"] = notice
        return reply

    def prompt_reply(self, hint: str | None, notice: str | None = None) -> Payload:
        reply: Payload = {}
        if hint:
            reply["hookSpecificOutput"] = {"hookEventName": self.event_names[TURN_START], "additionalContext": hint}
        if notice:
            reply["systemMessage"] = notice
        return reply

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        entry: Payload = {"type": "command", "command": command, "timeout": timeout_seconds}
        if handler == STOP:
            # This also replaces our long command in what the model reads.
            entry["statusMessage"] = "oracle-hook: running checks"
        return entry

    def seconds_allowed(self, entry: Payload) -> float:
        """How long the host waits for this entry. Some take a quoted number."""
        try:
            timeout = float(str(entry.get(self.timeout_key)))
        except ValueError:
            return self.default_seconds
        return timeout / self.timeout_unit or self.default_seconds

    @property
    def committed_files(self) -> list[str]:
        """The project's settings, and then our loader if it has one."""
        settings = self.settings_files["project"]
        return [settings, f"{os.path.dirname(settings)}/{self.loader}"] if self.loader else [settings]

    @property
    def home(self) -> str:
        return os.path.abspath(os.environ.get(self.home_variable) or os.path.expanduser(f"~/{self.home_folder}"))


def text_field(payload: Payload, key: str) -> str | None:
    value = payload.get(key) if key else None
    if value is not None and not isinstance(value, str):
        raise InvalidPayload(f"`{key}` must be a string")
    return value


def reentry_flag(payload: Payload) -> bool:
    value = payload.get("stop_hook_active")
    if not isinstance(value, bool):
        raise InvalidPayload("`stop_hook_active` must be true or false")
    return value
