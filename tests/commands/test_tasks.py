import os
import subprocess

import pytest

from oracle_hook.commands import tasks
from oracle_hook.commands.resolve import Resolver, StepContext
from oracle_hook.folder import Folder
from tests.commands.task_samples import SAMPLES, link_package
from tests.support.programs import REPOSITORY, use_toolchain

SAY = '#!/bin/sh\necho "$(pwd -P)|$MODE|$*" >> "$SAID"\n[ "$1" != bad ]\n'
OFFLINE = {
    "TURBO_TELEMETRY_DISABLED": "1",
    "TURBO_NO_UPDATE_NOTIFIER": "1",
    "MISE_OFFLINE": "1",
    "PDM_CHECK_UPDATE": "false",
    "DENO_NO_UPDATE_CHECK": "1",
}


def resolve(root, command, files, **options):
    for name, text in {"web/.keep": "", **files}.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(text if isinstance(text, bytes) else text.encode())
        (root / name).chmod(0o755)
    resolver = Resolver(Folder(root), into_packages=True, **options)
    resolver.follow(command, StepContext())
    return resolver


def programs(resolver):
    return [" ".join(step.words) for step in resolver.steps if step.does_work]


def test_every_runner_has_a_sample():
    """A sample has a task `test`. rake leaves that one to the test runners, and GrumPHP's tasks are built in."""
    assert {runner.words[0] for runner in tasks.task_runners()} - SAMPLES.keys() == {"rake", "grumphp"}


@pytest.mark.toolchain
@pytest.mark.parametrize("name", SAMPLES)
def test_the_steps_are_those_that_the_real_program_runs(tmp_path, monkeypatch, name):
    sample, root, said = SAMPLES[name], tmp_path / "shop", tmp_path / "said"
    if sample.toolchain:
        use_toolchain(monkeypatch, sample.toolchain)
    resolve(tmp_path / "bin", "", {"say": SAY})
    path = f"{tmp_path / 'bin'}:{os.environ['PATH']}:{REPOSITORY / 'tests/tools/.venv/bin'}"
    if name in ("turbo", "nx"):
        link_package(root, name)
        path += f":{root / 'node_modules/.bin'}"
    own = dict(tasks.task_runner(sample.commands[0].split()[0]).env)
    env = os.environ | OFFLINE | own | {"PATH": path, "SAID": str(said), "MISE_TRUSTED_CONFIG_PATHS": str(root)}
    for command in sample.commands:
        steps = [step for step in resolve(root, command, sample.files).steps if step.words[0] == "say"]
        said.write_text("")
        done = subprocess.run(command, shell=True, cwd=root, env=env, capture_output=True, text=True, timeout=60)
        expected = [f"{root / s.context.cwd}|{s.context.env.get('MODE', '')}|{' '.join(s.words[1:])}" for s in steps]
        assert steps and said.read_text().splitlines() == expected, f"{command}\n{done.stderr}"
        fails = any("bad" in step.words and not step.context.is_ignored for step in steps)
        assert bool(done.returncode) == fails, f"{command}\n{done.stderr}"


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    "save", [lambda text: "\ufeff" + text.replace("\n", "\r\n"), lambda text: text.encode("utf-16")]
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, name, save):
    sample = SAMPLES[name]
    clean = resolve(tmp_path, sample.commands[0], sample.files).steps
    assert any(step.words[:2] == ("say", "unit") for step in clean)
    assert (
        resolve(tmp_path, sample.commands[0], {path: save(text) for path, text in sample.files.items()}).steps == clean
    )


@pytest.mark.parametrize("name", SAMPLES)
def test_a_file_that_is_cut_anywhere_gives_steps_or_counts_as_unread(tmp_path, name):
    sample = SAMPLES[name]
    path, text = next(iter(sample.files.items()))
    resolve(tmp_path, "", sample.files)
    for end in range(0, len(text), 17):
        for damaged in (text[:end], text[:end] + text[end + 9 :]):
            resolver = resolve(tmp_path, sample.commands[0], {path: damaged})
            assert resolver.steps or resolver.plans


@pytest.mark.parametrize(
    ("command", "path", "text"),
    [
        ("just test", "justfile", "test:\n  say\nx := (\n"),
        ("just test", "justfile", "test:\n  say {{x}}\nx := " + "(" * 5000 + "'a'" + ")" * 5000),
        ("task test", "Taskfile.yml", "tasks: ["),
        ("task test", "Taskfile.yml", "tasks: {test: [task: test]}"),
        ("task test", "Taskfile.yml", "tasks: {test: say}\n" + "#" * 300_000),
        ("task test", "Taskfile.yml", "tasks: !!python/object/apply:os.system [touch made]"),
        ("mise run test", "mise.toml", "[tasks"),
        ("nox", "noxfile.py", "def ("),
        ("composer test", "composer.json", '{"scripts": {"test": ["@test", "@test"]}}'),
    ],
    ids=range(9),
)
def test_a_task_that_cannot_be_read_stays_a_step(tmp_path, command, path, text):
    resolver = resolve(tmp_path, command, {path: text})
    assert (programs(resolver), resolver.unread) == ([command], {path})


@pytest.mark.parametrize("command", ["just --list", "just -n test", "just other", "uv run pytest just", "echo just"])
def test_a_command_that_runs_no_recipe_is_not_looked_into(tmp_path, command):
    assert not resolve(tmp_path, command, {"justfile": "test:\n  say\n"}).plans


@pytest.mark.parametrize("command", ["uv run --group dev just test", "mise exec -- just test", "env A=1 just"])
def test_a_runner_is_found_behind_a_launcher(tmp_path, command):
    assert programs(resolve(tmp_path, command, {"justfile": "test:\n  say\n"})) == ["say"]


def test_a_runner_with_environments_of_its_own_stays_a_step(tmp_path):
    files = SAMPLES["tox"].files
    assert programs(resolve(tmp_path, "tox -e lint", files)) == ["say bad", "say lint *", "tox -e lint"]
    assert programs(resolve(tmp_path, "tox -e lint", files, into_tox=False)) == ["tox -e lint"]


@pytest.mark.parametrize(
    ("command", "files"),
    [
        ("just test", {"justfile": "x := `touch made`\ntest:\n  say {{x}}\n"}),
        ("task test", {"Taskfile.yml": "vars: {X: {sh: touch made}}\ntasks: {test: 'say {{.X}}'}"}),
        ("nox", {"noxfile.py": "x = open('made', 'w')\n@nox.session\ndef test(s):\n  s.run('say', x)\n"}),
    ],
)
def test_what_only_a_run_could_tell_is_unknown(tmp_path, monkeypatch, command, files):
    monkeypatch.chdir(tmp_path)
    resolver = resolve(tmp_path, command, files)
    assert (programs(resolver)[0], resolver.partly_read) == ("say $UNKNOWN", set(files))
    assert not resolver.sure_steps() and not (tmp_path / "made").exists()


@pytest.mark.parametrize(("extra", "is_sure"), [("", True), ("sources: ['*']", False), ("status: [x]", False)])
def test_a_task_that_may_be_up_to_date_is_not_sure_to_run(tmp_path, extra, is_sure):
    resolver = resolve(tmp_path, "task test", {"Taskfile.yml": f"tasks:\n  test:\n    cmd: say\n    {extra}\n"})
    assert bool(resolver.sure_steps()) == is_sure


PDM = {"pyproject.toml": "[tool.pdm.scripts]\nmypy = 'mypy src'\nbuild = 'a'\n"}
CATCH_ALL = {"Makefile": ".PHONY: all\nall: vet a.txt\n%:\n\tbuild $*\n"}
MOVES = "BIN := $(CURDIR)/bin\nall:\n\t(cd a/b && $(BIN)/x) && $(BIN)/y && cd $(PWD)/web; z $(shell pwd)\n"
MANY = " ".join(f"t{number}" for number in range(50))


@pytest.mark.parametrize(
    ("command", "files", "expected"),
    [
        ("pdm mypy -v", PDM, ["mypy src -v"]),
        ("pdm build", PDM, ["pdm build"]),
        ("hatch test --python 3.12 -c", {"pyproject.toml": ""}, ["pytest tests", "hatch test --python 3.12 -c"]),
        (
            "hatch test a.py",
            {"hatch.toml": "[envs.hatch-test]\nextra-args = ['-v']\n"},
            ["pytest -v a.py", "hatch test a.py"],
        ),
        ("make lint all", CATCH_ALL, ["build lint", "build vet"]),
        ("make lint", {"Makefile": "%:\n\tbuild\n"}, ["make lint"]),
        ("make", {"Makefile": MOVES}, ["../../bin/x", "./bin/y", "z .."]),
        ("make", {"Makefile": ".ONESHELL:\nall:\n\tcd web\n\t@a $(PWD)\n"}, ["a .."]),
        ("make t49", {"Makefile": f"{MANY}:\n\tbuild $@\n"}, ["build t49"]),
        ("make", {"Makefile": "a: a.o b.o\n\tlink\na.o:\n\t$(CC) -c a.c\nb.o:\n\tfetch\n"}, ["fetch", "link"]),
        ("just a", {"justfile": "F := `find src -printf '%P '`\na:\n  lint {{F}}\n"}, ["lint", "find src"]),
        (
            "task a",
            {"Taskfile.yml": "tasks: {a: {vars: {F: {sh: go list all}}, cmd: 'b {{.F}}'}}"},
            ["b", "go list all"],
        ),
    ],
)
def test_what_a_task_leads_to(tmp_path, command, files, expected):
    assert programs(resolve(tmp_path, command, files)) == expected
