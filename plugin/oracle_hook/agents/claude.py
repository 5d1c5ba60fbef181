"""`claude -p`. Neither exit 0 nor `subtype: success` means that it went well."""

import json
import uuid
from collections.abc import Collection
from pathlib import Path
from typing import Any

from oracle_hook.agents.base import Agent, Answer, Cap, Event, Request, Tokens, is_usage_limit_message, trouble_of
from oracle_hook.commands.shell import split_at
from oracle_hook.results import last_sentinel

_CAPS: dict[object, Cap] = {"error_max_budget_usd": "budget", "error_max_turns": "turns"}
_PROMPT_PARTS = ("input_tokens", "cache_read_input_tokens", "cache_creation_input_tokens")
_OWN_USAGE = "model_usage_since_last_result"
_SMALLEST_BUDGET = 0.000001  # the CLI refuses 0


class ClaudeAgent(Agent):
    program = "claude"
    reports_cost = True
    _last_request: tuple[str, int] | None = None  # its model, and the tokens in its prompt
    _first_model = ""

    def __init__(self, request: Request) -> None:
        super().__init__(request)
        self._own_usage: list[Event] = []  # of each model in each result; a sub-agent in the background adds a result
        self._usage_of_messages: dict[str, Event] = {}  # by id, since each block of a message repeats it
        # Not for a session that another program began, or for which only a cost was stored.
        self._knows_token_totals = request.session.cost_usd == 0 or request.session.input_tokens > 0

    @staticmethod
    def new_session_id() -> str | None:
        return str(uuid.uuid4())

    def arguments(self, scratch: Path) -> list[str]:
        request = self.request
        words = ["-p", "--output-format", "stream-json", "--verbose", *request.extra_flags]
        if request.output_schema:
            words += ["--json-schema", request.output_schema]
        if session := request.session.id:
            words += ["--resume" if request.session.is_started else "--session-id", session]
        if role := request.role:
            tools = {} if role.tools is None else {"tools": role.tools}
            definition = {role.name: {"description": role.description, "prompt": role.prompt, **tools}}
            words += ["--agents", json.dumps(definition), "--agent", role.name]
            if role.tools is not None:
                words += ["--tools", ",".join(role.tools), "--strict-mcp-config"]
        if request.system_addition:
            (scratch / "system.txt").write_text(request.system_addition, encoding="utf-8", errors="replace")
            words += ["--append-system-prompt-file", str(scratch / "system.txt")]
        if request.budget_usd is not None:
            words += ["--max-budget-usd", f"{max(request.budget_usd, _SMALLEST_BUDGET):.6f}".rstrip("0").rstrip(".")]
        if request.model:
            words += ["--model", request.model]
        if request.max_turns:
            words += ["--max-turns", str(request.max_turns)]
        words += ["--permission-mode", request.permission_mode]
        if request.allowed_tools:
            words += ["--allowedTools", *request.allowed_tools]
        if request.denied_tools:
            words += ["--disallowedTools", *request.denied_tools]
        return words

    def read(self, event: Event) -> bool:
        answer, kind = self.answer, event.get("type")
        if event.get("session_id") and kind in ("assistant", "result") and "startup_failure_reason" not in event:
            self.request.session.id, self.request.session.is_started = str(event["session_id"]), True
        if kind == "result":
            answer.result = event
            self._own_usage += (event.get(_OWN_USAGE) or {}).values()
        elif kind == "assistant":
            self.overload = None
            self._read_message(event)
        elif kind == "user":
            self._read_feedback(event)
        elif kind == "rate_limit_event":
            limit = event["rate_limit_info"]
            answer.resets_at = float(limit["resetsAt"]) if limit["status"] == "rejected" else None
        elif event.get("subtype") == "init":
            self._first_model = str(event.get("model"))
        elif event.get("subtype") == "api_retry":
            status = event.get("error_status")
            self.request.on_activity(f"the API answered {status}; trying again")
            self.overload = f"HTTP {status}" if trouble_of("", status) == "overloaded" else None
            if event.get("error") == "authentication_failed":  # the CLI would go on trying for three minutes
                answer.trouble, answer.detail = "authentication_failed", f"HTTP {status}"
        return bool(answer.trouble or answer.cap)

    def _read_message(self, event: Event) -> None:
        message = event["message"]
        if message.get("model") == "<synthetic>":
            return
        if message["model"] not in self.answer.models:
            self.answer.models.append(message["model"])
        if "id" in message:
            self._usage_of_messages[message["id"]] = message["usage"]
        if event.get("parent_tool_use_id") is None:
            self._last_request = message["model"], sum(message["usage"].get(part) or 0 for part in _PROMPT_PARTS)
        for block in message["content"]:
            if block["type"] == "text":
                self.answer.last_words = str(block["text"])
                self.answer.sentinel = last_sentinel(block["text"]) or self.answer.sentinel
            elif block["type"] == "tool_use":
                self.request.on_activity(f"{block['name']} {_subject(block['input'])}")

    def _read_feedback(self, event: Event) -> None:
        answer = self.answer
        if event.get("goal_not_met"):
            if is_usage_limit_message(answer.last_words):
                answer.trouble, answer.detail = "usage_limit", answer.last_words
            answer.rounds += 1
            self.request.on_round()
            if self.request.max_rounds and answer.rounds >= self.request.max_rounds:
                answer.cap = "rounds"
        for block in event["message"]["content"]:
            if isinstance(block, dict) and block["type"] == "tool_result":
                content = block.get("content") or ""
                text = content if isinstance(content, str) else "\n".join(part.get("text", "") for part in content)
                answer.sentinel = last_sentinel(text, whole_line=True) or answer.sentinel

    def finish(self) -> Answer | None:
        answer, result = self.answer, self.answer.result
        if not result:
            return answer if answer.trouble or answer.cap else None
        self._count_spend(result)
        answer.text = str(result.get("result") or "")
        denials = result.get("permission_denials") or ()
        answer.denials = list(dict.fromkeys(rule for denial in denials for rule in _rules_for(denial)))
        answer.cap = answer.cap or _CAPS.get(result.get("subtype"))
        if answer.trouble or answer.cap:
            return answer
        answer.detail = answer.text or "; ".join(map(str, result.get("errors") or [result.get("subtype")]))
        if result.get("terminal_reason") == "prompt_too_long":
            answer.trouble = "context_full"
        elif result.get("is_error"):
            is_gone = "No conversation found" in answer.detail
            answer.trouble = "session_missing" if is_gone else trouble_of(answer.detail, result.get("api_error_status"))
        elif is_usage_limit_message(answer.text):
            answer.trouble = "usage_limit"
        return answer

    def count_tokens(self) -> Tokens:
        result = self.answer.result
        if not result:  # a message is printed before its output is counted
            return _tokens_of_messages(self._usage_of_messages.values())
        # Unlike `usage`, the figures by model have sub-agents and the /goal evaluator too.
        own = (
            _tokens_of_models(self._own_usage) if self._own_usage else _tokens_of_messages([result.get("usage") or {}])
        )
        totals = _tokens_of_models((result.get("modelUsage") or {}).values())
        if not any(totals):
            return own
        # The rise also has an earlier call whose result nobody was alive to read.
        rise = self.request.session.advance_to(totals)
        return max(own, rise) if self._knows_token_totals else own

    def _count_spend(self, result: Event) -> None:
        answer, session = self.answer, self.request.session
        total = float(result.get("total_cost_usd") or 0)
        if session.cost_usd is not None and total >= session.cost_usd:
            answer.cost_usd = total - session.cost_usd
        elif result.get(_OWN_USAGE) is None:
            answer.cost_usd = total
        else:  # the total is another program's, or the CLI lost some of it to a kill
            answer.cost_usd = sum(float(usage["costUSD"]) for usage in self._own_usage)
        session.cost_usd = total or session.cost_usd
        # The CLI never learns what a request costs that it breaks off. A refused one costs nothing.
        was_refused = self.overload or answer.trouble == "authentication_failed"
        answer.has_uncounted_spend = _broke_off_a_request(result) and not was_refused
        if self._last_request:
            model, tokens = self._last_request
            models = result.get("modelUsage") or {}
            window = (models.get(model) or models.get(self._first_model) or {}).get("contextWindow")
            answer.context_fill = round(tokens / window, 6) if window else None


def _tokens_of_messages(usages: Collection[Event]) -> Tokens:
    read = sum((each.get("input_tokens") or 0) + (each.get("cache_creation_input_tokens") or 0) for each in usages)
    return read, sum(each.get("output_tokens") or 0 for each in usages)


def _tokens_of_models(usages: Collection[Event]) -> Tokens:
    read = sum(each.get("inputTokens", 0) + each.get("cacheCreationInputTokens", 0) for each in usages)
    return read, sum(each.get("outputTokens", 0) for each in usages)


def _broke_off_a_request(result: Event) -> bool:
    """Or may have: it does not say what a sub-agent was doing when it was ended."""
    killed = (result.get("subagent_stats") or {}).get("killed") or {}
    return result.get("terminal_reason") == "aborted_streaming" or any(killed.values())


def _subject(tool_input: dict[str, Any]) -> str:
    return str(next((tool_input[key] for key in ("command", "file_path", "pattern", "url") if key in tool_input), ""))


def _rules_for(denial: Event) -> list[str]:
    tool, subject = denial["tool_name"], _subject(denial.get("tool_input") or {})
    if tool in ("Edit", "Write", "NotebookEdit") and subject:
        return [f"Edit(/{subject})" if subject.startswith("/") else f"Edit({subject})"]
    if tool != "Bash" or not subject:
        return [str(tool)]
    # The host judges each step of a list by itself, and does not say which one it denied.
    steps = [step.strip("() \t") for step in split_at(subject.strip().partition("\n")[0], "&&", "||")]
    return [_command_rule(step) for step in steps if step.strip()] or [str(tool)]


def _command_rule(command: str) -> str:
    is_plain = len(command) < 100 and not set(command) & set("()<>|&;")
    return f"Bash({command})" if is_plain else f"Bash({command.split()[0]} *)"


AGENT = ClaudeAgent
