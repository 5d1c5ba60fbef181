"""Gemini CLI. It reads a missing program as a block, and counts time in milliseconds."""

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload, reentry_flag, text_field


class Gemini(Host):
    name = "gemini"
    title = "Gemini CLI"
    event_names = {STOP: "AfterAgent", TURN_START: "BeforeAgent"}  # noqa: RUF012
    settings_files = {"project": ".gemini/settings.json"}  # noqa: RUF012
    home_variable, home_folder, user_file = "GEMINI_CLI_HOME", "", ".gemini/settings.json"
    timeout_unit = 1000
    allows_comments = expands_variables = True
    flags_every_reentry = False  # the flag is lost as soon as the agent uses a tool
    silence = "{}"
    trust_step = (
        "Gemini CLI runs a project's hooks only in a folder that you have trusted, and when started at its top."
    )

    def read_event(self, handler: str, payload: Payload) -> Event:
        self.expect_event(handler, payload)
        return Event(
            session=text_field(payload, "session_id") or "",
            cwd=text_field(payload, "cwd"),
            moment=text_field(payload, "timestamp"),
            is_reentry=handler == STOP and reentry_flag(payload),
            prompt=text_field(payload, "prompt") or "",
            last_message=text_field(payload, "prompt_response") or "",
        )

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        name = f"oracle-hook-{handler}"  # shown in place of the command
        return {"type": "command", "name": name, "command": command, "timeout": timeout_seconds * self.timeout_unit}


HOST = Gemini()
