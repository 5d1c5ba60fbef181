"""How evidence decides a check's status and score."""

import pytest

from oracle_hook.gate.check_run import failing_score
from oracle_hook.process.runner import Cancel
from oracle_hook.results import Counts
from oracle_hook.runners.go import exits_caused_by
from tests.support.checks import places, run
from tests.support.host import stable
from tests.support.programs import system_program
from tests.support.samples import PYTEST

ONE_OF_TWO = "def test_good():\n    pass\n\ndef test_bad():\n    assert 3 == 4\n"
BAD = {"test_a.py::test_bad": ("test_a.py", 5)}
HANGS = "\ndef test_hangs():\n    import time; time.sleep(300)\n"


def test_a_failing_check_scores_under_1():
    counts = [None, Counts(2, 1), Counts(10**7, 1), Counts(10**7, 0), Counts(0, 0, 3)]
    assert [failing_score(each) for each in counts] == [0, 0.666667, 0.999, 0.999, 0]


def test_every_test_passes_but_the_command_fails(project):
    project.write("test_a.py", "def test_good():\n    pass\n")
    result = run(project, f"{PYTEST} && echo 'coverage is too low' && exit 1")
    assert (result.status, result.counts, list(places(result))) == ("failed", Counts(1, 0, 0), [None])
    assert "coverage is too low" in result.failures[0].message and result.score < 1


@pytest.mark.slow
def test_several_tools_and_then_a_missing_one(project):
    project.write("test_a.py", ONE_OF_TWO + "import os\n")
    result = run(project, f"ruff check --isolated --select F .; {PYTEST}; {PYTEST}; no-such-program")
    assert (result.status, result.counts) == ("failed", Counts(2, 2, 0))
    assert [failure.id for failure in result.failures[:2]] == ["test_a.py::test_bad", "test_a.py::test_bad #2"]
    assert [(failure.kind, failure.line) for failure in result.failures[2:]] == [("finding", 6)]


def test_the_projects_own_module_is_not_a_missing_runner(project):
    project.write("own/__init__.py")
    assert run(project, "python -m own.gone").status == "failed"
    project.write("own/broken.py", "#\nimport nowhere\n")
    assert places(run(project, "python -m own.broken")) == {None: ("own/broken.py", 2)}


@pytest.mark.slow
def test_time_outs(project):
    project.write("test_a.py", ONE_OF_TWO + HANGS)
    result = run(project, PYTEST, timeout=5, retries=2)
    assert (result.status, places(result), result.ran_to_end) == ("failed", BAD, False)
    assert result.to_json()["message"].endswith("s, so some tests did not run; raise its `timeout`.")
    result = run(project, f"{PYTEST} -k 'not bad'", timeout=5)
    assert (result.status, result.reason) == ("missing", "timeout")
    assert result.message == (
        "`tests` did not finish in 5 s: 1 test passed, and the rest did not run; raise its `timeout`."
    )
    project.write(
        "test_a.py",
        """
        import time, unittest
        class A(unittest.TestCase):
            def test_a(self): pass
            def test_b(self): self.fail()
            def test_c(self): time.sleep(300)
        """,
    )
    result = run(project, "python -m unittest", timeout=2)
    assert (result.status, result.counts) == ("failed", Counts(1, 1, 0))


@pytest.mark.parametrize(
    ("killed", "our_doing"),
    [
        ([], []),
        (["a.test"], ["m/a"]),
        (["b.test"], ["m/b/v2"]),
        (["a_very_long_nam"], ["m/a_very_long_name"]),
        (["a.test", "sudo"], None),
    ],
)
def test_a_go_package_is_blamed_only_if_it_was_surely_not_killed(killed, our_doing):
    bad_exits = {"m/a", "m/b/v2", "m/a_very_long_name"}
    assert exits_caused_by(set(killed), bad_exits) == (bad_exits if our_doing is None else set(our_doing))


@pytest.mark.slow
def test_go_gives_up_what_it_held_back_when_the_time_runs_out(project):
    system_program("go")
    header = 'package p\nimport ("os"; "testing"; "time")\n'
    waits = 't.Log("begun"); os.WriteFile("../begun", nil, 0o644); time.Sleep(time.Hour)'
    project.write("go.mod", "module m\n")
    project.write(
        "a/a_test.go",
        f"""{header}func TestOk(t *testing.T) {{ println("panic: only a word") }}
        func TestBad(t *testing.T) {{ if os.Getenv("BAD") != "" {{ t.Error("got 3") }} }}
        func TestSlow(t *testing.T) {{ {waits} }}""",
    )
    dies = 'func init() { if os.Getenv("DIES") != "" { println("no database"); os.Exit(1) } }'
    project.write("b/b_test.go", f"{header}{dies}\nfunc TestLater(t *testing.T) {{ time.Sleep(0) }}\n")

    def run_until_it_hangs(command="go test -p 2 ./...", **env):
        """Ended as a time-out would end it, however long the build takes."""
        begun, cancel = project.root / "begun", Cancel()
        begun.unlink(missing_ok=True)
        cancel.is_set = begun.exists
        return run(project, command, cancel=cancel, env=env)

    result = run_until_it_hangs("true && go test -p 2 ./...", BAD="1")
    assert (result.status, places(result), result.ran_to_end) == ("failed", {"m/a.TestBad": ("a/a_test.go", 4)}, False)
    result = run_until_it_hangs()
    assert (result.status, result.reason, result.failures) == ("missing", "timeout", [])
    assert " passed, and the rest did not run" in result.message
    result = run_until_it_hangs("go test -count=1 -p 1 ./b ./a", DIES="1")
    assert (result.status, list(places(result))) == ("failed", ["m/b"])
    assert result.failures[0].message.endswith("no database")
    project.write(
        "gen/main.go",
        'package main\nimport ("os"; "time")\nfunc main() { os.WriteFile("begun", nil, 0o644); time.Sleep(time.Hour) }',
    )
    assert run_until_it_hangs("go run ./gen; touch went-on; go test ./b").reason == "timeout"
    assert not (project.root / "went-on").exists()


@pytest.mark.slow
def test_reports(project):
    project.write("test_a.py", ONE_OF_TWO)
    result = run(project, f"{PYTEST} --junitxml=out.xml || true", report="out.xml")
    assert (result.status, result.counts, list(places(result))) == ("failed", Counts(1, 1, 0), ["test_a.test_bad"])
    stale = run(project, "true", report="out.xml")
    assert (stale.status, stale.reason) == ("missing", "report_invalid")
    assert places(run(project, PYTEST, report="out.xml")) == BAD


@pytest.mark.slow
def test_a_servo_oracle_keeps_its_score_and_gains_failures(project):
    project.write("test_a.py", ONE_OF_TWO)
    project.make_servo(f"{PYTEST} >/dev/null; echo 'oracle: composite=0.2 threshold=0.9'; exit 1")
    answer = project.check()
    assert answer["composite"] == 0.2
    assert answer["checks"][0]["failures"] == [
        {"id": "test_a.py::test_bad", "file": "test_a.py", "line": 5, "message": "assert 3 == 4"}
    ]


def test_what_a_person_sees(project, snapshot):
    many = "import pytest\n@pytest.mark.parametrize('n', range(300))\ndef test_many(n):\n    assert n == -1\n"
    project.write("test_a.py", ONE_OF_TWO + many)
    smoke = {"name": "smoke", "run": "test -e ready || { touch ready; exit 1; }", "retries": 1}
    project.configure(f"{PYTEST} --tb=no", smoke, jobs=1)  # side by side, either may end first
    assert stable(project.tool("check").stdout) == snapshot
