import os

import pytest

from tests.released.scenes import RELEASES, Scene
from tests.support.stand_in import StandIn

_HOSTS_HOMES = ("GEMINI_CLI_HOME", "COPILOT_HOME")


@pytest.fixture(params=RELEASES, ids=lambda folder: folder.name)
def release(request):
    """The folder of one recorded release."""
    return request.param


@pytest.fixture
def agent(home, monkeypatch):
    return StandIn(home / "stand-in").first_on_path(monkeypatch)


@pytest.fixture
def open_scene(release, agent, tmp_path, monkeypatch):
    """Sets a scene up by name, and makes its home folder HOME."""

    def open_scene(name):
        scene = Scene(release / f"{name}.json", tmp_path.resolve())
        monkeypatch.setenv("HOME", os.fspath(scene.home))
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        for variable in _HOSTS_HOMES:
            monkeypatch.delenv(variable, raising=False)
        return scene

    return open_scene
