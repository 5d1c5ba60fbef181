"""Puts a stand-in for an agent CLI on PATH, and builds events in the shape of Claude Code's stream."""

import json
import os
import shlex
import sys
from pathlib import Path

MODEL, WINDOW = "claude-test", 200_000
VERSION = "2.1.358 (Claude Code)"


class StandIn:
    def __init__(self, folder):
        self.folder = folder
        folder.mkdir()
        command = shlex.join(
            [sys.executable, "-I", "-S", str(Path(__file__).with_name("stand_in_cli.py")), str(folder)]
        )
        for name in ("claude", "codex"):
            (folder / name).write_text(f'#!/bin/sh\nexec {command} "$@"\n')
            (folder / name).chmod(0o755)
        self.will(reply())

    def first_on_path(self, monkeypatch):
        """So that no test can reach a real CLI."""
        monkeypatch.setenv("PATH", f"{self.folder}{os.pathsep}{os.environ['PATH']}")
        return self

    def will(self, *calls, version=VERSION):
        (self.folder / "plan.json").write_text(json.dumps({"version": version, "calls": calls}))
        (self.folder / "calls.jsonl").write_text("")

    @property
    def calls(self):
        return [json.loads(line) for line in (self.folder / "calls.jsonl").read_text().split("\n")[:-1]]

    def given(self, flag):
        """The flag's value in each call."""
        return [call["words"][call["words"].index(flag) + 1] if flag in call["words"] else None for call in self.calls]


def said(text, tokens=1000, parent=None):
    message = {"model": MODEL, "content": [{"type": "text", "text": text}], "usage": {"input_tokens": tokens}}
    return {"type": "assistant", "message": message, "parent_tool_use_id": parent, "session_id": "{session}"}


def tool_result(text):
    return {"type": "user", "message": {"content": [{"type": "tool_result", "content": text}]}}


def goal_not_met(text="Stop hook feedback"):
    return {"type": "user", "message": {"content": [{"type": "text", "text": text}]}, "goal_not_met": True}


def result(text, total=0.0, **fields):
    """`total` is the session's cost so far."""
    usual = {"type": "result", "subtype": "success", "is_error": False, "terminal_reason": "completed", "num_turns": 1}
    usual |= {"session_id": "{session}", "modelUsage": {MODEL: {"contextWindow": WINDOW}}, "permission_denials": []}
    return usual | {"result": text, "total_cost_usd": total} | fields


def reply(text="Done.", *, shell=":", tokens=1000, before=(), **fields):
    return {"shell": shell, "events": [*before, said(text, tokens), result(text, **fields)]}


def api_error(status, text="API Error", **fields):
    error = {"is_error": True, "terminal_reason": "api_error", "api_error_status": status}
    return {"events": [result(text, **error | fields)], "exit": 1}


def denial(tool, **given):
    return {"tool_name": tool, "tool_use_id": "toolu_1", "tool_input": given}
