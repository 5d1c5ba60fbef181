"""Each row was also seen on the real Claude Code. A slow test repeats some that need no policy folder."""

import json

import pytest

from oracle_hook.hosts.claude.rules import DISABLE_ALL, MANAGED_ONLY, Restriction, hook_restriction
from tests.support.agents import run_claude

OFF, ON = {DISABLE_ALL: True}, {DISABLE_ALL: False}
ONLY, ANY = {MANAGED_ONLY: True}, {MANAGED_ONLY: False}
OWN_FILES = [
    ({"user": OFF, "project": ON}, "user"),
    ({"project": OFF, "local": ON}, None),
    ({"project": OFF, "local": ON | {"permissions": "x"}}, "project"),
]


@pytest.fixture
def files(project, home, managed):
    return {
        "user": home / ".claude/settings.json",
        "project": project.root / ".claude/settings.json",
        "local": project.root / ".claude/settings.local.json",
        "managed": managed / "managed-settings.json",
        **{name: managed / "managed-settings.d" / name for name in ("10.json", "20.json", ".a.json", "b.txt")},
    }


def write(files, contents):
    for name, content in contents.items():
        files[name].parent.mkdir(parents=True, exist_ok=True)
        files[name].write_text(content if isinstance(content, str) else json.dumps(content))


@pytest.mark.parametrize(
    ("contents", "culprit"),
    [
        *OWN_FILES,
        ({}, None),
        ({"user": OFF}, "user"),
        ({"user": OFF, "local": ON}, None),
        ({"user": ON, "project": OFF}, "project"),
        ({"project": ON, "local": OFF}, "local"),
        ({"project": OFF, "managed": ON}, None),
        ({"local": ON, "managed": OFF}, "managed"),
        ({"local": f"// mine\n{json.dumps(OFF)}"}, None),
        ({"local": {DISABLE_ALL: "true"}}, None),
        ({"managed": {DISABLE_ALL: "true"}}, None),
    ],
)
def test_disable_all_hooks_follows_the_precedence(project, files, contents, culprit):
    write(files, contents)
    assert hook_restriction(project.root) == (culprit and Restriction(DISABLE_ALL, files[culprit]))


@pytest.mark.parametrize(
    ("contents", "culprit"),
    [
        ({"user": ONLY}, None),
        ({"managed": ONLY}, "managed"),
        ({"managed": ONLY | {"permissions": "x"}}, "managed"),
        ({"managed": {MANAGED_ONLY: "yes"}}, "managed"),
        ({"managed": {MANAGED_ONLY: "false"}}, None),
        ({"managed": ONLY, "10.json": ANY}, None),
        ({"10.json": ANY, "20.json": ONLY}, "20.json"),
        ({".a.json": ONLY, "b.txt": ONLY}, None),
    ],
)
def test_only_policy_can_allow_managed_hooks_only(project, files, contents, culprit):
    write(files, contents)
    assert hook_restriction(project.root) == (culprit and Restriction(MANAGED_ONLY, files[culprit]))


def test_the_config_folder_can_be_moved(project, files, tmp_path, monkeypatch):
    files["moved"] = tmp_path / "moved/settings.json"
    write(files, {"user": ON, "moved": "\ufeff" + json.dumps(OFF)})
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    assert hook_restriction(project.root) == Restriction(DISABLE_ALL, files["moved"])


def test_the_repositorys_local_settings_rule_its_subfolders(project, files):
    project.write("sub/.claude/settings.local.json", json.dumps(ON))
    write(files, {"local": OFF})
    assert hook_restriction(project.root / "sub") == Restriction(DISABLE_ALL, files["local"])


@pytest.mark.slow
@pytest.mark.parametrize("contents", [contents for contents, _ in OWN_FILES])
def test_the_real_claude_agrees(project, files, contents):
    hooks = {"hooks": {"Stop": [{"hooks": [{"type": "command", "command": "touch fired"}]}]}}
    write(files, contents | {"user": contents.get("user", {}) | hooks})
    run_claude(project.root, ["Done."])
    assert (project.root / "fired").exists() == (hook_restriction(project.root) is None)
