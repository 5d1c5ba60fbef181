import pytest

from tests.support.server import serving
from tests.support.stand_in import StandIn


@pytest.fixture(autouse=True)
def agent(home, monkeypatch):
    return StandIn(home / "stand-in-agent").first_on_path(monkeypatch)


@pytest.fixture
def server(agent, project):
    project.commit()
    with serving(project.root) as started:
        yield started
