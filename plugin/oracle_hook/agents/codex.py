"""`codex exec --json`. It reports tokens and no cost, and its sandbox stands in for permission rules."""

from pathlib import Path

from oracle_hook.agents.base import Agent, Answer, Event, Tokens, is_usage_limit_message, trouble_of
from oracle_hook.hosts import load_host


class CodexAgent(Agent):
    program = "codex"
    reports_cost = False
    _has_answered = False
    _totals: Tokens = 0, 0  # of the thread, as the stream gave them

    def arguments(self, scratch: Path) -> list[str]:
        request = self.request
        only_reads = request.role is not None and request.role.tools is not None
        # A resumed thread does not inherit the sandbox, and takes the flag only before `resume`.
        words = ["exec", "--json", "--skip-git-repo-check", "-s", "read-only" if only_reads else "workspace-write"]
        if request.model:
            words += ["-m", request.model]
        if request.session.id and request.session.is_started:
            words += ["resume", request.session.id]
        return [*words, "-"]

    def prompt(self) -> str:
        request = self.request
        parts = [request.role.prompt if request.role else None, request.system_addition]
        if request.output_schema:
            parts.append(f"Reply with only a JSON object of this schema: {request.output_schema}")
        return "\n\n".join(filter(None, [*parts, request.prompt]))

    def read(self, event: Event) -> bool:
        answer, session, kind = self.answer, self.request.session, event["type"]
        item = event.get("item") or {}
        if item.get("type", "error") != "error":
            self._has_answered, self.overload = True, None
        if kind == "thread.started":
            session.id, session.is_started = str(event["thread_id"]), True
        elif kind == "item.completed" and item["type"] == "agent_message":
            answer.text = str(item["text"])
        elif kind == "item.started" and item["type"] == "command_execution":
            self.request.on_activity(str(item["command"]))
        elif kind == "turn.completed":
            answer.result, usage = event, event["usage"]
            self._totals = _tokens_of([usage])
        elif kind == "turn.failed":
            answer.result, answer.detail = event, str(event["error"]["message"])
            answer.has_uncounted_spend = self._has_answered  # a failed turn reports no usage
            answer.trouble = "context_full" if "context window" in answer.detail else trouble_of(answer.detail)
        elif kind == "error" and trouble_of(str(event["message"])) == "authentication_failed":
            answer.trouble, answer.detail = "authentication_failed", str(event["message"])
            return True
        elif kind == "error" and trouble_of(str(event["message"])) == "overloaded":
            self.overload = str(event["message"])
        return False

    def finish(self) -> Answer | None:
        answer = self.answer
        if not answer.trouble and is_usage_limit_message(answer.text):
            answer.trouble, answer.detail = "usage_limit", answer.text
        return answer if answer.result or answer.trouble else None

    def count_tokens(self) -> Tokens:
        """The stream leaves out sub-agents, and a turn that did not complete. Codex's own records have both."""
        session = self.request.session
        recorded = _tokens_of(load_host("codex").recorded_usage(session.id) if session.id else [])
        return session.advance_to(max(self._totals, recorded, (session.input_tokens, session.output_tokens)))


def _tokens_of(usages: list[Event]) -> Tokens:
    read = sum(each["input_tokens"] - each.get("cached_input_tokens", 0) for each in usages)
    return read, sum(each["output_tokens"] for each in usages)


AGENT = CodexAgent
