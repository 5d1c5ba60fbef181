"""Launchers that lack a program, in their own words."""

import pytest

from oracle_hook.gate.environment import missing_program


@pytest.mark.parametrize(
    ("output", "program"),
    [
        ("/usr/bin/python3.12: No module named pytest", "pytest"),
        ("error: Failed to spawn: `ruff`\n  Caused by: No such file or directory (os error 2)", "ruff"),
        ('error Command "jest" not found.\ninfo Visit the documentation.', "jest"),
        ('npm error npx canceled due to missing packages and no YES option: ["tsc@2.0.4"]', "tsc@2.0.4"),
        ("error: no such command: `nextest`\n\nhelp: view all installed commands", "nextest"),
        ("ModuleNotFoundError: No module named 'calc'", None),
    ],
)
@pytest.mark.parametrize("wrapper", ["", "\nmake: *** [Makefile:2: test] Error 1"])
def test_a_launchers_complaint_names_the_program(tmp_path, output, program, wrapper):
    assert missing_program(1, f"{output}{wrapper}\n", tmp_path) == program
