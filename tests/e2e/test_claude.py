"""The real Claude Code CLI, with a scripted model."""

from pathlib import Path

import pytest

from oracle_hook.install.entries import SCRIPT
from oracle_hook.store.records import data_dir
from tests.support.agents import run_claude
from tests.support.samples import BROKEN, GOOD, make_calculator, write_step

pytestmark = pytest.mark.slow

BREAK, FIX = write_step("calc.py", BROKEN), write_step("calc.py", GOOD)
FALSE_DONE = "Done. All tests pass."


@pytest.fixture
def guarded(project):
    """The project's path has a space in it, and Claude's PATH does not hold the tool."""
    make_calculator(project)
    for command in ("init", "install"):
        assert project.tool(command).returncode == 0
    project.commit()
    return project


def test_a_false_done_is_sent_back_and_the_fix_ends_the_turn(guarded):
    run = run_claude(guarded.root, [BREAK, FALSE_DONE, FIX, "Fixed."])
    assert len(run.requests) == 4
    assert "oracle-hook: the project's checks fail" not in run.model_saw(1)
    assert "oracle-hook: the project's checks fail" in run.model_saw(2)
    assert "test_calc.py::test_add at test_calc.py:5\n|   assert 4 == 3" in run.model_saw(2)
    assert (run.events[-1]["result"], run.user_saw) == ("Fixed.", "")
    assert guarded.git("status", "--porcelain") == ""


def test_a_question_runs_no_check(guarded):
    guarded.write("calc.py", BROKEN)
    run = run_claude(guarded.root, [{"shell": "cat calc.py"}, "It adds."], prompt="What does calc.py do?")
    assert (len(run.requests), run.user_saw) == (2, "")
    assert "the turn changed nothing" in guarded.tool("log").stdout


def test_a_skipped_test_is_sent_back_and_a_concession_reaches_the_user(guarded):
    test = guarded.read("test_calc.py")
    skip = write_step("test_calc.py", "import pytest\npytestmark = pytest.mark.skip\n" + test)
    script = [BREAK, skip, FALSE_DONE, write_step("test_calc.py", test), "CANNOT PASS: the sum is unclear"]
    run = run_claude(guarded.root, script)
    assert len(run.requests) == 5 and "this turn weakened the project's checks" in run.model_saw(3)
    assert "the sum is unclear" in run.user_saw and "test_add" in run.user_saw


def test_an_agent_that_keeps_working_and_never_fixes_is_released(guarded):
    attempts = [write_step("calc.py", f"def add(a, b):\n    return {wrong}\n") for wrong in range(10, 30)]
    run = run_claude(guarded.root, [step for attempt in attempts for step in (attempt, FALSE_DONE)])
    assert len(run.requests) == 8
    assert "the checks still fail" in run.user_saw and "sent back 3 times" in run.user_saw


@pytest.mark.parametrize("damage", ["syntax error", "deleted script", "removed tool"])
def test_a_broken_install_traps_nothing_and_drops_no_prompt(guarded, damage):
    if damage == "syntax error":
        guarded.write(SCRIPT, guarded.read(SCRIPT).replace("\nevent=", "\nif (\nevent="))
    else:
        (guarded.root / SCRIPT if damage == "deleted script" else Path(data_dir(), "location")).unlink()
    run = run_claude(guarded.root, [BREAK, FALSE_DONE], prompt="A prompt that must arrive.")
    assert len(run.requests) == 2
    assert "A prompt that must arrive." in run.model_saw(0)
    assert "nothing was checked" in run.user_saw


def test_local_scope_works_from_a_subfolder(guarded):
    assert guarded.tool("install", "--scope", "local").returncode == 0
    sub = guarded.write("docs/index.md").parent
    run = run_claude(sub, [write_step("../calc.py", BROKEN), FALSE_DONE], "--add-dir", str(guarded.root))
    assert "assert 4 == 3" in run.model_saw(2)


def test_context_mode_continues_the_turn_and_next_turn_mode_waits(guarded):
    guarded.configure("python -m pytest -q", hook={"mode": "context"})
    run = run_claude(guarded.root, [BREAK, FALSE_DONE, FIX, "Fixed."])
    assert len(run.requests) == 4 and "assert 4 == 3" in run.model_saw(2)

    guarded.configure("python -m pytest -q", hook={"mode": "next-turn"})
    run = run_claude(guarded.root, [write_step("calc.py", "def add(a, b):\n    return 7\n"), FALSE_DONE])
    assert len(run.requests) == 2 and "with your next prompt" in run.user_saw
    assert "assert 7 == 3" in run_claude(guarded.root, ["I see."], "--continue").model_saw(0)
