import json
import shutil
import sys

import pytest

from oracle_hook.detect.registry import detect_checks
from tests.support.project import Project


class Layout(Project):
    """A project to detect checks in."""

    def add(self, files):
        for name, content in files.items():
            self.write(name, json.dumps(content) if isinstance(content, dict) else content)
        return self

    def add_venv(self, *modules, folder="."):
        self.write(f"{folder}/.venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n', executable=True)
        for module in modules:
            self.write(f"{folder}/.venv/lib/python3.11/site-packages/{module}/__init__.py")
        return self

    def checks(self):
        return {check.name: check for check in detect_checks(self.root).checks}

    def commands(self):
        return {name: check.command for name, check in self.checks().items()}

    def left_out(self):
        return {check.name: why for check, why in detect_checks(self.root).left_out}


@pytest.fixture
def layout(project):
    return Layout(project.root)


@pytest.fixture
def only_programs(tmp_path, monkeypatch):
    """Sets PATH to git and programs of these names. Asked for a module, a `python` among them has none."""

    def install(*names):
        folder = tmp_path / "bin"
        folder.mkdir()
        (folder / "git").symlink_to(shutil.which("git"))
        for name in names:
            (folder / name).write_text("#!/bin/sh\nexit 1\n")
            (folder / name).chmod(0o755)
        monkeypatch.setenv("PATH", str(folder))

    return install
