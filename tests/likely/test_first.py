"""Likely failures first, through the hook. The far test leaves a mark, which shows whether the whole check ran."""

import json
from dataclasses import replace

import pytest

from oracle_hook.gate.memory import Memory
from oracle_hook.store.records import results_file
from tests.support.host import HostSession, stable
from tests.support.programs import npm_program, system_program
from tests.support.samples import PYTEST

PYTHON = {
    "calc.py": "def add(a, b):\n    return a + b\n",
    "test_calc.py": """
        import unittest
        from calc import add

        class TestCalc(unittest.TestCase):
            def test_add(self):
                self.assertEqual(add(1, 2), 3)
        """,
    "test_a_far.py": """
        import os, unittest

        class TestFar(unittest.TestCase):
            def test_far(self):
                open(".git/far", "w").close()
                assert not os.path.exists("far-is-broken")
        """,
}
JS_FAR = "require('fs').writeFileSync('.git/far', '')"
JS_NEAR = "require('assert').equal(require('./calc').add(1, 2), 3)"


def javascript(prelude, script):
    return {
        "package.json": json.dumps({"scripts": {"test": script}}),
        "calc.js": "exports.add = (a, b) => a + b\n",
        "calc.test.js": f"{prelude}\ntest('add', () => {{ {JS_NEAR} }})\n",
        "a.test.js": f"{prelude}\ntest('far', () => {{ {JS_FAR} }})\n",
    }


GO = {
    "go.mod": "module example.com/calc\n\ngo 1.18\n",
    "calc.go": "package calc\n\nfunc Add(a, b int) int {\n\treturn a + b\n}\n",
    "calc_test.go": 'package calc\n\nimport (\n\t"os"\n\t"testing"\n)\n\n'
    'func TestFar(t *testing.T) {\n\tos.WriteFile(".git/far", nil, 0o644)\n}\n\n'
    'func TestAdd(t *testing.T) {\n\tif Add(1, 2) != 3 {\n\t\tt.Error("wrong")\n\t}\n}\n',
}
RUST = {
    ".gitignore": "target\nCargo.lock\n",
    "Cargo.toml": '[package]\nname = "calc"\nversion = "0.1.0"\nedition = "2021"\n',
    "src/lib.rs": "pub fn add(a: i32, b: i32) -> i32 {\n    a + b\n}\n\n#[cfg(test)]\nmod tests {\n"
    '    #[test]\n    fn far() {\n        std::fs::write(".git/far", "").unwrap();\n    }\n\n'
    "    #[test]\n    fn sums() {\n        assert_eq!(super::add(1, 2), 3);\n    }\n}\n",
}


def slow(*values):
    return pytest.param(*values, marks=pytest.mark.slow)


RUNNERS = {
    "pytest": lambda: (PYTHON, PYTEST, "calc.py"),
    "unittest": lambda: (PYTHON, "python -m unittest", "calc.py"),
    "node": lambda: (javascript("const {test} = require('node:test')", "node --test"), npm(), "calc.js"),
    "jest": lambda: (javascript("", npm_program("jest")), npm(), "calc.js"),
    "vitest": lambda: (javascript("", f"{npm_program('vitest')} run --globals"), npm(), "calc.js"),
    "go": lambda: (GO, system_program("go") and "go test ./...", "calc.go"),
    "cargo": lambda: (RUST, system_program("cargo") and "cargo test", "src/lib.rs"),
}


def npm():
    return system_program("npm") and "npm test"


class Turn:
    def __init__(self, project):
        self.project, self.session = project, HostSession(project)

    def begin(self, *checks, files=PYTHON, took=None, **top):
        for name, text in files.items():
            self.project.write(name, text)
        self.project.configure(*checks, **top)
        self.project.commit()
        if took:
            self.project.check()
            memory = Memory.read(results_file(self.project.root))
            memory.paces = {name: replace(pace, seconds=took[name]) for name, pace in memory.paces.items()}
            memory.save(results_file(self.project.root))
        self.session.prompt()

    def edit(self, old, new, path="calc.py"):
        assert old in self.project.read(path)
        self.project.write(path, self.project.read(path).replace(old, new).encode())

    def stop(self, active=False, **fields):
        mark = self.project.root / ".git/far"
        mark.unlink(missing_ok=True)
        answer = self.session.stop(active, **fields)
        answer.ran_all = mark.exists()
        return answer


@pytest.fixture
def turn(project):
    return Turn(project)


@pytest.mark.toolchain
@pytest.mark.parametrize("runner", ["pytest", "unittest", *map(slow, list(RUNNERS)[2:])])
def test_a_near_break_blocks_without_the_whole_check_and_a_fix_needs_it(turn, runner):
    files, command, source = RUNNERS[runner]()
    turn.begin(command, files=files, hook={"timeout": 300})
    turn.edit("a + b", "a * b", source)
    blocked = turn.stop()
    assert "Only the likeliest" in blocked.block
    assert not blocked.ran_all
    assert blocked.notice is None
    turn.edit("a * b", "b + a", source)
    fixed = turn.stop(active=True)
    assert (fixed.silent, fixed.ran_all) == (True, True)


@pytest.mark.toolchain
def test_the_hint_and_no_test_counts_as_gone(turn, snapshot):
    turn.begin(PYTEST, took={"tests": 30})
    turn.edit("a + b", "a * b")
    blocked = turn.stop()
    assert (stable(blocked.block), blocked.notice, blocked.ran_all) == (snapshot, None, False)


@pytest.mark.toolchain
def test_a_far_break_is_found_by_the_whole_check_and_then_runs_first(turn, project):
    turn.begin(PYTEST, took={"tests": 30})
    turn.edit("a + b", "b + a")
    project.write("far-is-broken")
    assert "Only the likeliest" not in turn.stop().block
    project.write("notes.txt", "still broken")
    memory = Memory.read(results_file(project.root))
    memory.paces.clear()
    memory.save(results_file(project.root))
    again = turn.stop(active=True)
    assert "test_far" in again.block
    assert "Only the likeliest" in again.block


@pytest.mark.toolchain
@pytest.mark.parametrize(
    ("check", "took", "top"),
    [({}, 4, {}), ({"quick": False}, 30, {}), ({}, 30, {"threshold": 0.6})],
    ids=["a short check", "switched off", "a threshold still within reach"],
)
def test_the_whole_check_runs(turn, check, took, top):
    turn.begin({"name": "tests", "run": PYTEST} | check, took={"tests": took}, **top)
    turn.edit("a + b", "a * b")
    answer = turn.stop()
    assert answer.ran_all
    assert "test_add" in answer.block


@pytest.mark.toolchain
def test_an_old_failure_does_not_cut_the_run_short(turn, project):
    files = PYTHON | {"calc.py": "def add(a, b):\n    return 0\n"}
    turn.begin(PYTEST, files=files, took={"tests": 30})
    project.write("far-is-broken")
    hint = turn.stop().block
    assert hint.index("test_far") < hint.index("test_add")


@pytest.mark.toolchain
def test_a_partial_run_keeps_the_baseline_of_other_tests(turn, project):
    project.write("far-is-broken")
    check = {"name": "tests", "run": PYTEST, "quick": f"{PYTEST} test_calc.py"}
    turn.begin(check, took={"tests": 30}, hook={"inherited": "ignore"})
    turn.edit("a + b", "a * b")
    assert not turn.stop().ran_all
    turn.session = HostSession(project, "another")
    turn.session.prompt()
    turn.edit("a * b", "b + a")
    answer = turn.stop()
    assert answer.block is None
    assert "Failing since before this turn: test_a_far.py" in answer.notice


@pytest.mark.toolchain
def test_a_failure_that_only_a_subset_has_is_not_believed(turn):
    conftest = "def pytest_sessionfinish(session):\n    session.exitstatus = int(session.testscollected < 2)\n"
    turn.begin(PYTEST, files=PYTHON | {"conftest.py": conftest})
    turn.edit("a + b", "b + a")
    assert turn.stop().silent


@pytest.mark.toolchain
def test_pytest_behind_a_wrapper(turn):
    turn.begin("make", files=PYTHON | {"Makefile": f"test:\n\t{PYTEST}\n".encode()}, took={"tests": 30})
    turn.edit("a + b", "a * b")
    answer = turn.stop()
    assert "test_add" in answer.block
    assert not answer.ran_all


@pytest.mark.parametrize("quick", ["sh lint.sh {files}", 'sh lint.sh "{files}"', ["sh", "lint.sh", "{files}"]])
def test_a_quick_command_gets_file_names_as_text(turn, project, quick):
    files = {"lint.sh": 'printf "%s\\n" "$@" > .git/given; ! grep BAD "$@"'}
    turn.begin({"name": "all", "run": "touch .git/far", "quick": quick}, files=files)
    names = ["-a b.txt", "$(touch pwned).txt"]
    for name in names:
        project.write(name, "BAD word")
    answer = turn.stop()
    assert "BAD word" in answer.block
    assert not answer.ran_all
    assert project.read(".git/given").splitlines() == [names[1], f"./{names[0]}"]


@pytest.mark.toolchain
@pytest.mark.parametrize("quick", ["no-such-program {files}", PYTEST + " {files}"])
def test_a_quick_command_that_cannot_tell_leaves_it_to_the_check(turn, quick):
    turn.begin({"name": "tests", "run": PYTEST, "quick": quick})
    turn.edit("a + b", "b + a")
    answer = turn.stop()
    assert (answer.block, answer.ran_all) == (None, True)
    assert ("`quick` command" in (answer.notice or "")) == quick.startswith("no-such")


@pytest.mark.toolchain
def test_slow_checks_are_stopped_and_short_ones_heard(turn):
    # The short one fails last, once the slow one has been stopped.
    after_it = "until [ -s .git/slow ] && ! kill -0 $(cat .git/slow) 2>/dev/null; do sleep 0.05; done"
    others = [
        {"name": "e2e", "run": "grep -q + calc.py || { echo $$ > .git/slow; sleep 600; }"},
        {"name": "lint", "run": f"grep -q + calc.py || {{ {after_it}; echo no plus sign; false; }}"},
    ]
    turn.begin(PYTEST, *others, took={"tests": 30, "e2e": 30, "lint": 1}, jobs=3, hook={"timeout": 900})
    turn.edit("a + b", "a * b")
    hint = turn.stop().block
    assert "test_add" in hint
    assert "no plus sign" in hint
    assert "e2e" not in hint


SLEEPER = "import time, unittest\nclass TestZ(unittest.TestCase):\n    def test_z(self):\n        time.sleep(600)\n"


@pytest.mark.toolchain
@pytest.mark.parametrize("command", [PYTEST, "python -m unittest"])
def test_a_time_out_still_says_something(turn, command, snapshot):
    check = {"name": "tests", "run": command, "quick": False}
    turn.begin(check, files=PYTHON | {"test_z.py": SLEEPER}, hook={"timeout": 6})
    turn.edit("a + b", "b + a")
    assert turn.stop().notice == snapshot
    turn.session.prompt()
    turn.edit("b + a", "a * b")
    assert turn.stop().block


ORDERED = "from calc import add\nS = []\ndef test_1(): S.append(1)\ndef test_2(): assert add(S[0], 2) == 3\n"


@pytest.mark.toolchain
def test_a_test_that_fails_only_alone_misleads_once(turn):
    turn.begin(PYTEST, files={"calc.py": PYTHON["calc.py"], "test_order.py": ORDERED}, took={"tests": 30})
    turn.edit("a + b", "b + a")
    assert "stop again with no change" in turn.stop().block
    assert "set `quick = false`" in turn.stop(active=True).notice
    memory = Memory.read(results_file(turn.project.root))
    memory.paces["tests"] = replace(memory.paces["tests"], seconds=30)
    memory.save(results_file(turn.project.root))
    turn.session.prompt()
    turn.edit("b + a", "a + b")
    assert turn.stop().block is None


@pytest.mark.toolchain
def test_a_check_that_only_just_fits_its_limit_keeps_all_of_it(turn):
    turn.begin(PYTEST, took={"tests": 40})
    turn.edit("a + b", "a * b")
    assert turn.stop().ran_all


def test_a_failing_quick_command_is_the_one_to_rerun_and_gets_no_prose(turn, project):
    turn.begin({"name": "tests", "run": "true", "quick": "! grep -H BAD {files}"})
    project.write("README.md", "BAD")
    turn.edit("a + b", "BAD")
    assert "Rerun: ! grep -H BAD calc.py\n" in turn.stop().block


@pytest.mark.toolchain
def test_a_retry_in_the_shortcut_is_reported(turn):
    flaky = "import os, calc\ndef test_add():\n    calc.add(1, 2)\n"
    flaky += "    os.path.exists('.git/x') or os.mkdir('.git/x') or 1 / 0\n"
    turn.begin({"name": "tests", "run": PYTEST, "retries": 1}, files=PYTHON | {"test_calc.py": flaky})
    turn.edit("a + b", "b + a")
    assert "Flaky, passed on a retry: test_calc.py::test_add" in turn.stop().notice


@pytest.mark.toolchain
def test_the_limit_on_a_quick_commands_files_counts_only_its_own(turn, project):
    turn.begin({"name": "tests", "run": "true", "paths": ["*.py"], "quick": "! grep -H BAD {files}"})
    for number in range(1001):
        project.write(f"docs/{number}.md")
    turn.edit("a + b", "BAD")
    assert "Rerun: ! grep -H BAD calc.py\n" in turn.stop().block
