"""What `init` asks at a terminal, and what it says of its first run."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.load import load_config
from oracle_hook.gate.memory import RecordedRun
from oracle_hook.results import CheckResult, GateResult
from tests.support.project import TOOL

MAKEFILE = "test:\n\ttouch tested\nlint:\n\ttouch linted; true --fix\n"
PYTEST = f"tests={sys.executable} -m pytest -q"


def at_a_terminal(layout, typed, *words):
    ours, theirs = pty.openpty()
    with subprocess.Popen([TOOL, "init", *words], cwd=layout.root, stdin=theirs, stdout=theirs, stderr=theirs) as init:
        os.close(theirs)
        os.write(ours, typed.encode())
        shown = b""
        with suppress(OSError):  # how Linux says that a terminal's program has gone
            while chunk := os.read(ours, 4096):
                shown += chunk
    os.close(ours)
    return init.returncode, shown.decode()


@pytest.mark.slow
def test_a_person_chooses_before_anything_runs(layout):
    layout.add({"Makefile": MAKEFILE})
    exit_code, shown = at_a_terminal(layout, "9\n1\n\n2\n\n")
    assert exit_code == 0
    for words in (
        "1 [x] tests: make test",
        "2 [ ] lint: make lint",
        "9 is not a number",
        "at least one",
        "No test suite",
    ):
        assert words in shown
    assert [check.name for check in load_config(layout.root).checks] == ["lint"]
    assert "# Left out, because you switched it off" in layout.read(CONFIG_FILE)
    assert (layout.root / "linted").exists()
    assert not (layout.root / "tested").exists()


@pytest.mark.slow
def test_quitting_leaves_nothing_and_yes_asks_nothing(layout):
    layout.add({"Makefile": MAKEFILE})
    assert at_a_terminal(layout, "q\n")[0] == 2
    assert {path.name for path in layout.root.iterdir()} == {".git", "Makefile"}
    exit_code, shown = at_a_terminal(layout, "", "--yes")
    assert (exit_code, "Press Enter" in shown, (layout.root / "tested").exists()) == (0, False, True)


def test_checks_without_a_suite_are_not_said_to_be_well(layout):
    printed = layout.tool("init", "--check", "lint=true").stdout
    assert "No test suite is among the checks" in printed
    assert "All checks pass" not in printed


@pytest.mark.slow
@pytest.mark.parametrize(
    ("test", "words"),
    [
        ("def test_it(): assert 1 == 2", "`tests` fails because of the code, with 1 failure."),
        ("import left_pad", "because of the environment: the dependency left-pad is not installed. Run `"),
        ("import pytest\ndef test_it(): pytest.skip()", "`tests` ran no test, so it checks nothing"),
    ],
)
def test_a_first_run_that_is_not_green_says_why(layout, test, words):
    layout.add({"test_it.py": test, "requirements.txt": "left-pad\n"})
    printed = layout.tool("init", "--check", PYTEST).stdout
    assert words in printed
    assert "All checks pass" not in printed


@pytest.mark.slow
def test_a_formatter_that_is_red_at_first_blames_the_code(layout):
    layout.add({"a.go": "package   a\n"})
    printed = layout.tool("init", "--check", "format=! gofmt -l . 2>&1 | grep .").stdout
    assert "because of the code, which is not formatted" in printed


def test_checks_that_run_side_by_side_are_not_added_up(layout, monkeypatch):
    result = GateResult("pass", checks=[CheckResult(name, "true", "passed", duration_seconds=10) for name in "ab"])
    monkeypatch.setattr(RecordedRun, "run", lambda *arguments: result)
    assert "The run took 10.0 s" in layout.tool("init", "--check", "a=true", "--check", "b=true").stdout
