import pytest

from tests.support.stand_in import StandIn
from tests.workflow.rig import Flow, report


@pytest.fixture
def flow(project):
    return Flow(project).seeded()


@pytest.fixture(autouse=True)
def reviewer(tmp_path, monkeypatch):
    stand_in = StandIn(tmp_path / "reviewer").first_on_path(monkeypatch)
    stand_in.will(report())
    return stand_in
