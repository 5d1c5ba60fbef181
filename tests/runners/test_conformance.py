"""What must hold of every runner, in each version that we test."""

import os
import subprocess
from dataclasses import dataclass, field, replace

import pytest

from oracle_hook.config.model import Check
from oracle_hook.gate.brief import rerun_command
from oracle_hook.results import Counts
from oracle_hook.runners import RUNNERS
from tests.support.agent import Agent
from tests.support.checks import run
from tests.support.programs import NODE_MODULES, newest_modules, npm_program, python_program, system_program

HOST_VARIABLES = dict.fromkeys(
    ("CLAUDECODE", "AI_AGENT", "CODEX_SANDBOX", "CODEX_THREAD_ID", "GEMINI_CLI", "CURSOR_AGENT", "OPENCODE"), "1"
)


@dataclass(frozen=True)
class Sample:
    """Two test files with one test each, of `one` and of `two`. A third function has no test."""

    runner: str
    command: str
    source: tuple[str, str]  # its path, and a text in which `one` gives 101 and `two` gives 202
    test: tuple[str, str]  # the same, with NAME and VALUE to fill in
    bail: str  # the options that stop it at the first failure
    no_tests: str  # those with which it passes on no test
    unwritten: str  # added to a test file, a test of code that does not exist
    coverage: dict[str, str] = field(default_factory=dict)  # settings with a threshold that only both tests reach
    files: dict[str, str] = field(default_factory=dict)
    is_newest: bool = False


PYTHON = ("calc.py", "def one():\n    return 101\ndef two():\n    return 202\n")
PYTEST = Sample(
    "pytest",
    "pytest -p no:schemathesis -p no:hypothesispytest -p no:cacheprovider",
    PYTHON,
    ("test_NAME.py", "import calc\ndef test_NAME():\n    assert calc.NAME() == VALUE\n"),
    "-x",
    "-k nothing || test $? = 5",
    "from calc import three\ndef test_three():\n    assert three() == 3\n",
    {"pytest.ini": "[pytest]\naddopts = --cov=calc --cov-fail-under=100\n"},
)
UNITTEST = Sample(
    "unittest",
    "python -B -m unittest",
    PYTHON,
    (
        "test_NAME.py",
        "import calc, unittest\nclass T(unittest.TestCase):\n"
        "    def test_NAME(self):\n        self.assertEqual(calc.NAME(), VALUE)\n",
    ),
    "-f",
    "-k nothing || test $? = 5",
    "    def test_three(self):\n        self.assertEqual(three(), 3)\nfrom calc import three\n",
)
COMMON_JS = ("calc.js", "exports.one = () => 101;\nexports.two = () => 202;\n")
JS_TEST = "describe('a suite', () => {\n  it('gives NAME (1+1)', () => {\n    %s;\n  });\n});\n"
REQUIRED = "const three = require('./three.js');\nit('three', () => {\n  three();\n});\n"
ASSERTING = "const calc = require('./calc.js');\n" + JS_TEST % "require('assert').strictEqual(calc.NAME(), VALUE)"
NODE = Sample(
    "node",
    "node --test",
    COMMON_JS,
    ("NAME.test.js", "const {describe, it} = require('node:test');\n" + ASSERTING),
    "",
    "--test-shard=3/3",
    REQUIRED,
)
MOCHA = Sample(
    "mocha", "mocha *.test.js", COMMON_JS, ("NAME.test.js", ASSERTING), "--bail", "-g nothing", "", is_newest=True
)
JEST = Sample(
    "jest",
    "jest -i",
    COMMON_JS,
    ("NAME.test.js", ASSERTING),
    "--bail",
    "--passWithNoTests nothing",
    REQUIRED,
    {"jest.config.json": '{"collectCoverage": true, "coverageThreshold": {"global": {"functions": 100}}}'},
    {"package.json": "{}"},
)
VITEST = Sample(
    "vitest",
    "vitest run --no-file-parallelism --no-cache",
    ("calc.js", "export const one = () => 101;\nexport const two = () => 202;\n"),
    (
        "NAME.test.js",
        "import {describe, it, expect} from 'vitest';\nimport * as calc from './calc.js';\n"
        + JS_TEST % "expect(calc.NAME()).toBe(VALUE)",
    ),
    "--bail 1",
    "--passWithNoTests nothing",
    "import {three} from './three.js';\nit('three', () => {\n  expect(three()).toBe(3);\n});\n",
)
VITEST_COVERAGE = "export default {test: {coverage: {enabled: true, thresholds: {functions: 100}}}}"
PROJECTS = replace(
    VITEST,
    test=("packages/NAME/a.test.js", VITEST.test[1].replace("./calc", "../../calc")),
    files={
        "vitest.workspace.mjs": "export default ['packages/*']",
        "vitest.config.mjs": "export default {test: {projects: ['packages/*']}}",
        "packages/one/package.json": '{"name": "@shop/first"}',
        "packages/two/package.json": '{"name": "second"}',
    },
)
GO = Sample(
    "go",
    "go test ./...",
    ("calc.go", "package m\nfunc one() int { return 101 }\nfunc two() int { return 202 }\n"),
    (
        "NAME_test.go",
        'package m\nimport "testing"\nfunc Test_NAME(t *testing.T) {\n\tif NAME() != VALUE { t.Fatal("no") }\n}\n',
    ),
    "-failfast",
    "-run nothing",
    'func TestThree(t *testing.T) {\n\tif three() != 3 { t.Fatal("no") }\n}\n',
    files={"go.mod": "module m\n"},
)
CARGO = Sample(
    "cargo",
    "cargo test --offline",
    ("src/lib.rs", "pub fn one() -> i32 { 101 }\npub fn two() -> i32 { 202 }\n"),
    ("tests/NAME.rs", "#[test]\nfn gives_NAME() { assert_eq!(m::NAME(), VALUE); }\n"),
    "",
    "nothing",
    "#[test]\nfn gives_three() { assert_eq!(m::three(), 3); }\n",
    files={"Cargo.toml": '[package]\nname = "m"\nversion = "0.1.0"\nedition = "2021"\n[lib]\ndoctest = false\n'},
)
SAMPLES = {
    **{sample.runner: sample for sample in (PYTEST, UNITTEST, NODE, MOCHA, JEST, VITEST, GO, CARGO)},
    "newest node": replace(NODE, is_newest=True),
    "newest jest": replace(JEST, is_newest=True),
    "newest vitest": replace(VITEST, is_newest=True, coverage={"vitest.config.mjs": VITEST_COVERAGE}),
    "vitest projects": PROJECTS,
    "newest vitest projects": replace(PROJECTS, is_newest=True),
}


def set_up(project, monkeypatch, name):
    sample = SAMPLES[name]
    program = sample.command.split()[0]
    if sample.is_newest:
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


@pytest.mark.slow
@pytest.mark.parametrize("name", SAMPLES)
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
@pytest.mark.parametrize("name", SAMPLES)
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
@pytest.mark.parametrize("name", [name for name in SAMPLES if "projects" not in name])
def test_a_pass_with_no_test_gets_a_notice(project, monkeypatch, name):
    sample, agent = set_up(project, monkeypatch, name), Agent(project)
    project.configure(f"{sample.command} {sample.no_tests}")
    project.commit()
    agent.prompt()
    agent.write(sample.source[0], sample.source[1].replace("101", "7"))
    answer = agent.stop()
    assert not answer.block and "`tests` ran no test" in answer.notice


@pytest.mark.slow
@pytest.mark.parametrize("name", [runner.name for runner in RUNNERS if SAMPLES[runner.name].unwritten])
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
