import gc
import os
import signal
import tempfile
from pathlib import Path
from unittest.mock import patch

import pytest
from hypothesis import settings

from tests.support.environment import PYTEST_OPTIONS, scratch_environment
from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(autouse=True, scope="session")
def _environment_of_shared_fixtures(tmp_path_factory):
    with patch.dict(os.environ, scratch_environment(tmp_path_factory.mktemp("home")), clear=True):
        yield


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets a scratch HOME, so that none can read or change the developer's settings."""
    homes = tmp_path_factory.getbasetemp() / "homes"
    homes.mkdir(exist_ok=True)
    scratch = Path(tempfile.mkdtemp(dir=homes))  # `mktemp` would list every earlier test's folder to find a number
    for name, value in scratch_environment(scratch).items():
        monkeypatch.setenv(name, value)
    return scratch


@pytest.fixture
def with_xdist(home, monkeypatch):
    """Lets a pytest that the test runs take -n."""
    monkeypatch.setenv("PYTEST_ADDOPTS", PYTEST_OPTIONS)
    # In the shared temporary folder it would spend minutes on deleting what earlier runs of this suite left.
    monkeypatch.setenv("PYTEST_DEBUG_TEMPROOT", str(home))


@pytest.fixture
def project(tmp_path):
    """An empty git repository, with a space in its path."""
    return Project.create(tmp_path / "my project")


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("TESTS_MAY_NOT_SKIP"):
        report.outcome, report.longrepr = "failed", f"TESTS_MAY_NOT_SKIP is set, but: {report.longrepr}"
    return report


def pytest_collection_finish():
    gc.freeze()  # else each full collection walks the thousands of collected tests again


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait on a process or a time-out."""
    return (os.cpu_count() or 1) + 1
