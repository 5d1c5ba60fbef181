"""Each refusal names the cause, and leaves everything as it was."""

import os

import pytest

from oracle_hook.hosts.settings import MAX_SETTINGS_BYTES
from tests.install.helpers import SETTINGS, USERS_SETTINGS, succeeded, tree
from tests.support.project import Project, assert_refused

MALFORMED = {
    "line comment": b'{\r\n  // mine\r\n  "a": 1\r\n}',
    "block comment": b'{"a": 1 /* mine */}',
    "trailing comma": b'\xef\xbb\xbf{"a": [1,\n]}',
    "missing comma": b'{\n  "a": 1\n  "b": 2\n}',
    "duplicate key": b'{"env": [{"a": 1,\n "\\u0061": 2}]}',
    "nan": b'{"a": NaN}',
    "infinity": b'{"a": -Infinity}',
    "utf-16": "{}".encode("utf-16"),
    "utf-16 without a mark": "{}".encode("utf-16-le"),
    "windows-1252": '{\n"a": "Zoë"}'.encode("cp1252"),
    "cut off": b'{"hooks": {"Stop": [',
    "cut off in a string": b'{"hooks": {"St',
    "cut off in a character": '{"a": "ë'.encode()[:-1],
    "curly quotes": "{“a”: 1}".encode(),
    "no-break space": '{\u00a0"a": 1}'.encode(),
    "windows path": b'{"a": "C:\\Users"}',
    "raw tab": b'{"a": "\t"}',
    "merge conflict": b"{\n<<<<<<< HEAD\n}",
    "code fence": b"```json\n{}\n```",
    "two documents": b"{}\n{}",
    "too deep": b'{"a":' + b"[" * 100_000,
    "too big": b"{}" + b" " * MAX_SETTINGS_BYTES,
    "top level": b"[]",
    "hooks": b'{\n  "hooks": []\n}',
    "null hooks": b'{"hooks": null}',
    "stop": b'{"hooks": {"Stop": {}}}',
    "prompt": b'{"hooks": {"UserPromptSubmit": "x"}}',
}


@pytest.fixture
def refused(project, cli, home, tmp_path):
    def run(reason, *words):
        before = tree(tmp_path, with_git=True), tree(home)
        sentence = assert_refused(cli(*words), reason)
        assert (tree(tmp_path, with_git=True), tree(home)) == before
        return sentence.replace(str(tmp_path.resolve()), "TMP").replace(str(home.resolve()), "HOME").strip()

    return run


@pytest.mark.parametrize("content", MALFORMED.values(), ids=MALFORMED)
def test_malformed_settings(project, refused, snapshot, content):
    project.write(SETTINGS, content)
    assert refused("settings_malformed", "uninstall") == refused("settings_malformed", "install") == snapshot


def test_an_install_never_takes_the_file_past_the_limit(project, refused):
    project.write(SETTINGS, b"{}".ljust(MAX_SETTINGS_BYTES))
    assert "1 MiB" in refused("settings_malformed", "install")


@pytest.mark.parametrize("is_set_up", [False, True])
def test_the_home_folder(home, refused, snapshot, is_set_up):
    if is_set_up:
        Project(home).configure("true")
    sentence = refused("target_is_home", "install", home)
    assert "--scope user" in sentence
    assert sentence == snapshot


def test_a_project_that_is_not_set_up(project, refused):
    (project.root / ".servo/oracle.toml").unlink()
    assert "oracle-hook init" in refused("manifest_missing", "install")


@pytest.mark.parametrize("timeout", ["0", "-1", "1.5", "soon", "86401", "²"])
def test_a_bad_timeout(refused, timeout):
    assert "whole number of seconds from 1 to 86400" in refused("usage", "install", f"--timeout={timeout}")


@pytest.mark.parametrize(("link", "target"), [(SETTINGS, "settings.json"), (".claude", ""), (".servo/hooks", "")])
def test_a_link_that_leaves_the_project(project, refused, tmp_path, snapshot, link, target):
    Project(tmp_path).write("dotfiles/settings.json", USERS_SETTINGS)
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(tmp_path / "dotfiles" / target)
    assert refused("settings_symlink", "install") == snapshot


def test_a_link_to_itself(project, refused, snapshot):
    (project.root / ".claude").mkdir()
    (project.root / SETTINGS).symlink_to("settings.json")
    assert refused("settings_symlink", "install") == snapshot


@pytest.mark.parametrize("name", [SETTINGS, ".claude", ".servo"])
def test_a_read_only_file_or_folder(project, refused, snapshot, name):
    project.write(SETTINGS, USERS_SETTINGS)
    (project.root / name).chmod(0o555)
    assert refused("settings_unwritable", "install") == snapshot


def test_read_only_settings_that_need_no_change_are_fine(project, cli):
    succeeded(cli("install"))
    (project.root / SETTINGS).chmod(0o444)
    assert "nothing changed" in succeeded(cli("install")).stdout


@pytest.mark.parametrize("make", [os.mkdir, os.mkfifo])
def test_settings_that_are_not_a_file(project, refused, make):
    (project.root / ".claude").mkdir()
    make(project.root / SETTINGS)
    assert "not a regular file" in refused("settings_unwritable", "install")


def test_a_file_in_place_of_the_folder(project, refused, snapshot):
    project.write(".claude")
    assert refused("settings_unwritable", "install") == snapshot
