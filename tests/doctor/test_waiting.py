"""What `doctor` advises about `wait` and the wake entry."""

import pytest

from oracle_hook.gate.memory import Memory, Pace
from oracle_hook.store.records import results_file

pytestmark = pytest.mark.slow

SETTINGS = ".claude/settings.json"


def advice(clinic):
    """The codes of the findings, and of the notes that are not about a new install."""
    report = clinic.report()
    notes = [note["code"] for note in report["notes"] if note["code"] not in ("never_fired", "not_timed")]
    return [finding["code"] for finding in report["findings"]], notes


def wake_entry(settings):
    return settings["hooks"]["Stop"][1]["hooks"][0]


def test_a_wake_entry_that_is_missing_or_cannot_wake_is_only_a_note(clinic):
    clinic.install()
    clinic.edit(SETTINGS, lambda settings: settings["hooks"]["Stop"].pop())
    assert advice(clinic) == ([], [])
    clinic.project.configure("true", hook={"wait": 0})
    assert advice(clinic) == ([], ["wake_missing"])
    for damage in ({"asyncRewake": False}, {"timeout": 600}, {"timeout": "87000"}):
        clinic.install()
        clinic.edit(SETTINGS, lambda settings, damage=damage: wake_entry(settings).update(damage))
        assert advice(clinic) == ([], ["wake_missing"])
    clinic.install()
    assert advice(clinic) == ([], [])


def test_the_wake_entry_never_stands_in_for_the_blocking_one(clinic):
    clinic.install()
    clinic.edit(SETTINGS, lambda settings: settings["hooks"]["Stop"].reverse())
    assert [hook["probe"] for hook in clinic.report()["hooks"]] == ["answered"]
    clinic.edit(SETTINGS, lambda settings: settings["hooks"]["Stop"].pop())
    assert "no Stop entry" in clinic.only("entry_missing")
    clinic.install()
    clinic.edit_entry(SETTINGS, asyncRewake=True)
    assert "Remove `asyncRewake`" in clinic.only("entry_dropped")


@pytest.mark.parametrize(
    ("hook", "seconds", "findings", "notes"),
    [
        ({}, 5, [], []),
        ({}, 30, [], ["wait_unset"]),
        ({}, 600, ["suite_too_slow"], ["wait_unset"]),
        ({"wait": 10}, 30, [], []),
        ({"wait": 10}, 600, [], ["suite_too_slow"]),
        ({"wait": 10, "background_timeout": 30}, 30, ["suite_too_slow"], []),
    ],
)
def test_a_slow_suite(clinic, hook, seconds, findings, notes):
    clinic.project.configure({"name": "tests", "run": "true"}, hook=hook)
    clinic.install()
    clinic.run("check")
    memory = Memory.read(results_file(clinic.root))
    memory.paces = {"tests": Pace("true", seconds, None, 0)}
    memory.save(results_file(clinic.root))
    assert advice(clinic) == (findings, notes)


@pytest.mark.parametrize(("seconds", "findings"), [(600, []), (3600, ["timeout_order"])])
def test_a_checks_time_out_may_reach_that_of_the_background(clinic, seconds, findings):
    clinic.project.configure({"name": "tests", "run": "true", "timeout": seconds}, hook={"wait": 10})
    clinic.install()
    assert clinic.codes() == findings
