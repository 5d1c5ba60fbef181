import os
import signal
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from tests.support.project import Project

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and the programs under test would inherit that.
if signal.getsignal(signal.SIGINT) == signal.SIG_IGN:
    signal.signal(signal.SIGINT, signal.default_int_handler)

_REAL_HOME = Path.home()
_SETTINGS_OF_THE_MACHINE = ("ORACLE_HOOK_", "SERVO_", "CLAUDE", "ANTHROPIC_", "CODEX_", "XDG_", "GIT_", "PYTEST_")
# Our own environment's plugins would nearly double the start of each pytest that a test runs.
_WITHOUT_OUR_PLUGINS = "-p no:hypothesispytest -p no:anyio -p no:syrupy -p no:platformdirs -p no:xdist.looponfail"


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets a scratch HOME, so that none can read or change the developer's settings."""
    scratch = tmp_path_factory.mktemp("home")
    for name in list(os.environ):
        if name.startswith(_SETTINGS_OF_THE_MACHINE) and name != "PYTEST_CURRENT_TEST":
            monkeypatch.delenv(name)
    monkeypatch.delenv("VIRTUAL_ENV", raising=False)
    monkeypatch.setenv("HOME", str(scratch))
    monkeypatch.setenv("RUSTUP_HOME", os.environ.get("RUSTUP_HOME", str(_REAL_HOME / ".rustup")))
    monkeypatch.setenv("PATH", f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("GIT_CONFIG_NOSYSTEM", "1")
    monkeypatch.setenv("PYTEST_ADDOPTS", f"{_WITHOUT_OUR_PLUGINS} -p no:xdist")
    (scratch / ".gitconfig").write_text("[user]\nname = Test\nemail = test@example.com\n[init]\ndefaultBranch = main\n")
    return scratch


@pytest.fixture
def with_xdist(home, monkeypatch):
    """Lets a pytest that the test runs take -n."""
    monkeypatch.setenv("PYTEST_ADDOPTS", _WITHOUT_OUR_PLUGINS)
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


def pytest_xdist_auto_num_workers():
    """One more than the cores, since many tests wait on a process or a time-out."""
    return (os.cpu_count() or 1) + 1
