import os
import socket
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

import oracle_hook
from oracle_hook.errors import Refusal
from oracle_hook.evidence.model import Where
from oracle_hook.runners.base import Launch
from oracle_hook.runners.pytest.records import PluginPreparation
from oracle_hook.sandbox.recipe import Recipe, RecipeLimits
from oracle_hook.store.records import data_dir
from tests.support.isolated import run_recipe
from tests.support.programs import system_program

pytestmark = pytest.mark.slow


@pytest.fixture
def isolated(tmp_path):
    system_program("bwrap")
    (tmp_path / "copy").mkdir()
    return lambda script, **more: run_recipe(
        Recipe("bubblewrap", ["/bin/bash", "-c", script], **more), tmp_path / "copy"
    )


def outside(script):
    return subprocess.run(["/bin/bash", "-c", script], capture_output=True, text=True)


def test_planted_secrets_cannot_be_seen(isolated, home, tmp_path, monkeypatch):
    monkeypatch.setenv("PLANTED", "secret-variable")
    (home / "token").write_text("secret-at-home")
    (tmp_path / "beside").write_text("secret-beside")
    script = f"env; cat '{home}/token' '{tmp_path}/beside'"
    assert outside(script).stdout.count("secret-") == 3
    seen = isolated(f"{script}; cat /proc/[0-9]*/environ", env={"DECLARED": "a $b"}).output_end
    assert "secret-" not in seen and "DECLARED=a $b" in seen
    no_serving = ("PLAYWRIGHT_HTML_OPEN", "PW_TEST_HTML_REPORT_OPEN")  # the gate sets these for every check
    with closing(PluginPreparation(Launch("pytest", Where(tmp_path, tmp_path), {}))) as probe:
        assert set(isolated("compgen -e").output_end.split()) <= {"PWD", "SHLVL", "OLDPWD", *probe.env, *no_serving}


def test_the_gate_shows_only_a_folder_of_its_own_which_then_goes(isolated):
    package = Path(oracle_hook.__file__).parent
    done = isolated(f'echo "$PYTHONPATH"; test ! -e {package} && test -d "${{PYTHONPATH%%:*}}"')
    folder, *inside = done.output_end.strip().split(":")
    assert done.has_passed and all(path.startswith(f"{folder}/") for path in inside) and not os.path.exists(folder)


def test_links_and_pipes_that_the_command_leaves_are_not_read_outside(isolated, tmp_path):
    records = '["session", "/"]\n["start", "planted"]\n'
    (tmp_path / "beside").write_text(records)
    go = 'cd "$ORACLE_HOOK_PYTEST/runs"'
    assert not isolated(f"{go} && printf '{records}' > file").has_passed
    assert isolated(f"{go} && ln -s '{tmp_path}/beside' link && mkfifo pipe && mkdir -p {'d/' * 1500}").has_passed


def test_a_loopback_server_outside_cannot_be_reached(isolated):
    with socket.create_server(("127.0.0.1", 0)) as server:
        script = f"echo hello > /dev/tcp/127.0.0.1/{server.getsockname()[1]}"
        assert "Connection refused" in isolated(script).output_end
        assert outside(script).returncode == 0


def test_only_the_copy_and_a_private_tmp_can_be_written(isolated, tmp_path):
    shown = tmp_path / "tools"
    shown.mkdir()
    (shown / "tool").write_text("declared")
    done = isolated(f"cat '{shown}/tool' && touch made /tmp/made >/dev/null", read_only=[str(shown)])
    assert done.has_passed and done.output_end == "declared" and (tmp_path / "copy/made").exists()
    done = isolated(
        f"touch '{shown}/made'; for f in / /usr /dev; do test -w $f && echo $f; done", read_only=[str(shown)]
    )
    assert done.output_end.strip().endswith("Read-only file system")


def test_the_time_limit_ends_everything_that_it_started(isolated):
    name = f"sleeper-{os.urandom(4).hex()}"
    script = f"trap 'exit 0' TERM; setsid bash -c 'exec -a {name} sleep 60' & echo started; wait"
    done = isolated(script, limits=RecipeLimits(seconds=1))
    assert not done.has_passed and "limit of 1 s" in done.failures[-1].message and "started" in done.output_end
    assert name not in outside("ps -eo args").stdout


@pytest.mark.parametrize("script", ["dd if=/dev/zero of=/dev/null bs=48M count=1", "head -c 48M /dev/zero > /tmp/big"])
def test_the_memory_limit(isolated, script):
    assert isolated(script, limits=RecipeLimits(memory_mb=96)).has_passed
    done = isolated(script, limits=RecipeLimits(memory_mb=32))
    assert not done.has_passed and "`limits.memory_mb`" in done.failures[-1].message


def test_a_variable_too_long_for_the_system_is_the_recipes_fault(isolated):
    with pytest.raises(Refusal, match="`env` is too long"):
        isolated("true", env={"LONG": "x" * 3_000_000})


def test_the_output_limit_fails_a_command_that_would_pass(isolated):
    limits = RecipeLimits(output_mb=0.25)
    assert isolated("yes | head -c 262144", limits=limits).has_passed
    for script in ("yes | head -c 262145", "yes"):
        done = isolated(script, limits=limits)
        assert not done.has_passed and "0.25 MiB of output" in done.limit_met


def test_the_home_folder_and_the_key_are_never_shown(isolated, home, monkeypatch):
    Path(data_dir()).mkdir(parents=True)
    for folder in (str(home), data_dir()):
        with pytest.raises(Refusal, match="would expose"):
            isolated("true", read_only=[folder])
    monkeypatch.setenv("ORACLE_HOOK_DATA_DIR", "/usr/local/var/oracle-hook")
    with pytest.raises(Refusal, match="system folder"):
        isolated("true")


@pytest.mark.parametrize("program", [None, "echo 'bwrap: No permissions to create new namespace' >&2; exit 1"])
def test_without_a_working_back_end_nothing_runs(isolated, tmp_path, monkeypatch, program):
    if program:
        (tmp_path / "bwrap").write_text(f"#!/bin/sh\n{program}\n")
        (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(Refusal) as refused:
        isolated(": > ran")
    assert refused.value.reason == "backend_missing" and not (tmp_path / "copy/ran").exists()
