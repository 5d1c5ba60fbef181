"""The tool as users install it: outside the checkout, with dependencies from the package index."""

import re
import shlex
import sys
import zipfile
from pathlib import Path

import pytest

from oracle_hook.assets import version
from tests.plugin.rig import clean_copy, find_python, index_settings, succeed
from tests.support.agents import BARE_PATH
from tests.support.host import InstalledSession
from tests.support.samples import BROKEN, GOOD, make_calculator

pytestmark = pytest.mark.slow

UV = Path(sys.executable).parent / "uv"


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    copy = clean_copy(tmp_path_factory.mktemp("repository"))
    alone = {"GIT_CONFIG_GLOBAL": "/dev/null", "GIT_CONFIG_NOSYSTEM": "1"}
    for words in (["init", "-q"], ["add", "-A"], ["commit", "-qm", "copy"]):
        succeed("git", "-c", "user.name=Test", "-c", "user.email=test@example.com", *words, cwd=copy, env=alone)
    return copy


@pytest.fixture(scope="module")
def wheel(repository, tmp_path_factory):
    """Built from the sdist, which shows that the sdist is whole."""
    out = tmp_path_factory.mktemp("dist")
    words = ["build", "--no-build-isolation", "--python", sys.executable, "--out-dir", out]
    succeed(UV, *words, cwd=repository, env=index_settings(tmp_path_factory))
    assert (out / f"oracle_hook-{version()}.tar.gz").exists()
    return out / f"oracle_hook-{version()}-py3-none-any.whl"


def test_the_wheel_holds_the_manifests_hooks_schemas_and_skills(repository, wheel):
    folders = [repository / name for name in (".claude-plugin", "hooks", "schemas", "plugin/skills", "plugin/agents")]
    wanted = {str(path.relative_to(repository)) for folder in folders for path in folder.rglob("*") if path.is_file()}
    names = zipfile.ZipFile(wheel).namelist()
    assert {name.partition("/_assets/")[2] for name in names if "/_assets/" in name} == wanted | {"plugin.json"}
    assert {name.split("/")[0] for name in names} == {"oracle_hook", f"oracle_hook-{version()}.dist-info"}


def install_with_pip(source, python, folder, env):
    succeed(python, "-m", "venv", "--without-pip", folder)
    pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
    succeed(*pip, "install", "--no-compile", source, cwd=folder, env=env)


def install_with_uv(source, python, folder, env):
    places = {"UV_TOOL_DIR": str(folder / "tools"), "UV_TOOL_BIN_DIR": str(folder / "bin")}
    succeed(UV, "tool", "install", "--python", python, source, cwd=folder.parent, env=env | places)


@pytest.mark.parametrize("python", ["3.11", "3.13"])
@pytest.mark.parametrize("source", ["wheel", "git"])
@pytest.mark.parametrize("install", [install_with_pip, install_with_uv], ids=["pip", "uv"])
def test_an_installed_tool_does_the_main_job(
    install, source, python, repository, wheel, project, home, tmp_path_factory
):
    folder = home / "installed"
    location = wheel if source == "wheel" else f"git+{repository.as_uri()}"
    install(location, find_python(python), folder, index_settings(tmp_path_factory))
    tool, bare = folder / "bin/oracle-hook", {"PATH": BARE_PATH}
    assert succeed(tool, "--version") == f"oracle-hook {version()}\n"
    make_calculator(project)
    for command in ("init", "install"):
        succeed(tool, command, cwd=project.root, env=bare)
    [recorded] = home.rglob("oracle-hook/location")
    launcher = Path(recorded.read_text().splitlines()[2])
    assert launcher.is_relative_to(folder.resolve()) and f"python{python}" in launcher.parts

    session = InstalledSession(project)
    session.prompt(env=bare)
    project.write("calc.py", BROKEN)
    assert "assert 4 == 3" in session.stop(env=bare).block
    project.write("calc.py", GOOD)
    assert session.stop(active=True, env=bare).silent


def test_the_readmes_commands_work_as_written(repository, project, home, tmp_path_factory):
    """All but `make test`, which is running, and `make demo` and the plugin's, which have tests of their own."""
    blocks = re.findall(r"```sh\n(.*?)```", (repository / "README.md").read_text(), re.DOTALL)
    [script] = [block for block in blocks if "uv tool install" in block]
    script = script.replace("/path/to/clone", str(repository)).replace("your-project", shlex.quote(str(project.root)))
    make_calculator(project)
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/uv").symlink_to(UV)
    env = index_settings(tmp_path_factory) | {"PATH": f"{home}/.local/bin:{BARE_PATH}", "UV_PYTHON": sys.executable}
    assert "All checks pass" in succeed("/bin/sh", "-ec", script, cwd=home, env=env)
    assert project.git("status", "--porcelain", "-uall") == "?? .servo/oracle.toml\n"
