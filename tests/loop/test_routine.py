"""`--emit-routine-prompt`, and the gate that it leaves in the project."""

import json
import os
import subprocess
import sys
import zipfile

import pytest

from oracle_hook.assets import PACKAGE
from oracle_hook.loop.vendor import PORTABLE_COMMAND, VENDORED_FILES, VENDORED_GATE
from tests.support.loops import FALSE_PASS, FIXED, PYTEST, make_red
from tests.support.project import Project, assert_valid


def emit(project, task="Fix it."):
    done = project.tool("loop", "--emit-routine-prompt", "--prompt", task)
    assert done.returncode == 0, done
    return done.stdout


def clone_of(project, tmp_path):
    project.commit()
    project.git("clone", "-q", ".", str(tmp_path / "clone"))
    return Project(tmp_path / "clone")


def run_gate(project):
    argv = [os.path.realpath(sys.executable), "-I", "-S", *PORTABLE_COMMAND.split()[1:]]
    done = subprocess.run(argv, cwd=project.root, capture_output=True, text=True)
    answer, sentinel = done.stdout.splitlines()
    assert json.loads(answer)["exit_code"] == done.returncode
    return assert_valid("check-result", json.loads(answer)), sentinel


@pytest.mark.slow
def test_the_gate_runs_in_a_fresh_clone_with_a_bare_python(project, agent, tmp_path):
    prompt = emit(make_red(project, {"name": "tests", "run": PYTEST, "paths": ["*.py"], "retries": 1}))
    assert prompt.startswith("/goal ") and "Fix it." in prompt and PORTABLE_COMMAND in prompt
    assert agent.calls == [] and str(tmp_path) not in prompt
    assert not any(bytes(tmp_path) in (project.root / path).read_bytes() for path in VENDORED_FILES)
    clone = clone_of(project, tmp_path)
    answer, sentinel = run_gate(clone)
    [failure] = answer["checks"][0]["failures"]
    assert (failure["id"], failure["line"]) == ("test_calc.py::test_add", 5) and "exit=1 status=fail" in sentinel
    clone.write("calc.py", FIXED)
    assert run_gate(clone)[1] == FALSE_PASS
    assert clone.git("status", "--porcelain") == " M calc.py\n"


@pytest.mark.slow
def test_the_gate_runs_a_servo_oracle_and_refuses_a_bad_config(project):
    project.make_servo("echo 'oracle: composite=0.9 threshold=0.5'")
    emit(project)
    assert run_gate(project)[0]["composite"] == 0.9
    project.write(".servo/oracle.toml", "schema_version = 1\nthreshold = 'high'")
    assert run_gate(project)[0]["reason"] == "config_invalid"


def test_the_zipapp_is_the_same_each_time_and_holds_whole_packages(red):
    emit(red)
    zipapp = red.root / VENDORED_FILES[1]
    first = zipapp.read_bytes()
    zipapp.unlink()
    emit(red)
    assert zipapp.read_bytes() == first
    with zipfile.ZipFile(zipapp) as archive:
        assert {each.date_time for each in archive.infolist()} == {(1980, 1, 1, 0, 0, 0)}
        names = {name.removeprefix("oracle_hook/") for name in archive.namelist()}
    packages = {name.split("/")[0] for name in names if "/" in name}
    assert "gate" in packages and packages.isdisjoint({"hook", "loop", "server"})
    for package in packages - {"cli"}:
        assert {str(path.relative_to(PACKAGE)) for path in (PACKAGE / package).rglob("*.py")} <= names


@pytest.mark.parametrize("damage", [None, lambda data: data[:999], lambda data: data.replace(b"def main", b"def mane")])
def test_a_missing_or_damaged_zipapp_is_no_verdict(red, damage):
    emit(red)
    zipapp = red.root / VENDORED_FILES[1]
    if damage:
        zipapp.write_bytes(damage(zipapp.read_bytes()))
    else:
        zipapp.unlink()
    done = subprocess.run([sys.executable, VENDORED_GATE], cwd=red.root, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "") and done.stderr.startswith("oracle-hook: gate.zipapp")


@pytest.mark.slow
def test_the_gate_upsets_no_linter(red):
    emit(red)
    for words in (["ruff", "check", "--select", "ALL"], ["ruff", "format", "--check"], ["mypy", "--strict"]):
        done = subprocess.run([*words, VENDORED_GATE], cwd=red.root, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout


def test_a_long_task_goes_into_a_file(red):
    task = "Fix it. " * 1100
    prompt = emit(red, task)
    path = VENDORED_GATE.replace("gate.py", "task.md")
    assert len(prompt) < 8000 and path in prompt and red.read(path) == task + "\n"


@pytest.mark.slow
def test_a_local_run_hides_its_copy_and_leaves_a_committed_one_alone(loop, agent, red):
    loop(driver="goal")
    assert red.git("status", "--porcelain") == ""
    emit(red)
    assert red.git("status", "--porcelain", "-uall") == "".join(f"?? {path}\n" for path in VENDORED_FILES)
    red.write(VENDORED_GATE, "# an older gate\n")
    red.commit()
    run = loop(driver="goal")
    assert red.git("status", "--porcelain") == ""
    assert f".servo/runs/{run.summary['run_id']}/gate.py" in agent.calls[-1]["prompt"]
