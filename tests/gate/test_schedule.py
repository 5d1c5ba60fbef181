"""Checks side by side, and `needs`."""

from threading import Thread

import pytest

from oracle_hook.config.model import Check, Config
from oracle_hook.gate.run import RunOptions, run_gate
from tests.support.host import HostSession


def meets(name, other):
    """Passes only if the other check runs at the same time."""
    return {"name": name, "run": f"touch .git/{name}; until [ -e .git/{other} ]; do sleep 0.05; done"}


def logs(name, **settings):
    return {"name": name, "run": f"echo {name}+ >> .git/order; sleep 0.1; echo {name}- >> .git/order", **settings}


def test_independent_checks_overlap_and_keep_their_order(project):
    project.configure(meets("b", "a"), meets("a", "b"), jobs=2)
    answer = project.check("--timeout", 60)
    assert [(check["name"], check["status"]) for check in answer["checks"]] == [("b", "passed"), ("a", "passed")]


def test_one_job_runs_them_in_turn(project):
    project.configure(logs("a"), logs("b"), jobs=1)
    project.check()
    assert project.read(".git/order").split() == ["a+", "a-", "b+", "b-"]


def test_a_check_waits_for_its_needs(project):
    project.configure(logs("c", needs=["b", "a"]), logs("b", needs=["a"]), logs("a"), jobs=8)
    assert project.check()["status"] == "pass"
    assert project.read(".git/order").split() == ["a+", "a-", "b+", "b-", "c+", "c-"]


@pytest.mark.parametrize(("build", "status"), [("false", "below_threshold"), ("no-such-program", "env_error")])
def test_a_need_that_does_not_pass(project, build, status):
    project.configure({"name": "build", "run": build}, logs("tests", needs=["build"]))
    answer = project.check()
    assert (answer["status"], answer["missing"][-1]) == (status, "tests")
    assert "it needs `build`" in answer["checks"][1]["message"]
    assert not (project.root / ".git/order").exists()


def test_checks_tied_by_needs_are_reused_together_or_not_at_all(project):
    project.configure(logs("a", paths=["a/"]), logs("b", paths=["b/"], needs=["a"]), logs("c", paths=["c/"]))
    project.commit()
    project.check()
    session = HostSession(project)
    for folder, expected in (("a", "a+ a- b+ b-"), ("b", "a+ a- b+ b-"), ("c", "c+ c-")):
        project.write(".git/order")
        session.prompt()
        project.write(f"{folder}/file", "new")
        assert session.stop().silent
        assert project.read(".git/order").split() == expected.split()


@pytest.mark.parametrize("needs", [["biuld"], ["tests"], "build"])
def test_wrong_needs(project, needs, snapshot):
    project.configure(logs("build"), logs("tests", needs=needs))
    assert project.check()["message"] == snapshot


def test_an_interrupt_as_a_check_starts_ends_that_check(project, monkeypatch):
    threads = []

    class Interrupted(Thread):
        def start(self):
            super().start()
            threads.append(self)
            raise KeyboardInterrupt

    monkeypatch.setattr("oracle_hook.gate.schedule.Thread", Interrupted)
    with pytest.raises(KeyboardInterrupt):
        run_gate(project.root, Config([Check("tests", "sleep 20; touch outlived")]), RunOptions(60))
    threads[0].join()
    assert not (project.root / "outlived").exists()
