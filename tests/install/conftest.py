import subprocess

import pytest

from oracle_hook.cli.main import run_command


@pytest.fixture
def project(project):
    """Set up, and committed."""
    project.configure("true")
    project.commit()
    return project


@pytest.fixture
def cli(project, monkeypatch, capsys):
    """Runs the command line in this process, in the project's folder."""
    monkeypatch.chdir(project.root)

    def run(*words):
        exit_code = run_command([str(word) for word in words])
        return subprocess.CompletedProcess(words, exit_code, *capsys.readouterr())

    return run
