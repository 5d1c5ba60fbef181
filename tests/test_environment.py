"""The suite keeps away from the settings of whoever runs it."""

import os
import subprocess
import sys

import pytest

from tests.support.programs import REPOSITORY

PLACES_OF_SETTINGS = ("HOME", "CLAUDE_CONFIG_DIR", "CODEX_HOME", "GEMINI_CLI_HOME", "COPILOT_HOME", "XDG_DATA_HOME")


def test_a_user_install_goes_to_the_scratch_home(project, home):
    project.configure("true")
    for host in ("claude", "codex", "gemini", "copilot"):
        done = project.tool("install", "--scope", "user", "--apply", "--host", host)
        assert done.returncode == 0, done
        assert list((home / f".{host}").rglob("*.json"))
    assert "A_VARIABLE_OF_SOME_NEW_HOST" not in os.environ


@pytest.mark.usefixtures("with_xdist")
def test_nothing_is_written_where_the_developers_variables_point(tmp_path):
    outside = tmp_path / "outside"
    outside.mkdir()
    variables = dict.fromkeys([*PLACES_OF_SETTINGS, "A_VARIABLE_OF_SOME_NEW_HOST"], str(outside))
    test = f"{__file__}::{test_a_user_install_goes_to_the_scratch_home.__name__}"
    argv = [sys.executable, "-m", "pytest", "-p", "no:cacheprovider", "--basetemp", tmp_path / "inner", test]
    done = subprocess.run(argv, cwd=REPOSITORY, env=os.environ | variables, capture_output=True, text=True)
    assert "1 passed" in done.stdout, done.stdout + done.stderr
    assert list(outside.iterdir()) == []
