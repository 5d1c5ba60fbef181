"""The server's pages of history, with few and with many runs stored, and under many clients."""

import os
import statistics
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx

from benchmarks.speed.measure import Timed, header, interleaved, row
from benchmarks.speed.rig import expect
from oracle_hook.saved.catalogue import create_loop
from oracle_hook.saved.store import Iteration, SavedRun, open_store, timestamp

ROUNDS, PAGE, CLIENTS, VISITS = 101, 50, 50, 10
FEW, MANY = 100, 10_000
KEY = "bench"
GOAL = {"type": "verifiable", "description": "The tests pass", "verifiable_command": "make test"}
LOOP = {"name": "fix", "goal": GOAL, "work_prompt": "Fix one failure."}
PAGES = {
    "Newest": "/api/loops/runs",
    "Oldest": f"/api/loops/runs?before=run-{PAGE}",
    "Of one loop": "/api/loops/fix/runs",
    "By status": "/api/loops/runs?status=completed",
}


def pages_and_clients(scratch: Path) -> None:
    with _server(scratch / "few", FEW) as few, _server(scratch / "many", MANY) as many:
        header(f"Page of {PAGE} runs", f"{FEW} stored", f"{MANY:,} stored", "Ratio")
        for name, path in PAGES.items():
            cases = {"few": partial(_page, few, path), "many": partial(_page, many, path)}
            small, large = (each.seconds for each in interleaved(cases, ROUNDS).values())
            row(name, f"{small * 1000:.1f} ms", f"{large * 1000:.1f} ms", f"{large / small:.2f}")
            expect(large <= 2 * small, "a page costs at most twice as much")
        with ThreadPoolExecutor(CLIENTS) as pool:
            answers = [each for some in pool.map(partial(_visit, many), range(CLIENTS)) for each in some]
    errors, seconds = sum(answer.is_error for answer in answers), [each.elapsed.total_seconds() for each in answers]
    print()
    header("Clients at once", "Requests", "Errors", "Median", "Slowest")
    row(CLIENTS, f"{len(answers):,}", errors, f"{statistics.median(seconds) * 1000:.0f} ms", f"{max(seconds):.1f} s")
    expect(errors == 0, "no client gets an error")


@contextmanager
def _server(home: Path, runs: int) -> Iterator[httpx.Client]:
    (project := home / "project").mkdir(parents=True)
    env = {"HOME": str(home), "ORACLE_HOOK_DATA_DIR": str(home / "data")}
    with patch.dict(os.environ, env), open_store() as store:
        loop = create_loop(store, LOOP, str(project))
        with store.transaction():
            for number in range(runs):
                store.save_run(
                    SavedRun(f"run-{number}", loop["id"], loop, "manual", status="completed", iteration_count=3)
                )
                for count in (1, 2, 3):
                    store.save_iteration(f"run-{number}", Iteration(count, timestamp(), summary="Fixed a test. " * 20))
    with serving(project, env) as client:
        yield client


@contextmanager
def serving(project: Path, variables: dict[str, str]) -> Iterator[httpx.Client]:
    env = variables | {"ORACLE_HOOK_API_KEY": KEY}
    command = [Path(sys.executable).with_name("oracle-hook"), "serve", "--port", "0"]
    with subprocess.Popen(command, cwd=project, env=env, stdout=subprocess.PIPE, text=True) as server:
        try:
            url, key = server.stdout.readline().split()[-1], {"Authorization": f"Bearer {KEY}"}
            limits = httpx.Limits(max_connections=None)
            with httpx.Client(base_url=url, headers=key, timeout=120, limits=limits, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def _page(client: httpx.Client, path: str) -> Timed:
    started = time.perf_counter()
    answer = client.get(path)
    seconds = time.perf_counter() - started
    expect(len(answer.json()["runs"]) == PAGE, "the page is full")
    return Timed(seconds, 0, "")


def _visit(client: httpx.Client, number: int) -> list[httpx.Response]:
    """With a live stream open, it reads and writes."""
    with client.stream("GET", "/api/loops/stream") as stream:
        expect(stream.is_success, "the stream opens")
        answers = [client.post("/api/loops", json=LOOP | {"name": f"own-{number}"})]
        for visit in range(VISITS):
            answers.append(client.get("/api/loops/runs"))
            answers.append(client.patch(f"/api/loops/own-{number}", json={"description": f"Visit {visit}"}))
    return answers
