"""Reads Codex's rollouts: JSON lines, with a file for each subagent.

They are read from the start, since only that tells which commands of earlier turns are still running.
"""

import os
from glob import escape, glob

from oracle_hook.hosts.base import Event
from oracle_hook.hosts.codex import subagent_files, thread_of
from oracle_hook.hosts.transcripts import UNREADABLE, Action, Reader, end_all, files_in_patch, rows_since, seconds_of
from oracle_hook.store import light_json
from oracle_hook.store.records import Record

_TURN_EVENTS = ("task_started", "task_complete", "turn_aborted")
_WORDS = (b'"call_id"', b'"assistant"', b'"turn_context"', b'"item_completed"', b'"task_started"')
_WRITE_NOTHING = frozenset(
    "view_image update_plan request_user_input list_agent_models list_mcp_resources read_mcp_resource "  # noqa: SIM905
    "spawn_agent send_input send_message followup_task wait_agent list_agents interrupt_agent close_agent "
    "resume_agent write_stdin".split()  # the last feeds a command, which counts until it ends
)
_WENT_ON = ("Process running with", "Script running with")


class CodexReader(Reader):
    def rows(self, transcript: str, since: float) -> list[Record]:
        return rows_since(transcript, 0, *_WORDS)

    def has_reached(self, stop: Event, rows: list[Record]) -> bool:
        for row in reversed(rows):
            item = row["payload"]
            if row["type"] == "response_item" and item.get("role") == "assistant":
                # The payload's copy lacks the markup that Codex hides, such as citations.
                return stop.last_message.strip()[:20] in "".join(part["text"] for part in item["content"])
            if "call_id" in item or row["type"] == "turn_context":
                break
        return False

    def actions(self, transcript: str, since: float, rows: list[Record]) -> list[Action]:
        files = subagent_files(transcript, since)
        parts = [rows, *(self.rows(path, since) for path in files)]
        spawned = {thread for part in parts for row in part if seconds_of(row) >= since for thread in _spawned_in(row)}
        if not spawned <= set(map(thread_of, files)):
            raise LookupError(spawned)
        return [action for part in parts for action in _actions(part)]

    def subagents(self, transcript: str, since: float) -> list[tuple[float, bool]]:
        heard = []
        for path in subagent_files(transcript, since):
            rows = rows_since(path, 0, *(name.encode() for name in _TURN_EVENTS))
            events = [row for row in rows if row["payload"].get("type") in _TURN_EVENTS]
            if events and events[-1]["payload"]["type"] != "task_started":
                heard.append((seconds_of(events[-1]), True))
            else:
                heard.append((os.path.getmtime(path), False))
        return heard


def recorded_usage(home: str, session: str) -> list[Record]:
    found = {}  # by response, since a forked subagent's file may repeat its parent's
    try:
        for transcript in glob(f"{escape(home)}/sessions/*/*/*/rollout-*-{escape(session)}.jsonl"):
            for path in (transcript, *subagent_files(transcript, 0)):
                for row in rows_since(path, 0, b'"type":"token_usage_record"'):
                    record = row["payload"]
                    found[record["thread_id"], record["response_id"]] = record["usage"]
    except UNREADABLE:
        pass
    return list(found.values())


def trigger_of(transcript: str, turn: str | None) -> str | None:
    """What started the turn: `user` in the terminal, `exec` in a script. None when the transcript does not say."""
    try:
        for row in rows_since(transcript, 0, b'"task_started"'):
            item = row["payload"]
            if item.get("type") == "task_started" and item["turn_id"] == turn:
                trigger: str | None = item.get("turn_attribution", {}).get("turn_trigger")
                return trigger
    except UNREADABLE:
        pass
    return None


def _spawned_in(row: Record) -> list[str]:
    item = row["payload"].get("item", {})
    if item.get("type") == "SubAgentActivity" and item["kind"] == "started":
        return [item["agent_thread_id"]]
    return list(item["receiver_thread_ids"]) if item.get("tool") == "spawn_agent" else []


def _actions(rows: list[Record]) -> list[Action]:
    actions, cwd = [], ""
    running: dict[str, Action] = {}
    background: dict[str, Action] = {}
    for row in rows:
        item, when = row["payload"], seconds_of(row)
        kind = item.get("type", "")
        if row["type"] == "turn_context":
            cwd = item["cwd"]
        elif kind == "task_started":
            end_all(running, when)
        elif kind == "item_completed":
            done = item["item"]
            if action := background.pop(done["id"], None) or running.get(done["id"]):
                action.ended = when
                action.output = str(done.get("aggregated_output") or "")
            if done["type"] == "FileChange":  # this also covers a patch that a script or a command applied
                actions.append(Action(when, cwd, files=list(done["changes"]) if done["status"] == "completed" else []))
                actions[-1].ended = when
        elif kind.endswith("_call") and "call_id" in item:
            if kind != "tool_search_call" and item.get("name") not in _WRITE_NOTHING:
                actions.append(_start(item, when, cwd))
                running[item["call_id"]] = actions[-1]
        elif kind.endswith("_output") and (action := running.pop(item["call_id"], None)):
            head = str(item.get("output"))[:200]
            action.output = action.output or (str(item.get("output") or "") if action.command else "")
            if any(words in head for words in _WENT_ON) and action.ended > when:
                background[item["call_id"]] = action
            else:
                action.ended = when
            if head.startswith(("apply_patch verification failed", "patch rejected")):
                action.files = []
    return actions


def _start(call: Record, when: float, cwd: str) -> Action:
    name, text = call.get("name"), call.get("input") or call.get("arguments") or ""
    if name == "apply_patch":
        return Action(when, cwd, files=files_in_patch(text))
    if name in ("exec_command", "shell_command"):
        try:
            given = light_json.loads(text.encode())
            return Action(
                when, os.path.join(cwd, given.get("workdir") or ""), str(given.get("cmd") or given["command"])
            )
        except (ValueError, KeyError):
            pass  # the model's own mistake, which must not cost us the whole session
    return Action(when, cwd, given=text)


READER = CodexReader()
