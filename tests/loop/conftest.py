import pytest

from oracle_hook.cli.main import run_command
from tests.support.loops import LoopRun, make_red
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def agent(home, monkeypatch):
    return StandIn(home / "stand-in").first_on_path(monkeypatch)


@pytest.fixture
def red(project):
    """Its check passes once the file `fixed` exists."""
    return make_red(project, "test -e fixed || { echo 'error: not fixed yet'; exit 1; }")


@pytest.fixture
def loop(red, capsys):
    """Runs the command in this process, which saves half a second each time."""

    def run(*flags, driver="loop", target=red.root):
        task = [] if {"--resume", "--prompt"} & set(flags) else ["--prompt", "Fix it."]
        exit_code = run_command(["loop", str(target), "--driver", driver, *task, *map(str, flags)])
        return LoopRun(exit_code, *capsys.readouterr())

    return run
