"""A runner that was started and never summed up is no pass."""

import pytest

from oracle_hook.runners import runner_named
from tests.support.checks import run

TEST = "import os, unittest\nclass A(unittest.TestCase):\n    def test_a(self):\n        {}\n"
UNITTEST = "python -S -m unittest"


@pytest.mark.parametrize("command", [UNITTEST, f"{UNITTEST} -v", f"true && {UNITTEST}", "make test", "sh t.sh"])
def test_unittest_must_sum_up(project, command):
    project.write("Makefile", f"test:\n\t@{UNITTEST}\n")
    project.write("t.sh", f"set -e\n{UNITTEST}\necho done\n")
    project.write("test_a.py", TEST.format("pass"))
    assert run(project, command).status == "passed"
    project.write("test_a.py", TEST.format("os._exit(0)"))
    assert [each.message for each in run(project, command).failures] == ["unittest ended before it had run its tests"]


@pytest.mark.parametrize(
    "command",
    [
        f"{UNITTEST} 2>log",
        f"{UNITTEST} -h",
        f"echo {UNITTEST}",
        f"test -e absent || exit 0; {UNITTEST}",
        "make -s stamp",
        "make -s -f other.mk",
    ],
)
def test_no_summary_is_due_from_a_runner_that_is_hidden_or_not_started(project, command):
    project.write("Makefile", f"stamp:\n\t{UNITTEST}\n")
    project.write("other.mk", f"test:\nifdef ABSENT\n\t{UNITTEST}\nendif\n")
    project.write("stamp")
    project.write("test_a.py", TEST.format("pass"))
    assert run(project, command).status == "passed"


@pytest.mark.parametrize(
    ("name", "begun", "summary"),
    [
        ("mocha", "\n\n  math\n", "\n  1 passing (2ms)\n"),
        ("jest", '  ●  process.exit called with "0"\n', "Tests:       1 passed, 1 total\n"),
        ("cargo", "     Running unittests src/lib.rs (m-1a)\n\nrunning 1 test\n", "test result: ok. 1 passed\n"),
    ],
)
def test_other_runners_show_that_they_began(tmp_path, name, begun, summary):
    outputs = (begun, begun + summary, "{}")
    assert [runner_named(name).ended_early([name], tmp_path, [], text) for text in outputs] == [True, False, False]
