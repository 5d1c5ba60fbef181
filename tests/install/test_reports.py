"""What `install`, `uninstall` and `status` tell the user."""

import json
import shutil

import pytest

from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.script import template
from tests.install.helpers import SERVO_ENTRY, SETTINGS, USERS_SETTINGS, settings_with, succeeded
from tests.support.project import assert_valid


@pytest.fixture
def session(project, cli):
    def run(*commands):
        results = [(command, succeeded(cli(*command.split()))) for command in commands]
        text = "".join(f"$ {command}\n{result.stdout}{result.stderr}" for command, result in results)
        return text.replace(str(project.root), "ROOT")

    return run


@pytest.fixture
def status(cli):
    return lambda *words: assert_valid("status", json.loads(cli("status", "--json", *words).stdout))


def test_a_new_project(session, snapshot):
    commands = ["status", "install", "status", "install", "install --dry-run", "uninstall", "status"]
    assert session(*commands, "uninstall --purge") == snapshot


def test_existing_settings(project, session, snapshot):
    project.write(SETTINGS, USERS_SETTINGS)
    project.write(SCRIPT, template())
    assert session("install --dry-run", "install .", "uninstall --purge") == snapshot


def test_local_scope(session, snapshot):
    assert session("install --scope local", "status", "status --scope local", "uninstall --scope local") == snapshot


def test_a_servo_project_with_an_edited_script(project, session, snapshot):
    (project.root / ".servo/oracle.toml").unlink()
    project.make_servo("exit 0")
    project.write(SETTINGS, settings_with([SERVO_ENTRY]))
    project.write(SCRIPT, b"#!/bin/sh\n", executable=True)
    assert session("status", "install", "uninstall --purge") == snapshot


def test_warnings(project, session, snapshot, monkeypatch):
    users = json.loads(settings_with([{"type": "command", "command": f"make lint && {SCRIPT}"}]))
    project.write(SETTINGS, json.dumps(users | {"disableAllHooks": True}))
    project.write(SCRIPT, b"#!/bin/sh\r\n", executable=True)
    shutil.rmtree(project.root / ".git/info", ignore_errors=True)
    monkeypatch.setenv("ORACLE_HOOK_DATA_DIR", str(project.write(".git/info")))
    assert session("install --timeout 20") == snapshot


@pytest.mark.parametrize(
    ("has_entry", "has_script", "state"),
    [
        (True, True, "installed"),
        (True, False, "inconsistent"),
        (False, True, "inconsistent"),
        (False, False, "not_installed"),
    ],
)
def test_states(project, status, has_entry, has_script, state):
    if has_entry:
        project.write(SETTINGS, settings_with([SERVO_ENTRY]))
    if has_script:
        project.write(SCRIPT, template())
    answer = status()
    assert (answer["entry_present"], answer["script_present"], answer["state"]) == (has_entry, has_script, state)
    assert (answer["settings_path"], answer["script_path"]) == (
        str(project.root / SETTINGS),
        str(project.root / SCRIPT),
    )


def test_status_refuses_only_what_it_cannot_parse(project, status):
    project.write(SETTINGS, b'{"hooks": []}')
    assert status()["state"] == "not_installed"
    assert "`hooks` must be an object" in status()["warnings"][0]
    project.write(SETTINGS, b'{"hooks": ')
    assert status()["reason"] == "settings_malformed"
    assert status("--scope", "local")["state"] == "not_installed"


@pytest.mark.parametrize("config", [None, b"[[check"])
def test_status_and_uninstall_need_no_config(project, cli, status, config):
    succeeded(cli("install"))
    (project.root / ".servo/oracle.toml").unlink()
    if config:
        project.write(".servo/oracle.toml", config)
    assert status()["state"] == "installed"
    succeeded(cli("uninstall", "--purge"))
    assert status()["state"] == "not_installed"


def test_uninstall_points_to_the_scope_that_is_installed(session):
    assert "`oracle-hook uninstall --scope local`" in session("install --scope local", "uninstall").splitlines()[-1]


def test_a_script_with_a_syntax_error_is_named(project, session):
    project.write(SCRIPT, b"#!/bin/sh\nif then\n", executable=True)
    assert "has a syntax error" in session("install")
