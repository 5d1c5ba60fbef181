"""When `meta-judge.sh` is written, replaced, kept and removed."""

import hashlib

import pytest

from oracle_hook.install import script
from oracle_hook.install.entries import SCRIPT
from tests.install.helpers import succeeded

EDITED = script.template() + b"# mine\n"


def test_the_template_is_a_known_version():
    assert script.fingerprint(script.template()) in script.OUR_VERSIONS, "add it to OUR_VERSIONS in install/script.py"


def test_a_missing_script_is_written_again(project, cli):
    path = project.root / SCRIPT
    for _ in range(2):
        succeeded(cli("install"))
        assert (path.read_bytes(), path.stat().st_mode) == (script.template(), 0o100755)
        path.unlink()


@pytest.mark.parametrize("newline", [b"\n", b"\r\n"])
@pytest.mark.parametrize(
    "old",
    [
        script.template(),
        b"#!/bin/sh\nolder\n",
        b"#!/bin/sh\nrun ${SERVO_GATE_PY:-/opt/my servo/gate.py}\n",
        b'#!/bin/sh\nrun ${SERVO_GATE_PY:-"$CLAUDE_PROJECT_DIR"/skills/gate.py}\n',
    ],
    ids=["current", "older", "servo", "servo vendored"],
)
def test_an_unedited_script_is_replaced(project, cli, monkeypatch, old, newline):
    monkeypatch.setattr(script, "OUR_VERSIONS", [hashlib.sha256(b"#!/bin/sh\nolder\n").hexdigest()])
    servos = b"#!/bin/sh\nrun ${SERVO_GATE_PY:-__GATE_PY__}\n"
    monkeypatch.setattr(script, "SERVO_VERSIONS", [hashlib.sha256(servos).hexdigest()])
    path = project.write(SCRIPT, old.replace(b"\n", newline), executable=True)
    succeeded(cli("install"))
    assert path.read_bytes() == script.template()


@pytest.mark.parametrize("content", [script.template(), EDITED], ids=["unedited", "edited"])
def test_a_lost_exec_bit_is_restored(project, cli, content):
    path = project.write(SCRIPT, content)
    path.chmod(0o640)
    succeeded(cli("install"))
    assert (path.read_bytes(), path.stat().st_mode) == (content, 0o100750)


def test_an_edited_script_is_never_overwritten_or_purged(project, cli):
    path = project.write(SCRIPT, EDITED, executable=True)
    for words in (["install"], ["uninstall", "--purge"]):
        assert "it has been edited" in succeeded(cli(*words)).stdout
        assert path.read_bytes() == EDITED


def test_a_linked_script_is_left_alone(project, cli, tmp_path):
    (project.root / SCRIPT).parent.mkdir()
    (project.root / SCRIPT).symlink_to(tmp_path / "mine.sh")
    assert "broken link" in succeeded(cli("install")).stderr
    succeeded(cli("uninstall", "--purge"))
    assert (project.root / SCRIPT).is_symlink()
    assert not (tmp_path / "mine.sh").exists()


def test_purge_waits_for_the_last_scope(project, cli):
    succeeded(cli("install"))
    succeeded(cli("install", "--scope", "local"))
    assert "settings.local.json still uses it" in succeeded(cli("uninstall", "--purge")).stdout
    assert (project.root / SCRIPT).exists()
    succeeded(cli("uninstall", "--purge", "--scope", "local"))
    assert not (project.root / SCRIPT).exists()
