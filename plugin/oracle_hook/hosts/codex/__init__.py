"""Codex. It drops a whole reply that has a key which it does not know."""

from oracle_hook.hosts.base import STOP, TURN_START, Host


class CodexHost(Host):
    name = "codex"
    title = "Codex"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}
    session_variable = "CODEX_THREAD_ID"
    runs_entries_of = ("claude",)  # the plugin's
    loads_plugin = True
    can_halt = True
    silence = "{}"
    turn_key = "turn_id"
    mode_key = "permission_mode"
    message_key = "last_assistant_message"
    credential_prefixes = ("OPENAI", "AZURE_OPENAI", "CODEX")
    settings_files = {"project": ".codex/hooks.json"}
    home_variable, home_folder, user_file = "CODEX_HOME", ".codex", "hooks.json"
    default_seconds = 600
    trusts_each_hook = True
    trust_step = (
        "Codex skips a hook without a word until you trust it: start `codex` in the project, trust the folder, "
        'and accept both hooks under "Hooks need review" or /hooks. Do that again whenever an entry changes.'
    )


HOST = CodexHost()
