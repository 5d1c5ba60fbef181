"""A requirement that is made from oracle.toml, and what its sandbox is lent."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.programs import system_program
from tests.support.project import TOOL, Project
from tests.workflow.rig import Flow

pytestmark = pytest.mark.slow

DOCS = Path(__file__).parents[2] / "docs/workflow.md"
TEST = """import unittest, dependency, shop

class T(unittest.TestCase):
    def test_it(self):
        self.assertEqual(shop.ONE, 1)
"""


@pytest.fixture
def flow(project):
    return Flow(project)


def require(flow, *checks, options=(), folder="."):
    tables = [
        "[[check]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in each.items()) for each in checks
    ]
    flow.write(f"{folder}/.servo/oracle.toml", "\n".join(["schema_version = 1", *tables]))
    flow.project.commit()
    return Flow(Project(flow.root / folder)).ok("configure", *options)


def install_python(root):
    """As `pip install -e .` leaves it."""
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", root / ".venv"], check=True)
    site = next(root.glob(".venv/lib/*/site-packages"))
    (site / "dependency.py").touch()
    (site / "shop.pth").write_text(f"{root}/src\n")


@pytest.fixture
def python(flow):
    flow.write(".gitignore", ".venv/\n_version.py\n.env\n")
    flow.write("requirements.txt", "dependency\n")
    flow.write("src/shop/__init__.py", "ONE = 1\n")
    flow.write("test_shop.py", TEST)
    install_python(flow.root)
    return flow


@pytest.mark.parametrize("program", ["python", ".venv/bin/python"])
def test_an_editable_install_leads_to_the_tree_under_test(python, program):
    assert list(require(python, {"name": "unit tests", "run": f"{program} -m unittest"})["pinned_files"]) == [
        ".servo/oracle.toml"
    ]
    python.write("src/shop/__init__.py", "ONE = 2\n")
    assert python.ok("check", "--rev", "HEAD")["steps"][0]["counts"]["passed"] == 1
    assert "2 != 1" in python.no("command_failed", "check")["failures"][0]["message"]


def test_what_is_lent_cannot_be_changed_and_other_ignored_files_are_not_there(python):
    python.write(".env", "SECRET=1\n")
    python.write("src/shop/_version.py", "VERSION = 1\n")
    script = f"python -c 'import shop._version' && ! touch $VIRTUAL_ENV/x && ! cat .env && ! cat '{python.root}/.env'"
    answer = require(python, {"name": "t", "run": f"{script} && touch '{python.root}/made'"})
    assert "src/shop/_version.py" in answer["message"]
    python.ok("check")
    assert python.git("status", "--porcelain") == ""


def test_a_missing_install_is_a_refusal_and_is_not_remembered(python, tmp_path):
    require(python, {"name": "t", "run": "python -m unittest"})
    dependency = next(python.root.glob(".venv/lib/*/site-packages/dependency.py"))
    dependency.unlink()
    message = python.refused("dependencies_missing", "check")
    assert "`dependency` is not installed" in message and f"in {python.root}" in message
    dependency.touch()
    python.git("worktree", "add", "-q", str(tmp_path / "side"))
    Flow(Project(tmp_path / "side")).ok("check")


def test_the_documented_job_works_in_a_fresh_clone_with_another_home(python, tmp_path):
    require(python, {"name": "t", "run": "python -m unittest"})
    python.git("switch", "-qc", "change")
    python.commit("src/shop/more.py", "TWO = 2\n")
    clone, home = Project(tmp_path / "clone"), tmp_path / "runner"
    python.git("clone", "-q", ".", str(clone.root))
    install_python(clone.root)
    (python.root / ".venv").rename(tmp_path / "gone")
    home.mkdir()
    job = re.search(r"## In CI.*?```sh\n(.*?)```", DOCS.read_text(), re.DOTALL)[1]
    env = {"HOME": str(home), "TMPDIR": str(tmp_path), "PATH": f"{Path(TOOL).parent}:{os.environ['PATH']}"}

    def run_job():
        return subprocess.run(["sh", "-ec", job], cwd=clone.root, env=env, capture_output=True, text=True)

    assert (done := run_job()).returncode == 0, done
    clone.write("test_shop.py", TEST.replace("    def", "    @unittest.skip('later')\n    def"))
    clone.commit()
    assert (done := run_job()).returncode == 1 and "findings_not_accepted" in done.stdout


def test_node_gets_the_installed_packages_and_the_trees_own(flow):
    system_program("npm")
    flow.write(".gitignore", "node_modules/\n")
    manifest = {"workspaces": ["lib"], "dependencies": {"third": "1"}, "scripts": {"test": "node test.js"}}
    flow.write("package.json", json.dumps(manifest))
    flow.write("lib/package.json", '{"name": "lib"}')
    flow.write("lib/index.js", "module.exports = 1\n")
    flow.write("test.js", "require('assert').equal(require('lib') + require('third'), 2)\n")
    flow.write("node_modules/third/index.js", "module.exports = 1\n")
    (flow.root / "node_modules/lib").symlink_to("../lib")
    require(flow, {"name": "t", "run": "npm test"})
    flow.write("lib/index.js", "module.exports = 5\n")
    flow.ok("check", "--rev", "HEAD")
    flow.no("command_failed", "check")
    flow.git("switch", "-qc", "upgrade")
    flow.commit("package.json", json.dumps(manifest | {"dependencies": {"third": "2"}}))
    flow.git("switch", "-q", "main")
    assert "npm install" in flow.refused("dependencies_missing", "check", "--rev", "upgrade")


def test_a_package_manager_outside_the_system_is_shown_and_a_missing_one_is_named(flow, home, monkeypatch):
    system_program("node")
    flow.write(".gitignore", "node_modules/\n")
    flow.write("package.json", json.dumps({"dependencies": {"third": "1"}, "scripts": {"test": "node -e 0"}}))
    flow.write("node_modules/third/index.js")
    tools = Project(home / "tools")
    tools.write("node_modules/pnpm/bin/pnpm.cjs", "#!/usr/bin/env node\nrequire('../dist')\n", executable=True)
    tools.write("node_modules/pnpm/dist/index.js")
    (tools.root / "node_modules/.bin").mkdir()
    (tools.root / "node_modules/.bin/pnpm").symlink_to("../pnpm/bin/pnpm.cjs")
    require(flow, {"name": "t", "run": "pnpm test && checker"})
    monkeypatch.setenv("PATH", f"{tools.root}/node_modules/.bin:{os.environ['PATH']}")
    assert "checker was not found" in flow.refused("dependencies_missing", "check")
    tools.write("node_modules/.bin/checker", "#!/bin/sh\n", executable=True)
    flow.ok("check")


def test_a_tool_that_writes_into_node_modules_is_refused_with_a_remedy_that_works(flow):
    system_program("node")
    flow.write(".gitignore", "node_modules/\n")
    flow.write("package.json", json.dumps({"dependencies": {"third": "1"}}))
    flow.write("node_modules/third/index.js", "require('fs').writeFileSync(`${__dirname}/cache`, '')\n")
    flow.write("test.js", "require('third')\n")
    require(flow, {"name": "t", "run": "node test.js"})
    assert "--generated node_modules" in flow.refused("dependencies_missing", "check")
    flow.ok("configure", "--replace", "--generated", "node_modules")
    flow.ok("check")
    assert not (flow.root / "node_modules/third/cache").exists()


def test_setup_and_needed_checks_run_in_the_same_copy_of_a_project_below_the_top(flow):
    flow.write("app/.gitignore", "data/\n")
    flow.write("app/data/words", "one\n")
    flow.write("app/inner/keep")
    test = {"name": "t", "cwd": "inner", "run": "cat ../built ../data/words", "needs": ["build"]}
    options = ["--setup", "cat data/words > made && test ! -e broken", "--generated", "app/data"]
    require(flow, test, {"name": "build", "run": "ln -s made built"}, options=options, folder="app")
    assert [step["id"] for step in flow.ok("check")["steps"]] == ["build", "t"]
    flow.write("app/broken")
    assert "`setup` failed" in flow.no("command_failed", "check")["failures"][0]["message"]


def test_a_program_on_the_path_is_shown_without_what_lies_beside_it(flow, home, monkeypatch):
    tools = Project(home / "tools")
    tools.write("lib/real", f"#!/bin/sh\ntest ! -e {tools.root}/credentials\n", executable=True)
    tools.write("credentials", "secret")
    (tools.root / "bin").mkdir()
    (tools.root / "bin/checker").symlink_to("../lib/real")
    require(flow, {"name": "t", "run": "checker"})
    assert "checker was not found" in flow.refused("dependencies_missing", "check")
    monkeypatch.setenv("PATH", f"{tools.root}/bin:{os.environ['PATH']}")
    flow.ok("check")


def test_the_config_must_be_on_the_branch_and_a_change_cannot_swap_it(flow):
    flow.commit()
    assert "oracle-hook init" in flow.refused("file_not_committed", "configure")
    flow.refused("usage", "configure", "--runner", "tests.json", "--setup", "make")
    require(flow, {"name": "t", "run": "true"})
    assert flow.ok("configure")["status"] == "unchanged"
    flow.write(".servo/oracle.toml", flow.project.read(".servo/oracle.toml").replace("true", "echo"))
    flow.no("pinned_file_changed", "check")
