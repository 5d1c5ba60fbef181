"""Reads what an agent did from Claude Code's transcript: JSON lines, with a file of the same form for each subagent."""

import os
import time

from oracle_hook.hosts.transcripts import Action, rows_since, seconds_of
from oracle_hook.store.records import Record

_WAIT_SECONDS = 0.5
_FILE_TOOLS = {"Write": "file_path", "Edit": "file_path", "MultiEdit": "file_path", "NotebookEdit": "notebook_path"}
_SUBAGENT_TOOLS = ("Agent", "Task")
# A tool that is not listed, such as an MCP server's, may write anything.
_WRITE_NOTHING = frozenset(
    "Read Glob Grep LS NotebookRead WebFetch WebSearch ToolSearch TodoWrite AskUserQuestion EnterPlanMode "  # noqa: SIM905
    "ExitPlanMode TaskCreate TaskUpdate TaskList TaskGet TaskOutput TaskStop BashOutput ListAgents SendMessage".split()
)


def read_actions(transcript: str, since: float, last_message: str) -> list[Action] | None:
    deadline = time.monotonic() + _WAIT_SECONDS
    while (rows := rows_since(transcript, since, b'"message"')) is not None:
        # The file is written a little late. Once the last message is there, so is all before it.
        if not last_message or _last_text(rows).strip() == last_message.strip() or time.monotonic() > deadline:
            break
        time.sleep(0.02)
    if not rows:
        return None
    subagents = [rows_since(path, since, b'"message"') for path in _subagent_files(transcript, since)]
    if None in subagents:
        return None
    actions = _actions(rows, sees_subagents=bool(subagents))
    return actions + [action for each in subagents for action in _actions(each or [], sees_subagents=True)]


def _subagent_files(transcript: str, since: float) -> list[str]:
    paths = []
    for folder, _, names in os.walk(os.path.join(transcript.removesuffix(".jsonl"), "subagents")):
        paths += [os.path.join(folder, name) for name in names if name.endswith(".jsonl")]
    return [path for path in paths if os.path.getmtime(path) >= since]


def _blocks(row: Record) -> list[Record]:
    message = row.get("message") if row.get("type") in ("assistant", "user") else None
    content = message.get("content") if isinstance(message, dict) else None
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _last_text(rows: list[Record]) -> str:
    said = [block for row in rows if row.get("type") == "assistant" for block in _blocks(row)]
    return str(said[-1].get("text", "")) if said else ""


def _actions(rows: list[Record], sees_subagents: bool) -> list[Action]:
    actions: list[Action] = []
    running: dict[str, Action] = {}
    for row in rows:
        for block in _blocks(row):
            name, given = str(block.get("name")), block.get("input")
            if block.get("type") == "tool_result":
                if action := running.pop(str(block.get("tool_use_id")), None):
                    action.ended = seconds_of(row["timestamp"])
                    action.files = [] if block.get("is_error") else action.files
            elif block.get("type") == "tool_use" and isinstance(given, dict):
                if name in _WRITE_NOTHING or (name in _SUBAGENT_TOOLS and sees_subagents):
                    continue
                action = Action(seconds_of(row["timestamp"]), str(row.get("cwd", "")))
                if name in _FILE_TOOLS:
                    action.files, action.command = [str(given.get(_FILE_TOOLS[name]))], ""
                elif name == "Bash":
                    action.command = str(given.get("command"))
                actions.append(action)
                if not given.get("run_in_background"):
                    running[str(block.get("id"))] = action
    return actions
