"""schemathesis on the OpenAPI document. A generated definition holds any command and folder, so no run may start."""

import os
import subprocess
from contextlib import ExitStack

import pytest

from oracle_hook.saved.control import settle
from oracle_hook.saved.store import SavedRun, open_store
from oracle_hook.store.files import Lock
from tests.support.programs import python_program
from tests.support.server import KEY, definition

SETTINGS = """
[dictionaries]
loops.values = ["fix"]
runs.values = ["completed", "paused", "none"]
templates.values = ["test-coverage", "docs-sweep"]
[parameters]
"path.loop_id" = { dictionary = "loops", probability = 0.7 }
"path.run_id" = { dictionary = "runs", probability = 1.0 }
"path.name" = { dictionary = "templates", probability = 0.7 }
"""
MOST_AT_ONCE = 32


@pytest.mark.toolchain
def test_no_generated_request_gets_a_5xx(server, agent, tmp_path):
    program = python_program("schemathesis")
    loop = server.create(definition())
    # The largest `max_concurrent_runs` is taken by runs that we pose as, so that every new one stays queued.
    posed = [SavedRun(os.urandom(8).hex(), loop["id"], loop, "manual", status="running") for _ in range(MOST_AT_ONCE)]
    with open_store() as store, ExitStack() as held:
        for run in posed:
            run.folder.mkdir(parents=True)
            held.enter_context(Lock(run.lock_path))
        try:
            with store.transaction():
                for run in [
                    *posed,
                    *(SavedRun(each, loop["id"], loop, "manual", status=each) for each in ("completed", "paused")),
                ]:
                    store.save_run(run)
            (tmp_path / "schemathesis.toml").write_text(SETTINGS)
            command = [program, "run", f"{server.url}/openapi.json"]
            command += ["-H", f"Authorization: Bearer {KEY}", "--exclude-path", "/api/loops/stream"]
            command += ["--checks", "not_a_server_error,response_schema_conformance", "--phases", "fuzzing"]
            command += ["--max-examples", "12", "--seed", "1", "--no-shrink", "--generation-database", "none"]
            done = subprocess.run(
                command, cwd=tmp_path, capture_output=True, text=True, env=os.environ | {"no_proxy": "*"}
            )
        finally:
            server.kill()
            runs = store.history(1000)
            for run in runs:
                settle(store, run, "stopped")
    assert done.returncode == 0, done.stdout + done.stderr
    assert len(runs) > MOST_AT_ONCE + 2 and not any(run.starts for run in runs) and not agent.calls
    assert "Traceback" not in server.log.read_text()
