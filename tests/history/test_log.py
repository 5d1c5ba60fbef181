"""What a decision keeps, and how `log` shows it."""

import os
import re
import shutil
from pathlib import Path

import pytest

from oracle_hook.guard.excerpts import excerpts_of
from oracle_hook.guard.model import FileChange, Finding
from oracle_hook.hook import details as hook_details
from oracle_hook.hook import steps
from oracle_hook.store import details
from oracle_hook.store.journal import note_decision
from oracle_hook.store.records import encode_record, project_dir
from tests.history.conftest import TAP_CHECK, entries, last_decision, set_results, stats
from tests.support.host import stable
from tests.support.project import assert_refused, run_tool
from tests.support.shop import BAD, make_shop, tests_of


@pytest.fixture
def blocked(green, session):
    session.prompt("Mind the password hunter2.")
    set_results(green, adds=False, doubles=True)
    return session.stop()


def test_a_block_keeps_its_failures_its_hint_and_its_checks_but_no_prompt(green, blocked, home, snapshot):
    decision = last_decision(green)
    assert (decision["details"]["hint"], decision["path"]) == (blocked.block, str(green.root))
    assert [(each["id"], each["whose"]) for each in decision["details"]["failures"]] == [("adds", "turn")]
    text = run_tool("log", decision["id"], cwd=home).stdout
    assert text == green.tool("log", green.root, "--id", decision["id"]).stdout
    assert stable(re.sub(r"\b[0-9a-f]{8,12}\b(?!-)|\d{4}-\d\d-\d\d \S+", "…", text), green) == snapshot
    folder = Path(project_dir(green.root))
    kept = [*folder.glob("journal*"), *folder.glob("decisions/*"), folder / "totals.json"]
    assert len(kept) == 3 and not any("hunter2" in path.read_text() for path in kept)


def test_an_excused_failure_says_whose_it_is_and_why_it_stands(green, session):
    green.configure(TAP_CHECK, hook={"inherited": "ignore"})
    set_results(green, adds=False, doubles=True)
    green.check()
    session.prompt()
    green.write("other.py")
    notice = session.stop().notice
    kept = last_decision(green)["details"]
    assert (kept["hint"], kept["notice"]) == (None, notice)
    assert kept["failures"][0]["reason"] == "It failed before this turn. Excused: `inherited` lets it stand."


def test_the_hint_and_the_notice_are_those_that_until_green_sent(green, session):
    green.tool("until-green", "start")
    session.prompt()
    notice = session.stop().notice
    assert "PASS" in notice and last_decision(green)["details"]["notice"] == notice


@pytest.mark.slow
def test_a_finding_has_its_own_lines_before_and_after(project, session):
    make_shop(project)
    many = tests_of("cart", range(1, 12))
    project.write("test_cart.py", many)
    project.commit()
    session.prompt()
    skipped = many.replace("    def test_cart_9", "    @unittest.skip('x')\n    def test_cart_9")
    project.write("test_cart.py", f"# An edit that has no part in it.\n{skipped}")
    project.write("cart.py", BAD)
    assert session.stop().block
    [finding] = last_decision(project)["details"]["findings"]
    [edit] = finding["edits"]
    assert (edit["path"], edit["before"]) == ("test_cart.py", edit["after"].replace("    @unittest.skip('x')\n", ""))
    assert "def test_cart_9" in edit["before"] and "skip" in edit["after"]
    assert "After, in test_cart.py near line 27:" in project.tool("log", entries(project)[-1]["id"]).stdout


FILLER = "".join(f"\nother{number} = 1\n" for number in range(8))


@pytest.mark.parametrize(
    ("label", "path", "before", "after"),
    [
        ("a.test.js > cart > adds up", "a.test.js", "it('adds up', () => {\n  expect(1);\n});", "it('adds up', f);"),
        ("example.com/cart.TestAdd", "cart_test.go", "func TestAdd() {\n  check()\n}", "func TestAdd() {\n}"),
        ("setup.cfg addopts", "setup.cfg", "addopts = -q", "addopts = -q -k fast"),
        ("test_a.py::test_new", "test_a.py", "def test_new():\n    assert f()", "def test_new():\n    pass"),
    ],
)
def test_the_lines_are_found_however_the_subject_is_named(label, path, before, after):
    since_block = FileChange(path, f"first = 1\n{FILLER}\n{before}".encode(), f"first = 2\n{FILLER}\n{after}".encode())
    since_start = FileChange(path, b"first = 1\n", since_block.after)
    [excerpt] = excerpts_of(Finding("kind", label, "", True), [[since_start], [since_block]])
    assert excerpt.before.endswith(before) and excerpt.after.endswith(after) and "first" not in excerpt.after


def test_a_finding_about_an_unchanged_file_shows_no_lines_of_another():
    change = FileChange("test_b.py", b"def test_x(): 1", b"def test_x(): 2")
    assert excerpts_of(Finding("kind", "test_a.py::test_x", "", True), [[change]]) == []


def test_it_says_when_a_log_or_the_details_have_gone(green, session, blocked, monkeypatch):
    block = entries(green)[-1]["id"]
    shutil.rmtree(green.root / ".servo/logs")
    assert "has since been deleted" in green.tool("log", block).stdout
    monkeypatch.setattr(details, "KEPT_DETAILS", 1)
    set_results(green, adds=True, doubles=True)
    session.stop(active=True)
    assert len(os.listdir(f"{project_dir(green.root)}/decisions")) == 1
    assert "Its details have since been deleted" in green.tool("log", block).stdout


def test_details_are_cut_and_say_by_how_much(green, session):
    session.prompt()
    set_results(green, **{f"test{number}": False for number in range(60)})
    session.stop()
    decision = last_decision(green)
    assert (len(decision["details"]["failures"]), decision["details"]["left_out"]) == (50, {"failures": 10})
    assert decision["failing"] == "test0, test1, test2 and 57 more"


def test_a_fault_in_keeping_the_details_costs_no_block(green, session, monkeypatch):
    monkeypatch.setattr(hook_details, "verdict_details", lambda *_: 1 / 0)
    session.prompt()
    set_results(green, adds=False, doubles=True)
    assert session.stop().block
    assert last_decision(green)["no_details"] == "Its details could not be saved."


def test_a_stop_that_crashed_is_in_the_log(green, session, monkeypatch):
    monkeypatch.setattr(steps, "recall", lambda stop: 1 / 0)
    session.prompt()
    green.write("app.py")
    notice = session.stop().notice
    assert (last_decision(green)["why"], last_decision(green)["details"]["notice"]) == ("not_judged", notice)
    assert stats(green)["stops_not_judged"] == 1


def test_each_source_keeps_its_own_entries_and_they_are_listed_in_order(green, blocked):
    for number in range(1800):
        note_decision(str(green.root), "loop", "iteration", "goal_not_met", f"{number} " + "x" * 500)
    note_decision(str(green.root), "workflow", "check", "qualified", "a receipt was recorded")
    assert [entry["why"] for entry in entries(green, "--source", "hook")] == ["failed"]
    sources = [entry["source"] for entry in entries(green, "--limit", "9999")]
    assert (sources[0], sources[-1]) == ("hook", "workflow") and 700 < sources.count("loop") < 1800


def test_an_earlier_versions_entries_open_and_claim_no_more_than_they_hold(green):
    old = {"time": "2026-01-02T03:04:05Z", "action": "block", "why": "failed", "summary": "the checks fail: tests"}
    old |= {"logs": [], "duration_seconds": 2.0}
    lines = [encode_record(old | {"source": source}) for source in ("loop", "hook")]
    Path(project_dir(green.root), "journal.jsonl").write_bytes(b"".join(lines) + encode_record({"source": "hook"}))
    assert [entry["source"] for entry in entries(green, "--source", "loop")] == ["loop"]
    decision = last_decision(green)
    assert (decision["details"], "turn" in decision) == (None, False)
    assert "An earlier version logged this" in green.tool("log", decision["id"]).stdout
    assert (stats(green)["turns_judged"], stats(green)["earlier_decisions"]) == (0, 1)


def test_an_unknown_id_is_refused_and_a_folder_with_such_a_name_is_a_target(green):
    for words in (["0123456789ab"], ["--id", "../../x"], ["--id", ""]):
        assert_refused(green.tool("log", *words), "decision_missing")
    (green.root / "0123456789ab").mkdir()
    assert "No decisions yet" in green.tool("log", "0123456789ab").stdout
