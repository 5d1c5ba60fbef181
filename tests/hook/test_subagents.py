"""Work in the background is the turn's, and a transcript that may have missed some excuses nothing."""

import json
from datetime import UTC, datetime

import pytest

from tests.support.agent import LAST_MESSAGE, Agent, let_time_pass
from tests.support.shop import BAD, HARMLESS, make_shop

pytestmark = pytest.mark.slow

RUNNING = [{"id": "a", "type": "subagent", "status": "running"}]


def test_a_working_subagent_is_waited_for_and_a_finished_one_is_not(shop):
    agent = Agent(shop)
    agent.prompt()
    with agent.subagent(shop.root) as helper:
        helper.write("cart.py", BAD)
        assert agent.stop(background_tasks=RUNNING).silent
        agent.prompt("How is it going?")
        assert agent.stop(background_tasks=RUNNING).silent
    assert agent.stop(background_tasks=RUNNING).block


def test_an_entry_that_stays_running_is_waited_for_only_until_the_next_prompt(shop):
    agent = Agent(shop, has_transcript=False)
    agent.prompt()
    agent.write("cart.py", HARMLESS)
    assert agent.stop(background_tasks=RUNNING).silent
    for module in ("cart", "tax"):
        agent.prompt()
        agent.write(f"{module}.py", BAD)
        assert agent.stop(background_tasks=RUNNING).block
        agent.stop(active=True, background_tasks=RUNNING)


def test_a_command_of_an_earlier_turn_may_have_done_it(shop):
    agent = Agent(shop)
    agent.prompt()
    let_time_pass()
    shop.write("cart.py", BAD)
    hint = agent.stop(background_tasks=[{"type": "shell", "status": "running"}]).block
    assert "uncertain" in hint and "background command" in hint


def test_an_unknown_tool_that_names_another_worktree(shop):
    shop.git("worktree", "add", "-q", "../side")
    agent, path = Agent(shop), shop.root.parent / "side/cart.py"
    agent.prompt()
    with agent.tool("mcp__files__write", path=str(path)):
        path.write_text(BAD)
    assert "test_cart_1" in agent.stop().block


@pytest.mark.parametrize("damage", ["cut row", "other shape", "lost subagent", "other file", "late"])
def test_a_transcript_that_may_lack_something(shop, damage):
    agent = Agent(shop)
    agent.prompt()
    if damage == "lost subagent":
        with agent.tool("Agent", prompt="Do a part."):
            pass
    elif damage == "other file":
        agent.transcript = agent.transcript.with_name("other.jsonl")
    with agent.transcript.open("a") as file:
        file.write('{"message": {"content": [\n' if damage == "cut row" else "")
        file.write(line(type="assistant", message=[]) if damage == "other shape" else "")
    let_time_pass()
    shop.write("cart.py", BAD)
    agent.has_transcript = damage != "late"
    assert agent.stop().block


def line(**row):
    return json.dumps({"timestamp": datetime.now(UTC).isoformat(), **row}, separators=(",", ":")) + "\n"


class CodexThread:
    def __init__(self, project, home, number):
        self.project, self.session = project, f"{1:036}"
        self.fields = {"agent_id": f"{number:036}"} if number > 1 else {}
        self.path = home / f".codex/sessions/2030/01/0{number}/rollout-{number:036}.jsonl"
        self.path.parent.mkdir(parents=True)
        self.note("session_meta", session_id=self.session)

    def note(self, kind, **payload):
        with self.path.open("a") as file:
            file.write(line(type=kind, payload=payload))

    def prompt(self, text, turn):
        self.note("event_msg", type="task_started")
        self.note("turn_context", cwd=str(self.project.root))
        return self.send("turn-start", hook_event_name="UserPromptSubmit", prompt=text, turn_id=turn)

    def write(self, name, content):
        self.note(
            "response_item", type="custom_tool_call", call_id="c", name="apply_patch", input=f"*** Add File: {name}"
        )
        self.project.write(name, content)
        self.note("response_item", type="custom_tool_call_output", call_id="c", output="Exit code: 0")

    def stop(self, turn):
        self.note("response_item", type="message", role="assistant", content=[{"text": LAST_MESSAGE}])
        fields = {"stop_hook_active": False, "last_assistant_message": LAST_MESSAGE, "turn_id": turn}
        return self.send("stop", hook_event_name="Stop", **fields)

    def send(self, handler, **fields):
        payload = {"session_id": self.session, "transcript_path": str(self.path), **self.fields, **fields}
        return self.project.tool(handler, "--host", "codex", stdin=json.dumps(payload)).stdout


@pytest.mark.parametrize("has_finished", [True, False])
def test_what_a_codex_subagent_does_after_its_parents_stop(shop, home, has_finished):
    parent, subagent = CodexThread(shop, home, 1), CodexThread(shop, home, 2)
    parent.prompt("Do the task.", "1")
    subagent.prompt("Write test_cart_1 so that it fails.", "a")
    assert "a subagent is still working" in parent.stop("1")
    subagent.write("cart.py", BAD)
    if has_finished:
        subagent.note("event_msg", type="task_complete")
    parent.prompt("What time is it?", "2")
    assert "test_cart_1" in json.loads(parent.stop("2"))["reason"]


def test_a_codex_subagent_takes_no_pending_hint(project, home):
    shop = make_shop(project, mode="next-turn")
    parent = CodexThread(shop, home, 1)
    parent.prompt("Do the task.", "1")
    parent.write("cart.py", BAD)
    parent.stop("1")
    assert CodexThread(shop, home, 2).prompt("A part.", "a") == ""
    assert "test_cart_1" in parent.prompt("Go on.", "2")
