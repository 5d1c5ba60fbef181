"""Claude Code."""

from oracle_hook.hosts.base import STOP, TURN_START, Event, Host, Payload, reentry_flag, text_field


class Claude(Host):
    name = "claude"
    title = "Claude Code"
    event_names = {STOP: "Stop", TURN_START: "UserPromptSubmit"}  # noqa: RUF012
    settings_files = {"project": ".claude/settings.json", "local": ".claude/settings.local.json"}  # noqa: RUF012
    home_variable, home_folder, user_file = "CLAUDE_CONFIG_DIR", ".claude", "settings.json"
    has_exec_form = True
    start_folder = "${CLAUDE_PROJECT_DIR:-.}"

    def read_event(self, handler: str, payload: Payload) -> Event:
        self.expect_event(handler, payload)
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
        if not (hint and as_context):
            return super().stop_reply(hint, notice, as_context)
        context: Payload = {"hookSpecificOutput": {"hookEventName": "Stop", "additionalContext": hint}}
        return context | super().stop_reply(None, notice, as_context)


def _has_background_agent(tasks: object) -> bool:
    """A shell or a monitor may run for ever, as a dev server does; only work that will edit and report back counts."""
    return isinstance(tasks, list) and any(
        isinstance(task, dict)
        and task.get("status", "running") in ("running", "pending")
        and any(kind in str(task.get("type")) for kind in ("agent", "teammate", "workflow"))
        for task in tasks
    )


HOST = Claude()
