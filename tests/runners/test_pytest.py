import sys

import pytest

from oracle_hook.results import Counts
from tests.support.checks import failure, places, rerun, run
from tests.support.samples import PYTEST

pytestmark = pytest.mark.slow

SUITE = """
    import json, unittest, pytest
    from calc import divide

    def test_passes():
        pass

    @pytest.mark.parametrize("text", ["a b", "it's $HOME"])
    def test_values(text):
        assert len(text) == 3

    def test_crashes():
        divide(1, 0)

    @pytest.mark.xfail
    def test_expected():
        assert False

    @pytest.fixture
    def untidy():
        yield
        json.loads("{")

    def test_teardown(untidy):
        pass

    class Old(unittest.TestCase):
        def test_subtests(self):
            for number in range(3):
                with self.subTest(number=number):
                    self.assertEqual(number, 0)
"""
VALUES = "tests/test_a.py::test_values[it's $HOME]"
PLACES = {
    VALUES: ("tests/test_a.py", 9),
    "tests/test_a.py::test_crashes": ("calc.py", 2),
    "tests/test_a.py::test_teardown": ("tests/test_a.py", 21),
    "tests/test_a.py::Old::test_subtests": ("tests/test_a.py", 30),
}


@pytest.fixture
def suite(project):
    project.write("calc.py", "def divide(a, b):\n    return a / b\n")
    project.write("tests/test_a.py", SUITE)
    project.write("pytest.ini", "[pytest]\npythonpath = .\n")
    return project


@pytest.mark.usefixtures("with_xdist")
@pytest.mark.parametrize("options", ["--tb=no -p no:junitxml", "-n 2"])
def test_every_kind_of_result(suite, options):
    result = run(suite, f"{PYTEST} {options}")
    assert places(result) == PLACES
    assert (result.counts, result.score) == (Counts(2, 4, 1), 0.333333)
    assert (result.runner, result.names_all_tests, result.ran_to_end) == ("pytest", True, True)
    assert result.tests["tests/test_a.py::test_expected"] == "skipped"
    assert failure(result, VALUES).message.replace("AssertionError: ", "").startswith("assert 10 == 3")
    assert failure(result, "tests/test_a.py::test_crashes").trace == ("calc.py", "tests/test_a.py")
    assert "number=" in failure(result, "tests/test_a.py::Old::test_subtests").message


@pytest.mark.parametrize("command", ["python -I -m pytest", "PYTHONPATH=src python -m pytest -q --color=yes"])
def test_the_text_is_read_where_the_plugin_cannot_load(suite, command):
    result = run(suite, command)
    assert places(result) == PLACES
    assert "assert 10 == 3" in failure(result, VALUES).message
    assert (result.names_all_tests, result.ran_to_end) == (False, True)
    assert run(suite, f"{command} -k passes >/dev/null").status == "passed"


def test_rerun_commands(suite):
    suite.write("Makefile", f"test:\n\t{PYTEST}\n".encode())
    settings = {"cwd": "tests", "env": {"NOTE": "a 'b' ${HOME}"}}
    result = run(suite, f"{PYTEST} test_a.py --tb short", **settings)
    assert places(result) == PLACES
    assert "\n1 failed in" in rerun(suite, result, VALUES, **settings)[1]
    wrapped = run(suite, "make test")
    assert "\n1 failed, 6 deselected" in rerun(suite, wrapped, "tests/test_a.py::test_crashes")[1]
    assert not wrapped.ran_to_end  # make may have had more to run


def test_runs_that_leave_tests_out(suite):
    assert run(suite, f"{PYTEST} -x").tests == run(suite, PYTEST).tests
    assert not run(suite, "true && python -I -m pytest -x").ran_to_end  # out of the plugin's reach
    deselected = run(suite, f"{PYTEST} -k passes")
    assert (deselected.tests, deselected.ran_to_end) == ({"tests/test_a.py::test_passes": "passed"}, True)


def test_syntax_and_import_errors(suite):
    suite.write("calc.py", "#\ndef divide(:\n")
    suite.write("tests/test_b.py", "#\n\nimport nowhere\n")
    result = run(suite, PYTEST)
    assert places(result) == {"tests/test_a.py": ("calc.py", 2), "tests/test_b.py": ("tests/test_b.py", 3)}
    assert (result.score, result.tests, result.ran_to_end) == (0, {}, False)
    suite.write("conftest.py", "import calc\n")
    assert places(run(suite, PYTEST)) == {"conftest.py": ("calc.py", 2)}


@pytest.mark.parametrize(
    ("source", "id"),
    [
        ("def test_a():\n    os._exit(0)", "test_a.py::test_a"),
        ("def test_a():\n    pytest.exit('fine', 0)", "test_a.py::test_a"),
        ("os._exit(0)", None),
    ],
)
def test_leaving_early_with_0_is_no_pass(project, source, id):
    project.write("test_a.py", f"import os, pytest\n{source}\n")
    result = run(project, PYTEST)
    assert (result.status, list(places(result)), result.ran_to_end) == ("failed", [id], False)


NO_AUTOLOAD = {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}


@pytest.mark.usefixtures("with_xdist")
@pytest.mark.parametrize("command", ["pytest", f"{PYTEST} -p xdist -n 1"])
def test_without_autoloading_the_plugin_still_loads(suite, command):
    nested = "subprocess.run(['pytest', '--co'], env={**os.environ, 'PYTHONPATH': 'src'}, check=True)"
    suite.write("tests/test_b.py", f"import os, subprocess\ndef test_nested():\n    {nested}\n")
    result = run(suite, command, env=NO_AUTOLOAD)
    assert (places(result), result.counts, result.names_all_tests) == (PLACES, Counts(3, 4, 1), True)


@pytest.mark.parametrize(
    ("command", "makefile", "env"),
    [
        ("make test", "test:\n\tpython -m pytest -q\n", NO_AUTOLOAD),
        ("make test", "export PYTEST_DISABLE_PLUGIN_AUTOLOAD = 1\ntest:\n\tpytest -q\n", {}),
        ("make test", "test:\n\tPYTEST_DISABLE_PLUGIN_AUTOLOAD=1 PYTHONPATH=src:$$PYTHONPATH pytest -q\n", {}),
        ("true; python -m pytest -q", "", NO_AUTOLOAD),
    ],
)
def test_without_autoloading_the_plugin_loads_behind_a_wrapper(project, command, makefile, env):
    (project.root / "Makefile").write_text(makefile)
    project.write("test_a.py", "import os\ndef test_a():\n    os._exit(0)\n")
    result = run(project, command, env=env)
    assert (result.status, list(places(result))) == ("failed", ["test_a.py::test_a"])


@pytest.mark.parametrize(
    "command", ["python -I -m pytest", "PYTHONPATH=src pytest", "sh test.sh", "bin/pytest", "make -f other.mk"]
)
def test_without_autoloading_a_command_may_still_clear_the_path(suite, command):
    (suite.root / "other.mk").write_text("PYTHONPATH = src\ntest:\n\tpytest\n")
    suite.write("test.sh", "PYTHONPATH=src pytest\n")
    suite.write("bin/pytest", f"#!{sys.executable} -E\nimport sys, pytest\nsys.exit(pytest.main())\n")
    (suite.root / "bin/pytest").chmod(0o755)
    result = run(suite, command, env=NO_AUTOLOAD)
    assert (places(result), result.names_all_tests) == (PLACES, False)


@pytest.mark.parametrize("options", ["-k expected", "-qq -s -k passes", "--collect-only", "-k passes | grep -v passed"])
def test_a_pass_needs_neither_the_plugin_nor_a_summary(suite, options):
    assert run(suite, f"python -I -m pytest {options}").status == "passed"


@pytest.mark.parametrize(
    ("source", "command"),
    [
        ("def test_a():\n    os._exit(0)", "python -I -m pytest"),
        ("def test_a():\n    os._exit(0)", "true; python -I -m pytest"),
        ("def test_a():\n    pass\ndef test_b():\n    os._exit(0)", "python -I -m pytest -q"),
        ("def test_a():\n    pytest.exit('fine', 0)", "python -I -m pytest -q"),
        ("os._exit(0)", "python -m pytest -q"),
    ],
)
def test_leaving_early_with_0_is_no_pass_without_autoloading_either(project, source, command):
    project.write("test_a.py", f"import os, pytest\n{source}\n")
    result = run(project, command, env=NO_AUTOLOAD)
    assert [each.message for each in result.failures] == ["pytest ended before it had run its tests"]


def test_the_plugin_hides_no_module_of_the_standard_library(project):
    project.write(
        "test_a.py", "import pydoc_data.topics, unittest\nclass A(unittest.TestCase):\n    def test_a(_): pass\n"
    )
    result = run(project, "python -m unittest")
    assert (result.status, result.counts) == ("passed", Counts(1))


def test_what_the_tests_run_and_print_is_not_evidence(project):
    project.write("sample/inner.py", "def test_inner():\n    assert False\n")
    project.write(
        "test_a.py",
        """
        import subprocess, sys, pytest, pydoc_data.topics

        def test_nested():
            assert pytest.main(["sample/inner.py"]) == 1
            assert subprocess.run([sys.executable, "-m", "pytest", "sample/inner.py"]).returncode == 1

        def test_prints():
            print("test_a.py:1: error: Not really  [misc]")
            assert False
        """,
    )
    result = run(project, PYTEST)
    assert result.tests == {"test_a.py::test_nested": "passed", "test_a.py::test_prints": "failed"}
    assert list(places(result)) == ["test_a.py::test_prints"]


LISTS_PACKAGES = """
    import importlib.metadata, unittest
    class A(unittest.TestCase):
        def test_a(self):
            assert "oracle-hook-pytest" not in [each.name for each in importlib.metadata.distributions()]
"""


@pytest.mark.parametrize("command", ["python -m unittest -v", PYTEST, "python wrapper.py"])
def test_no_test_finds_the_plugin_among_the_packages(project, command):
    project.write("test_a.py", LISTS_PACKAGES)
    project.write("wrapper.py", "import pytest\nraise SystemExit(pytest.main())\n")
    result = run(project, command)
    assert (result.status, result.counts, result.names_all_tests) == ("passed", Counts(1), True)


def test_the_plugin_is_a_whole_package_that_pip_does_not_list(project):
    project.write("ask.py", "from importlib.metadata import files\nassert files('oracle-hook-pytest')\n")
    command = "python ask.py && python -m pip freeze > frozen && ! grep oracle.hook.pytest frozen"
    assert run(project, command).status == "passed"
