"""Which stops run the checks: the turn's record, litter, reuse and pause."""

import json
from pathlib import Path

import pytest

from oracle_hook.hook.session import KEPT_SESSIONS
from oracle_hook.store.records import project_dir, session_dir
from tests.hook.conftest import FLAG_CHECK, keep_failing, runs
from tests.support.host import Answer, HostSession, stable, stop_payload
from tests.support.project import assert_refused


@pytest.fixture
def green(project):
    project.configure(FLAG_CHECK)
    project.commit()
    return project


def test_a_question_in_a_dirty_red_tree(red, session):
    assert session.prompt("What does this do?").silent
    assert session.stop().silent and runs(red) == 0


def test_a_reader_is_not_blocked_for_another_sessions_earlier_change(green, session):
    reader = HostSession(green, "reader")
    session.prompt()
    green.write("broken", "wrong")
    reader.prompt()
    assert reader.stop().silent
    assert session.stop().block


@pytest.mark.parametrize("same_turn", [True, False])
def test_the_record_outlives_an_interrupt_and_a_prompt_in_mid_turn(green, session, same_turn):
    session.prompt()
    green.write("broken", "wrong")
    session.prompt("Go on.", same_turn=same_turn)
    assert session.stop().block


def test_the_record_outlives_a_stop_that_we_sit_out(green, session):
    session.prompt()
    green.write("broken", "wrong")
    assert session.stop(background_tasks=[{"type": "subagent"}]).silent
    session.prompt("<task-notification>")
    assert session.stop().block


def test_after_another_hooks_block_the_turn_goes_on(green, session):
    session.prompt()
    assert session.stop().silent and session.stop(active=True).silent and runs(green) == 0
    green.write("broken", "wrong")
    assert session.stop(active=True).block


def test_a_turn_whose_start_we_missed_changed_everything(red, session):
    session.prompt()
    assert session.stop().silent
    assert session.stop(prompt_id="another").block


@pytest.mark.parametrize("name", ["turn.json", "tree.json", "said.json", "baseline.json"])
@pytest.mark.parametrize("damage", ["{", '{"schema_version": 1, "checks": 3, "files": [], "blocks": [1]}'])
def test_a_damaged_record_lets_no_break_through(green, session, name, damage):
    session.prompt()
    green.write("broken", "wrong")
    Path(session_dir(green.root, "claude", session.name), name).write_text(damage)
    assert session.stop().block


@pytest.mark.parametrize("damage", [None, '{"schema_version": 1}'])
def test_an_interrupted_turn_whose_record_is_lost_is_still_checked(green, session, damage):
    session.prompt()
    green.write("broken", "wrong")
    record = Path(session_dir(green.root, "claude", session.name), "turn.json")
    record.unlink() if damage is None else record.write_text(damage)
    session.prompt()
    assert session.stop().block


def test_a_copy_that_runs_after_the_first_is_silent(red, session):
    assert session.stop().block
    payload = json.dumps(stop_payload(red.root))
    assert Answer(red.tool("stop", "--host-timeout", "99", stdin=payload)).silent
    assert runs(red) == 1


def test_a_pass_is_reused_for_the_same_inputs_only(project, session):
    tests = {"name": "tests", "run": FLAG_CHECK, "paths": ["src/**", "!*.md"]}
    project.configure(tests)
    project.check()

    def runs_after(name):
        session.prompt()
        project.write(name, f"turn {session.turn}")
        assert session.stop().silent
        return runs(project)

    assert [runs_after(name) for name in ("docs/a", "src/notes.md", "src/a.py", "docs/a")] == [1, 1, 2, 2]
    assert "same inputs" in project.tool("log").stdout
    project.configure(tests | {"env": {"A": "1"}})
    assert runs_after("docs/a") == 3
    project.check()
    assert runs(project) == 4, "`check` always runs"


def test_a_failure_is_never_reused(project, session):
    project.configure("test -f .git/service-is-up")
    assert session.stop().block
    project.write(".git/service-is-up")
    answer = session.stop(active=True)
    assert answer.block is None and answer.notice == "oracle-hook: Flaky, passed on a retry: tests."


def test_a_run_during_which_the_inputs_changed_is_not_stored(project, session):
    project.configure(f"{FLAG_CHECK} && if [ -f .git/meddle ]; then rm .git/meddle; echo x >> a.py; fi")
    project.write(".git/meddle")
    project.check()
    assert session.stop().silent and runs(project) == 2
    assert session.stop().silent and runs(project) == 2


def test_litter_is_no_change(project, session):
    litter = "mkdir -p out; echo $$ > out/times.txt; echo $$ >> old.txt"
    project.write("old.txt")
    project.configure(f"{litter}; {FLAG_CHECK}")
    project.check()
    project.check()
    session.prompt("Do the tests pass?")
    project.write("out/times.txt", "the agent ran them")
    project.write("old.txt", "too")
    assert session.stop().silent and runs(project) == 2
    session.prompt()
    project.write("broken", "wrong")
    assert session.stop().block
    assert "changed nothing" in session.stop(active=True).notice


def test_two_blocks_that_leave_the_same_failures_release_the_agent(green, session, snapshot):
    green.configure(FLAG_CHECK, hook={"max_blocks": 8})
    session.prompt()
    green.write("broken", "wrong")
    answers = []
    for number in range(3):
        green.write("attempt.py", f"n = {number}")
        answers.append(session.stop(active=number > 0))
    assert [bool(answer.block) for answer in answers] == [True, True, False]
    assert stable(answers[2].notice) == snapshot


@pytest.mark.parametrize(
    "message",
    ["I tried.\nCANNOT PASS: the API is down", "**CANNOT PASS:** the API is down\n", "`CANNOT PASS: the API is down`"],
)
def test_a_concession_reaches_the_user(red, session, message):
    assert session.stop(last_assistant_message=message).block, "it counts only after a block"
    red.write("broken", "differently")
    assert '"the API is down"' in session.stop(active=True, last_assistant_message=message).notice


def test_a_mention_is_no_concession(red, session):
    session.stop()
    red.write("broken", "differently")
    assert session.stop(active=True, last_assistant_message="CANNOT PASS: is what I could say.\nAll done!").block


def test_pause_holds_from_the_next_turn(green, session, snapshot):
    session.prompt()
    green.write("broken", "wrong")
    paused = green.tool("pause").stdout
    session.prompt("typed meanwhile", same_turn=True)
    assert session.stop().block
    told = session.stop(active=True).notice.splitlines()[-1]
    session.prompt()
    resumed = green.tool("resume").stdout
    assert keep_failing(green, session, 1, first=True)[0].silent
    session.prompt()
    assert keep_failing(green, session, 1, first=True)[0].block
    assert stable(f"{paused}{told}\n{resumed}", green) == snapshot
    assert green.git("status", "--porcelain") == "?? broken\n"


def test_pause_needs_a_project(project):
    assert_refused(project.tool("pause"), "manifest_missing")


def test_a_pass_drops_the_hint_that_waited(red, session):
    red.configure(FLAG_CHECK, hook={"mode": "next-turn"})
    assert session.stop().notice
    (red.root / "broken").unlink()
    assert session.stop(active=True).silent and session.prompt().silent


def test_old_sessions_and_copies_are_pruned(green, session):
    sessions = Path(project_dir(green.root), "sessions")
    for number in range(2 * KEPT_SESSIONS):
        (sessions / str(number)).mkdir(parents=True)
    for number in range(3):
        green.write("a.py", f"n = {number}")
        session.prompt()
        session.stop()
    assert len(list(sessions.iterdir())) == KEPT_SESSIONS
    assert [copy.read_text() for copy in sessions.glob("*/copies/*") if b"n =" in copy.read_bytes()] == ["n = 2"]
