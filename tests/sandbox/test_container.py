"""Against a stand-in for the engine: these show what it is asked, not that it isolates."""

import pytest

from oracle_hook.errors import Refusal
from oracle_hook.sandbox.recipe import Recipe
from tests.support.isolated import run_recipe

IMAGE = "sha256:" + "1" * 64


@pytest.fixture(params=["docker", "podman"])
def contained(request, tmp_path, monkeypatch):
    def contained(info=":", image="""echo '["PATH=/bin"]'""", run=":", is_installed=True):
        if is_installed:
            cases = f"case $1 in info) {info};; image) {image};; run) {run};; esac"
            (tmp_path / request.param).write_text(f"#!/bin/sh\necho \"$*\" >> '{tmp_path}/calls'\n{cases}\n")
            (tmp_path / request.param).chmod(0o755)
        monkeypatch.setenv("PATH", str(tmp_path))
        recipe = Recipe(request.param, ["pytest", "-q"], {"PATH": "/bin"}, image=IMAGE)
        return run_recipe(recipe, tmp_path)

    return contained


def test_it_asks_for_isolation_never_pulls_and_cleans_up(contained, tmp_path):
    assert contained().has_passed
    *_, run, remove = map(str.split, (tmp_path / "calls").read_text().splitlines())
    assert {"--pull=never", "--network=none", "--read-only", "--cap-drop=ALL", "--memory=2048m"} <= set(run)
    assert run[-3:] == ["--entrypoint=pytest", IMAGE, "-q"]
    env = dict(word.removeprefix("--env=").split("=") for word in run if word.startswith("--env="))
    reports = env["ORACLE_HOOK_PYTEST"]
    assert env["PATH"] == "/bin" and "HOME" not in env and env["PYTHONPATH"].startswith(f"{reports}/")
    volumes = [word for word in run if word.startswith("--volume=")]
    assert volumes == [f"--volume={folder}:{folder}:Z" for folder in (tmp_path, reports)]
    assert remove[:2] == ["rm", "--force"] and f"--name={remove[-1]}" in run


@pytest.mark.parametrize(
    ("reason", "engine"),
    [
        ("backend_missing", {"is_installed": False}),
        ("backend_missing", {"info": "exit 1"}),
        ("backend_missing", {"run": "echo 'Error: crun: setrlimit: OCI permission denied' >&2; exit 126"}),
        ("image_missing", {"image": "exit 1"}),
        ("recipe_invalid", {"image": """echo '["PATH=/bin", "TOKEN=1"]'"""}),
        ("recipe_invalid", {"image": """echo '["PATH=/usr/bin"]'"""}),
    ],
)
def test_trouble_with_the_engine_or_image_is_a_refusal(contained, reason, engine):
    with pytest.raises(Refusal) as refused:
        contained(**engine)
    assert refused.value.reason == reason


def test_the_commands_own_exit_code_is_a_failure(contained):
    assert contained(run="echo 'sh: tool: not found'; exit 127").exit_code == 127
