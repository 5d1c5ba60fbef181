"""Gemini CLI. It reads a missing program as a block, and counts time in milliseconds."""

from oracle_hook.hosts.base import STOP, TURN_START, Host, Payload


class GeminiHost(Host):
    name = "gemini"
    title = "Gemini CLI"
    event_names = {STOP: "AfterAgent", TURN_START: "BeforeAgent"}
    project_variable = "CLAUDE_PROJECT_DIR"
    expands_variables = True
    flags_every_reentry = False  # the flag is lost as soon as the agent uses a tool
    has_reader = True
    silence = "{}"
    moment_key = "timestamp"
    message_key = "prompt_response"
    credential_prefixes = ("GEMINI",)
    other_credentials = ("GOOGLE_API_KEY",)
    settings_files = {"project": ".gemini/settings.json"}
    home_variable, home_folder, user_file = "GEMINI_CLI_HOME", "", ".gemini/settings.json"
    timeout_unit = 1000
    default_seconds = 60
    allows_comments = True
    trust_step = (
        "Gemini CLI runs a project's hooks only in a folder that you have trusted, and when started at its top."
    )

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        name = f"oracle-hook-{handler}"  # shown in place of the command
        return {"type": "command", "name": name, "command": command, "timeout": timeout_seconds * self.timeout_unit}


HOST = GeminiHost()
