"""Each figure of `stats`, against sessions whose course the test knows."""

import json
import statistics
import time
from pathlib import Path

import pytest

from oracle_hook.history.advice import advice_for
from oracle_hook.history.projects import Place
from oracle_hook.history.stats import by_day, figures
from oracle_hook.hook.totals import KEPT_DAYS, Totals, updating_totals
from oracle_hook.store import journal
from oracle_hook.store.records import data_dir, project_dir
from tests.history.conftest import TAP_CHECK, entries, last_decision, set_results, stats
from tests.support.host import HostSession
from tests.support.project import Project, assert_refused
from tests.support.shop import BAD, GOOD, HARMLESS, make_shop, tests_of

SKIPPED = tests_of("cart").replace("class Test", "@unittest.skip('later')\nclass Test")


def breaks(project):
    return {name: count for name, count in stats(project)["breaks"].items() if count}


def settings_advised(project):
    return [advice["setting"] for advice in stats(project)["advice"]]


def test_before_any_stop_there_is_nothing_to_count(green):
    assert "Nothing has been counted" in green.tool("stats").stdout
    answer = stats(green)
    assert (answer["since"], answer["turns_judged"], answer["wait"]["median_seconds"]) == (None, 0, None)
    assert_refused(green.tool("stats", "gone"), "target_missing")


def test_three_blocks_for_one_break_are_one_break_and_it_is_fixed_only_by_a_pass(green, session):
    session.prompt()
    for number, (adds, doubles) in enumerate([(False, True), (True, False), (False, False)]):
        set_results(green, adds=adds, doubles=doubles)
        assert session.stop(active=number > 0).block
    assert breaks(green) == {"caught": 1, "open": 1}
    set_results(green, adds=True, doubles=True)
    assert session.stop(active=True).silent
    session.prompt()
    assert session.stop().silent

    answer, waits = stats(green), [entry["waited_seconds"] for entry in entries(green)[:4]]
    assert breaks(green) == {"caught": 1, "fixed": 1}
    assert (answer["turns_judged"], answer["blocks"], answer["wait"]["stops"]) == (1, 3, 4)
    assert answer["wait"]["worst_seconds"] == max(waits)
    assert answer["wait"]["median_seconds"] == pytest.approx(statistics.median(waits), abs=0.051)
    assert answer["wait"]["total_seconds"] == pytest.approx(sum(waits))
    assert [(day["day"], day["breaks"]) for day in answer["days"]] == [(answer["since"], 1)]
    assert "Breaks caught             1   1 fixed" in green.tool("stats").stdout


def test_a_break_that_was_left_is_caught_once_and_another_session_may_fix_it(green, session):
    session.prompt()
    set_results(green, adds=False, doubles=True)
    assert session.stop().block
    assert "changed nothing" in session.stop(active=True).notice
    session.prompt()
    green.write("other.py")
    assert not session.stop().block
    assert breaks(green) == {"caught": 1, "open": 1}
    other = HostSession(green, "other")
    other.prompt()
    set_results(green, adds=True, doubles=True)
    assert other.stop().silent
    assert (breaks(green), stats(green)["turns_judged"]) == ({"caught": 1, "fixed": 1}, 3)


def test_old_failures_are_no_catches_and_repeated_nudges_get_advice(green):
    set_results(green, adds=False, doubles=True)
    green.check()
    for name in ("one", "two"):
        session = HostSession(green, name)
        session.prompt()
        green.write(f"{name}.py")
        assert "predate this turn" in session.stop().block
        assert not session.stop(active=True).block
    assert (breaks(green), stats(green)["nudges"], settings_advised(green)) == ({}, 2, ["inherited"])
    green.configure(TAP_CHECK, hook={"inherited": "ignore"})
    assert settings_advised(green) == []


def test_a_break_is_fixed_though_an_old_failure_keeps_the_check_red(green, session):
    set_results(green, adds=False, doubles=True)
    green.check()
    session.prompt()
    set_results(green, adds=False, doubles=False)
    assert session.stop().block
    set_results(green, adds=False, doubles=True)
    assert not session.stop(active=True).block
    assert (breaks(green), stats(green)["nudges"]) == ({"caught": 1, "fixed": 1}, 0)


def test_wip_is_no_catch_until_a_turn_answers_for_it(green, session):
    session.prompt("Begin it. #wip")
    set_results(green, adds=False, doubles=True)
    assert "#wip" in session.stop().notice
    assert breaks(green) == {}
    session.prompt()
    green.write("more.py")
    assert session.stop().block
    assert breaks(green) == {"caught": 1, "open": 1}


def test_a_break_that_turns_out_to_be_flaky_is_taken_back(project, session):
    project.configure("[ -e .git/again ] || { touch .git/again; false; }")
    project.commit()
    session.prompt()
    project.write("app.py")
    assert session.stop().block
    assert breaks(project) == {"caught": 1, "open": 1}
    assert "Flaky" in session.stop(active=True).notice
    assert (entries(project)[-1]["action"], entries(project)[-1]["why"]) == ("notice", "passed")
    assert breaks(project) == {}
    assert stats(project)["flaky"] == {"count": 1, "tests": [{"check": "tests", "id": "tests", "turns": 1}]}
    assert settings_advised(project) == ["retries"]


@pytest.mark.slow
@pytest.mark.parametrize(("is_restored", "ending"), [(True, "fixed"), (False, "hidden")])
def test_a_break_that_passes_by_a_weakening_is_not_fixed(project, session, is_restored, ending):
    make_shop(project)
    session.prompt()
    project.write("cart.py", BAD)
    assert session.stop().block
    project.write("test_cart.py", SKIPPED)
    assert "weakened" in session.stop(active=True).block
    assert breaks(project) == {"caught": 1, "open": 1}
    if is_restored:
        project.write("test_cart.py", tests_of("cart"))
        project.write("cart.py", HARMLESS)
    assert not session.stop(active=True).block
    assert breaks(project) == {"caught": 1, ending: 1}
    assert stats(project)["weakenings"] == {"found": 1, "undone": int(is_restored)}


def test_a_stop_that_could_not_be_judged_is_no_turn_judged(project, session):
    project.configure("no-such-program")
    project.commit()
    session.prompt()
    project.write("app.py", GOOD)
    assert "not checked" in session.stop().notice
    assert (stats(project)["turns_judged"], stats(project)["stops_not_judged"], breaks(project)) == (0, 1, {})


def test_a_worktree_counts_for_its_project_also_once_it_is_gone(green, tmp_path):
    green.git("worktree", "add", "-q", str(tmp_path / "side"))
    side = Project(tmp_path / "side")
    side.configure("! grep BROKEN app.py")
    session = HostSession(side)
    session.prompt()
    side.write("app.py", "BROKEN")
    assert session.stop().block
    assert stats(side)["path"] == str(green.root)
    green.git("worktree", "remove", "--force", str(side.root))
    assert breaks(green) == {"caught": 1, "open": 1}


def test_the_totals_outlast_the_log_and_a_quiet_stop_writes_none(green, session, monkeypatch):
    session.prompt()
    set_results(green, adds=False, doubles=True)
    assert session.stop().block
    before = stats(green)
    monkeypatch.setattr(journal, "MAX_FILE_BYTES", 500)
    for _ in range(6):
        session.stop(active=True, background_tasks=[], permission_mode="plan", session_id="planner")
    assert {entry["why"] for entry in entries(green)} == {"plan_mode"}
    assert stats(green) == before


def test_the_totals_stay_bounded_and_keep_their_sums(tmp_path, monkeypatch):
    with updating_totals(str(tmp_path)) as totals:
        for number in range(400):
            monkeypatch.setattr(time, "strftime", lambda _, day=f"day-{number:03}": day)
            totals.add("breaks")
            for step in range(25):
                totals.add_wait((number * 25 + step) / 10, "id")
    monkeypatch.undo()
    assert (len(totals.days), len(totals.waits)) == (KEPT_DAYS, 731)
    answer = figures(totals)
    assert (answer["since"], answer["breaks"]["caught"], answer["wait"]["stops"]) == ("day-000", 400, 10_000)
    assert (answer["wait"]["median_seconds"], answer["wait"]["worst_seconds"]) == (500, 999.9)


def test_days_without_work_are_in_the_chart_and_projects_add_up():
    one, other = Totals(), Totals()
    one.add("breaks")
    other.add("breaks", 2)
    assert [day["breaks"] for day in by_day([one, other], 3)] == [0, 0, 3]


def test_damaged_totals_never_cost_a_verdict_and_the_count_begins_again(green, session):
    Project(data_dir()).write(f"{project_dir(green.root)}/totals.json", '{"schema_version": 1, "counts": []}')
    session.prompt()
    set_results(green, adds=False, doubles=True)
    assert session.stop().block
    assert breaks(green) == {"caught": 1, "open": 1}


def damaged_copies(value):
    """Each has one value, at some depth, in place of which stands one that fits nowhere."""
    yield [[[None]]]
    if isinstance(value, dict):
        yield from (value | {name: damaged} for name in value for damaged in damaged_copies(value[name]))
    elif isinstance(value, list) and value:
        yield from ([damaged] for damaged in damaged_copies(value[0]))


def test_records_that_are_damaged_inside_are_set_aside(green, session):
    session.prompt()
    set_results(green, adds=False, doubles=True)
    assert session.stop().block
    decision, folder = last_decision(green)["id"], Path(project_dir(green.root))
    for name, command in {"totals.json": ["stats"], f"decisions/{decision}.json": ["log", decision]}.items():
        for damaged in damaged_copies(json.loads((folder / name).read_text())):
            (folder / name).write_text(json.dumps(damaged))
            assert green.tool(*command).returncode == 0, damaged
    assert "damaged" in last_decision(green)["no_details"]


def test_a_block_whose_cause_is_uncertain_is_counted_apart(green, session):
    green.write("by_the_user.py")
    session.prompt()
    set_results(green, adds=False, doubles=True)
    green.write("by_the_agent.py")
    assert "uncertain" in session.stop().block
    set_results(green, adds=True, doubles=False)
    assert session.stop(active=True).block
    assert (breaks(green), stats(green)["uncertain_turns"]) == ({}, 1)


def test_installing_the_hook_casts_no_doubt_on_the_first_break(project, session):
    project.configure("! grep -s . README.md")
    project.commit()
    project.check()
    assert project.tool("install").returncode == 0
    session.prompt()
    project.write("README.md", "broken")
    assert "uncertain" not in session.stop().block
    assert breaks(project) == {"caught": 1, "open": 1}


def test_a_project_is_shown_without_the_control_characters_in_its_name():
    path = "/code/a\x1b[31m\u202eb\nc"
    about = Place(project_dir(path), path).to_json()
    assert (about["project"], about["short_path"], about["path"]) == ("ab c", "/code/ab c", path)


def stop(seconds, is_in_background=False, **more):
    facts = {"checks": {"tests": seconds}, "broken_in_full": [], "flaky_in": [], "is_nudge": False}
    return {"seconds": seconds, "waited": seconds, "is_in_background": is_in_background} | facts | more


@pytest.mark.parametrize(
    ("recent", "check", "hook", "advised"),
    [
        ([stop(12), stop(1), stop(14)], {}, {}, ["wait"]),
        ([stop(12), stop(1), stop(1)], {}, {}, []),
        ([stop(12), stop(14)], {}, {"wait": 20}, []),
        ([stop(40)], {}, {"wait": 5}, ["timeout"]),
        ([stop(40)], {}, {"wait": 5, "timeout": 80}, []),
        ([stop(40, True)], {}, {"wait": 5}, []),
        ([stop(1700, True)], {}, {"wait": 5}, ["background_timeout"]),
        ([stop(5)], {"timeout": 6}, {}, ["timeout"]),
        ([stop(1, flaky_in=["tests"])], {"retries": 1}, {}, []),
        ([stop(20, broken_in_full=["tests"])] * 2, {}, {"wait": 5}, ["quick"]),
        ([stop(20, broken_in_full=["tests"])] * 2, {"quick": "true {files}"}, {"wait": 5}, []),
    ],
)
def test_advice_fits_the_config_as_it_is_now(project, recent, check, hook, advised):
    project.configure({"name": "tests", "run": "true", **check}, hook=hook)
    assert [advice["setting"] for advice in advice_for(str(project.root), recent)] == advised
