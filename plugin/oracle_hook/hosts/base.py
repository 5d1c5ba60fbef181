"""What every host module provides. The silent path imports this, so the classes are plain ones."""

STOP = "stop"
TURN_START = "turn-start"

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
        is_reentry: bool = False,
        prompt: str = "",
        last_message: str = "",
        is_planning: bool = False,
        has_background_agent: bool = False,
    ) -> None:
        self.session = session
        self.cwd = cwd
        self.turn = turn
        self.is_reentry = is_reentry
        self.prompt = prompt
        self.last_message = last_message
        self.is_planning = is_planning
        self.has_background_agent = has_background_agent


class Host:
    name: str
    title: str
    event_names: dict[str, str]  # our handler's name -> the host's name for the event
    settings_files: dict[str, str]  # scope -> file, relative to the project
    start_folder: str  # a shell expression for where the host's session began
    silence = ""  # the reply that says nothing

    def read_event(self, handler: str, payload: Payload) -> Event:
        """Raises InvalidPayload for exactly what `schemas/HOST-HANDLER.schema.json` rejects."""
        raise NotImplementedError

    def stop_reply(self, hint: str | None, notice: str | None, as_context: bool) -> Payload:
        """A hint sends the agent back; a notice is for the user alone."""
        raise NotImplementedError

    def prompt_reply(self, hint: str) -> Payload:
        raise NotImplementedError

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        raise NotImplementedError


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
