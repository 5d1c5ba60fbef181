import codecs
import subprocess

import pytest

from oracle_hook.config.model import Config
from oracle_hook.detect.registry import detect_checks
from oracle_hook.detect.writer import render_config
from oracle_hook.errors import Refusal
from oracle_hook.gate.run import RunOptions, run_gate
from tests.support.programs import system_program

JEST = {"scripts": {"test": "jest"}}


def test_a_mixed_monorepo(layout, snapshot):
    layout.add_venv("pytest").add(
        {
            "package.json": {"scripts": {"test": "pnpm -r test"}},
            "pnpm-lock.yaml": "",
            "web/package.json": {"scripts": {"test": "vitest", "lint": "eslint --fix"}, "dependencies": {"ui": "*"}},
            "libs/ui/package.json": {"name": "ui", "dependencies": {"icons": "*"}},
            "libs/icons/package.json": {"name": "icons"},
            "uv.lock": "",
            "api/pyproject.toml": '[project]\nname = "api"\ndependencies = ["shop_core>=1"]',
            "api/tests/test_a.py": "def test_it(): pass",
            "libs/core/pyproject.toml": '[project]\nname = "shop-core"',
            "engine/Cargo.toml": '[workspace]\nmembers = ["cli"]\nexclude = ["lone"]',
            "engine/cli/Cargo.toml": '[dependencies]\nwire = { path = "../../wire" }',
            "engine/lone/Cargo.toml": "[package]",
            "wire/Cargo.toml": "[package]",
            "go.work": "go 1.19\nuse (\n  ./proxy // first\n  ./libs/log\n)\n",
            **{f"{folder}/{name}": "" for folder in ("proxy", "libs/log", "tool") for name in ("go.mod", "a.go")},
        }
    )
    assert render_config(detect_checks(layout.root), 45) == snapshot


def test_two_languages_in_one_folder_get_their_own_names(layout):
    assert list(layout.add({"package.json": JEST, "Cargo.toml": ""}).checks()) == ["tests-node", "tests-cargo"]


@pytest.mark.parametrize("has_git", [True, False])
def test_nothing_comes_from_foreign_folders(layout, has_git):
    folders = ["web", "node_modules/a", "vendor/a", "examples/a", "web/tests/a", "web/fixtures", ".cache/a"]
    if has_git:
        folders.append(layout.write(".gitignore", "scratch").read_text())
    else:
        (layout.root / ".git").rename(layout.root / ".was-git")
    layout.add({f"{folder}/package.json": JEST for folder in folders})
    (layout.root / "loop").symlink_to(".")
    assert list(layout.checks()) == ["web:tests"]


@pytest.mark.parametrize("folder", ["my app", "$(touch x)", "[id]", "#1", "!a", "café", 'a"b\\c'])
def test_git_reads_a_packages_paths_as_just_that_folder(layout, folder):
    [check] = layout.add({f"{folder}/package.json": JEST}).checks().values()
    assert (check.cwd, check.command) == (folder, "npm run test")
    layout.write(".gitignore", "\n".join(check.paths).encode())
    ask = ["git", "check-ignore", "-z", "--stdin"]
    answer = subprocess.run(ask, cwd=layout.root, input=f"./{folder}/a\0i/a\0", capture_output=True, text=True)
    assert answer.stdout == f"./{folder}/a\0"


@pytest.mark.parametrize(
    "save",
    [
        lambda text: codecs.BOM_UTF8 + text.encode(),
        lambda text: text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: text.encode("cp1252"),
    ],
)
def test_manifests_as_people_save_them(layout, save):
    files = {
        "package.json": '{\n"author": "Zoë",\n"scripts": {"test": "jest"}}\n',
        "pyproject.toml": "[tool.mypy]\n# Zoë\nfiles = 'a'\n",
        "Makefile": "lint:\n\tsh a \\\n\t b # Zoë\n",
    }
    layout.add_venv("mypy").add({name: save(text) for name, text in files.items()})
    assert layout.commands() == {"tests": "npm run test", "types": "python -m mypy", "lint": "make lint"}


@pytest.mark.parametrize(
    ("name", "content"),
    [("package.json", "{\n,"), ("package.json", "[]"), ("pyproject.toml", "[tool\n"), ("Makefile", b"a\0")],
)
def test_a_broken_manifest_at_the_root_is_named(layout, snapshot, name, content):
    with pytest.raises(Refusal) as refusal:
        layout.add({name: content}).checks()
    assert refusal.value.reason == "manifest_malformed"
    assert refusal.value.message.split(" (")[0] == snapshot  # the parser's own words change with Python


def test_odd_shapes_in_a_manifest_are_no_checks(layout):
    layout.add({"pyproject.toml": "tool = 1\nproject = [1]\ndependency-groups = 'a'", "package.json": {"scripts": []}})
    assert layout.checks() == {}


@pytest.mark.parametrize("limit", ["MAX_FILES", "MAX_PACKAGES"])
def test_a_tree_past_the_limits_is_refused(layout, monkeypatch, snapshot, limit):
    monkeypatch.setattr(f"oracle_hook.languages.project.{limit}", 2)
    with pytest.raises(Refusal) as refusal:
        layout.add({f"{name}/package.json": JEST for name in "abc"}).checks()
    assert (refusal.value.reason, refusal.value.message) == snapshot


@pytest.mark.slow
@pytest.mark.parametrize(
    ("program", "files"),
    [
        ("npm", {"a b/package.json": {"scripts": {"test": "node t.js"}}, "a b/t.js": "throw Error('seen' + 42)"}),
        ("make", {"Makefile": b"test:\n\t@expr 6 \\* 7 | sed s/^/seen/; false\n", "test/a": ""}),
        (
            "cargo",
            {
                "Cargo.toml": '[workspace]\nmembers = ["a"]',
                "a/Cargo.toml": '[package]\nname = "a"\nversion = "0.1.0"',
                "a/src/lib.rs": '#[test] fn t() { panic!("seen{}", 42) }',
            },
        ),
        (
            "go",
            {
                "go.work": "go 1.19\nuse ./b\n",
                "b/go.mod": "module b\n",
                "a/go.mod": "module a\n",
                "a/a_test.go": 'package a\nimport "testing"\nfunc TestA(t *testing.T) { t.Fatalf("seen%d", 42) }',
            },
        ),
    ],
)
def test_the_real_tool_reaches_a_failing_test(layout, program, files):
    system_program(program)
    [check] = run_gate(layout.root, Config(checks=list(layout.add(files).checks().values())), RunOptions(280)).checks
    assert check.status == "failed"
    assert "seen42" in layout.read(check.log)
