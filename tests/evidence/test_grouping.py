import pytest

from oracle_hook.config.model import Check
from oracle_hook.evidence.grouping import group_failures, stable_message
from oracle_hook.gate.brief import LIMIT, rerun_command
from oracle_hook.results import CheckResult, Failure


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("<Thing at 0x7f3a2c001d90> is not None", "<Thing at 0x7f11aa00be10> is not None"),
        ("no file '/tmp/pytest-of-me/pytest-3/a'", "no file '/tmp/pytest-of-me/pytest-4/a'"),
        ("took 1.52s at 2026-01-01T10:00:00", "took 12ms at 2026-01-02T11:30:09"),
        ("invalid syntax (a.py, line 3) at a.js:3:1", "invalid syntax (a.py, line 41) at a.js:41:7"),
    ],
)
def test_what_varies_between_runs_is_taken_out(first, second):
    assert stable_message(first) == stable_message(second)


@pytest.mark.parametrize("pair", [("assert 3 == 4", "assert 5 == 4"), ("got 0x1f", "got 0x2f"), ("'a'", "'b'")])
def test_values_stay(pair):
    assert stable_message(pair[0]) != stable_message(pair[1])


def test_one_cause_is_one_group():
    other = Failure("t::other", "assert 1 == 2", "t.py", 9, kind="test")
    crashes = [Failure(f"t::c{n}", f"KeyError: 'k{n}'", "lib.py", 4, kind="test") for n in range(300)]
    values = [Failure(f"t::v[{n}]", f"assert [{n}] == None", "t.py", 5, kind="test") for n in range(300)]
    renamed = [
        Failure(f"t::n{n}", "NameError: name 'f' is not defined", "t.py", n + 20, kind="test") for n in range(300)
    ]
    groups = group_failures([crashes[0], other, *values, *crashes[1:], *renamed])
    assert groups == [crashes, [other], values, renamed]


def test_a_long_rerun_command_falls_back_to_files_and_then_the_check():
    check = Check("tests", "pytest -q tests")
    result = CheckResult("tests", check.command, "failed", runner="pytest", runner_command=["pytest", "-q"])

    def command(ids):
        return rerun_command(check, result, [Failure(id, "", kind="test") for id in ids])

    assert command(f"tests/a.py::test_a[{n}]" for n in range(99)) == "pytest -q tests/a.py::test_a"
    assert command(f"tests/a.py::test_{n}" for n in range(99)) == "pytest -q tests/a.py"
    assert command(f"tests/a{n}.py::test_{n}" for n in range(99)) == command([None]) == "pytest -q tests"
    assert rerun_command(Check("tests", "x" * (LIMIT + 1)), result, []) == "oracle-hook check"
