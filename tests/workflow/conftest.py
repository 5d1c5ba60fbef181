import os

import pytest

from tests.support.stand_in import StandIn
from tests.workflow.rig import Flow, report


@pytest.fixture
def flow(project):
    return Flow(project).seeded()


@pytest.fixture(autouse=True)
def reviewer(tmp_path, monkeypatch):
    """First on PATH, so that no test here can reach a real `claude`."""
    stand_in = StandIn(tmp_path / "reviewer")
    stand_in.will(report())
    monkeypatch.setenv("PATH", f"{stand_in.folder}{os.pathsep}{os.environ['PATH']}")
    return stand_in
