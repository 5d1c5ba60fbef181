"""What every host module provides. The silent path imports this, so the classes are plain ones."""

import os

STOP = "stop"
TURN_START = "turn-start"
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
        self.turn = turn
        self.moment = moment  # when the host fired it: the same for each hook that it calls, and for no other event
        self.is_reentry = is_reentry
        self.prompt = prompt
        self.last_message = last_message
        self.is_planning = is_planning
        self.has_background_agent = has_background_agent


class Host:
    """The defaults are what most hosts do."""

    name: str
    title: str
    event_names: dict[str, str]  # our handler's name -> the host's name for the event
    settings_files: dict[str, str]  # scope -> file, relative to the project
    home_variable: str  # overrides `home_folder`, which is under the user's home and holds `user_file`
    home_folder: str
    user_file: str
    start_folder = "."  # a shell expression for where the host's session began
    silence = ""  # the reply that says nothing
    trust_step = ""  # what the user must do before the host runs a new hook
    flags_every_reentry = True  # `stop_hook_active` is true at each stop that follows a block
    # The shape of its settings.
    command_key, timeout_key, timeout_unit = "command", "timeout", 1
    has_groups = True  # an event holds {"hooks": [entry]}, not the entries themselves
    has_exec_form = False  # an entry may give `args`, and then no shell runs
    new_file_keys: dict[str, int] = {}  # noqa: RUF012
    allows_comments = False
    expands_variables = False  # it replaces $NAME in a command before the shell does, whatever the quotes

    def read_event(self, handler: str, payload: Payload) -> Event:
        """Raises InvalidPayload for exactly what `schemas/HOST-HANDLER.schema.json` rejects."""
        raise NotImplementedError

    def expect_event(self, handler: str, payload: Payload) -> None:
        if payload.get("hook_event_name") != self.event_names[handler]:
            raise InvalidPayload(f"`hook_event_name` must be {self.event_names[handler]}")

    def stop_reply(self, hint: str | None, notice: str | None, as_context: bool) -> Payload:
        """A hint sends the agent back; a notice is for the user alone."""
        # A null or a stray value voids the whole reply, so a key is either right or absent.
        reply: Payload = {"decision": "block", "reason": hint} if hint else {}
        return reply | ({"systemMessage": notice} if notice else {})

    def prompt_reply(self, hint: str) -> Payload:
        return {"hookSpecificOutput": {"hookEventName": self.event_names[TURN_START], "additionalContext": hint}}

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        entry: Payload = {"type": "command", "command": command, "timeout": timeout_seconds}
        # The status message also replaces our long command in what the model reads.
        return entry | ({"statusMessage": "oracle-hook: running checks"} if handler == STOP else {})

    @property
    def home(self) -> str:
        return os.path.abspath(os.environ.get(self.home_variable) or os.path.expanduser(f"~/{self.home_folder}"))


def text_field(payload: Payload, key: str) -> str | None:
    value = payload.get(key)
    if value is not None and not isinstance(value, str):
        raise InvalidPayload(f"`{key}` must be a string")
    return value


def reentry_flag(payload: Payload) -> bool:
    value = payload.get("stop_hook_active")
    if not isinstance(value, bool):
        raise InvalidPayload("`stop_hook_active` must be true or false")
    return value
