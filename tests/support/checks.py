"""One check, run in this process."""

import subprocess
import time

from oracle_hook.config.model import Check
from oracle_hook.gate.brief import rerun_command
from oracle_hook.gate.check_run import RunContext
from oracle_hook.gate.logs import RunLogs
from oracle_hook.gate.retries import run_check
from oracle_hook.process.runner import Cancel
from oracle_hook.text import plain


def run(project, command, cancel=None, **settings):
    return run_check(
        RunContext(project.root, time.monotonic() + 200, "allow more", RunLogs(project.root), cancel or Cancel()),
        Check("tests", command, **settings),
    )


def places(result):
    return {failure.id: (failure.file, failure.line) for failure in result.failures}


def failure(result, id):
    [found] = [each for each in result.failures if each.id == id]
    return found


def rerun(project, result, *ids, **settings):
    """The rerun command for those failures, and what it prints in a shell, less the colours that `CI` turns on."""
    command = rerun_command(Check("tests", result.command, **settings), result, [failure(result, id) for id in ids])
    ran = subprocess.run(command, shell=True, cwd=project.root, capture_output=True, text=True)
    assert ran.returncode != 0, command
    return command, plain(ran.stdout + ran.stderr)
