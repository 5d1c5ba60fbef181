"""What the hook makes up for in Gemini CLI and Copilot CLI."""

import itertools
import json
import threading
from pathlib import Path

import pytest

from oracle_hook.hosts import load_host
from oracle_hook.store.records import session_dir
from tests.support.project import assert_valid


class GeminiSession:
    """Its agent uses a tool after every block, so `stop_hook_active` is never true."""

    def __init__(self, project):
        self.project, self.clock = project, itertools.count()

    def send(self, handler, copies=1, **fields):
        event = load_host("gemini").event_names[handler]
        payload = {"session_id": "s", "hook_event_name": event, "timestamp": str(next(self.clock)), **fields}
        calls = [self.project.tool(handler, "--host", "gemini", stdin=json.dumps(payload)) for _ in range(copies)]
        return [assert_valid("gemini-reply", json.loads(call.stdout or "{}")) for call in calls]

    def stop(self, copies=1):
        """The hints, of which the host sends each back as a prompt."""
        self.project.write("broken", f"wrong {next(self.clock)}\n")
        hints = [reply["reason"] for reply in self.send("stop", copies, stop_hook_active=False) if "reason" in reply]
        for hint in hints:
            self.send("turn-start", prompt=hint)
        return len(hints)


def test_geminis_chain_is_bounded_and_a_new_prompt_starts_another(red):
    red.configure("! cat broken", hook={"max_blocks": 1})
    session = GeminiSession(red)
    assert [session.stop(copies=2) for _ in range(3)] == [1, 0, 1]
    session.send("turn-start", prompt="The user cuts in.")
    assert session.stop() == 1


def test_a_servo_project_gets_one_nudge_on_gemini(project):
    project.make_servo("echo 'oracle: composite=0.0 threshold=1.0'; exit 1")
    session = GeminiSession(project)
    assert [session.stop(copies=2) for _ in range(2)] == [1, 0]


def test_with_no_counter_gemini_is_never_blocked(red):
    session = GeminiSession(red)
    assert session.stop() == 1
    state = Path(session_dir(str(red.root), "gemini", "s"), "state.json")
    state.write_text("{")
    assert [session.stop(), session.stop()] == [0, 1]
    state.unlink()
    state.mkdir()
    assert [session.stop(), session.stop()] == [0, 0]


def transcript_lines(message, time):
    events = [{"type": "assistant.message", "data": {"content": message}}, {"type": "hook.start", "timestamp": time}]
    return "".join(f"{json.dumps(event)}\n" for event in events)


@pytest.mark.parametrize("timestamp", [86_400_007, "1970-01-02T00:00:00.007Z"])
def test_copilots_last_message_is_awaited(tmp_path, timestamp):
    transcript = tmp_path / "events.jsonl"
    earlier = transcript_lines("Done.", "1970-01-02T00:00:00.006Z")
    transcript.write_text(earlier)
    whole = earlier + transcript_lines("CANNOT PASS: why", "1970-01-02T00:00:00.007Z") + '{"type": "hook.start", "da'
    threading.Timer(0.05, transcript.write_text, [whole]).start()
    payload = {"stop_hook_active": True, "timestamp": timestamp, "transcriptPath": str(transcript)}
    assert load_host("copilot").read_event("stop", payload).last_message == "CANNOT PASS: why"
