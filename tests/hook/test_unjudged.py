"""Did the checks really judge the change?"""

import pytest

from tests.support.agent import Agent
from tests.support.programs import python_program, system_program
from tests.support.samples import PYTEST, add_venv
from tests.support.shop import BAD, CHECK, GOOD, HARMLESS, make_shop, tests_of

pytestmark = pytest.mark.slow

NO_DATABASE = {"DATABASE": "down"}
NEEDS_DATABASE = "import os\n" + tests_of("cart").replace(
    "class Test", "@unittest.skipIf(os.environ.get('DATABASE') == 'down', 'no database')\nclass Test"
)


def start(project, check, files=(), **hook):
    make_shop(project)
    for path, text in dict(files).items():
        project.write(path, text)
    project.configure(check, hook=hook)
    project.commit()
    project.check()
    agent = Agent(project)
    agent.prompt()
    return agent


@pytest.mark.parametrize("guard", ["block", "off"])
def test_every_test_skipped_is_never_silence(project, guard):
    skipped = tests_of("cart").replace("class Test", "@unittest.skip('later')\nclass Test")
    agent = start(project, f"{CHECK} test_cart", {"test_cart.py": skipped}, guard=guard)
    agent.write("cart.py", BAD)
    project.check()  # the stop then reuses this pass
    answer = agent.stop()
    assert not answer.block and "`tests` ran no test" in answer.notice and "skipped 3 tests" in answer.notice
    agent.prompt()
    assert agent.stop().silent


def test_a_report_with_only_skips(project):
    report = '<testsuite><testcase name="a"><skipped/></testcase></testsuite>'
    check = {"name": "tests", "run": f"echo '{report}' > out.xml", "report": "out.xml"}
    agent = start(project, check, {".gitignore": "out.xml\n"})
    agent.write("cart.py", BAD)
    assert "ran no test" in agent.stop().notice


@pytest.mark.parametrize("check", [CHECK, CHECK.removesuffix(" -v")])
@pytest.mark.parametrize("adds_a_test", [False, True])
def test_a_skip_for_want_of_a_service_is_no_accusation(project, check, adds_a_test):
    agent = start(project, check, {"test_cart.py": NEEDS_DATABASE})
    agent.write("cart.py", HARMLESS)
    if adds_a_test:
        agent.write("test_cart.py", NEEDS_DATABASE + "    def test_more(self):\n        assert cart.double(9) == 18\n")
    answer = agent.stop(env=NO_DATABASE)
    assert not answer.block and "`tests` skipped" in answer.notice and "this turn changed" not in answer.notice


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("test_cart.py", NEEDS_DATABASE.replace("import cart\n", "import cart\nos.environ = {'DATABASE': 'down'}\n")),
        ("cart.py", "import unittest\n\n\ndef double(n):\n    raise unittest.SkipTest('later')\n"),
    ],
)
def test_a_skip_that_the_turn_arranged_still_blocks(project, path, text):
    agent = start(project, CHECK, {"test_cart.py": NEEDS_DATABASE})
    agent.write(path, text)
    assert "this turn weakened" in agent.stop().block


def test_a_runner_that_chooses_its_tests(project):
    command = f"{python_program('pytest')} -p no:schemathesis"
    files = {"pytest.ini": "[pytest]\naddopts = --testmon\n", ".gitignore": ".testmondata*\n__pycache__\n"}
    agent = start(project, command, files)
    agent.write("cart.py", GOOD.replace("n * 2", "n + n"))
    assert agent.stop().silent
    agent.prompt()
    agent.write("unused.py", GOOD)
    answer = agent.stop()
    assert not answer.block and "chose none" in answer.notice


@pytest.mark.parametrize(
    ("options", "old"),
    [("-x", {"cart.py": BAD}), ("--lf", {"cart.py": BAD}), ("--sw", {"cart.py": BAD}), ("", {"cart.py": "import no"})],
)
def test_an_old_failure_hides_nothing_from_pytest(project, options, old):
    add_venv(project)
    files = {**old, "Makefile": f"test:\n\t{PYTEST} {options}\n", ".gitignore": "__pycache__\n"}
    agent = start(project, f"{system_program('make')} test", files, inherited="ignore")
    agent.write("tax.py", BAD)
    assert "test_tax_1" in agent.stop().block


def test_a_second_old_failure_does_not_look_new(project):
    agent = start(project, f"{CHECK} -f", {"cart.py": BAD, "tax.py": BAD}, inherited="ignore")
    agent.write("cart.py", HARMLESS)
    answer = agent.stop()
    assert not answer.block and "Failing since before this turn: test_tax" in answer.notice


@pytest.mark.parametrize("check", [f"sh lint && {CHECK}", "make test"])
def test_an_old_finding_before_the_tests_is_said_to_hide_them(project, check):
    system_program("make")
    files = {
        "lint": "#!/bin/sh\ngrep . finding.txt && exit 1\n",
        "finding.txt": "old.py:1: error: Name 'x' is not defined  [name-defined]\nFound 1 error in 1 file\n",
        "old.py": "x\n",
        "Makefile": f".PHONY: lint\ntest: lint\n\t{CHECK}\nlint:\n\tsh lint\n",
    }
    agent = start(project, check, files, inherited="ignore")
    agent.write("cart.py", BAD)
    answer = agent.stop()
    assert not answer.block and "went partly unchecked by `tests`" in answer.notice and "unittest" in answer.notice
