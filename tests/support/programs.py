"""Finds the real programs that tests drive, and skips by name when one is absent."""

import shutil
from pathlib import Path

import pytest

REPOSITORY = Path(__file__).resolve().parents[2]
NODE_MODULES = REPOSITORY / "tests/tools/node_modules"


def system_program(name):
    return shutil.which(name) or pytest.skip(f"{name} is not installed")


def npm_program(name):
    system_program("node")
    path = NODE_MODULES / ".bin" / name
    return str(path) if path.exists() else pytest.skip(f"{name} is not installed; `make test` gets it with npm")


def python_program(name):
    path = REPOSITORY / "tests/tools/.venv/bin" / name
    return str(path) if path.exists() else pytest.skip(f"{name} is not installed; `make test` gets it with pip")
