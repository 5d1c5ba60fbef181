"""Codex. It drops a whole reply that has a key which it does not know."""

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload, reentry_flag, text_field


class Codex(Host):
    name = "codex"
    title = "Codex"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}  # noqa: RUF012
    settings_files = {"project": ".codex/hooks.json"}  # noqa: RUF012
    home_variable, home_folder, user_file = "CODEX_HOME", ".codex", "hooks.json"
    silence = "{}"
    trust_step = (
        "Codex skips a hook without a word until you trust it: start `codex` in the project, trust the folder, "
        'and accept both hooks under "Hooks need review" or /hooks. Do that again whenever an entry changes.'
    )

    def read_event(self, handler: str, payload: Payload) -> Event:
        self.expect_event(handler, payload)
        return Event(
            session=text_field(payload, "session_id") or "",
            cwd=text_field(payload, "cwd"),
            turn=text_field(payload, "turn_id"),
            is_reentry=handler == STOP and reentry_flag(payload),
            prompt=text_field(payload, "prompt") or "",
            last_message=text_field(payload, "last_assistant_message") or "",
            is_planning=text_field(payload, "permission_mode") == "plan",
        )


HOST = Codex()
