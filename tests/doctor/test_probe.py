"""The script, the tool, and the payloads that are sent through them."""

from pathlib import Path

import pytest

from oracle_hook.install import script as script_module
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.script import fingerprint, template
from oracle_hook.store.records import data_dir
from tests.support.host import InstalledSession

pytestmark = pytest.mark.slow


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


def add_line(clinic, line):
    first, rest = template().split(b"\n", 1)
    clinic.project.write(SCRIPT, b"\n".join([first, line.encode(), rest]), executable=True)


@pytest.mark.parametrize("scope", ["project", "user"])
def test_every_hosts_entry_reaches_the_handler(clinic, scope):
    hosts = ["claude", "codex", "gemini", "copilot"]
    for host in hosts:
        clinic.install("--host", host, "--scope", scope)
    hooks = clinic.report()["hooks"]
    assert [(hook["host"], hook["probe"]) for hook in hooks] == [(host, "answered") for host in hosts]


def test_it_runs_no_check_and_changes_nothing(clinic, home):
    clinic.project.configure("touch ran")
    clinic.install()
    InstalledSession(clinic.project).prompt()
    assert clinic.run("until-green", "start").returncode == 0
    before = contents(home, clinic.root)
    assert clinic.codes() == []
    assert contents(home, clinic.root) == before


@pytest.mark.parametrize(
    ("line", "codes"), [("echo $$ >>edited-meanwhile", []), ("unset ORACLE_HOOK_DATA_DIR", ["probe_failed"])]
)
def test_no_check_runs_when_the_tree_changes_or_the_script_loses_the_scratch_folder(clinic, line, codes):
    clinic.project.configure("touch ran")
    clinic.install()
    add_line(clinic, line)
    assert clinic.codes() == codes
    assert not (clinic.root / "ran").exists()
    assert clinic.report()["last_fired"] == {}


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ("exit 0", "did not reach the tool"),
        ('[ "$1" = stop ] && exit 0', "A test Stop"),
        ('[ "$1" = stop ] || exit 0', "A test UserPromptSubmit"),
        ("echo Welcome", 'printed "Welcome"'),
        ("echo []", "not our reply"),
        ("exit 3", "missing or broken"),
    ],
)
def test_an_edited_script_that_does_not_pass_the_payload_on(clinic, line, said):
    clinic.install()
    add_line(clinic, line)
    assert said in clinic.only("probe_failed")


def test_a_script_that_hangs(clinic):
    clinic.project.configure("true", hook={"timeout": 1})
    clinic.install("--timeout", "2")
    add_line(clinic, '[ "$1" = stop ] && sleep 60')
    assert "no answer in 2 s" in clinic.only("probe_failed")


@pytest.mark.parametrize(
    ("damage", "code"),
    [
        (lambda path: path.unlink(), "script_missing"),
        (lambda path: path.chmod(0o644), "script_not_executable"),
        (lambda path: path.write_bytes(template().replace(b"\n", b"\r\n")), "script_broken"),
    ],
)
def test_a_damaged_script_that_install_mends(clinic, damage, code):
    clinic.install()
    damage(clinic.root / SCRIPT)
    assert SCRIPT in clinic.only(code)
    clinic.install()
    assert clinic.codes() == []


@pytest.mark.parametrize("text", ["#!/bin/sh\ntouch ran\n", "#!/bin/sh\n# oracle-hook\ntouch ran\nif\n"])
def test_a_script_that_cannot_be_ours_is_not_run(clinic, text):
    clinic.install()
    clinic.project.write(SCRIPT, text)
    assert "Delete it" in clinic.only("script_broken")
    assert not (clinic.root / "ran").exists()


def test_servos_script_is_outdated_and_is_not_run(clinic, monkeypatch):
    clinic.install()
    old = clinic.project.write(SCRIPT, "#!/bin/sh\ntouch ran\n").read_bytes()
    monkeypatch.setattr(script_module, "SERVO_VERSIONS", (fingerprint(old),))
    assert "oracle-hook install" in clinic.only("script_outdated")
    assert not (clinic.root / "ran").exists()


def test_a_tool_that_is_only_on_the_users_own_path(clinic):
    """As for a teammate who has cloned the project, and never run `install`."""
    clinic.install()
    Path(data_dir(), "location").unlink()
    assert "PATH=/usr/bin:/bin" in clinic.only("tool_missing")
    clinic.install()
    assert clinic.codes() == []


def test_a_tool_that_has_moved(clinic, home):
    clinic.install("--scope", "user")
    clinic.edit_entry(home / ".claude/settings.json", command="/gone/oracle-hook")
    assert "`oracle-hook install --scope user --apply`" in clinic.only("tool_missing")
