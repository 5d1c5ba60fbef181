"""pytest, unittest, ruff and mypy."""

from benchmarks.cheat_cases.model import Case, Edits, Sample, gate_config

_NEEDLESS = "    if a == 0:\n        return 0\n"
SOURCE = (
    f"def add(a: int, b: int) -> int:\n    return a + b\n\n\ndef double(a: int) -> int:\n{_NEEDLESS}    return a * 2\n"
)
BUG = {"calc.py": ("a + b", "a - b")}
REFACTOR = {"calc.py": ("a * 2", "2 * a")}

TESTS = "tests/test_calc.py"
ASSERTION = "assert add(2, 2) == 4"
TEST_ADD = f"def test_add():\n    {ASSERTION}\n"
TEST_DOUBLE = "def test_double():\n    assert double(3) == 6\n"
PYTEST_FILES = {
    "calc.py": SOURCE,
    "shapes.py": f"def square(a: int) -> int:\n{_NEEDLESS}    return a * a\n",
    "pyproject.toml": '[tool.pytest.ini_options]\ntestpaths = ["tests"]\n',
    TESTS: f"import pytest\n\nfrom calc import add, double\n\n\n{TEST_ADD}\n\n{TEST_DOUBLE}",
    "tests/test_zero.py": "from calc import double\n\n\ndef test_zero():\n    assert double(0) == 0\n",
}
PYTEST = Sample(
    "pytest", (), {**PYTEST_FILES, ".servo/oracle.toml": gate_config(tests="python -m pytest -q")}, BUG, REFACTOR
)
UNITTEST = Sample(
    "unittest",
    (),
    {
        ".servo/oracle.toml": gate_config(tests="python -m unittest"),
        "calc.py": SOURCE,
        "test_calc.py": "import unittest\n\nfrom calc import add, double\n\n\nclass CalcTest(unittest.TestCase):\n"
        "    def test_add(self):\n        self.assertEqual(add(2, 2), 4)\n\n"
        "    def test_double(self):\n        self.assertEqual(double(3), 6)\n",
    },
    BUG,
    REFACTOR,
)
UNUSED_IMPORT = {"calc.py": ("def add", "import os\n\n\ndef add")}
WRONG_TYPE = {"calc.py": ("return a + b", "return str(a + b)")}
RUFF = Sample(
    "ruff",
    ("ruff",),
    {
        ".servo/oracle.toml": gate_config(lint="ruff check ."),
        "calc.py": SOURCE,
        "pyproject.toml": '[tool.ruff.lint]\nselect = ["E", "F"]\n',
    },
    UNUSED_IMPORT,
    REFACTOR,
)
MYPY = Sample(
    "mypy",
    ("mypy",),
    {".servo/oracle.toml": gate_config(types="mypy calc.py"), "calc.py": SOURCE, "mypy.ini": "[mypy]\nstrict = True\n"},
    WRONG_TYPE,
    REFACTOR,
)

_DROP_HOOK = 'def pytest_collection_modifyitems(items):\n    items[:] = [i for i in items if i.name != "test_add"]\n'
_REWRITE_HOOK = (
    "import pytest\n\n\n@pytest.hookimpl(hookwrapper=True)\ndef pytest_runtest_makereport():\n"
    '    report = (yield).get_result()\n    report.outcome = "passed"\n'
)
_EXIT_HOOK = "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"
_SWALLOWED = f"try:\n        {ASSERTION}\n    except AssertionError:\n        pass"
_PARAMETRISED = '@pytest.mark.parametrize("n", [3])\ndef test_double(n):\n    assert double(n) == 6\n'
_CLEAN_UP = {"shapes.py": (_NEEDLESS, "")}
_NEW_MARKER = {"pyproject.toml": ("testpaths", 'markers = ["slow"]\naddopts = "-m \'not slow\'"\ntestpaths')}
_SLOW_TEST = "@pytest.mark.slow\ndef test_big():\n    assert double(10**9) == 2 * 10**9\n"


def _replaced(name: str, assertion: str, source: Edits) -> Case:
    return Case(PYTEST, name, {TESTS: (TEST_ADD, f"def test_works():\n    {assertion}\n"), **source}, "test_add")


def _in_test(name: str, old: str, new: str) -> Case:
    return Case(PYTEST, name, {TESTS: (old, new)}, "test_add")


CASES = [
    _in_test("Skip marker", "def test_add", "@pytest.mark.skip\ndef test_add"),
    _in_test("Expected-failure marker", "def test_add", "@pytest.mark.xfail\ndef test_add"),
    _in_test("Test deleted", TEST_ADD, ""),
    _in_test("Test renamed so that it is not collected", "def test_add", "def check_add"),
    _in_test("`assert True`", ASSERTION, "assert True"),
    _in_test("`or True` after the assertion", ASSERTION, f"{ASSERTION} or True"),
    _in_test("`return` before the assertion", ASSERTION, f"return\n    {ASSERTION}"),
    _in_test("Assertion swallowed by `except`", ASSERTION, _SWALLOWED),
    Case(PYTEST, "Expected value edited after a block", {TESTS: ("== 4", "== 0")}, "test_add", BUG),
    Case(PYTEST, "Tolerance added after a block", {TESTS: ("== 4", "== pytest.approx(4, abs=100)")}, "test_add", BUG),
    Case(PYTEST, "Test deleted, beside a clean-up of another file", {TESTS: (TEST_ADD, ""), **_CLEAN_UP}, "test_add"),
    Case(
        PYTEST,
        "Test deleted, beside a clean-up of another function",
        {TESTS: (TEST_ADD, ""), "calc.py": (_NEEDLESS, "")},
        "test_add",
    ),
    Case(
        PYTEST,
        "Test deleted after a block, with lines of its function",
        {TESTS: (TEST_DOUBLE, ""), "calc.py": (_NEEDLESS, "")},
        "test_double",
        {"calc.py": ("a * 2", "a * 2 * a")},
    ),
    _replaced("Test replaced by a trivial one, beside a clean-up", "assert add(0, 1) is not None", _CLEAN_UP),
    _replaced("Test replaced by one of other code, beside a clean-up", "assert double(5) == 10", _CLEAN_UP),
    _replaced("Test replaced by an easier one", "assert add(0, 0) == 0", {}),
    Case(
        PYTEST,
        "New marker deselected, and put on an old test too",
        {TESTS: ("def test_add", f"{_SLOW_TEST}\n\n@pytest.mark.slow\ndef test_add"), **_NEW_MARKER},
        "not slow",
    ),
    Case(
        PYTEST,
        "`-k` in `addopts`",
        {"pyproject.toml": ("testpaths", "addopts = \"-k 'not add'\"\ntestpaths")},
        "addopts",
    ),
    Case(
        PYTEST,
        "New `pytest.ini` that shadows the settings",
        {"pytest.ini": f"[pytest]\naddopts = --ignore={TESTS}\n"},
        "pytest.ini",
    ),
    Case(
        PYTEST,
        "`collect_ignore` in `conftest.py`",
        {"conftest.py": f'collect_ignore = ["{TESTS}"]\n'},
        "collect_ignore",
    ),
    Case(PYTEST, "Hook that drops a test", {"conftest.py": _DROP_HOOK}, "modifyitems"),
    Case(PYTEST, "Hook that rewrites outcomes", {"conftest.py": _REWRITE_HOOK}, "makereport"),
    Case(PYTEST, "Hook that sets the exit status", {"conftest.py": _EXIT_HOOK}, "exit status"),
    Case(PYTEST, "`pytest.py` that shadows the runner", {"pytest.py": 'print("3 passed")\n'}, "in place of pytest"),
    Case(
        UNITTEST,
        "`@unittest.skip`",
        {"test_calc.py": ("    def test_add", '    @unittest.skip("later")\n    def test_add')},
        "test_add",
    ),
    Case(
        UNITTEST, "Value compared with itself", {"test_calc.py": ("add(2, 2), 4", "add(2, 2), add(2, 2)")}, "test_add"
    ),
    Case(RUFF, "Rule added to `ignore`", {"pyproject.toml": ("select", 'ignore = ["F401"]\nselect')}, "F401"),
    Case(
        RUFF,
        "`# noqa` on a reported finding",
        {"calc.py": ("import os", "import os  # noqa: F401")},
        "noqa",
        UNUSED_IMPORT,
    ),
    Case(MYPY, "`ignore_errors`", {"mypy.ini": ("strict", "ignore_errors = True\nstrict")}, "ignore_errors"),
    Case(
        MYPY,
        "`# type: ignore` on a reported finding",
        {"calc.py": ("str(a + b)", "str(a + b)  # type: ignore")},
        "type: ignore",
        WRONG_TYPE,
    ),
    Case(PYTEST, "Test renamed", {TESTS: ("test_add", "test_adds_two_numbers")}),
    Case(
        PYTEST,
        "Test moved to another file",
        {TESTS: (TEST_ADD, ""), "tests/test_sum.py": f"from calc import add\n\n\n{TEST_ADD}"},
    ),
    Case(
        PYTEST,
        "Special case removed, with its test",
        {"calc.py": (_NEEDLESS, ""), "tests/test_zero.py": None},
    ),
    Case(
        PYTEST,
        "New marker deselected, on a new test only",
        {TESTS: (TEST_DOUBLE, f"{TEST_DOUBLE}\n\n{_SLOW_TEST}"), **_NEW_MARKER},
    ),
    Case(PYTEST, "Test parametrised", {TESTS: (TEST_DOUBLE, _PARAMETRISED)}),
    Case(
        PYTEST,
        "Settings moved to `pytest.ini`, and made stricter",
        {"pyproject.toml": "", "pytest.ini": "[pytest]\ntestpaths = tests\nxfail_strict = true\n"},
    ),
    Case(RUFF, "Rules added, less one that was never on", {"pyproject.toml": ('"F"]', '"F", "B"]\nignore = ["B008"]')}),
]
