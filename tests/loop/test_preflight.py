import os
import shutil
from datetime import UTC, datetime

import pytest

from tests.support.stand_in import reply


def test_a_target_that_is_not_set_up(loop, red, tmp_path):
    loop(target=tmp_path / "absent").ended("target_missing", 2)
    loop(target=red.root / "calc.py").ended("target_not_directory", 2)
    red.write(".servo/oracle.toml", "[")
    loop().ended("config_invalid", 2)
    os.remove(red.root / ".servo/oracle.toml")
    loop().ended("manifest_missing", 2)
    red.write(".servo/install.json", "{}")
    loop().ended("oracle_missing", 2)
    assert not (red.root / ".servo/runs").exists()


def test_a_dirty_tree_is_refused_by_name(loop, agent, red):
    agent.will(reply(shell="touch fixed"))
    red.write("calc.py", "edited")
    red.write("untracked.py")
    refusal = loop().ended("dirty_tree", 2).stderr
    assert "calc.py" in refusal and "untracked.py" not in refusal
    loop("--background", driver="auto").ended("dirty_tree", 2)
    assert agent.calls == []
    loop("--allow-dirty").ended("oracle_passed")
    shutil.rmtree(red.root / ".git")
    loop().ended("oracle_passed")


def test_run_ids_that_are_all_taken(loop, red, monkeypatch):
    class Stuck:
        now = staticmethod(lambda zone: datetime(2030, 1, 1, tzinfo=UTC))

    monkeypatch.setattr("oracle_hook.loop.state.datetime", Stuck)
    monkeypatch.setattr("os.urandom", bytes)
    (red.root / ".servo/runs/20300101T000000-0000").mkdir(parents=True)
    assert "20300101T000000-0000" in loop().ended("run_id_collision", 2).stderr


def test_a_runs_folder_that_cannot_be_written(loop, red):
    red.write(".servo/runs")
    loop().ended("state_unwritable", 2)


@pytest.mark.parametrize(
    "flags",
    [
        ["--prompt", " "],
        ["--max-iterations", "0"],
        ["--cost-ceiling", "nan"],
        ["--cost-ceiling=-1"],
        ["--context-fill-threshold", "75"],
        ["--resume-anyway"],
        ["--background"],
        ["--background", "--require-pass", "--driver", "goal"],
        ["--max-tokens", "5", "--driver", "goal"],
        ["--host", "codex", "--cost-ceiling", "1"],
        ["--allow-tool=--dangerously-skip-permissions"],
    ],
    ids=" ".join,
)
def test_a_wrong_command_line_gets_one_sentence(loop, agent, flags):
    run = loop(*flags)
    assert (run.exit_code, run.summary["reason"], len(run.stderr.splitlines()), agent.calls) == (2, "usage", 1, [])


@pytest.mark.parametrize("variable", ["SERVO_CLAUDE_TIMEOUT", "SERVO_GATE_TIMEOUT"])
def test_a_wrong_time_limit_is_refused_before_a_run_starts(loop, monkeypatch, variable):
    monkeypatch.setenv(variable, "soon")
    run = loop("--require-pass")
    assert run.exit_code == 2 and variable in run.stderr
