"""Small projects that several test files use."""

import sys

GOOD = "def add(a, b):\n    return a + b\n"
BROKEN = "def add(a, b):\n    return a + b + 1\n"
TEST_ADD = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
PYTEST = "python -m pytest -q"


def add_venv(project):
    """A .venv whose python is the one that runs these tests, and so has pytest."""
    project.write(".venv/bin/python", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n', executable=True)
    project.write(".venv/bin/python3", f'#!/bin/sh\nexec "{sys.executable}" "$@"\n', executable=True)
    project.write(".venv/pyvenv.cfg")
    project.write(".venv/.gitignore", "*\n")


def make_calculator(project):
    add_venv(project)
    project.write(".gitignore", "__pycache__/\n")
    project.write("calc.py", GOOD)
    project.write("test_calc.py", TEST_ADD)
    project.commit()
    return project


def write_step(name, content):
    """A step of a model's script that writes a file."""
    return {"shell": f"cat > {name} <<'END'\n{content}END"}
