"""The hook's pages, with few and with many decisions made, through the API and in Chromium."""

import os
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import date, timedelta
from functools import partial
from pathlib import Path
from unittest.mock import patch

import httpx
from playwright.sync_api import Browser, sync_playwright

from benchmarks.speed.history import FEW, KEY, MANY, serving
from benchmarks.speed.measure import Timed, header, interleaved, row, timed
from benchmarks.speed.rig import expect
from oracle_hook.hook.totals import updating_totals
from oracle_hook.store.details import read_details, save_details
from oracle_hook.store.journal import append_entry, new_id, read_entries
from oracle_hook.store.records import project_dir

API_ROUNDS, PAGE_ROUNDS = 101, 21
DAYS = 30
MOST_RATIO = 1.2
# One real block, of which the other decisions are copies.
FIRST_STOP = """git init -q && oracle-hook init --check 'tests=! cat broken' && echo 'expected 3, got 4' > broken &&
echo '{"session_id": "s", "hook_event_name": "Stop", "stop_hook_active": false}' | oracle-hook stop --workspace ."""
WATCH = """sessionStorage.setItem("oracle-hook-key", "%s");
window.opened = new Promise((resolve) => new MutationObserver(() => {
  if (document.querySelector("%s")) requestAnimationFrame(() => setTimeout(() => resolve(performance.now())));
}).observe(document, { childList: true, subtree: true }));"""


@dataclass
class History:
    client: httpx.Client
    project: str
    decision: str
    in_the_log: int


# The route, the page's address, and what shows that it has opened.
PAGES = {
    "Projects": ("/api/hook/projects", "hook", ".projects td"),
    "A project's sessions": ("/api/hook/projects/{project}?limit=40", "hook/{project}", ".turn"),
    "All decisions": ("/api/decisions?limit=50", "decisions", ".decisions td"),
    "One decision": ("/api/decisions/{decision}", "decisions/{decision}", ".failures"),
}


def pages_of_decisions(scratch: Path) -> None:
    with _history(scratch / "few", FEW) as few, _history(scratch / "many", MANY) as many, _chromium(scratch) as browser:
        header("Page", "Through", f"{FEW} decisions", f"{MANY:,} decisions", "Ratio")
        ratios = []
        for name, (route, address, sign) in PAGES.items():
            ratios.append(_compare([name, "API"], partial(_ask, route), few, many, API_ROUNDS))
            ratios.append(_compare([name, "Chromium"], partial(_open, browser, address, sign), few, many, PAGE_ROUNDS))
    print(f"\nOf the {MANY:,}, the log still holds {many.in_the_log:,}, and the totals hold all.")
    expect(max(ratios) <= MOST_RATIO, f"a page costs at most {MOST_RATIO} times as much")


def _compare(titles: list[str], case: Callable[[History], Timed], few: History, many: History, rounds: int) -> float:
    cases = {"few": partial(case, few), "many": partial(case, many)}
    small, large = (each.seconds for each in interleaved(cases, rounds).values())
    row(*titles, f"{small * 1000:.1f} ms", f"{large * 1000:.1f} ms", f"{large / small:.2f}")
    return large / small


@contextmanager
def _history(home: Path, count: int) -> Iterator[History]:
    (project := home / "project").mkdir(parents=True)
    path = os.pathsep.join([os.path.dirname(sys.executable), os.environ["PATH"]])
    env = {"HOME": str(home), "ORACLE_HOOK_DATA_DIR": str(home / "data"), "PATH": path}
    expect('"block"' in timed(FIRST_STOP, project, env).output, "the first stop is blocked")
    with patch.dict(os.environ, env):
        _repeat_the_decision(str(project), count - 1)
        entries, folder = read_entries(str(project)), project_dir(project)
    with serving(project, env) as client:
        yield History(client, os.path.basename(folder), entries[-1]["id"], len(entries))


def _repeat_the_decision(root: str, count: int) -> None:
    """Two to a turn and twenty to a session, spread over the chart's days, with waits of up to a minute."""
    [first], folder = read_entries(root), project_dir(root)
    details = read_details(folder, first["id"]) or {}
    copied = {name: value for name, value in first.items() if name not in ("time", "at")}
    with updating_totals(root) as totals:
        [facts] = totals.recent
        for number in range(count):
            own = {"id": new_id(folder), "session": f"session-{number // 20}", "turn": f"{number // 2:08x}"}
            append_entry(root, copied | own)
            save_details(folder, own["id"], details)
            day = date.today() - timedelta(days=DAYS * (count - 1 - number) // count)
            with patch("time.strftime", lambda _, day=day: day.isoformat()):
                totals.add("turns")
                totals.add("breaks")
                totals.add_wait(number * 37 % 600 / 10, own["id"])
            totals.recent.append(facts)


@contextmanager
def _chromium(home: Path) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        env: dict[str, str | float | bool] = {"PATH": os.environ["PATH"], "HOME": str(home)}
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), env=env)


def _ask(route: str, history: History) -> Timed:
    started = time.perf_counter()
    answer = history.client.get(route.format_map(vars(history)))
    seconds = time.perf_counter() - started
    expect(answer.is_success, "the route answers")
    return Timed(seconds, 0, "")


def _open(browser: Browser, address: str, sign: str, history: History) -> Timed:
    """In a new tab that is signed in, from the request until the frame after the content is there."""
    with browser.new_context() as context:
        context.add_init_script(WATCH % (KEY, sign))
        page = context.new_page()
        page.goto(f"{history.client.base_url}".rstrip("/") + "/#/" + address.format_map(vars(history)))
        return Timed(page.evaluate("window.opened") / 1000, 0, "")
