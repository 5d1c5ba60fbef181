"""`make demo`: one turn of a coding agent, played through the real installed hook. It needs no account."""

import json
import os
import subprocess
import sys
import tempfile
import textwrap
from pathlib import Path

SOURCE = "def total(prices, discount=0):\n    return sum(prices) * (1 - discount)\n"
BROKEN = "def total(prices, discount=0):\n    return sum(prices) - discount\n"
FIXED = "def total(prices, discount=0):\n    subtotal = sum(prices)\n    return subtotal - subtotal * discount\n"
TESTS = """from shop import total


def test_total():
    assert total([10, 20]) == 30


def test_discount():
    assert total([10, 30], discount=0.25) == 30
"""


class Demo:
    def __init__(self, scratch: Path) -> None:
        self.root = scratch / "shop"
        self.root.mkdir()
        # A scratch HOME, so that the demo leaves nothing behind.
        self.env = {
            "HOME": str(scratch),
            "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
            "CLAUDE_PROJECT_DIR": str(self.root),
        }
        self.turn = 0

    def shell(self, command: str, stdin: str = "") -> str:
        done = subprocess.run(
            command, shell=True, cwd=self.root, env=self.env, input=stdin, stdout=subprocess.PIPE, text=True, check=True
        )
        return done.stdout

    def type(self, command: str) -> None:
        show(f"$ {command}", self.shell(command))

    def send(self, event: str, **fields: object) -> dict[str, str]:
        """Runs the entry in .claude/settings.json, as Claude Code would."""
        settings = json.loads((self.root / ".claude/settings.json").read_text())
        payload = {"hook_event_name": event, "session_id": "demo", "prompt_id": str(self.turn), "cwd": str(self.root)}
        return json.loads(
            self.shell(settings["hooks"][event][0]["hooks"][0]["command"], json.dumps(payload | fields)) or "{}"
        )

    def user_says(self, prompt: str) -> None:
        self.turn += 1
        show(f"User: {prompt}")
        self.send("UserPromptSubmit", prompt=prompt)

    def agent_edits(self, source: str) -> None:
        (self.root / "shop.py").write_text(source)
        show("The agent writes shop.py:", source)

    def agent_stops(self, message: str, again: bool = False) -> dict[str, str]:
        show(f"Agent: {message}")
        reply = self.send("Stop", stop_hook_active=again, last_assistant_message=message)
        if "reason" in reply:
            show("The hook blocks the stop. The agent and the user both see:", reply["reason"])
        if "systemMessage" in reply:
            show("The user sees:", reply["systemMessage"])
        if not reply:
            show("The hook is silent, and the turn ends.")
        return reply


def show(heading: str, body: str = "") -> None:
    print(f"\n\033[1m{heading}\033[0m" if sys.stdout.isatty() else f"\n{heading}", flush=True)
    if body:
        print(textwrap.indent(body.rstrip(), "    "), flush=True)


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        demo = Demo(Path(scratch))
        (demo.root / "shop.py").write_text(SOURCE)
        (demo.root / "test_shop.py").write_text(TESTS)
        demo.shell("git init -q")
        print("A small project with two passing tests. The agent's part is scripted; the rest is the real tool.")
        demo.type("oracle-hook init")
        demo.type("oracle-hook install")

        demo.user_says("Tidy up total().")
        demo.agent_edits(BROKEN)
        blocked = demo.agent_stops("Done. All tests pass.")
        demo.agent_edits(FIXED)
        after_the_fix = demo.agent_stops("The discount is a share, not an amount. Fixed.", again=True)
        demo.type("oracle-hook log")
        if "reason" not in blocked or after_the_fix:
            sys.exit("The hook should have blocked once and then been silent.")


if __name__ == "__main__":
    main()
