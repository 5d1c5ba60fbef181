import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from oracle_hook.config.model import Config
from oracle_hook.gate.run import RunOptions, run_gate

PLAIN = "def test_it():\n    assert True\n"
CASE = "import unittest\n\nclass T(unittest.TestCase):\n    def test_it(self):\n        pass\n"
PYTEST = "python -m pytest -q"


def output_of_passing_run(layout):
    result = run_gate(layout.root, Config(checks=list(layout.checks().values())), RunOptions(120))
    output = "".join(layout.read(check.log) for check in result.checks)
    assert result.status == "pass", output
    return output


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[tool.pytest.ini_options]\n"},
        {"pyproject.toml": "[tool.pytest]\n"},
        {"pytest.ini": ""},
        {"pytest.toml": ""},
        {"tox.ini": "[pytest]\n"},
        {"setup.cfg": "[tool:pytest]\n"},
        {"tests/conftest.py": ""},
        {"requirements-dev.txt": "pytest-cov>=4\n"},
        {"setup.py": "setup(extras_require={'test': ['pytest']})"},
        {"pyproject.toml": '[dependency-groups]\ntest = ["pytest", {include-group = "x"}]\n'},
        {"tests/test_plain.py": PLAIN},
    ],
)
def test_each_sign_of_pytest_wins_over_unittest_style(layout, files):
    assert layout.add_venv("pytest").add({"tests/test_a.py": CASE} | files).commands() == {"tests": PYTEST}


def test_unittest_wins_where_the_makefile_uses_it(layout):
    layout.add_venv("pytest").add({"requirements.txt": "pytest", "tests/__init__.py": "", "tests/test_a.py": CASE})
    layout.write("Makefile", b"test:\n\tpython -m unittest -v ${tests}\n")
    assert layout.commands() == {"tests": "python -m unittest"}


@pytest.mark.parametrize(
    ("tests", "others"),
    [
        (["test_a.py"], []),
        (["tests.py"], []),
        (["tests/test_a.py"], []),
        (["tests/test_a.py"], ["tests/__init__.py"]),
        (["tests/a_test.py", "tests/test_b.py"], []),
        (["tests/unit/test_a.py", "tests/it's here/test_a.py"], ["tests/__init__.py"]),
        (["src/shop/tests/test_a.py"], ["src/shop/tests/__init__.py"]),
    ],
)
def test_unittest_really_finds_every_test_and_the_src_package(layout, tests, others):
    layout.add(dict.fromkeys(["src/shop/__init__.py", *others], "") | dict.fromkeys(tests, "import shop\n" + CASE))
    runs = [line.split()[1] for line in output_of_passing_run(layout).splitlines() if line.startswith("Ran ")]
    assert sum(map(int, runs)) == len(tests)


def test_pytest_runs_each_package_once_and_no_example(layout):
    layout.add({"tests/test_a.py": PLAIN, "examples/test_demo.py": "def test_it():\n    assert False\n"})
    layout.add({"lib/pyproject.toml": "", "lib/src/shop.py": "", "lib/tests.py": "import shop\n" + PLAIN})
    assert output_of_passing_run(layout).count("1 passed") == 2


def test_root_testpaths_cover_the_packages_in_them(layout):
    layout.add_venv("pytest").write("pyproject.toml", '[tool.pytest.ini_options]\ntestpaths = ["libs/*/tests"]')
    for folder in ("libs/a", "app"):
        layout.add({f"{folder}/pyproject.toml": "", f"{folder}/tests/test_a.py": PLAIN})
    assert list(layout.checks()) == ["tests", "app:tests"]


def test_src_stays_off_the_path_where_it_would_hide_the_standard_library(layout):
    layout.add_venv("pytest").add({"src/types.py": "", "test_a.py": PLAIN})
    assert layout.checks()["tests"].env == {}


@pytest.mark.parametrize(
    ("files", "name", "command"),
    [
        ({"ruff.toml": ""}, "lint", "ruff check ."),
        ({"pyproject.toml": "[tool.ruff]\nfix = true"}, "lint", "ruff check --no-fix ."),
        ({"pyproject.toml": '[tool.mypy]\nfiles = "shop"'}, "types", "mypy"),
        ({"mypy.ini": "[mypy]\npackages = shop"}, "types", "mypy"),
        ({"setup.cfg": "[mypy]\n", "shop/__init__.py": "", "tests/__init__.py": ""}, "types", "mypy shop"),
        ({"mypy.ini": "[mypy]\n", "src/shop/a.py": ""}, "types", "mypy src"),
        ({"mypy.ini": "[mypy]\n", "main.py": ""}, "types", "mypy ."),
    ],
)
def test_analysers_only_where_configured(layout, files, name, command):
    assert layout.add_venv("ruff", "mypy").add(files).commands() == {name: f"python -m {command}"}


def test_a_missing_linter_is_left_out_but_a_missing_test_runner_is_not(layout, only_programs):
    only_programs("python")
    layout.add({"ruff.toml": "", "test_a.py": PLAIN})
    assert layout.commands() == {"tests": PYTEST}
    assert layout.left_out() == {"lint": "ruff is not installed"}


def test_a_tool_that_is_only_a_program_is_called_as_one(layout, only_programs):
    only_programs("python3", "pytest", "ruff")
    assert layout.add({"ruff.toml": "", "test_a.py": PLAIN}).commands() == {
        "tests": "pytest -q",
        "lint": "ruff check .",
    }
    assert layout.checks()["tests"].env == {"PYTHONPATH": "."}


@pytest.mark.parametrize(
    ("lock", "manifest", "prefix"),
    [
        ("uv.lock", '[dependency-groups]\ndev = ["pytest"]', "uv run --frozen"),
        ("uv.lock", '[dependency-groups]\nqa = ["pytest"]', "uv run --frozen --group qa"),
        ("uv.lock", '[project.optional-dependencies]\ntest = ["pytest"]', "uv run --frozen --extra test"),
        ("uv.lock", "", "uv run --frozen --with pytest"),
        ("poetry.lock", "[tool.poetry]", "poetry run"),
    ],
)
def test_a_manager_is_used_until_there_is_a_venv(layout, only_programs, lock, manifest, prefix):
    only_programs("uv", "poetry")
    layout.add({lock: "", "pyproject.toml": manifest, "test_a.py": PLAIN})
    assert layout.commands() == {"tests": f"{prefix} {PYTEST}"}
    assert layout.add_venv("pytest").commands() == {"tests": PYTEST}


@pytest.mark.slow
def test_real_uv_runs_the_tests_and_leaves_a_stale_lock_alone(layout, monkeypatch):
    monkeypatch.setenv("UV_OFFLINE", "1")
    monkeypatch.setenv("UV_PYTHON", sys.executable)
    manifest = '[project]\nname = "shop"\nversion = "{}"\nrequires-python = ">=3.11"\n'
    layout.add({"pyproject.toml": manifest.format(1), "test_a.py": CASE})
    subprocess.run([Path(sys.executable).with_name("uv"), "lock", "-q"], cwd=layout.root, check=True)
    shutil.rmtree(layout.root / ".venv", ignore_errors=True)
    layout.write("pyproject.toml", manifest.format(2))
    lock = layout.read("uv.lock")
    assert layout.commands() == {"tests": "uv run --frozen python -m unittest"}
    assert "Ran 1 test" in output_of_passing_run(layout)
    assert layout.read("uv.lock") == lock


def test_django_uses_its_own_runner_unless_the_project_has_pytest(layout):
    layout.add_venv("pytest").add({"manage.py": "from django.core import management", "shop/tests.py": CASE})
    assert layout.commands() == {"tests": "python manage.py test --noinput"}
    layout.write("pytest.ini", "[pytest]\npython_files = tests.py")
    assert layout.commands() == {"tests": PYTEST}


def test_detection_runs_none_of_the_projects_code(layout):
    trap = "open('ran', 'w')\n"
    layout.add({"pytest.py": trap, "setup.py": trap, "conftest.py": trap, "test_a.py": PLAIN})
    layout.write("Makefile", b"X := $(shell touch ran)\nlint:\n\t+touch ran\n")
    assert list(layout.checks()) == ["tests", "lint"]
    assert not (layout.root / "ran").exists()


def test_trial_stands_for_unittest(layout):
    session = "s.posargs.index('--wheel'); s.run('python', '-m', 'twisted.trial', 'app', *s.posargs)"
    workflow = {"on": "push", "jobs": {"a": {"steps": [{"run": "nox -s tests -- --wheel a.whl"}]}}}
    files = {"noxfile.py": f"@nox.session\ndef tests(s):\n    {session}\n", ".github/workflows/ci.yml": workflow}
    layout.add_venv("twisted").add({**files, "setup.py": "", "tests/test_a.py": "import unittest"})
    assert [command.partition(" -m ")[2] for command in layout.commands().values()] == ["twisted.trial app"]
