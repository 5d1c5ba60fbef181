"""Codex. It drops a whole reply that has a key which it does not know."""

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload, text_field


class CodexHost(Host):
    name = "codex"
    title = "Codex"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}
    session_variable = "CODEX_THREAD_ID"
    runs_entries_of = ("claude",)  # the plugin's
    loads_plugin = True
    can_halt = True
    silence = "{}"
    credential_prefixes = ("OPENAI", "AZURE_OPENAI", "CODEX")
    settings_files = {"project": ".codex/hooks.json"}
    home_variable, home_folder, user_file = "CODEX_HOME", ".codex", "hooks.json"
    default_seconds = 600
    trusts_each_hook = True
    trust_step = (
        "Codex skips a hook without a word until you trust it: start `codex` in the project, trust the folder, "
        'and accept both hooks under "Hooks need review" or /hooks. Do that again whenever an entry changes.'
    )

    def is_sender_of(self, payload: Payload) -> bool:
        return "turn_id" in payload

    def read_event(self, handler: str, payload: Payload) -> Event:
        event = super().read_event(handler, payload)
        event.turn = text_field(payload, "turn_id")
        event.last_message = text_field(payload, "last_assistant_message") or ""
        event.is_planning = text_field(payload, "permission_mode") == "plan"
        return event


HOST = CodexHost()
