import json
import os
from pathlib import Path

import pytest

from oracle_hook.assets import asset
from oracle_hook.store.records import project_dir
from tests.support.host import InstalledSession, stable
from tests.support.programs import REPOSITORY
from tests.support.project import assert_refused, assert_valid

pytestmark = pytest.mark.slow


def test_a_new_install_is_healthy_and_says_that_it_has_never_fired(clinic, snapshot):
    clinic.run("check")
    clinic.install()
    done = clinic.project.tool("doctor")
    assert (done.returncode, done.stderr) == (0, "")
    assert stable(done.stdout, clinic.project) == snapshot


def test_each_finding_comes_with_its_fix(clinic, snapshot):
    clinic.install("--timeout", "20")
    clinic.install("--host", "codex")
    clinic.run("pause")
    clinic.edit(".claude/settings.local.json", {"disableAllHooks": True})
    done = clinic.run("doctor")
    assert done.returncode == 1
    assert stable(done.stdout, clinic.project) == snapshot


def test_a_hook_that_has_not_fired_in_a_day_is_a_finding_until_a_real_stop(clinic):
    clinic.install()
    os.utime(clinic.root / ".claude/settings.json", (0, 0))
    for _ in range(2):  # the doctor's own stop does not count
        assert "never fired" in clinic.only("never_fired")
    session = InstalledSession(clinic.project)
    session.prompt()
    session.stop()
    report = clinic.report()
    [decision] = json.loads(clinic.run("log", "--json").stdout)["entries"]
    assert (report["status"], report["last_fired"]) == ("healthy", {"claude": decision["time"]})
    assert "Last fired in Claude Code on 20" in clinic.run("doctor").stdout


def test_not_installed_anywhere(clinic):
    assert "oracle-hook install" in clinic.only("not_installed")


def test_an_invalid_config(clinic):
    clinic.install()
    clinic.project.write(".servo/oracle.toml", "[check]\nname = tests")
    assert "not valid TOML" in clinic.only("config_invalid")


@pytest.mark.parametrize(("name", "value"), [("ORACLE_HOOK_OFF", "1"), ("ORACLE_HOOK_DRIVER", "loop")])
def test_a_variable_that_switches_it_off(clinic, monkeypatch, name, value):
    clinic.install()
    monkeypatch.setenv(name, value)
    assert name in clinic.only("switched_off")


def test_a_data_folder_that_cannot_be_written(clinic):
    clinic.install()
    Path(project_dir(clinic.root)).rename(clinic.root / "moved")
    Path(project_dir(clinic.root)).write_text("in the way")
    assert "ORACLE_HOOK_DATA_DIR" in clinic.only("state_unwritable")


def test_refusals(project):
    assert_refused(project.tool("doctor"), "manifest_missing")
    done = project.tool("doctor", "nowhere", "--json")
    assert (done.returncode, assert_valid("doctor", json.loads(done.stdout))["reason"]) == (2, "target_missing")


def test_the_manual_has_every_code():
    schema = json.loads(asset("schemas/doctor.schema.json").read_text())
    manual = (REPOSITORY / "docs/doctor.md").read_text()
    assert [
        code for code in schema["$defs"]["finding"]["properties"]["code"]["enum"] if f"`{code}`" not in manual
    ] == []
