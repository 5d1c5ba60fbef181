import pytest

from tests.released.scenes import RELEASES, Scene
from tests.support.stand_in import StandIn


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
        monkeypatch.setenv("HOME", str(scene.home))
        monkeypatch.setenv("PYTEST_DISABLE_PLUGIN_AUTOLOAD", "1")
        return scene

    return open_scene
