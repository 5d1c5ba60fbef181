import os

import pytest

from tests.support.server import serving
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def agent(home, monkeypatch):
    """In every test, so that none can reach a real CLI."""
    stand_in = StandIn(home / "stand-in-agent")
    monkeypatch.setenv("PATH", f"{stand_in.folder}{os.pathsep}{os.environ['PATH']}")
    return stand_in


@pytest.fixture
def server(agent, project):
    project.commit()
    with serving(project.root) as started:
        yield started
