"""What a quiet turn imports, which is most of what it costs."""

import json
import subprocess
import sys

from oracle_hook.assets import PACKAGE
from tests.support.host import prompt_payload, stop_payload

HEAVY = {"re", "json", "typing", "dataclasses", "pathlib", "subprocess", "site", "hashlib", "collections", "enum"}


def imported(project, handler, payload):
    command = [sys.executable, "-E", "-P", "-S", "-X", "importtime", PACKAGE / "launch.py", handler]
    done = subprocess.run(command, cwd=project.root, input=json.dumps(payload), capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
    return {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}


def test_a_quiet_turn_imports_nothing_heavy(project):
    project.configure("false")
    project.commit()
    for handler, payload in (("turn-start", prompt_payload), ("stop", stop_payload)):
        modules = imported(project, handler, payload(project.root))
        assert "oracle_hook.workspace.snapshot" in modules
        assert modules & HEAVY == set()
