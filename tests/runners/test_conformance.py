"""What must hold of every runner, in each version that we test."""

import os
import pkgutil
import subprocess
from dataclasses import replace
from importlib import import_module

import pytest

from oracle_hook.config.model import Check
from oracle_hook.gate.brief import rerun_command
from oracle_hook.results import Counts
from oracle_hook.runners import RUNNERS
from tests.runners import samples
from tests.support.agent import Agent
from tests.support.checks import run
from tests.support.programs import NODE_MODULES, newest_modules, npm_program, python_program, system_program

HOST_VARIABLES = dict.fromkeys(
    ("CLAUDECODE", "AI_AGENT", "CODEX_SANDBOX", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "OPENCODE"), "1"
)
SAMPLES = {
    name: sample
    for module in pkgutil.iter_modules(samples.__path__)
    for name, sample in import_module(f"{samples.__name__}.{module.name}").SAMPLES.items()
}


def each_of(names):
    cases = [pytest.param(name, marks=[pytest.mark.toolchain] if SAMPLES[name].toolchain else []) for name in names]
    return pytest.mark.parametrize("name", cases)


def set_up(project, monkeypatch, name):
    sample = SAMPLES[name]
    program = sample.command.split()[0]
    if sample.toolchain:
        sample.toolchain(project, monkeypatch)
    elif sample.is_newest:
        modules, node = newest_modules()
        monkeypatch.setenv("PATH", f"{node}:{os.environ['PATH']}")
        (project.root / "node_modules").symlink_to(modules)
    elif program in ("jest", "vitest"):
        npm_program(program)
        (project.root / "node_modules").symlink_to(NODE_MODULES)
    elif program == "pytest":
        sample = replace(sample, command=sample.command.replace("pytest", python_program("pytest"), 1))
    else:
        system_program(program)
    project.write(".gitignore", "node_modules\ntarget\nCargo.lock\ncoverage\n.coverage\n__pycache__\n")
    for path, text in sample.files.items():
        project.write(path, text)
    for function, value in (("one", "101"), ("two", "202")):
        project.write(*(text.replace("NAME", function).replace("VALUE", value) for text in sample.test))
    write_source(project, sample)
    return sample


def write_source(project, sample, *broken):
    path, text = sample.source
    for value in broken:
        text = text.replace(value, "7")
    project.write(path, text)


def test_every_runner_has_a_sample():
    assert {sample.runner for sample in SAMPLES.values()} == {runner.name for runner in RUNNERS}


@pytest.mark.toolchain
@each_of(SAMPLES)
def test_a_run_reads_the_same_under_an_agent_and_no_failure_hides_another(project, monkeypatch, name):
    sample = set_up(project, monkeypatch, name)
    passed = run(project, sample.command, env=HOST_VARIABLES)
    assert (passed.status, passed.runner, passed.counts) == ("passed", sample.runner, Counts(2, 0, 0))
    write_source(project, sample, "101", "202")
    command = f"{sample.command} {sample.bail}"
    plain, hosted = run(project, command), run(project, command, env=HOST_VARIABLES)
    assert (plain.counts, plain.left_out is None or name == "mocha") == (Counts(0, 2, 0), True)
    assert {(each.id, each.file, each.line) for each in plain.failures} == {
        (each.id, each.file, each.line) for each in hosted.failures
    }
    assert all((project.root / each.file).is_file() for each in plain.failures)


@pytest.mark.slow
@each_of(SAMPLES)
def test_rerun_fails_before_the_fix_and_passes_after_it(project, monkeypatch, name):
    sample = set_up(project, monkeypatch, name)
    for path, text in sample.coverage.items():
        project.write(path, text)
    write_source(project, sample, "101")
    result = run(project, sample.command)
    command = rerun_command(Check("tests", sample.command), result, result.failures)
    assert "one" in command
    assert subprocess.run(command, shell=True, cwd=project.root, capture_output=True).returncode != 0, command
    write_source(project, sample)
    fixed = subprocess.run(command, shell=True, cwd=project.root, capture_output=True)
    assert fixed.returncode == 0, fixed


@pytest.mark.slow
@each_of([name for name in SAMPLES if "projects" not in name])
def test_a_pass_with_no_test_gets_a_notice(project, monkeypatch, name):
    sample, agent = set_up(project, monkeypatch, name), Agent(project)
    project.configure(f"{sample.command} {sample.no_tests}")
    project.commit()
    agent.prompt()
    agent.write(sample.source[0], sample.source[1].replace("101", "7"))
    answer = agent.stop()
    assert not answer.block and "`tests` ran no test" in answer.notice


@pytest.mark.slow
@each_of([runner.name for runner in RUNNERS if SAMPLES[runner.name].unwritten])
def test_a_requested_test_may_name_code_that_is_not_written_yet(project, monkeypatch, name):
    sample, agent = set_up(project, monkeypatch, name), Agent(project)
    project.configure(sample.command)
    project.commit()
    agent.prompt("Write a failing test first.")
    path = sample.test[0].replace("NAME", "one")
    agent.write(path, project.read(path) + sample.unwritten)
    answer = agent.stop()
    assert not answer.block and "Added as a failing test" in answer.notice
    assert "did not load, so the tests there" in answer.notice
