"""Today's tool offers all the commands, flags, exit codes, variables, routes and JSON keys that the release did."""

import json
import signal
import subprocess

import pytest

from tests.released import interface
from tests.released.scenes import CHECKOUT
from tests.support.host import stop_payload
from tests.support.loops import wait_until
from tests.support.programs import system_program
from tests.support.project import TOOL


@pytest.fixture
def assert_offered(release):
    def assert_offered(part, today):
        released = json.loads((release / "interface.json").read_text())[part]
        lost = sorted(set(released) - set(today))
        assert released and not lost, "No longer true:\n" + "\n".join(lost)

    return assert_offered


def test_commands_flags_and_choices(assert_offered):
    assert_offered("commands", interface.commands())


def test_schemas(assert_offered):
    assert_offered("schemas", interface.schemas(CHECKOUT))


def test_the_manual_names_every_variable(assert_offered):
    """test_variables.py tries them."""
    assert_offered("variables", interface.variables(CHECKOUT))


@pytest.mark.slow
@pytest.mark.parametrize("name", interface.COMMAND_LINES)
def test_exit_codes_and_answers(assert_offered, open_scene, name):
    if name == "workflow":
        system_program("bwrap")
    assert_offered(f"answers in {name}", interface.answers(open_scene(name), name))


@pytest.mark.slow
def test_routes(assert_offered, open_scene, agent):
    assert_offered("routes", interface.routes(open_scene("saved"), agent))


def test_the_handlers_take_their_flags_and_never_exit_2(open_scene):
    project = open_scene("workflow").project
    payload = json.dumps(stop_payload(project.root))
    flags = ["--host=codex", "--workspace", project.root, "--host-timeout", 60, "--workflow", "check", "--claude", "x"]
    assert project.tool("stop", *flags, stdin=payload).returncode == 0
    assert project.tool("stop", "--no-such-flag", stdin=payload).returncode == 1
    assert project.tool("stop", stdin="no payload").returncode == 1
    assert project.tool("turn-start", stdin="no payload").returncode == 0


def test_ctrl_c_exits_130(project):
    project.configure("touch started; sleep 60")
    with subprocess.Popen([TOOL, "check"], cwd=project.root, stdout=subprocess.DEVNULL) as check:
        wait_until((project.root / "started").exists)
        check.send_signal(signal.SIGINT)
    assert check.returncode == 130
