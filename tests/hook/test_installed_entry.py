"""The settings entry and the script together: whatever happens to them, they exit 0 and never block wrongly."""

import shutil
import sys
from pathlib import Path

import pytest

from oracle_hook.install.entries import SCRIPT
from oracle_hook.store.records import data_dir
from tests.hook.conftest import runs
from tests.support.host import InstalledSession
from tests.support.project import TOOL, Project

BARE = {"PATH": "/usr/bin:/bin"}


@pytest.fixture
def installed(red):
    assert red.tool("install").returncode == 0
    return InstalledSession(red)


def forget_location():
    Path(data_dir(), "location").unlink()


@pytest.mark.slow
def test_a_bare_path_finds_the_recorded_tool_and_project_modules_cannot_shadow_ours(red, installed):
    for name in ("json", "tomllib", "oracle_hook"):
        red.write(f"{name}.py", "raise SystemExit(2)")
    assert installed.stop(env=BARE | {"PYTHONPATH": str(red.root)}).block


@pytest.mark.slow
def test_the_order_in_which_the_tool_is_found(red, installed, snapshot):
    other = red.write(".git/other", """#!/bin/sh\necho '{"systemMessage": "the other one"}'\n""", executable=True)
    assert installed.stop(env={"ORACLE_HOOK_BIN": str(other)}).notice == "the other one"
    assert installed.stop(env={"ORACLE_HOOK_BIN": "/gone"}).block
    forget_location()
    assert installed.stop(env={"PATH": f"{Path(TOOL).parent}:/usr/bin:/bin"}).block
    assert installed.stop(env=BARE).notice == snapshot
    assert installed.prompt(env=BARE).silent


def test_a_tool_that_was_removed_or_crashes(red, installed, snapshot):
    Path(data_dir(), "location").write_text(f"1\n{sys.executable}\n/gone/launch.py\n")
    assert "was not found" in installed.stop(env=BARE).notice
    crashing = red.write(".git/crashing", "#!/bin/sh\necho usage >&2; exit 2\n", executable=True)
    assert installed.stop(env={"ORACLE_HOOK_BIN": str(crashing)}).notice == snapshot
    assert installed.prompt(env={"ORACLE_HOOK_BIN": str(crashing)}).silent


@pytest.mark.parametrize(
    "script", [None, b"#!/bin/sh\nif turn-start (\n", b"#!/bin/sh\r\n# turn-start\r\n", b"exit 2 # turn-start"]
)
def test_a_missing_or_broken_script(red, installed, script, snapshot):
    (red.root / SCRIPT).unlink() if script is None else red.write(SCRIPT, script)
    assert installed.prompt().silent
    assert installed.stop().document == {"systemMessage": snapshot}
    assert installed.stop(env={"ORACLE_HOOK_OFF": "1"}).silent


@pytest.mark.slow
def test_a_script_that_lost_its_executable_bit_still_works(red, installed):
    (red.root / SCRIPT).chmod(0o644)
    assert installed.stop().block


def test_a_script_that_knows_only_stop_never_sees_a_prompt(red, installed):
    red.write(SCRIPT, """#!/bin/sh\necho '{"decision": "block", "reason": "mine"}'\n""")
    assert installed.prompt().silent
    assert installed.stop().block == "mine"


def test_a_bad_payload_or_an_unknown_flag_is_silent(red, installed):
    assert installed.stop(hook_event_name="SubagentStop").silent
    red.write(installed.settings, red.read(installed.settings).replace("--host claude", "--from-the-future"))
    assert installed.prompt().silent and installed.stop().silent
    assert runs(red) == 0


@pytest.mark.slow
def test_a_session_started_in_a_subfolder(red, installed):
    sub = red.write("a/b/file").parent
    assert installed.stop(cwd=str(sub), env={"CLAUDE_PROJECT_DIR": str(sub)}).block


@pytest.mark.slow
def test_a_fresh_clone_at_an_awkward_path(red, installed, tmp_path):
    red.commit()
    clone = tmp_path / 'it\'s $HOME `here` "é" *'
    red.git("clone", "-q", ".", str(clone))
    shutil.rmtree(red.root)
    assert "expected 3, got 4" in InstalledSession(Project(clone)).stop(env=BARE).block
