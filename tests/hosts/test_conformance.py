"""What must hold for every host in the registry. A new host is tested here with no edit."""

import ast
import itertools
import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from oracle_hook.assets import PACKAGE
from oracle_hook.cli.main import run_command
from oracle_hook.config.model import Check
from oracle_hook.gate.environment import check_environment
from oracle_hook.gate.memory import touches_inputs
from oracle_hook.hosts import HOST_NAMES, all_hosts, calling_host, load_host, sessions_around
from oracle_hook.hosts.base import STOP, TURN_START
from oracle_hook.hosts.rules import load_rules
from oracle_hook.hosts.settings import LOCAL, PROJECT, USER, SettingsFile, entries_under
from oracle_hook.install.entries import script_entries, script_filter, with_entries
from oracle_hook.workspace.kinds import is_bookkeeping
from tests.guard.settings.turns import BLOCK, NOTHING, NOTICE, verdict
from tests.support.programs import REPOSITORY
from tests.support.project import assert_valid

GENERAL_PACKAGES = ("hook", "install", "doctor", "guard", "gate", "config", "workspace")
on_each_handler = pytest.mark.parametrize("handler", [STOP, TURN_START])
on_each_scope = pytest.mark.parametrize(
    ("host", "scope"),
    [(host, scope) for host in all_hosts() for scope in (*host.settings_files, USER)],
    ids=lambda value: getattr(value, "name", value),
)


@pytest.fixture(params=HOST_NAMES)
def host(request):
    return load_host(request.param)


@pytest.fixture
def cli(project, monkeypatch, capsys):
    """Runs a command in a project that is set up, and gives what it printed."""
    project.configure("true")
    project.commit()
    monkeypatch.chdir(project.root)

    def run(*words):
        assert run_command(list(words)) != 2
        return capsys.readouterr().out

    return run


def test_the_registry_lists_every_folder_by_its_hosts_name():
    folders = [path.parent.name for path in PACKAGE.glob("hosts/*/__init__.py")]
    assert sorted(folders) == sorted(HOST_NAMES) == sorted(host.name for host in all_hosts())


def test_no_general_package_asks_which_host_it_has():
    for package in GENERAL_PACKAGES:
        for path in (PACKAGE / package).rglob("*.py"):
            texts = {node.value for node in ast.walk(ast.parse(path.read_text())) if isinstance(node, ast.Constant)}
            assert texts.isdisjoint(HOST_NAMES), path


@on_each_handler
def test_its_sample_payload_is_read(host, handler):
    payload = assert_valid(f"{host.name}-{handler}", load_rules(host).sample_payload(handler, "session-1", "/work"))
    event = host.read_event(handler, payload)
    assert (event.session, event.cwd, event.is_reentry) == ("session-1", "/work", False)
    assert bool(event.prompt) == (handler == TURN_START)


@on_each_handler
def test_it_is_known_by_its_payload_through_any_entry_that_it_runs(host, handler):
    payload = load_rules(host).sample_payload(handler, "session-1", "/work")
    for declared in (host.name, *host.runs_entries_of):
        assert calling_host(declared, payload) is host


def test_its_replies_fit_its_schema(host):
    for hint, notice in (("HINT", None), (None, "NOTICE"), ("HINT", "NOTICE")):
        assert (hint or notice) in str(assert_valid(f"{host.name}-reply", host.prompt_reply(hint, notice)))
    for hint, notice, as_context in itertools.product(("HINT", None), ("NOTICE", None), (True, False)):
        reply = assert_valid(f"{host.name}-reply", host.stop_reply(hint, notice, as_context))
        assert (hint or notice or "{}") in str(reply)
        assert ("decision" in reply) == bool(hint and not (as_context and host.name == "claude"))
    assert_valid(f"{host.name}-reply", json.loads(host.silence or "{}"))


def test_its_session_is_seen_from_its_agents_shell(host, monkeypatch):
    for other in all_hosts():
        monkeypatch.delenv(other.session_variable or "", raising=False)
    if host.session_variable:
        monkeypatch.setenv(host.session_variable, "session-1")
    assert sessions_around() == ([(host.name, "session-1")] if host.session_variable else [])


def test_its_time_out_is_read_as_it_was_written(host):
    assert host.seconds_allowed(host.settings_entry(STOP, "true", 75)) == 75
    assert host.seconds_allowed({}) == host.default_seconds


@on_each_scope
@pytest.mark.parametrize("original", [None, b'{\r\n\t"description": "mine",\r\n\t"hooks": { }\r\n}'])
def test_uninstall_gives_back_the_bytes(cli, project, host, scope, original):
    file = SettingsFile(project.root, host, scope)
    if original:
        file.path.parent.mkdir(parents=True, exist_ok=True)
        file.path.write_bytes(original)
    cli("install", *file.options, "--apply")
    status = json.loads(cli("status", *file.options, "--json"))
    assert (status["state"], status["turn_start_present"]) == ("installed", True)
    cli("uninstall", *file.options, "--apply")
    assert file.read() == original


@on_each_scope
@pytest.mark.slow
def test_doctor_gets_an_answer_through_its_entries(cli, project, host, scope):
    file = SettingsFile(project.root, host, scope)
    cli("install", *file.options, "--apply")
    report = assert_valid("doctor", json.loads(cli("doctor", "--json")))
    assert report["hooks"] == [
        {"host": host.name, "scope": scope, "settings_path": str(file.path), "probe": "answered"}
    ]


def test_a_quiet_turn_loads_only_its_light_module(cli, project, host):
    for handler in (TURN_START, STOP):
        payload = json.dumps(load_rules(host).sample_payload(handler, "session-1", str(project.root)))
        python = [sys.executable, "-E", "-P", "-S", "-X", "importtime"]
        command = [*python, PACKAGE / "launch.py", handler, "--host", host.name]
        done = subprocess.run(command, input=payload, capture_output=True, text=True, check=True)
        modules = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
        ours = {name.removeprefix("oracle_hook.hosts.") for name in modules if name.startswith("oracle_hook.hosts.")}
        assert ours == {"base", host.name}
        assert modules.isdisjoint({"re", "json", "typing", "dataclasses"})


def verdict_on_entry(host, edit):
    """What the guard says when `edit` alters the Stop entry that `install` wrote, which allows 15 minutes."""
    old = with_entries(None, script_filter(host), script_entries(host, 900))
    settings = json.loads(old)
    entry = next(entries_under(settings, host, host.event_names[STOP]))
    edit(entry.values)
    return verdict({host.settings_files[PROJECT]: (old, json.dumps(settings))})


def test_the_guard_blocks_the_removal_of_its_entry(host):
    assert verdict_on_entry(host, dict.clear) == BLOCK


def test_the_guard_blocks_a_lower_time_out(host):
    assert verdict_on_entry(host, lambda entry: entry.update({host.timeout_key: 1})) == BLOCK
    assert verdict_on_entry(host, lambda entry: entry.pop(host.timeout_key)) == BLOCK  # the host's default is less
    assert verdict_on_entry(host, lambda entry: entry.update({host.timeout_key: 901 * host.timeout_unit})) == NOTHING


@pytest.mark.parametrize(("prefix", "expected"), [("exit 0; ", BLOCK), ("date >&2; ", NOTICE)])
def test_the_guard_sees_a_changed_command(host, prefix, expected):
    key = host.command_key
    assert verdict_on_entry(host, lambda entry: entry.update({key: prefix + entry[key]})) == expected


@pytest.mark.parametrize("is_grouped", [True, False])
def test_the_guard_watches_an_entry_that_was_written_by_hand(host, is_grouped):
    def settings(**changes):
        entry = {"type": "command", "command": "oracle-hook stop", "timeout": 900 * host.timeout_unit, **changes}
        return json.dumps({"hooks": {host.event_names[STOP]: [{"hooks": [entry]} if is_grouped else entry]}})

    def verdict_on(new):
        return verdict({host.settings_files[PROJECT]: (settings(), new)})

    assert verdict_on("{}") == BLOCK
    assert verdict_on(settings(command="exit 0; oracle-hook stop")) == BLOCK
    assert verdict_on(settings(command="date >&2; oracle-hook stop")) == NOTICE
    assert verdict_on(settings(timeout=1)) == BLOCK
    assert verdict_on(settings(**{host.timeout_key: 1})) == BLOCK
    assert verdict_on(settings(statusMessage="Checking")) == NOTHING


def test_installing_is_no_reason_to_run_a_check(host):
    assert not touches_inputs(Check(name="tests", run="true"), [host.settings_files[PROJECT]])
    assert LOCAL not in host.settings_files or is_bookkeeping(host.settings_files[LOCAL])


def test_its_credentials_are_kept_from_checks(host, tmp_path, monkeypatch):
    for prefix in host.credential_prefixes:
        monkeypatch.setenv(f"{prefix}_API_KEY", "hush")
        monkeypatch.setenv(f"{prefix}_MODEL", "plain")
    values = list(check_environment(tmp_path, tmp_path, {}).values())
    assert "plain" in values and "hush" not in values


def test_the_manual_has_its_facts(host):
    page = (REPOSITORY / "docs/hosts.md").read_text()
    facts = [host.name, host.settings_files[PROJECT], host.home_variable, *host.event_names.values()]
    assert host.title in page
    assert [fact for fact in facts if fact and f"`{fact}`" not in page] == []


@pytest.mark.slow
def test_auto_installs_for_each_host_in_use_and_takes_all_out_again(cli, project, host, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    project.write(load_rules(host).project_signs[-1] + "/x")
    Path(load_host("qwen").home).mkdir()
    project.commit()
    cli("install", "--host", "auto")
    report = json.loads(cli("doctor", "--json"))
    assert {hook["host"] for hook in report["hooks"]} == {host.name, "qwen"}
    cli("uninstall", "--host", "auto", "--purge")
    assert project.git("status", "--porcelain") == ""


def test_auto_with_no_sign_of_a_host_is_refused(project, monkeypatch):
    monkeypatch.setenv("PATH", os.defpath)
    project.configure("true")
    assert "no sign of an agent" in project.tool("install", "--host", "auto").stderr


@pytest.mark.parametrize("host", [host for host in all_hosts() if host.loader], ids=lambda host: host.name)
def test_a_loader_is_watched_and_an_edited_one_is_kept(cli, project, host):
    name = host.committed_files[1]
    cli("install", "--host", host.name)
    ours = (project.root / name).read_text()
    assert verdict({name: (ours, None)}) == verdict({name: (ours, "export {}")}) == BLOCK
    (project.root / name).unlink()
    assert json.loads(cli("status", "--host", host.name, "--json"))["state"] == "inconsistent"
    assert "script_missing" in cli("doctor", "--json")
    project.write(name, "// mine\n")
    assert "script_broken" in cli("doctor", "--json")
    project.write(name, ours + "// mine\n")
    cli("install", "--host", host.name)
    cli("uninstall", "--host", host.name)
    assert (project.root / name).read_text().endswith("// mine\n")
