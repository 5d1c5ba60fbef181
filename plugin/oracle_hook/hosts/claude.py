"""Claude Code."""

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, InvalidPayload, Payload, reentry_flag, text_field


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}  # noqa: RUF012
    settings_files = {"project": ".claude/settings.json", "local": ".claude/settings.local.json"}  # noqa: RUF012
    start_folder = "${CLAUDE_PROJECT_DIR:-.}"

    def read_event(self, handler: str, payload: Payload) -> Event:
        if payload.get("hook_event_name") != self.event_names[handler]:
            raise InvalidPayload(f"`hook_event_name` must be {self.event_names[handler]}")
        return Event(
            session=text_field(payload, "session_id") or "",
            cwd=text_field(payload, "cwd"),
            turn=text_field(payload, "prompt_id"),
            is_reentry=handler == STOP and reentry_flag(payload),
            prompt=text_field(payload, "prompt") or "",
            last_message=text_field(payload, "last_assistant_message") or "",
            is_planning=text_field(payload, "permission_mode") == "plan",
            has_background_agent=_has_background_agent(payload.get("background_tasks")),
        )

    def stop_reply(self, hint: str | None, notice: str | None, as_context: bool) -> Payload:
        # A null or a stray value voids the whole reply, so a key is either right or absent.
        reply: Payload = {}
        if hint and as_context:
            reply["hookSpecificOutput"] = {"hookEventName": "Stop", "additionalContext": hint}
        elif hint:
            reply |= {"decision": "block", "reason": hint}
        if notice:
            reply["systemMessage"] = notice
        return reply

    def prompt_reply(self, hint: str) -> Payload:
        return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": hint}}

    def settings_entry(self, handler: str, command: str, timeout_seconds: int) -> Payload:
        entry: Payload = {"type": "command", "command": command, "timeout": timeout_seconds}
        # The status message also replaces our long command in what the model reads.
        return entry | ({"statusMessage": "oracle-hook: running checks"} if handler == STOP else {})


def _has_background_agent(tasks: object) -> bool:
    """A shell or a monitor may run for ever, as a dev server does; only work that will edit and report back counts."""
    return isinstance(tasks, list) and any(
        isinstance(task, dict)
        and task.get("status", "running") in ("running", "pending")
        and any(kind in str(task.get("type")) for kind in ("agent", "teammate", "workflow"))
        for task in tasks
    )


HOST = Claude()
