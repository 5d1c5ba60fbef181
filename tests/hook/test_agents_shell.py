"""Checks get the variables of the agent's shell. tests/e2e compares them with the real hosts'."""

import pytest

from oracle_hook.hook import steps
from tests.support.host import HostSession


@pytest.fixture
def stop_with(project, home):
    def stop(check, env=None, **files):
        project.configure(check)
        project.commit()
        folder = home / ".claude/session-env/session-1"
        folder.mkdir(parents=True)
        for name, text in files.items():
            (folder / f"{name.replace('_', '-hook-')}.sh").write_text(text)
        session = HostSession(project)
        session.prompt()
        project.write("app.py", "x = 1\n")
        return session.stop(env=env)

    return stop


def test_the_files_are_loaded_in_claudes_order(stop_with):
    names = ("sessionstart_2", "sessionstart_10", "cwdchanged_0", "filechanged_0")
    files = {name: f"echo noise; no-such-program; export ORDER=${{ORDER}}{index}" for index, name in enumerate(names)}
    assert stop_with('test "$ORDER" = 0123', **files).silent


def test_secrets_stay_out_under_any_name(stop_with):
    text = "export ALIAS=$ANTHROPIC_API_KEY OPENAI_API_KEY=hush"
    assert stop_with("! env | grep hush", {"ANTHROPIC_API_KEY": "hush"}, sessionstart_0=text).silent


def test_they_do_not_steer_the_hook_itself(stop_with):
    assert stop_with("cat no-such-file", sessionstart_0="export PATH=/nowhere GIT_DIR=/nowhere HOME=/nowhere").block


@pytest.mark.parametrize("text", ["exit 0", "set -e; false", pytest.param("sleep 30", marks=pytest.mark.slow)])
def test_a_file_that_does_not_load_gets_a_notice(stop_with, monkeypatch, text):
    monkeypatch.setattr(steps, "_SHELL_SECONDS", 1)
    answer = stop_with("false", sessionstart_0=text)
    assert answer.block is None and "sessionstart-hook-0.sh, which did not load" in answer.notice
