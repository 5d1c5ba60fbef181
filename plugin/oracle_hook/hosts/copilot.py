"""Copilot CLI. It sends its own payloads to its own entries, and Claude's shape to a project's Claude entries."""

import os

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, InvalidPayload, Payload, reentry_flag, text_field
from oracle_hook.store import light_json

_CLAUDES_NAMES = {STOP: "Stop", TURN_START: "UserPromptSubmit"}
_TRANSCRIPT_END_BYTES = 256 << 10


class Copilot(Host):
    name = "copilot"
    title = "Copilot CLI"
    event_names = {STOP: "agentStop", TURN_START: "userPromptSubmitted"}  # noqa: RUF012
    settings_files = {"project": ".github/hooks/oracle-hook.json"}  # noqa: RUF012
    home_variable, home_folder, user_file = "COPILOT_HOME", ".copilot", "hooks/oracle-hook.json"
    command_key, timeout_key = "bash", "timeoutSec"
    has_groups = False
    required_keys = {"version": 1}  # noqa: RUF012
    trust_step = "Copilot CLI skips a project's hooks without a word until you have trusted its folder."

    def read_event(self, handler: str, payload: Payload) -> Event:
        if payload.get("hook_event_name", _CLAUDES_NAMES[handler]) != _CLAUDES_NAMES[handler]:
            raise InvalidPayload(f"`hook_event_name` must be absent, or {_CLAUDES_NAMES[handler]}")
        sessions = [text_field(payload, key) for key in ("sessionId", "session_id")]
        transcripts = [text_field(payload, key) for key in ("transcriptPath", "transcript_path")]
        is_reentry = handler == STOP and reentry_flag(payload)
        return Event(
            session=sessions[0] or sessions[1] or "",
            cwd=text_field(payload, "cwd"),
            is_reentry=is_reentry,
            prompt=text_field(payload, "prompt") or "",
            # Only a concession is looked for in it, and that follows a block.
            last_message=_last_message(transcripts[0] or transcripts[1] or "") if is_reentry else "",
        )

    def prompt_reply(self, hint: str) -> Payload:
        return {"additionalContext": hint}

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        return {"type": "command", "bash": command, "timeoutSec": timeout_seconds}


def _last_message(transcript: str) -> str:
    try:
        if not os.path.isfile(transcript):
            return ""
        with open(transcript, "rb") as file:
            file.seek(max(os.path.getsize(transcript) - _TRANSCRIPT_END_BYTES, 0))
            lines = [line for line in file if b'"assistant.message"' in line]
        events = map(light_json.loads, reversed(lines))
        return next((str(each["data"]["content"]) for each in events if each["type"] == "assistant.message"), "")
    except (OSError, ValueError, LookupError, TypeError):
        return ""


HOST = Copilot()
