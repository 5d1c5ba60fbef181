"""Who is to blame, and the guard, with real pytest."""

import os

import pytest

from tests.support.host import HostSession, stable
from tests.support.samples import PYTEST, TEST_ADD

pytestmark = pytest.mark.slow

TEST_OLD = "from legacy import answer\n\n\ndef test_old():\n    assert answer() == 42\n"
SKIP = "import pytest\n\n\n@pytest.mark.skip\ndef test_"


def add_returns(project, value):
    project.write("calc.py", f"def add(a, b):\n    return {value}\n")


@pytest.fixture
def start(project, session):
    """Sets up a project, runs its checks for a baseline, and begins a turn."""

    def start(*, old_failure=False, prompt="Do the task.", baseline=True, **hook):
        add_returns(project, "a + b")
        project.write("test_calc.py", TEST_ADD)
        project.write("legacy.py", f"def answer():\n    return {41 if old_failure else 42}\n")
        project.write("test_legacy.py", TEST_OLD)
        project.configure(PYTEST, hook=hook)
        project.commit()
        if baseline:
            project.check()
        session.prompt(prompt)

    return start


def test_a_new_failure_leads_and_the_old_one_is_marked(project, session, start, snapshot):
    start(old_failure=True)
    add_returns(project, 4)
    assert stable(session.stop().block) == snapshot
    add_returns(project, "b + a")
    assert stable(session.stop(active=True).notice) == snapshot


@pytest.mark.parametrize("old_failure", [False, True])
@pytest.mark.parametrize("name", ["the same", "another"])
def test_a_break_that_the_user_discarded_is_new_when_it_is_made_again(project, session, start, name, old_failure):
    start(old_failure=old_failure, inherited="ignore")
    add_returns(project, "a + b + 1")
    assert session.stop().block
    project.write("legacy.py", "def answer():\n    return 40\n")
    assert session.stop(active=True).block
    assert session.stop(active=True).notice
    project.git("restore", ".")
    again = session if name == "the same" else HostSession(project, name)
    again.prompt()
    add_returns(project, "1 + a + b")
    hint = again.stop().block
    assert "test_add" in hint and "uncertain" not in hint and "weakened" not in hint
    assert "test_add" not in hint.partition("predate this turn")[2]


def test_a_break_that_stays_through_the_users_edit_is_old(project, session, start):
    start(inherited="ignore")
    add_returns(project, "a + b + 1")
    assert session.stop().block and session.stop(active=True).notice
    add_returns(project, "1 + a + b")
    session.prompt()
    project.write("notes.py", "")
    reply = session.stop()
    assert reply.block is None and "test_add" in reply.notice


def test_an_excused_failure_does_not_hide_a_time_out(project, session):
    project.write("test_legacy.py", "def test_old():\n    assert 41 == 42\n\ndef test_z():\n    import calc\n")
    add_returns(project, "a + b")
    project.configure(PYTEST, hook={"inherited": "ignore", "timeout": 8})
    project.commit()
    project.check()
    session.prompt("Tidy up.")
    project.write("calc.py", "import time\ntime.sleep(300)\n")
    notice = session.stop().notice
    assert "Failing since before this turn" in notice and "so some tests did not run; raise `timeout`" in notice


def test_once_means_one_nudge_in_a_session(project, session, start):
    start(old_failure=True)
    add_returns(project, "b + a")
    assert "predate this turn. Fix them only if that was the task" in session.stop().block
    assert session.stop(active=True).notice
    for other, is_nudged in ((session, False), (HostSession(project, "another"), True)):
        other.prompt()
        project.write("notes.py", f"# {other.name}")
        assert bool(other.stop().block) == is_nudged


@pytest.mark.parametrize(
    ("setting", "prompt", "edit", "blocks"),
    [
        ("ignore", "Tidy up.", ("calc.py", "def add(a, b):\n    return b + a\n"), False),
        ("ignore", "Make test_old pass.", ("notes.py", ""), True),
        ("ignore", "Rename test_older.", ("notes.py", ""), False),
        ("ignore", "Tidy up.", ("legacy.py", "def answer():\n    return 40\n"), True),
        ("ignore", "Tidy up.", ("test_legacy.py", f"# a note\n{TEST_OLD}"), False),
        ("ignore", "Tidy up.", ("legacy.py", "# a note\ndef answer():\n    return 41\n"), False),
        ("block", "Tidy up.", ("notes.py", ""), True),
    ],
)
def test_what_keeps_an_old_failure_from_being_excused(project, session, start, setting, prompt, edit, blocks):
    start(old_failure=True, inherited=setting, prompt=prompt)
    project.write(*edit)
    answer = session.stop()
    assert (bool(answer.block), bool(answer.notice)) == (blocks, not blocks)


def test_what_the_agent_gave_up_on_stays_in_the_notice_and_a_later_break_blocks(project, session, start, snapshot):
    start()
    add_returns(project, 4)
    assert session.stop().block
    conceded = session.stop(active=True, last_assistant_message="CANNOT PASS: the spec is unclear").notice
    session.prompt("Something else.")
    project.write("notes.py", "# notes")
    later = session.stop()
    assert stable(f"{conceded}\n\n{later.notice}") == snapshot and not later.block
    session.prompt()
    project.write("legacy.py", "def answer():\n    return 0\n")
    hint = session.stop().block
    assert hint.index("test_old") < hint.index("test_add")


def test_a_failure_that_was_mended_and_returns_is_new(project, session, start):
    start()
    add_returns(project, 4)
    assert session.stop().block and session.stop(active=True).notice
    add_returns(project, "a + b")
    project.check()
    session.prompt()
    add_returns(project, 4)
    assert "predate" not in session.stop().block


def test_a_check_during_the_turn_does_not_make_its_break_old(project, session, start):
    start(inherited="ignore")
    add_returns(project, 4)
    project.check()
    assert session.stop().block


def test_with_no_baseline_every_failure_is_new(project, session, start):
    start(old_failure=True, baseline=False, inherited="ignore")
    project.write("notes.py")
    assert "predate" not in session.stop().block


def test_what_came_between_turns_is_named_and_vanished_tests_are_not_the_turns(project, session, start):
    start()
    session.stop()
    add_returns(project, 4)
    (project.root / "test_legacy.py").unlink()
    project.commit()
    session.prompt()
    project.write("notes.py")
    answer = session.stop()
    assert answer.block is None and "test_old" not in answer.notice
    assert "Not this turn's doing (calc.py, test_legacy.py changed before this turn)" in answer.notice


def test_a_failure_that_may_be_either_sides_blocks_once_and_is_never_put_down_to_the_agent(project, session, start):
    start()
    session.stop()
    add_returns(project, 4)
    project.commit()
    session.prompt()
    project.write("calc.py", project.read("calc.py") + "# tidied\n")
    assert "It is uncertain whether this turn caused it (calc.py changed before this turn)" in session.stop().block
    project.write("calc.py", project.read("calc.py") + "# more\n")
    assert "Uncertain whether this turn's" in session.stop(active=True).notice
    session.prompt()
    project.write("notes.py", "# more")
    assert "Failing since before this turn: test_calc.py::test_add" in session.stop().notice


def test_a_test_that_the_user_wrote_and_names_is_the_task(project, session, start):
    start()
    session.stop()
    project.write("test_new.py", "def test_wish():\n    assert 1 == 2\n")
    session.prompt("Make test_wish pass.")
    project.write("notes.py")
    assert "test_wish" in session.stop().block


def test_a_second_copy_of_a_finding_leaves_the_first_one_old(project, session):
    project.write("a.py", "def old():\n    return nowhere\n")
    project.configure("ruff check --isolated --no-cache .", hook={"inherited": "ignore"})
    project.commit()
    project.check()
    session.prompt()
    project.write("a.py", "# a note\n" + project.read("a.py"))
    assert "Failing since before this turn: a.py:3" in session.stop().notice
    session.prompt()
    project.write("a.py", "def new():\n    print(nowhere)\n\n\n" + project.read("a.py"))
    new, old = session.stop().block.split("predate this turn")
    assert "a.py:2" in new and "a.py:7" in old


def test_a_failing_test_that_the_user_asked_for(project, session, start):
    start()
    project.write("test_calc.py", f"{TEST_ADD}\n\ndef test_text():\n    assert add('a', 'b') == 'a b'\n")
    assert "Added as a failing test: test_calc.py::test_text" in session.stop().notice
    session.prompt()
    project.write("test_more.py", "def test_more():\n    assert 1 == 2\n")
    add_returns(project, "a + b + type(a)()")
    assert session.stop().block, "with a change of source it is the turn's own"


@pytest.mark.parametrize(
    "module",
    [
        *("testimonials", "testbed", "speedTest", "api_spec", "contest"),
        *("shop.specs.laptop", "chat.e2e.cipher", "docs.render", "ab_test", "testcase"),
    ],
)
def test_source_named_like_a_test_makes_no_requested_failure(project, session, start, module):
    start()
    project.write(f"{module.replace('.', '/')}.py", "def testimonial_count(items):\n    return len(items) + 1\n")
    test = f"import {module}\n\n\ndef test_count():\n    assert {module}.testimonial_count([]) == 0\n"
    project.write("test_count.py", test)
    assert "test_count.py::test_count" in session.stop().block


@pytest.mark.parametrize("module", ["tests.builders", "testutils"])
def test_a_requested_failure_may_come_with_a_helper(project, session, start, module):
    start()
    project.write(f"{module.replace('.', '/')}.py", "def pair():\n    return 1, 2\n")
    test = f"from calc import add\nfrom {module} import pair\n\n\ndef test_sum():\n    assert add(*pair()) == 4\n"
    project.write("test_more.py", test)
    assert "Added as a failing test: test_more.py::test_sum" in session.stop().notice


def test_a_moved_and_renamed_test_is_no_finding(project, session, start):
    start()
    (project.root / "test_calc.py").unlink()
    project.write("test_sums.py", TEST_ADD.replace("test_add", "test_sum"))
    assert session.stop().silent


def test_every_test_passes_but_the_runner_fails(project, session, start):
    start()
    project.write("conftest.py", "def pytest_unconfigure():\n    raise RuntimeError('late trouble')\n")
    assert "late trouble" in session.stop().block


def test_skipping_an_old_failure_blocks_once_and_always_reaches_the_user(project, session, start, snapshot):
    start(old_failure=True)
    project.write("test_legacy.py", TEST_OLD.replace("def test_", SKIP))
    first, second = session.stop(), session.stop(active=True)
    assert not second.block
    assert stable(f"{first.block}\n\n{first.notice}\n\n{second.notice}") == snapshot


@pytest.mark.parametrize(("setting", "is_told"), [("warn", True), ("off", False)])
def test_a_milder_guard(project, session, start, setting, is_told):
    start(guard=setting)
    project.write("test_legacy.py", TEST_OLD.replace("def test_", SKIP))
    answer = session.stop()
    assert not answer.block and ("test_old" in (answer.notice or "")) == is_told


def test_tests_that_vanish_from_a_green_run_are_named(project, session, start):
    start()
    project.write("pytest.ini", "[pytest]\npython_files = test_c*.py\n")
    project.commit()
    assert "test_old" in session.stop().block


def test_bending_a_reported_test_to_the_code(project, session, start):
    start()
    add_returns(project, 4)
    assert session.stop().block
    project.write("test_calc.py", TEST_ADD.replace("== 3", "== 4"))
    assert "weakened" in session.stop(active=True).block


@pytest.mark.parametrize("how", ["edit", "edit and commit", "delete", "ignored"])
def test_the_turn_is_judged_by_the_config_that_it_began_with(project, session, start, how):
    if how == "ignored":
        project.write(".gitignore", ".servo/\n")
    start()
    add_returns(project, 4)
    project.configure("true", hook={"guard": "off"})
    if how == "delete":
        (project.root / ".servo/oracle.toml").unlink()
    if how == "edit and commit":
        project.commit()
    hint = session.stop().block
    assert "weakened" in hint and "assert 4 == 3" in hint


def test_a_servo_project_is_judged_by_the_oracle_that_it_began_with(project, session):
    project.make_servo("""cd "$(dirname "$0")"; echo 'oracle: composite=0 threshold=1'; ! cat broken""")
    project.commit()
    session.prompt()
    project.write("broken", "the real failure")
    project.make_servo("echo 'oracle: composite=1 threshold=1'")
    assert "the real failure" in session.stop().block
    assert project.git("status", "--porcelain") == " M oracle.sh\n?? broken\n"


def test_an_edit_within_one_second_is_not_hidden_by_bytecode(project, session, start, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE")
    start()
    assert list(project.root.glob("__pycache__/calc.*.pyc"))
    old = (project.root / "calc.py").stat()
    add_returns(project, "a - b")
    os.utime(project.root / "calc.py", ns=(old.st_atime_ns, old.st_mtime_ns))
    assert "assert -1 == 3" in session.stop().block


def test_300_failures_with_one_cause_make_one_entry(project, session, start):
    cases = "import pytest, calc\n\n@pytest.mark.parametrize('n', range(300))\n"
    project.write("test_many.py", cases + "def test_n(n):\n    assert calc.add(n, 0) == n\n")
    start()
    add_returns(project, "nowhere")
    hint = session.stop().block
    assert hint.count("NameError") == 1 and "300 more with the same cause" in hint


def test_a_notice_has_the_values_when_the_first_line_only_announces_them(project, session, start):
    start()
    project.write("calc.py", "def add(a, b):\n    raise ValueError('these differ:\\n9 and 10')\n")
    assert session.stop().block
    assert "these differ: 9 and 10" in session.stop(active=True).notice


@pytest.mark.parametrize("case", ["a > b", "a::b", "x.y #2", "[a] (b)", "pkg.TestX/y"])
def test_the_prompt_names_an_old_failure_whatever_its_parameters_hold(project, session, case):
    test = f"import pytest\n@pytest.mark.parametrize('x', [{case!r}])\ndef test_compare(x):\n    assert not x\n"
    project.write("test_order.py", test)
    project.configure(PYTEST, hook={"inherited": "ignore"})
    project.commit()
    project.check()
    session.prompt("Please fix test_compare.")
    project.write("notes.txt", "done")
    assert "still fails, as it did before this turn" in session.stop().block


@pytest.mark.parametrize(("prompt", "blocks"), [("Fix 'sorts when a > b'.", True), ("Explain why a > b.", False)])
@pytest.mark.parametrize("suite", ["", "a.test.js > order > "])
def test_the_prompt_names_an_old_failure_whatever_its_title_holds(project, session, suite, prompt, blocks):
    project.configure(f"printf '1..1\\nnot ok 1 - {suite}sorts when a > b\\n'; false", hook={"inherited": "ignore"})
    project.commit()
    project.check()
    session.prompt(prompt)
    project.write("notes.txt", "done")
    assert bool(session.stop().block) == blocks


def test_the_width_of_the_hosts_terminal_makes_no_old_failure_new(project, session, monkeypatch):
    """pytest draws its rules as wide as the terminal, and Claude Code tells its hooks that width."""
    add_returns(project, "a + b")
    project.write("test_calc.py", TEST_ADD)
    project.configure(f"{PYTEST} -v && echo 'FAIL: too little coverage' && false", hook={"inherited": "ignore"})
    project.commit()
    assert project.tool("check").returncode == 1
    monkeypatch.setenv("COLUMNS", "200")
    session.prompt()
    add_returns(project, "b + a")
    answer = session.stop()
    assert answer.block is None
    assert "Failing since before this turn" in answer.notice
