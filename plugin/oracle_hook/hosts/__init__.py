"""One module per agent host: its payloads, its replies, and the shape of its settings."""

import os

from oracle_hook.hosts.base import Host, Payload

HOST_NAMES = ("claude", "codex", "gemini", "copilot")
# What a host tells the commands that its agent runs. Gemini CLI tells them no session.
_SESSION_VARIABLES = {
    "claude": "CLAUDE_CODE_SESSION_ID",
    "codex": "CODEX_THREAD_ID",
    "copilot": "COPILOT_AGENT_SESSION_ID",
}


def load_host(name: str) -> Host:
    module = __import__(f"oracle_hook.hosts.{name}", fromlist=["HOST"])
    host: Host = module.HOST
    return host


def calling_host(declared: str, payload: Payload) -> Host:
    """Copilot also runs a project's Claude entries, and Codex the plugin's, so the payload has the last word."""
    if declared == "claude" and "prompt_id" not in payload:
        if "turn_id" in payload:
            return load_host("codex")
        if "timestamp" in payload and "permission_mode" not in payload:
            return load_host("copilot")
    return load_host(declared)


def sessions_around() -> list[tuple[str, str]]:
    """The host and session of each agent whose shell this command runs in."""
    return [(host, os.environ[name]) for host, name in _SESSION_VARIABLES.items() if os.environ.get(name)]
