import pytest

from oracle_hook.results import Counts
from tests.support.checks import places, run
from tests.support.programs import system_program
from tests.support.samples import PYTEST

FLAKY = """
    import os

    def test_flaky():
        seen = os.path.exists("seen")
        open("seen", "w").close()
        assert seen

    def test_steady():
        print("steady", file=open("ran", "a"))
"""
BROKEN = "def test_broken():\n    assert False\n"


@pytest.mark.slow
@pytest.mark.usefixtures("with_xdist")
@pytest.mark.parametrize("options", ["", "-n 1"])
def test_only_the_failed_tests_run_again_even_behind_make(project, options):
    project.write("tests/test_a.py", FLAKY)
    project.write("tests/test_b.py", "print('imported', file=open('ran', 'a'))\n")
    project.write("Makefile", f"test:\n\t{PYTEST} {options}\n".encode())
    result = run(project, "make test", retries=2)
    assert (result.status, result.score, result.counts) == ("passed", 1, Counts(2, 0, 0))
    assert result.to_json()["flaky"] == ["tests/test_a.py::test_flaky"]
    assert project.read("ran").split() == ["imported", "steady"]


@pytest.mark.slow
def test_a_real_failure_stays(project):
    project.write("test_a.py", FLAKY)
    project.write("test_b.py", BROKEN)
    result = run(project, PYTEST, retries=1)
    assert (result.flaky, list(places(result))) == (["test_a.py::test_flaky"], ["test_b.py::test_broken"])
    assert (result.status, result.score) == ("failed", 0.666667)


@pytest.mark.slow
@pytest.mark.parametrize("command", [f"{PYTEST} -x", f"{PYTEST} test_a.py && {PYTEST} test_b.py"])
def test_a_retry_does_not_pass_tests_that_never_ran(project, command):
    project.write("test_a.py", FLAKY)
    project.write("test_b.py", BROKEN)
    result = run(project, command, retries=1)
    assert (result.status, list(places(result))) == ("failed", ["test_b.py::test_broken"])


def test_an_unknown_tool_is_run_again_whole(project):
    result = run(project, "echo >> runs; exit 1", retries=2)
    assert (result.status, result.flaky, project.read("runs")) == ("failed", [], "\n" * 3)


@pytest.mark.slow
def test_a_runner_that_is_narrowed_by_its_command(project):
    system_program("node")
    project.write(
        "a.test.js",
        """
        const test = require('node:test'), fs = require('fs');
        test('steady', () => fs.appendFileSync('ran', 'steady'));
        test('flaky', () => { if (!fs.existsSync('seen')) { fs.writeFileSync('seen', ''); throw Error('no'); } });
        """,
    )
    result = run(project, "node --test", retries=1)
    assert (result.status, result.flaky, project.read("ran")) == ("passed", ["a.test.js > flaky"], "steady")
    assert result.tests == {"a.test.js > steady": "passed", "a.test.js > flaky": "passed"}
