import json

import pytest

from oracle_hook.cli.main import run_command
from oracle_hook.saved.store import open_store
from tests.support.loops import wait_until
from tests.support.project import assert_valid
from tests.support.server import stop_every_run
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def agent(home, monkeypatch):
    yield StandIn(home / "stand-in").first_on_path(monkeypatch)
    stop_every_run()


@pytest.fixture
def store():
    with open_store() as opened:
        yield opened


class Loops:
    """`oracle-hook loops` with no server. The command runs in this process; each run is a process of its own."""

    def __init__(self, capsys, folder):
        self._capsys, self._file = capsys, folder / "loop.json"

    def text(self, *words):
        assert run_command(["loops", *map(str, words)]) == 0, self._capsys.readouterr()
        return self._capsys.readouterr().out

    def __call__(self, *words):
        return json.loads(self.text(*words, "--json"))

    def refused(self, reason, *words):
        assert run_command(["loops", *map(str, words), "--json"]) == 2
        answer = assert_valid("refusal", json.loads(self._capsys.readouterr().out))
        assert answer["reason"] == reason, answer
        return answer["message"]

    def file(self, document):
        self._file.write_text(json.dumps(document))
        return self._file

    def create(self, loop):
        return assert_valid("loop-definition", self("create", self.file(loop)))

    def run(self, loop):
        return assert_valid("loop-run", self("run", self.create(loop)["name"], "--wait"))

    def wait(self, run_id):
        wait_until(lambda: self("status", run_id)["status"] not in ("queued", "running"))
        return self("status", run_id)


@pytest.fixture
def loops(project, capsys, monkeypatch, tmp_path):
    project.write("README", "A project.\n")
    project.commit()
    monkeypatch.chdir(project.root)
    return Loops(capsys, tmp_path)
