"""The text of a new oracle.toml."""

import tomlkit

from oracle_hook.config.model import Check
from oracle_hook.config.rules import SCHEMA_VERSION
from oracle_hook.detect.registry import Detection

_WIDTH = 100
_OTHER_CHECK_KEYS = """\
# A [[check]] may also have:
# weight = 1.0                    # its share of the score
# cwd = "."                       # the folder that it runs in
# paths = ["src/**", "tests/**"]  # its inputs, gitignore-style; left out, the whole project
# report = "build/results/*.xml"  # JUnit XML, TAP or SARIF that the command writes
# timeout = 30                    # seconds for this check alone
# env = { CI = "1" }
# retries = 0                     # reruns of failed tests
# needs = []                      # names of checks that must pass first; the rest run side by side
# quick = false                   # never run a few likely tests before the rest; or a command with {files}
"""
_OTHER_HOOK_KEYS = """\
# max_blocks = 3      # how often in a row the agent is sent back, 1 to 8
# mode = "block"      # block | context | next-turn
# inherited = "once"  # failures older than the turn: once | ignore | block
# guard = "block"     # weakened checks: block | warn | off
"""


def render_config(detection: Detection, hook_timeout: int) -> str:
    top = tomlkit.document()
    top.add(tomlkit.comment("The checks that must pass before a coding agent may stop. Edit this file, and commit it."))
    top.add(tomlkit.comment("`oracle-hook check` runs them, with .venv and node_modules/.bin on PATH."))
    top.add("schema_version", SCHEMA_VERSION)
    top.add("threshold", tomlkit.item(1.0).comment("the weighted mean of the checks' scores must reach this"))
    hook = tomlkit.table()
    hook.add("timeout", tomlkit.item(hook_timeout).comment("seconds for all the checks; run `install` after a change"))
    sections = [
        tomlkit.dumps(top),
        *map(_check_table, detection.checks),
        *(_as_comment(f"Left out, because {why}:\n{_check_table(check)}") for check, why in detection.left_out),
        _OTHER_CHECK_KEYS,
        tomlkit.dumps({"hook": hook}) + _OTHER_HOOK_KEYS,
    ]
    return "\n".join(sections)


def _check_table(check: Check) -> str:
    table = tomlkit.table()
    table.add("name", check.name)
    table.add("run", check.command)
    if check.cwd != ".":
        table.add("cwd", check.cwd)
    if check.paths:
        paths = tomlkit.array()
        paths.extend(check.paths)
        table.add("paths", paths.multiline(len(paths.as_string()) > _WIDTH))
    if check.env:
        env = tomlkit.inline_table()
        env.update(check.env)
        table.add("env", env)
    tables = tomlkit.aot()
    tables.append(table)
    return tomlkit.dumps({"check": tables})


def _as_comment(text: str) -> str:
    return "".join(f"# {line}\n" for line in text.rstrip("\n").split("\n"))
