"""What the benchmark needs from PyPI, kept in an ignored folder between runs."""

import subprocess
import sys
import tarfile
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(__file__).resolve().parents[2] / ".bench"
PEER = "constraintloop==0.5.2"


@dataclass(frozen=True)
class RealProject:
    name: str
    version: str
    source: str  # the folder with its code
    command: str
    needs: tuple[str, ...] = ()


TOMLKIT = RealProject("tomlkit", "0.15.3", "tomlkit", "python -m pytest -q", ("pytest", "pyyaml"))
MORE_ITERTOOLS = RealProject("more_itertools", "11.2.1", "more_itertools", "python -m unittest")
PACKAGING = RealProject(
    "packaging", "26.4", "src/packaging", "python -m pytest -q", ("pytest", "pretend", "tomli_w", "hypothesis")
)


def fetch_project(project: RealProject) -> Path:
    """Its sdist, with its own environment and an editable install."""
    CACHE.mkdir(exist_ok=True)
    (CACHE / "pytest.ini").write_text("[pytest]\n")  # or a project with no settings of its own would get ours
    root = CACHE / f"{project.name}-{project.version}"
    if not (root / ".venv/ready").exists():
        wanted = f"{project.name}=={project.version}"
        _pip(sys.executable, "download", "--no-deps", "--no-binary", project.name, "--dest", str(CACHE), wanted)
        with tarfile.open(f"{root}.tar.gz") as archive:
            archive.extractall(CACHE, filter="data")
        _make_environment(root / ".venv", "--editable", str(root), *project.needs)
    return root


def fetch_peer() -> Path:
    if not (CACHE / "peer/ready").exists():
        _make_environment(CACHE / "peer", PEER)
    return CACHE / "peer/bin"


def _make_environment(folder: Path, *requirements: str) -> None:
    subprocess.run([sys.executable, "-m", "venv", folder], check=True)
    _pip(str(folder / "bin/python"), "install", *requirements)
    (folder / ".gitignore").write_text("*\n")
    (folder / "ready").touch()


def _pip(python: str, *words: str) -> None:
    done = subprocess.run([python, "-m", "pip", *words], capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"pip {' '.join(words)} failed:\n{done.stderr[-2000:]}")
