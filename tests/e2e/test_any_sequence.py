"""Whatever two sessions do, in any order: chains end, nothing exits 2, and no break goes unmentioned.

The state machine runs the hook as a process of its own. The sessions of `tests/sessions` also ask who broke what.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, rule, run_state_machine_as_test

from oracle_hook.assets import PACKAGE
from oracle_hook.store.records import project_dir
from tests.sessions.play import play, scratch_world
from tests.support.host import Answer, prompt_payload, stop_payload
from tests.support.project import Project

MAX_BLOCKS = 2
TESTS = "abc"
# A test fails while its file says so. TAP gives each an id, so that old failures can be excused.
CHECK = f"""[ -e .git/hang ] && touch .git/hanging && sleep 60
echo 1..{len(TESTS)}; n=0; code=0
for t in {" ".join(TESTS)}; do
  n=$((n+1)); if grep -q bad $t; then echo "not ok $n - $t"; code=1; else echo "ok $n - $t"; fi
done
exit $code"""
SESSIONS = st.sampled_from(["one", "two"])
DAMAGE = st.sampled_from([None, b"", b'{"schema_version": 1, "blo', b"[]", b'{"schema_version": 1}', b"\xff\0"])
LONG = int(os.environ.get("SEQUENCES", "0"))


class Turn:
    def __init__(self, number, failing):
        self.id, self.failing_at_start = f"turn-{number}", failing
        self.blocks, self.has_stopped = 0, False


class TwoSessions(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.scratch = tempfile.TemporaryDirectory()
        self.project = Project.create(Path(self.scratch.name, "project"))
        self.project.configure(CHECK, hook={"max_blocks": MAX_BLOCKS})
        for name in TESTS:
            self.project.write(name, "good")
        self.project.commit()
        self.turns, self.count = {}, 0

    def teardown(self):
        self.scratch.cleanup()

    @property
    def failing(self):
        return {name for name in TESTS if "bad" in self.project.read(name)}

    def start(self, handler, session, payload):
        command = [sys.executable, "-E", "-P", "-S", PACKAGE / "launch.py", handler, "--workspace", self.project.root]
        hook = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        hook.stdin.write(json.dumps(payload | {"session_id": session, "prompt_id": self.turns[session].id}))
        hook.stdin.close()
        return hook

    def send(self, handler, session, payload):
        with self.start(handler, session, payload) as hook:
            output = hook.stdout.read()
        return Answer(subprocess.CompletedProcess(handler, hook.returncode, output))  # which demands exit 0

    def in_turn(self, session):
        if session not in self.turns:
            self.prompt(session)
        return self.turns[session]

    @rule(session=SESSIONS)
    def prompt(self, session):
        """In mid-turn, this is an interrupt."""
        self.count += 1
        self.turns[session] = Turn(self.count, self.failing)
        self.send("turn-start", session, prompt_payload(self.project.root))

    @rule(session=SESSIONS, name=st.sampled_from(TESTS), word=st.sampled_from(["good", "bad"]), commits=st.booleans())
    def edit(self, session, name, word, commits):
        self.in_turn(session)
        self.count += 1
        self.project.write(name, f"{word} {self.count}")
        if commits:
            self.project.commit()

    @rule(session=SESSIONS, message=st.sampled_from(["Done.", "CANNOT PASS: no idea"]))
    def stop(self, session, message):
        turn = self.in_turn(session)
        answer = self.send(
            "stop", session, stop_payload(self.project.root, turn.blocks > 0, last_assistant_message=message)
        )
        turn.blocks += bool(answer.block)
        assert turn.blocks <= MAX_BLOCKS
        if not answer.block:
            assert answer.notice or not self.failing - turn.failing_at_start
            del self.turns[session]

    @rule(session=SESSIONS, damages=st.booleans(), damage=DAMAGE)
    def flail(self, session, damages, damage):
        """An agent that breaks something else after each block, with our counter perhaps damaged each time."""
        self.in_turn(session)
        while session in self.turns:
            name = TESTS[self.turns[session].blocks % len(TESTS)]
            self.edit(session, name, "bad", commits=False)
            for path in Path(project_dir(self.project.root)).rglob("state.json") if damages and damage else ():
                path.write_bytes(damage)
            self.stop(session, "Done.")

    @rule(session=SESSIONS)
    def kill_the_hook(self, session):
        """While its check runs, if one does. The user then types something new."""
        turn, hang, hanging = self.in_turn(session), self.project.write(".git/hang"), self.project.root / ".git/hanging"
        with self.start("stop", session, stop_payload(self.project.root, turn.blocks > 0)) as hook:
            while hook.poll() is None and not hanging.exists():
                time.sleep(0.01)
            hook.kill()
        hang.unlink()
        hanging.unlink(missing_ok=True)
        self.prompt(session)

    @rule(which=st.integers(0, 30), damage=DAMAGE)
    def damage_state(self, which, damage):
        if files := sorted(path for path in Path(project_dir(self.project.root)).rglob("*") if path.is_file()):
            path = files[which % len(files)]
            path.unlink() if damage is None else path.write_bytes(damage)


@pytest.mark.slow
def test_any_sequence():
    """SEQUENCES=200 makes a longer search."""
    effort = settings(max_examples=LONG or 6, stateful_step_count=20, suppress_health_check=list(HealthCheck))
    run_state_machine_as_test(TwoSessions, settings=effort)


@pytest.mark.slow
@pytest.mark.parametrize("first", range(0, 60, 15))
def test_generated_sessions_keep_both_rules(tmp_path, first):
    """`python -m tests.sessions --count 10000` plays more."""
    with scratch_world(tmp_path) as world:
        outcomes = [play(world, seed) for seed in range(first, first + 15)]
    failed = [str(outcome) for outcome in outcomes if outcome.violations]
    assert not failed, "\n\n".join(failed)
    assert all(any(outcome.tally[kind] for outcome in outcomes) for kind in ("blocks", "notices", "silences"))
