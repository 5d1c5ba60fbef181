"""The until-green cycle, through the hook."""

import time
from pathlib import Path

import pytest

from oracle_hook.hook.until_green import Cycle
from oracle_hook.store.records import data_dir, results_file
from tests.hook.conftest import FLAG_CHECK, keep_failing, runs
from tests.plugin.rig import PluginSession
from tests.support.host import HostSession, stable
from tests.support.project import TOOL, assert_refused
from tests.support.samples import BROKEN, PYTEST, TEST_ADD, make_calculator

IN_SESSION = {"CLAUDE_CODE_SESSION_ID": "session-1"}


def until_green(project, *words, env=IN_SESSION):
    done = project.tool("until-green", *words, env=env)
    assert done.returncode == 0, done
    return done.stdout


def arm(session, *words):
    """As the skill does, from inside a turn."""
    session.prompt("Make it pass.")
    return until_green(session.project, "start", *words)


def shown(text, project):
    return stable(text, project).replace(str(Path(results_file(project.root)).parent), "STATE")


def test_an_unchanged_tree_blocks_and_a_pass_ends_with_the_report(red, session, snapshot):
    armed = arm(session)
    first = session.stop()
    (red.root / "broken").unlink()
    last = session.stop(active=True)
    assert last.block is None
    assert shown("\n---\n".join([armed, first.block, last.notice]), red) == snapshot
    session.prompt()
    assert session.stop().silent and runs(red) == 2


def test_a_remembered_pass_is_not_trusted(project, session):
    project.configure(FLAG_CHECK)
    project.commit()
    project.check()
    arm(session)
    assert "PASS, 0 of 5" in session.stop().notice and runs(project) == 2


@pytest.mark.slow
@pytest.mark.parametrize("hook", [{"inherited": "ignore"}, {"mode": "next-turn"}])
def test_inherited_failures_block_whatever_the_config_says(project, session, hook):
    make_calculator(project).write("calc.py", BROKEN)
    project.configure(PYTEST, hook=hook)
    project.commit()
    project.check()
    arm(session)
    project.write("notes.md", "unrelated\n")
    assert "still fails, as it did before this turn" in session.stop().block


def test_the_cap_replaces_max_blocks_and_the_turn_cannot_raise_it(red, session, snapshot):
    arm(session)
    answers = keep_failing(red, session, 5, first=True)
    assert all(f"iteration {number} of 5" in each.block for number, each in enumerate(answers, 1))
    red.configure(FLAG_CHECK, loop={"max_iterations": 50})
    [last] = keep_failing(red, session, 1)
    assert last.block is None and shown(last.notice, red) == snapshot


def test_two_rounds_on_one_failure_end_it(red, session, snapshot):
    arm(session)
    answers = []
    for number in range(3):
        red.write("attempt", str(number))
        answers.append(session.stop(active=number > 0))
    assert [bool(each.block) for each in answers] == [True, True, False]
    assert shown(answers[-1].notice, red) == snapshot


@pytest.mark.parametrize("message", ["I changed nothing.", "CANNOT PASS: the test expects the wrong sum"])
def test_giving_up_ends_it(red, session, snapshot, message):
    arm(session)
    assert session.stop().block
    last = session.stop(active=True, last_assistant_message=message)
    assert last.block is None and shown(last.notice, red) == snapshot


def test_a_command_that_cannot_run_ends_it(red, session, snapshot):
    arm(session, "--command", "no-such-runner")
    last = session.stop()
    assert last.block is None and shown(last.notice, red) == snapshot


def test_the_guard_is_on_even_when_the_config_has_it_off(project, session, snapshot):
    make_calculator(project).write("calc.py", BROKEN)
    project.configure(PYTEST, hook={"guard": "off"})
    project.commit()
    arm(session)
    project.write("test_calc.py", "import pytest\npytestmark = pytest.mark.skip\n" + TEST_ADD)
    assert "weakened the project's checks" in session.stop().block
    assert shown(session.stop(active=True).notice, project) == snapshot


@pytest.mark.slow
def test_a_command_needs_no_config_and_is_guarded(project):
    make_calculator(project).write("calc.py", BROKEN)
    project.commit()
    session = PluginSession(project, env={"ORACLE_HOOK_BIN": TOOL})
    arm(session, "--command", PYTEST)
    project.write("test_calc.py", TEST_ADD.replace("add(1, 2) == 3", "True"))
    assert "weakened the project's checks" in session.stop().block
    project.git("checkout", "test_calc.py")
    assert "assert 4 == 3" in session.stop(active=True).block
    project.write("calc.py", "def add(a, b):\n    return b + a\n")
    assert f"PASS, 2 of 5 iterations used.\nCommand: {PYTEST}\n" in session.stop(active=True).notice
    assert project.git("status", "--porcelain") == " M calc.py\n"


def test_with_no_command_one_is_proposed_and_nothing_is_armed(project, snapshot):
    nothing_found = assert_refused(project.tool("until-green", "start"), "manifest_missing")
    proposal = assert_refused(make_calculator(project).tool("until-green", "start"), "manifest_missing")
    assert stable(nothing_found + proposal, project) == snapshot
    assert "not armed" in until_green(project, "stop")


def test_what_cannot_be_enforced_is_refused(red):
    assert_refused(red.tool("until-green", "start", "--command", " "), "usage")
    unwritable = {"ORACLE_HOOK_DATA_DIR": str(red.root / "broken/data")}
    assert_refused(red.tool("until-green", "start", env=unwritable), "state_unwritable")
    red.tool("pause")
    assert_refused(red.tool("until-green", "start"), "paused")


def test_a_servo_project_gets_more_than_its_one_nudge(project, session):
    fail = "{ cat broken; echo 'oracle: composite=0.0 threshold=1.0'; exit 1; }"
    project.make_servo(f"[ -f broken ] && {fail}\necho 'oracle: composite=1.0 threshold=1.0'")
    project.write("broken", "wrong\n")
    project.commit()
    arm(session)
    assert all(each.block for each in keep_failing(project, session, 2, first=True))
    (project.root / "broken").unlink()
    assert "PASS, 2 of 5 iterations used.\nCommand: ./oracle.sh" in session.stop(active=True).notice


def test_stop_ends_it_and_the_user_hears_of_that(red, session, snapshot):
    arm(session)
    assert session.stop().block
    report = until_green(red, "stop")
    last = session.stop(active=True)
    assert last.block is None and report.strip() in last.notice and report == snapshot
    session.prompt()
    assert session.stop().silent


def test_a_new_prompt_ends_it_but_not_one_that_belongs_to_the_task(red, session):
    arm(session)
    assert session.stop().block
    session.prompt("Also mind the docs.", same_turn=True)
    assert "iteration 2 of 5" in keep_failing(red, session, 1)[0].block
    session.prompt("<task-notification>done</task-notification>")
    assert "iteration 3 of 5" in keep_failing(red, session, 1, first=True)[0].block
    session.prompt("Never mind. What time is it?")
    answer = session.stop()
    assert "FAIL, 3 of 5" in answer.notice and "until-green" not in (answer.block or "")


@pytest.mark.parametrize(("env", "stops_first"), [(IN_SESSION, False), (IN_SESSION, True), ({}, False)])
def test_starting_again_buys_no_iterations_and_no_easier_command(red, session, env, stops_first):
    arm(session)
    assert session.stop().block
    if stops_first:
        until_green(red, "stop")
    assert "already armed: 1 of 5" in until_green(red, "start", "--command", "true", env=env)
    assert "iteration 2 of 5" in keep_failing(red, session, 1)[0].block


def test_a_cycle_that_is_replaced_still_ends_with_its_report(red, session):
    arm(session)
    assert session.stop().block
    said = arm(session, "--command", "true")
    assert "FAIL, 1 of 5" in said and "is armed: 0 of 5" in said
    assert "PASS, 0 of 5" in session.stop().notice


def test_another_session_is_unaffected(red, session):
    other = HostSession(red, "session-2")
    arm(session)
    other.prompt("A question.")
    assert other.stop().silent
    assert session.stop().block
    other.prompt("Another question.")
    assert "iteration 2 of 5" in keep_failing(red, session, 1)[0].block


def test_armed_from_a_terminal_it_goes_to_the_first_session_that_stops(red, session):
    until_green(red, "start", env={})
    other = HostSession(red, "session-2")
    assert session.prompt().silent and other.prompt().silent
    assert session.stop().block and other.stop().silent


def test_a_verify_command_does_not_displace_the_projects_baseline(red, session):
    red.configure(FLAG_CHECK, loop={"verify_command": "test -f mended", "max_iterations": 2})
    red.check()
    baseline = Path(results_file(red.root)).read_bytes()
    arm(session)
    assert "iteration 1 of 2" in session.stop().block
    red.write("mended")
    assert "PASS, 1 of 2 iterations used.\nCommand: test -f mended" in session.stop(active=True).notice
    assert runs(red) == 1 and Path(results_file(red.root)).read_bytes() == baseline


def test_a_cycle_is_forgotten_after_a_day(project, monkeypatch):
    assert Cycle(str(project.root), "true", []).save() and Cycle.read(str(project.root))
    tomorrow = time.time() + 25 * 3600
    monkeypatch.setattr(time, "time", lambda: tomorrow)
    assert Cycle.read(str(project.root)) is None
    assert list(Path(data_dir(), "until-green").iterdir()) == []


def test_an_easy_command_is_no_way_out_of_a_block(red, session):
    assert session.stop().block
    until_green(red, "start", "--command", "true", ".")
    last = session.stop(active=True)
    assert "until-green: FAIL" in last.notice and "expected 3, got 4" in last.notice


def test_a_pass_of_another_command_says_that_the_gate_did_not_run(red, session):
    arm(session, "--command", "true")
    assert "The project's own checks were not run" in session.stop().notice
