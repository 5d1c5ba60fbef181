"""A worktree is judged by its own code, with dependencies that work, or the user is told what to install there."""

import json
import os
import re
import shutil
import subprocess
import sys
import venv

import pytest

from tests.support.agent import Agent
from tests.support.programs import NODE_MODULES, npm_program, system_program
from tests.support.project import Project
from tests.support.shop import BAD, GOOD

pytestmark = pytest.mark.toolchain
INSIDE, BESIDE = ".claude/worktrees/x", "../side"
anywhere = pytest.mark.parametrize("place", [INSIDE, BESIDE], ids=["inside", "beside"])
GOOD_JS, BAD_JS = "exports.double = (n) => n * 2;\n", "exports.double = (n) => n * 3;\n"


def shell(command, cwd):
    done = subprocess.run(command, shell=True, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def add_worktree(project, place):
    project.git("worktree", "add", "-q", place)
    return Project(project.root / place)


def answer_to(project, worktree, name, content):
    agent = Agent(project)
    agent.cwd = worktree.root
    agent.prompt()
    agent.write(name, content)
    return agent, agent.stop()


def assert_judged_by_its_own(project, worktree, name, good, bad):
    agent, answer = answer_to(project, worktree, name, bad)
    rerun = re.search("^Rerun: (.*)", answer.block, re.M)[1]
    assert subprocess.run(rerun, shell=True, cwd=worktree.root, capture_output=True).returncode
    assert project.check()["status"] == "pass"
    agent.write(name, good + "\n")
    shell(rerun, worktree.root)
    assert agent.stop(active=True).silent
    assert worktree.git("status", "--porcelain") == f" M {name}\n"


def why_missing(worktree):
    answer = worktree.check()
    assert (answer["exit_code"], answer["checks"][0]["status"]) == (2, "missing"), answer
    return answer["checks"][0]["message"]


def follow_advice(message):
    shell(*re.search(r"run `([^`]+)` in (.+?)\.$", message).groups())


# JavaScript


def make_js_workspace(project, monkeypatch, manager, install=True):
    """`app` tests `@shop/cart` with `judge`, a third party's program."""
    monkeypatch.setenv("npm_config_offline", "true")
    monkeypatch.setenv("npm_config_update_notifier", "false")
    tools = Project.create(project.root.parent / "tools", git=False)
    (tools.root / "pnpm").symlink_to(npm_program("pnpm"))
    monkeypatch.setenv("PATH", f"{tools.root}:{os.environ['PATH']}")
    tools.write("package/package.json", '{"name": "judge", "version": "1.0.0", "bin": "cli.js"}')
    tools.write("package/cli.js", "#!/usr/bin/env node\nrequire(process.cwd() + '/check.js');\n", executable=True)
    shell("tar czf judge.tgz package", tools.root)
    needs = {"@shop/cart": "workspace:*" if manager == "pnpm" else "*", "judge": f"file:{tools.root}/judge.tgz"}
    project.write("package.json", '{"name": "shop", "private": true, "workspaces": ["packages/*"]}')
    if manager == "pnpm":
        project.write("pnpm-workspace.yaml", "packages: ['packages/*']\n")
    project.write("packages/cart/package.json", '{"name": "@shop/cart", "version": "1.0.0"}')
    project.write("packages/cart/index.js", GOOD_JS)
    manifest = {"name": "app", "version": "1.0.0", "dependencies": needs, "scripts": {"test": "judge"}}
    project.write("packages/app/package.json", json.dumps(manifest))
    project.write("packages/app/check.js", "require('assert').equal(require('@shop/cart').double(2), 4);\n")
    project.write(".gitignore", "node_modules\ndist\n.claude/worktrees/\n")
    project.configure({"name": "tests", "run": f"{manager} test", "cwd": "packages/app"})
    if install:
        shell(f"{manager} install", project.root)
    project.commit()


@anywhere
@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_js_workspace_borrows_only_third_parties(project, monkeypatch, manager, place):
    make_js_workspace(project, monkeypatch, manager)
    monkeypatch.setenv("NODE_PATH", str(project.root / "node_modules"))
    worktree = add_worktree(project, place)
    assert_judged_by_its_own(project, worktree, "packages/cart/index.js", GOOD_JS, BAD_JS)

    shell(f"{manager} install", worktree.root)
    assert (
        not (worktree.root / "packages/app/node_modules/judge").resolve().is_relative_to(project.root / "node_modules")
    )
    assert worktree.check()["status"] == project.check()["status"] == "pass"


@pytest.mark.parametrize("command", ["ln -s", "cp -rL"])
def test_modules_that_hold_the_main_checkouts_code(project, monkeypatch, command):
    make_js_workspace(project, monkeypatch, "npm")
    worktree = add_worktree(project, BESIDE)
    shell(f"{command} '{project.root}/node_modules' node_modules", worktree.root)
    _, answer = answer_to(project, worktree, "packages/cart/index.js", BAD_JS)
    assert "Node would take `@shop/cart` from" in answer.notice
    follow_advice(why_missing(worktree))
    assert (worktree.check()["exit_code"], project.check()["exit_code"]) == (1, 0)


def test_a_worktree_with_nothing_to_borrow_is_told_what_to_install(project, monkeypatch):
    make_js_workspace(project, monkeypatch, "pnpm", install=False)
    worktree = add_worktree(project, INSIDE)
    _, answer = answer_to(project, worktree, "packages/cart/index.js", GOOD_JS + "\n")
    assert f"run `pnpm install` in {worktree.root}" in answer.notice
    follow_advice(why_missing(worktree))
    assert worktree.check()["status"] == "pass"


def test_what_borrowed_modules_cannot_give(project, monkeypatch):
    make_js_workspace(project, monkeypatch, "npm")
    worktree = add_worktree(project, INSIDE)
    worktree.write("packages/cart/index.js", "require('no-such-package');")
    assert worktree.check()["exit_code"] == 1

    project.write("packages/cart/dist/index.js", GOOD_JS)
    worktree.write("packages/cart/index.js", "module.exports = require('./dist');")
    assert "packages/cart/dist has not been built" in why_missing(worktree)

    shutil.rmtree(worktree.root / "packages/cart")
    assert f"from {project.root}/packages/cart" in why_missing(worktree)

    worktree.git("checkout", ".")
    worktree.write("package-lock.json", worktree.read("package-lock.json") + "\n")
    assert "package-lock.json asks for other packages" in why_missing(worktree)
    worktree.configure(f"{sys.executable} -c pass")
    assert worktree.check()["status"] == "pass"


# Python


def make_python_packages(project, how, check="python -m unittest"):
    """Two packages, installed in the main checkout's environment by real pip and setuptools."""
    for name in ("cart", "tax"):
        layout = f"packages=['{name}'], package_dir={{'{name}': 'code'}}" if how == "finder" else ""
        folder = f"libs/{name}/" + ("code" if layout else f"src/{name}")
        project.write(f"libs/{name}/setup.py", f"import setuptools\nsetuptools.setup(name='{name}', {layout})\n")
        project.write(f"{folder}/__init__.py")
        project.write(f"{folder}/sums.py", GOOD)
    project.write(
        "test_all.py",
        """
        import unittest, cart.sums, tax.sums, third_party
        class Test(unittest.TestCase):
            def test_both(self):
                assert cart.sums.double(2) == tax.sums.double(2) == 4
        """,
    )
    project.write(".gitignore", ".venv\n*.egg-info\nbuild\n_version.py\n.claude/worktrees/\n")
    project.configure(check)
    project.commit()
    venv.create(project.root / ".venv", symlinks=True)
    [site] = project.root.glob(".venv/lib/*/site-packages")
    (site / "third_party.py").touch()
    [tools] = NODE_MODULES.parent.glob(".venv/lib/*/site-packages")
    install = "pip install -q --no-index --no-build-isolation --no-deps"
    commands = {
        "copy": f"python -m {install} ./libs/cart ./libs/tax",
        "egg-link": "for p in cart tax; do (cd libs/$p && python setup.py -q develop); done",
    }
    command = commands.get(how, f"python -m {install} --use-pep517 -e libs/cart -e libs/tax")
    shell(f"export PYTHONPATH='{tools}' PATH=\"$PWD/.venv/bin:$PATH\"; {command}", project.root)
    return f"{folder}/sums.py"


@pytest.mark.parametrize(
    ("how", "place"), [("pth", INSIDE), ("finder", BESIDE), ("egg-link", BESIDE), ("copy", INSIDE)]
)
def test_every_kind_of_pip_install(project, how, place):
    source = make_python_packages(project, how)
    worktree = add_worktree(project, place)
    assert_judged_by_its_own(project, worktree, source, GOOD, BAD)
    (worktree.root / source).unlink()
    assert worktree.check()["exit_code"] == 1
    shutil.rmtree((worktree.root / source).parent)
    assert worktree.check()["exit_code"] == 1


def test_an_environment_that_is_linked_copied_or_shared(project, monkeypatch):
    source = make_python_packages(project, "pth", ".venv/bin/python -m unittest")
    for name, command in (("linked", "ln -s"), ("copied", "cp -a")):
        worktree = add_worktree(project, f"../{name}")
        shell(f"{command} '{project.root}/.venv' .venv", worktree.root)
        assert_judged_by_its_own(project, worktree, source, GOOD, BAD)

    worktree.configure("PYTHONPATH=. python -m unittest")
    assert "pip install -e ./libs/cart -e ./libs/tax` in" in why_missing(worktree)

    # An install from a worktree turns the main checkout's environment to that worktree.
    for file in project.root.glob(".venv/lib/*/site-packages/*.pth"):
        file.write_text(file.read_text().replace(str(project.root), str(worktree.root)))
    project.write(source, BAD)
    assert project.check()["exit_code"] == 1


def test_what_a_python_worktree_lacks(project):
    project.write("requirements.txt", "some-library==1\n")
    project.write("check.py", "import some_library\n")
    project.write(".gitignore", "_version.py\n")
    project.configure("python check.py")
    project.commit()
    worktree = add_worktree(project, BESIDE)
    assert f".venv/bin/pip install -r requirements.txt` in {worktree.root}" in why_missing(worktree)
    project.write("_version.py")
    worktree.write("check.py", "import _version\n")
    assert "_version.py has not been generated" in why_missing(worktree)


@pytest.mark.parametrize("line", ["from ._version import NUMBER", "from . import _version"])
def test_a_type_checker_misses_a_generated_module(project, line):
    project.write("shop/__init__.py")
    project.write("shop/cart.py", f"{line}\n")
    project.write("shop/_version.py", "NUMBER = 1\n")
    project.write(".gitignore", "_version.py\n")
    project.configure(f"{sys.executable} -m mypy shop")
    project.commit()
    assert "_version.py has not been generated" in why_missing(add_worktree(project, BESIDE))


def test_the_remedy_is_told_although_another_check_fails(project):
    project.write("check.py", "import _version\n")
    project.write("_version.py")
    project.write(".gitignore", "_version.py\n")
    project.configure("python check.py", {"name": "lint", "run": "test ! -e stray.py"})
    project.commit()
    agent, answer = answer_to(project, add_worktree(project, BESIDE), "stray.py", GOOD)
    assert "`lint` failed" in answer.block
    assert "_version.py has not been generated" in agent.stop(active=True).notice


def test_paths_from_the_users_shell(project, monkeypatch):
    project.write("lib/cart.py", GOOD)
    project.write("bin/judge", "#!/bin/sh\npython -c 'import cart; assert cart.double(2) == 4'\n", executable=True)
    project.configure("judge")
    project.commit()
    monkeypatch.setenv("PYTHONPATH", str(project.root / "lib"))
    monkeypatch.setenv("PATH", f"{project.root}/bin:{os.environ['PATH']}")
    worktree = add_worktree(project, BESIDE)
    assert_judged_by_its_own(project, worktree, "lib/cart.py", GOOD, BAD)
    worktree.write("bin/judge", "#!/bin/sh\nexit 1\n", executable=True)
    assert worktree.check()["exit_code"] == 1
    worktree.configure(f"'{project.root}/bin/judge'")
    assert "make that path relative" in why_missing(worktree)


# Go and Rust

GOOD_GO, BAD_GO = (f"package cart\n\nfunc Double(n int) int {{ return n * {factor} }}\n" for factor in (2, 3))


def make_go_modules(project, extra=""):
    system_program("go")
    project.write("cart/go.mod", "module shop.test/cart\n\ngo 1.18\n")
    project.write("cart/cart.go", GOOD_GO)
    project.write("app/go.mod", f"module shop.test/app\n\ngo 1.18\n{extra}")
    test = "func TestDouble(t *testing.T) {\n\tif cart.Double(2) != 4 {\n\t\tt.Fail()\n\t}\n}\n"
    project.write("app/app_test.go", f'package app\n\nimport "testing"\nimport "shop.test/cart"\n\n{test}')
    project.write(".gitignore", "go.work\n.claude/worktrees/\n")
    project.configure({"name": "tests", "run": "go test -vet=off ./...", "cwd": "app"})
    project.commit()


def test_a_go_workspace_that_git_does_not_track(project):
    make_go_modules(project)
    project.write("go.work", "go 1.18\n\nuse (\n\t./app // the program\n\t./cart\n)\n")
    for place in (INSIDE, BESIDE):
        assert_judged_by_its_own(project, add_worktree(project, place), "cart/cart.go", GOOD_GO, BAD_GO)


@pytest.mark.parametrize(
    ("generated", "use"),
    [
        ("made.go", "var _ = Made"),
        ("made/made.go", 'import _ "shop.test/app/made"'),
        ("made/page.txt", 'import _ "embed"\n\n//go:embed made/page.txt\nvar page string'),
    ],
)
def test_what_a_go_worktree_has_not_generated(project, generated, use):
    system_program("go")
    project.write("go.mod", "module shop.test/app\n\ngo 1.18\n")
    project.write("app.go", f"package app\n\n{use}\n")
    project.write(generated, "package app\n\nconst Made = 1\n")
    project.write(".gitignore", "made*\n")
    project.configure("go build ./...")
    project.commit()
    worktree = add_worktree(project, BESIDE)
    assert "has not been generated" in why_missing(worktree)
    worktree.write("app.go", "package app\n\nvar _ = Misspelt\n")
    assert worktree.check()["exit_code"] == 1


def test_an_absolute_replace(project):
    make_go_modules(project, f'require shop.test/cart v0.0.0\nreplace shop.test/cart => "{project.root}/cart"\n')
    assert "write ../cart there" in why_missing(add_worktree(project, BESIDE))


GOOD_RUST, BAD_RUST = (f"pub fn double(n: i32) -> i32 {{ n * {factor} }}\n" for factor in (2, 3))


def make_crates(project, path="../cart"):
    system_program("cargo")
    project.write("Cargo.toml", '[workspace]\nmembers = ["app", "cart"]\nresolver = "2"\n')
    package = '[package]\nname = "{}"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'
    project.write("cart/Cargo.toml", package.format("cart"))
    project.write("cart/src/lib.rs", GOOD_RUST)
    project.write("app/Cargo.toml", package.format("app") + f'[dependencies]\ncart = {{ path = "{path}" }}\n')
    project.write("app/src/lib.rs", "#[test]\nfn doubles() { assert_eq!(cart::double(2), 4); }\n")
    project.write(".gitignore", "target\nCargo.lock\n.cargo\n.claude/worktrees/\n")
    project.configure("cargo test --offline -p app")
    project.commit()


def test_a_shared_target_folder(project, monkeypatch, tmp_path):
    make_crates(project)
    monkeypatch.setenv("CARGO_TARGET_DIR", str(tmp_path / "target"))
    worktree = add_worktree(project, INSIDE)
    worktree.write("cart/src/lib.rs", BAD_RUST)
    assert (project.check()["exit_code"], worktree.check()["exit_code"]) == (0, 1)
    worktree.git("checkout", ".")
    worktree.check()
    assert_judged_by_its_own(project, worktree, "cart/src/lib.rs", GOOD_RUST, BAD_RUST)


def test_crates_of_the_main_checkout(project):
    make_crates(project, project.root / "cart")
    worktree = add_worktree(project, INSIDE)
    assert f"takes a crate from {project.root}/cart" in why_missing(worktree)
    worktree.write("app/Cargo.toml", worktree.read("app/Cargo.toml").replace(str(project.root), ".."))
    project.write(".cargo/config.toml", '[patch.crates-io]\ncart = { path = "cart" }\n')
    assert ".cargo/config.toml takes a crate" in why_missing(worktree)


# A worktree inside the checkout that is judged

NESTING = {
    "vitest": ("vitest run --globals", ""),
    "jest": ("jest", ""),
    "jest without our options": ("NODE_OPTIONS= jest", ""),
    "node": ("node --test", "const { test } = require('node:test');\n"),
    "eslint": ("eslint .", ""),
}


@pytest.mark.parametrize("tool", NESTING)
def test_a_nested_worktrees_javascript_is_not_ours(project, monkeypatch, tool):
    npm_program("vitest")
    monkeypatch.setenv("PATH", f"{NODE_MODULES}/.bin:{os.environ['PATH']}")
    command, header = NESTING[tool]
    test = header + "test('doubles', () => require('assert').equal(require('./cart.js').double(2), 4));\n"
    project.write("package.json", '{"name": "shop"}')
    project.write("eslint.config.js", "module.exports = [{ rules: { 'no-debugger': 'error' } }];\n")
    project.write("cart.js", GOOD_JS)
    project.write("cart.test.js", test)
    project.write(".gitignore", "node_modules\n.claude/worktrees/\n")
    project.configure(command)
    project.commit()
    nested = add_worktree(project, INSIDE)
    nested.write("cart.js", BAD_JS + "debugger;\n")
    nested.write("more.test.js", test.replace("4)", "6)"))
    agent, answer = answer_to(project, project, "cart.js", GOOD_JS + "\n")
    assert answer.silent

    agent.prompt()
    agent.write("cart.js", BAD_JS + "debugger;\n")
    assert INSIDE not in agent.stop().block
    agent.run(f"git worktree remove --force {INSIDE}")
    agent.write("cart.js", GOOD_JS)
    assert agent.stop(active=True).silent


@pytest.mark.parametrize(
    ("command", "exit_code"),
    [("pytest", 0), ("ruff check --no-respect-gitignore", 0), ("ruff check --no-respect-gitignore && pytest", 2)],
)
def test_a_nested_worktrees_python_is_not_ours(project, command, exit_code):
    project.write("test_cart.py", "def test_it():\n    assert 2 * 2 == 4\n")
    project.write(".gitignore", "trees\n")
    project.configure(command)
    project.commit()
    add_worktree(project, "trees/x").write("test_cart.py", "def test_it():\n    assert undefined\n")
    assert project.check()["exit_code"] == exit_code
    project.write("test_cart.py", "def test_it():\n    assert also_undefined\n")
    assert [failure["file"] for failure in project.check()["checks"][0]["failures"]] == ["test_cart.py"]
