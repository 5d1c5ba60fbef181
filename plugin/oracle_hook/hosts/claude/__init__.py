"""Claude Code."""

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle_hook.hosts.transcripts import Action


class ClaudeHost(Host):
    name = "claude"
    title = "Claude Code"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}
    session_variable = "CLAUDE_CODE_SESSION_ID"
    project_variable = "CLAUDE_PROJECT_DIR"
    follows_agent = True
    uses_sh = True
    loads_plugin = True
    can_halt = True
    turn_key = "prompt_id"
    mode_key = "permission_mode"
    message_key = "last_assistant_message"
    credential_prefixes = ("ANTHROPIC", "CLAUDE")
    other_credentials = ("CLAUDE_CODE_MESSAGING_.*", "AWS_BEARER_TOKEN_BEDROCK")
    settings_files = {"project": ".claude/settings.json", "local": ".claude/settings.local.json"}
    home_variable, home_folder, user_file = "CLAUDE_CONFIG_DIR", ".claude", "settings.json"
    default_seconds = 600
    has_exec_form = True

    def read_event(self, handler: str, payload: Payload) -> Event:
        event = super().read_event(handler, payload)
        event.is_hosts_own_prompt = event.prompt.startswith("<task-notification>")
        event.transcript = str(payload.get("transcript_path") or "")
        tasks = payload.get("background_tasks")
        event.has_background_agent = isinstance(tasks, list) and any(map(_is_running_agent, tasks))
        return event

    def read_actions(self, transcript: str, since: float, last_message: str = "") -> "list[Action] | None":
        from oracle_hook.hosts.claude.transcript import read_actions

        return read_actions(transcript, since, last_message)

    def stop_reply(self, hint: str | None, notice: str | None, as_context: bool) -> Payload:
        if not (hint and as_context):
            return super().stop_reply(hint, notice, as_context)
        context: Payload = {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": hint}}
        return context | super().stop_reply(None, notice, as_context)


def _is_running_agent(task: object) -> bool:
    """Only work that will end and report back counts. A dev server never does, and an idle teammate stays "running"."""
    if not isinstance(task, dict) or task.get("status", "running") not in ("running", "pending"):
        return False
    kinds = str(task.get("type"))
    return any(kind in kinds for kind in ("agent", "workflow")) and "teammate" not in kinds


HOST = ClaudeHost()
