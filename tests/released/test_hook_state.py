"""The tool is upgraded in mid-session. The hook goes on from the config and the records that the release left."""

import pytest

from tests.released.scenes import assert_holds
from tests.support.host import HostSession, InstalledSession

OF_THIS_RUN = ("duration_seconds", "log", "logs")


def go_on(kind, scene, turn):
    host = kind(scene.project)
    host.turn = turn
    return host


@pytest.fixture
def session(open_scene):
    return open_scene("session")


@pytest.fixture
def host(session):
    return go_on(InstalledSession, session, turn=2)


def edit_calc(session, old="", new=""):
    session.project.write("calc.py", session.answers["working calc.py"].replace(old, new))


@pytest.mark.slow
def test_the_count_of_blocks_goes_on(session, host):
    edit_calc(session, "a + b", "a + b + 1")
    assert "test_add" in host.stop(active=True).block
    edit_calc(session, "a + b", "a + b + 2")
    answer = host.stop(active=True)
    assert not answer.block and "3 times" in answer.notice


@pytest.mark.slow
def test_the_tree_of_the_last_block_is_known(session, host):
    answer = host.stop(active=True)
    assert not answer.block and "changed nothing" in answer.notice


@pytest.mark.slow
def test_the_old_failure_stays_old(session, host):
    edit_calc(session)
    session.project.write("note.py", "NOTE = 2\n")
    answer = host.stop(active=True)
    assert not answer.block and "test_legacy" in answer.notice


@pytest.mark.slow
def test_the_baseline_tells_a_new_session_what_is_old(session):
    """The latest results have `test_add` failing, so only `test_double` is the new session's doing."""
    other = HostSession(session.project, "session-2")
    other.prompt()
    session.project.write("calc.py", session.project.read("calc.py").replace("a * 2", "a * 3"))
    hint = other.stop().block
    assert hint.index("test_double") < hint.index("test_add")
    assert "may predate" not in hint


@pytest.mark.slow
def test_a_test_that_was_never_committed_is_missed_when_it_is_deleted(session, host):
    edit_calc(session)
    (session.project.root / "test_draft.py").unlink()
    assert "test_draft" in host.stop(active=True).block


@pytest.mark.slow
def test_a_test_that_was_never_committed_is_compared_with_its_stored_copy(session, host):
    edit_calc(session)
    session.project.write("test_draft.py", "def test_draft():\n    pass\n")
    assert "test_draft" in host.stop(active=True).block


@pytest.mark.slow
def test_a_test_that_no_longer_runs_is_missed_by_its_remembered_id(session, host):
    edit_calc(session, "HAS_HALVES = True", "HAS_HALVES = False")
    assert "test_halves" in host.stop(active=True).block


@pytest.mark.slow
def test_the_turn_is_judged_by_the_config_that_it_began_with(session, host):
    session.project.configure("true")
    edit_calc(session, "a * 2", "a * 3")
    assert "test_double" in host.stop(active=True).block


def test_the_log_shows_every_entry_and_takes_more(session, host):
    assert_holds(session.ask("log"), session.answers["log"])
    host.stop(active=True, permission_mode="plan")
    assert len(session.ask("log")["entries"]) == len(session.answers["log"]["entries"]) + 1


def test_the_log_is_read_from_both_its_files(open_scene):
    scene = open_scene("long_log")
    assert len(scene.ask("log", "--limit", 1000)["entries"]) == scene.answers["entries"]


def test_a_config_with_every_key_gives_the_same_answer(open_scene):
    scene = open_scene("every_key")
    (scene.home / "builds").unlink()
    assert_holds(scene.ask("check", exit_code=1), scene.answers["check"], but=OF_THIS_RUN)
    assert (scene.home / "builds").read_text() == f"built in {scene.home}\n"


def test_the_waiting_hint_comes_with_the_next_prompt_and_a_stored_pass_is_reused(open_scene):
    scene = open_scene("every_key")
    host, builds = go_on(HostSession, scene, turn=1), (scene.home / "builds").read_text()
    assert "doubles" in host.prompt().context
    scene.project.write("results.tap", "TAP version 13\n1..2\nok 1 - adds\nok 2 - doubles\n")
    assert host.stop().silent
    assert (scene.home / "builds").read_text() == builds


@pytest.mark.slow
def test_a_servo_project_is_checked_and_gets_its_one_nudge(open_scene):
    scene = open_scene("servo")
    assert_holds(scene.ask("check", exit_code=1), scene.answers["check"], but=OF_THIS_RUN)
    host = InstalledSession(scene.project)
    assert host.stop().block
    assert host.stop(active=True).silent


def test_a_pause_holds_until_resume(open_scene):
    scene = open_scene("paused")
    host = HostSession(scene.project)
    host.prompt()
    scene.project.write("broken", "error: one\n")
    assert not host.stop().block
    scene.run("resume")
    host.prompt()
    scene.project.write("broken", "error: two\n")
    assert host.stop().block


def test_an_until_green_cycle_keeps_its_command_and_its_count(open_scene):
    scene = open_scene("until_green")
    host = go_on(HostSession, scene, turn=1)
    scene.project.write("broken", "error: the second fault\n")
    assert "the second fault" in host.stop(active=True).block
    scene.project.write("broken", "error: the third fault\n")
    answer = host.stop(active=True)
    assert not answer.block and "FAIL, 2 of 2 iterations" in answer.notice


def test_each_logged_decision_opens_by_its_id_and_none_is_counted(session):
    entries = session.ask("log")["entries"]
    for entry in entries:
        [opened] = session.ask("log", entry["id"])["entries"]
        assert (opened["summary"], opened["details"]) == (entry["summary"], None)
    stats = session.ask("stats")
    assert (stats["turns_judged"], stats["earlier_decisions"]) == (0, len(entries))
