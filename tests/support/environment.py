"""The environment that tests and cheat cases run in. It starts empty, so no setting of the developer's reaches them."""

import os
import sys
from fnmatch import fnmatchcase
from pathlib import Path

_KEPT = (
    # Where programs and toolchains are.
    "PATH",
    "TMPDIR",
    "PYENV_ROOT",
    "PYENV_VERSION",
    "RUSTUP_HOME",
    "RUSTUP_TOOLCHAIN",
    "GOROOT",
    # How package managers reach their registries.
    "*_PROXY",
    "*_proxy",
    "SSL_CERT_*",
    "REQUESTS_CA_BUNDLE",
    "NODE_EXTRA_CA_CERTS",
    "PIP_CERT",
    "PIP_*INDEX_URL",
    "UV_*INDEX*",
    "UV_NATIVE_TLS",
    # The suite's own.
    "PYTEST_CURRENT_TEST",
    "TESTS_MAY_NOT_SKIP",
)
# The plugins of our own environment, and the garbage collections of `unraisableexception`, would double the time of
# each pytest that a test starts.
_SLOW_PLUGINS = ("hypothesispytest", "anyio", "syrupy", "platformdirs", "xdist.looponfail", "unraisableexception")
PYTEST_OPTIONS = " ".join(f"-p no:{name}" for name in _SLOW_PLUGINS)
# Tests edit a file within a second and keep its size, and Python would take the old bytecode for current.
PYTHON_SETTINGS = {"PYTHONDONTWRITEBYTECODE": "1", "LANG": "C.UTF-8"}
_GIT_CONFIG = """\
[user]
name = Test
email = test@example.com
[init]
defaultBranch = main
[maintenance]
auto = false
"""


def scratch_environment(home):
    """Makes a HOME of the empty folder, and returns the whole environment to go with it."""
    (home / ".gitconfig").write_text(_GIT_CONFIG)
    environment = {name: value for name, value in os.environ.items() if _is_kept(name)}
    environment.setdefault("RUSTUP_HOME", str(Path.home() / ".rustup"))
    ours = str(Path(sys.executable).parent)
    others = [folder for folder in os.get_exec_path() if folder != ours]
    return environment | {
        "HOME": str(home),
        "PATH": os.pathsep.join([ours, *others]),
        "GIT_CONFIG_NOSYSTEM": "1",
        "PYTEST_ADDOPTS": f"{PYTEST_OPTIONS} -p no:xdist",
        **PYTHON_SETTINGS,
    }


def _is_kept(name):
    return any(fnmatchcase(name, pattern) for pattern in _KEPT)
