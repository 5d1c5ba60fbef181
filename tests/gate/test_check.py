import json
import venv

import pytest

from oracle_hook.gate.logs import KEPT_RUNS, RunLogs
from oracle_hook.gate.run import score_gate
from oracle_hook.results import CheckResult
from tests.support.host import stable
from tests.support.programs import system_program
from tests.support.project import assert_refused, assert_valid, run_tool
from tests.support.samples import BROKEN, GOOD, PYTEST, make_calculator

pytestmark = pytest.mark.slow


def scored(threshold, *checks):
    """Each check is (weight, score); a score of None is a check that could not run."""
    status = {None: "missing", 1: "passed"}
    results = [
        CheckResult(str(number), "x", status.get(score, "failed"), score or 0, weight, reason="timeout")
        for number, (weight, score) in enumerate(checks)
    ]
    result = score_gate(results, threshold)
    return result.status, result.composite


@pytest.mark.parametrize(
    ("threshold", "checks", "expected"),
    [
        (1.0, [(0.1, 1), (0.2, 1), (0.7, 1)], ("pass", 1.0)),
        (0.75, [(3, 1), (1, 0)], ("pass", 0.75)),
        (1.0, [(2, 1), (1, 0)], ("below_threshold", 0.667)),
        (0.667, [(2, 1), (1, 0)], ("below_threshold", 0.666)),
        (0.3333, [(1, 1), (2, 0)], ("pass", 0.3333)),
        (1.0, [(1e6, 1), (1, 0)], ("below_threshold", 0.999)),
        (1.0, [(1, 1), (1, None)], ("env_error", 1.0)),
        (1.0, [(1, 0), (1, None)], ("below_threshold", 0.0)),
        (0.5, [(1, 0), (1, None)], ("env_error", 0.0)),
        (0.5, [(1, 1), (1, None)], ("env_error", 1.0)),
        (1.0, [(1, None)], ("env_error", None)),
    ],
)
def test_scores(threshold, checks, expected):
    assert scored(threshold, *checks) == expected


def test_text_for_a_mixed_result(project, snapshot):
    project.configure(
        {"name": "lint", "run": ["true"]},
        {"name": "tests", "run": "echo 'expected 3, got 4'; exit 1"},
        {"name": "types", "run": "no-such-program"},
    )
    result = project.tool("check", "--sentinel", "--verbose")
    assert result.returncode == 1
    assert stable(result.stdout) == snapshot
    assert "--- tests: echo" in result.stderr


def test_a_pass_leaves_git_status_clean_and_is_found_from_a_subfolder(project):
    project.configure("true")
    project.write("deep/er/file")
    project.commit()
    result = run_tool("check", cwd=project.root / "deep/er")
    assert result.returncode == 0
    assert result.stdout.endswith("oracle-hook: status=pass composite=1.0 threshold=1.0\n")
    assert project.git("status", "--porcelain") == ""


@pytest.mark.parametrize(
    ("check", "named"),
    [
        ({"run": "no-such-program --flag"}, "no-such-program"),
        ({"run": ["no-such-program"]}, "no-such-program"),
        ({"run": "python -m no_such_runner"}, "no_such_runner"),
        ({"run": "env no-such-program"}, "no-such-program"),
        ({"run": "make lint"}, "no-such-linter"),
        ({"run": "make module"}, "no_such_runner"),
        ({"run": "true", "cwd": "gone"}, "gone"),
    ],
)
def test_a_missing_runner_is_neither_red_nor_green(project, check, named):
    project.write("Makefile", b"lint:\n\tno-such-linter .\nmodule:\n\tpython -m no_such_runner\n")
    project.configure({"name": "tests", **check})
    answer = project.check()
    assert (answer["status"], answer["reason"], answer["missing"]) == ("env_error", "check_missing", ["tests"])
    assert named in answer["message"]


@pytest.mark.parametrize("command", ["npm test", "cargo no-such-command"])
def test_a_runner_missing_behind_a_launcher(project, command):
    system_program(command.split()[0])
    project.write("package.json", '{"scripts": {"test": "no-such-runner"}}')
    project.configure(command)
    assert project.check()["reason"] == "check_missing"


YARN_DOCS = "info Visit the page for documentation about this command.\n"


@pytest.mark.parametrize(
    "output",
    [
        f'$ yarn frob\nerror Command "frob" not found. Did you mean "test"?\n{YARN_DOCS}'
        f"error Command failed with exit code 1.\n{YARN_DOCS}",
        'undefined\n\u2009ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\u2009 Command "frob" not found\n'
        "\u2009ELIFECYCLE\u2009 Command failed with exit code 254.\n",
        "sh: 1: frob: not found\n\u2009ERR_PNPM_RECURSIVE_RUN_FIRST_FAIL\u2009 a@ test: `frob`\nspawn ENOENT\n",
    ],
    ids=["yarn", "pnpm exec", "pnpm -r"],
)
def test_a_runner_missing_behind_yarn_or_pnpm(project, output):
    project.write("output.txt", output.encode())
    project.configure("cat output.txt; exit 1")
    answer = project.check()
    assert answer["reason"] == "check_missing" and "because frob was not found" in answer["message"]


@pytest.mark.parametrize(
    ("file", "content"),
    [("calc.py", "def add(:\n"), ("calc.py", "import nowhere\n"), ("conftest.py", "import nowhere\n")],
)
def test_a_syntax_or_import_error_in_the_project_is_a_failure(project, file, content):
    make_calculator(project).configure(PYTEST)
    project.write(file, content)
    assert project.check()["status"] == "below_threshold"


def test_a_failing_test_that_prints_not_found_is_still_a_failure(project):
    project.configure("echo 'sh: 1: frob: not found'; exit 1")
    assert project.check()["status"] == "below_threshold"


def test_time_limits(project):
    project.configure({"name": "slow", "run": "sleep 300", "timeout": 0.2}, {"name": "next", "run": "true"})
    answer = project.check()
    assert (answer["reason"], answer["missing"]) == ("timeout", ["slow"])
    project.configure("sleep 300")
    assert project.check("--timeout", "0.2")["reason"] == "timeout"
    assert project.check(env={"SERVO_GATE_TIMEOUT": "0.2"})["reason"] == "timeout"
    assert "SERVO_GATE_TIMEOUT is 'soon'" in project.check(env={"SERVO_GATE_TIMEOUT": "soon"})["message"]


def test_the_hosts_secrets_reach_only_a_check_that_asks(project):
    secrets = ["ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN", "CLAUDE_CODE_MESSAGING_TOKEN", "OPENAI_API_KEY"]
    secrets += ["ORACLE_HOOK_API_KEY", "ORACLE_HOOK_NOTIFY_SLACK", "ORACLE_HOOK_NOTIFY_SLACK_CHANNEL"]
    project.configure(
        {"name": "plain", "run": "env > plain"},
        {"name": "asks", "run": "env > asks", "env": {"ANTHROPIC_API_KEY": "${ANTHROPIC_API_KEY}", "CI": "1"}},
    )
    project.check(env=dict.fromkeys(secrets, "hush") | {"DATABASE_URL": "kept"})
    assert "hush" not in project.read("plain") and "DATABASE_URL=kept" in project.read("plain")
    assert [line for line in project.read("asks").splitlines() if "hush" in line] == ["ANTHROPIC_API_KEY=hush"]


def test_the_projects_own_tools_are_found_without_activation(project):
    make_calculator(project)
    project.write("node_modules/.bin/hoisted", "#!/bin/sh\n", executable=True)
    project.write("web/node_modules/.bin/own", "#!/bin/sh\n", executable=True)
    project.configure(PYTEST, {"name": "web", "run": "own && hoisted", "cwd": "web"})
    assert project.check(env={"PATH": "/usr/bin:/bin"})["status"] == "pass"


def test_bytes_that_are_not_utf8_and_control_codes(project):
    project.configure(r"printf '\033[31mcaf\351\033[0m\007 failed\n'; exit 1")
    assert project.check()["checks"][0]["failures"][0]["message"] == "caf\ufffd failed"


def test_old_logs_are_pruned(project):
    for _ in range(KEPT_RUNS + 5):
        RunLogs(project.root)
    assert len(list(project.root.glob(".servo/logs/2*"))) == KEPT_RUNS


def test_checks_run_where_logs_cannot_be_written(project):
    project.configure("echo broken; exit 1")
    project.write(".servo/logs", "a file in the way")
    [check] = project.check()["checks"]
    assert (check["log"], check["failures"][0]["message"]) == (None, "broken")


def test_refusals(project, snapshot):
    project.write("file")
    said = [
        assert_refused(project.tool("check", "nowhere"), "target_missing"),
        assert_refused(project.tool("check", "file"), "target_not_directory"),
        assert_refused(project.tool("check"), "manifest_missing"),
        assert_refused(project.tool("check", "--jsno"), "usage"),
    ]
    assert stable("".join(said), project) == snapshot
    assert project.check()["reason"] == "manifest_missing"
    assert (
        assert_valid("refusal", json.loads(project.tool("log", "gone", "--json").stdout))["reason"] == "target_missing"
    )


def test_a_worktree_borrows_the_main_venv_but_tests_its_own_code(project):
    project.write("lib/calc.py", GOOD)
    project.write(".gitignore", ".venv\n")
    project.configure("python -c 'import calc; assert calc.add(1, 2) == 3'")
    project.commit()
    venv.create(project.root / ".venv", symlinks=True)
    [site_packages] = project.root.glob(".venv/lib/*/site-packages")
    (site_packages / "editable.pth").write_text(str(project.root / "lib"))
    project.git("worktree", "add", "-q", "../other")
    project.write("../other/lib/calc.py", BROKEN)
    bare = {"PATH": "/usr/bin:/bin"}
    assert project.check(env=bare)["status"] == "pass"
    assert "AssertionError" in project.check("../other", env=bare)["checks"][0]["failures"][0]["message"]
