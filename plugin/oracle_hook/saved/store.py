"""Saved loops, their runs and their settings, in SQLite. The CLI, the server and each run's process all open it."""

import json
import os
import sqlite3
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.loop.engine import Limits, Measure
from oracle_hook.loop.state import RunState, load_state
from oracle_hook.store.database import open_database, transaction
from oracle_hook.store.records import data_dir

ACTIVE = ("queued", "running", "paused")
STATUSES = (*ACTIVE, "completed", "stopped", "failed")
BUDGET_KEYS: dict[str, Measure] = {
    "max_iterations": "iterations",
    "max_tokens": "tokens",
    "max_cost_usd": "cost_usd",
    "max_duration_minutes": "minutes",
}
# As the statuses, but `completed` is told apart by how the run ended.
OUTCOMES = (*ACTIVE, "goal_met", "limit_reached", "gave_up", "stopped", "failed")
_LIMITS_OF_LOOP = (
    "max_iterations_reached",
    "iteration_cap_reached",
    "cost_ceiling_reached",
    "time_limit_reached",
    "context_full",
)
IN_A_ROW = 3  # so many errors, or iterations with one focus, pause a run
_PRIVATE = ("definition", "event", "recipe", "starts", "focuses", "base_commit", "is_set_up", "chained_ids")
Document = dict[str, Any]

_VERSIONS = (
    """CREATE TABLE loops (id TEXT PRIMARY KEY, name TEXT UNIQUE, next_tick REAL, body TEXT);
    CREATE TABLE runs (seq INTEGER PRIMARY KEY, id TEXT UNIQUE, loop_id TEXT, status TEXT, asked TEXT, body TEXT);
    CREATE INDEX runs_by_loop ON runs (loop_id, seq);
    CREATE INDEX runs_by_status ON runs (status, seq);
    CREATE TABLE iterations (run_id TEXT, number INTEGER, body TEXT, PRIMARY KEY (run_id, number));
    CREATE TABLE events (seq INTEGER PRIMARY KEY AUTOINCREMENT, type TEXT, body TEXT);
    CREATE TABLE deliveries (id TEXT PRIMARY KEY, time REAL);
    CREATE INDEX deliveries_by_time ON deliveries (time);
    CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT)""",
    # Runs gain the facts of their report. An earlier release cannot read those, and never knew what a dead run spent.
    """UPDATE runs SET body = json_set(body, '$.has_uncounted_spend', json('true'))
    WHERE json_extract(body, '$.reason') = 'process_died'""",
)
_SETTINGS = {"progress_context_window": 3, "default_execution_sandbox": "none", "max_concurrent_runs": 2}
_EVENTS_KEPT = 1000
_DELIVERY_SECONDS = 30 * 24 * 3600
# SQLite's own waiting is no queue: among a server's many threads, one could lose every time.
_WRITING = threading.RLock()


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


def outcome_of(status: str, goal_met: bool, reason: str | None) -> str:
    if status != "completed":
        return status
    if goal_met:
        return "goal_met"
    return "limit_reached" if reason in (*BUDGET_KEYS, *_LIMITS_OF_LOOP) else "gave_up"


@dataclass
class Iteration:
    number: int
    started_at: str
    duration_seconds: float = 0.0
    tokens: int = 0
    cost_usd: float = 0.0
    summary: str = ""  # the agent's own words
    error: str | None = None
    goal_met: bool = False
    score: float | None = None
    reasoning: str = ""
    next_focus: str | None = None
    findings: list[str] = field(default_factory=list)  # the guard's


@dataclass
class SavedRun:
    id: str
    loop_id: str
    definition: dict[str, Any]  # as it was when the run was asked for
    trigger: str  # manual, schedule, action or chain
    in_worktree: bool = False
    conversation_id: str | None = None
    event: str | None = None  # its body
    chained_from: str | None = None
    base_commit: str | None = None
    status: str = "queued"
    goal_met: bool = False
    reason: str | None = None
    message: str | None = None
    created_at: str = field(default_factory=timestamp)
    started_at: str | None = None
    updated_at: str | None = None
    ended_at: str | None = None
    elapsed_seconds: float = 0.0  # at `updated_at`, without the time in the queue or paused
    iteration_count: int = 0
    tokens_used: int = 0
    cost_usd: float = 0.0
    last_action: str | None = None
    consecutive_errors: int = 0
    focuses: list[str] = field(default_factory=list)  # the last few
    warnings: list[str] = field(default_factory=list)  # the budget's keys whose warning has been given
    notes: list[str] = field(default_factory=list)  # on notifications and chained loops
    branch: str | None = None
    recipe: dict[str, Any] | None = None  # for the strict sandbox, fixed before the agent's first turn
    pid: int | None = None
    starts: int = 0
    is_set_up: bool = False
    skipped_ticks: int = 0  # of its loop's schedule, while it was paused
    has_uncounted_spend: bool = False
    diff_size: dict[str, int] | None = None  # once it has ended or paused
    guard_findings: list[str] = field(default_factory=list)
    driver: str | None = None  # only for a run of `oracle-hook loop`, which has no saved loop and a process of its own
    resume_command: str | None = None
    chained_ids: dict[str, str] = field(default_factory=dict)  # by name, since those loops may be renamed meanwhile

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def outcome(self) -> str:
        return outcome_of(self.status, self.goal_met, self.reason)

    @property
    def limits(self) -> Limits:
        budget = self.definition["budget"]
        return Limits(
            used={
                "iterations": self.iteration_count,
                "tokens": self.tokens_used,
                "cost_usd": self.cost_usd,
                "minutes": self.elapsed_seconds / 60,
            },
            allowed={measure: budget.get(key) for key, measure in BUDGET_KEYS.items()},
        )

    @property
    def folder(self) -> Path:
        return Path(data_dir(), "loops", self.name, self.id)

    @property
    def worktree(self) -> Path:
        return self.folder / "worktree"

    @property
    def pin_folder(self) -> Path:
        return self.folder / "pin"

    @property
    def lock_path(self) -> str:
        """One for each start, since the process before a resume may not have gone yet."""
        return os.path.join(self.folder, f"process-{self.starts}.lock")

    def loop_state(self) -> RunState | None:
        """Of a run of `oracle-hook loop`, unless its project has gone."""
        with suppress(Refusal):
            return load_state(Path(self.definition["target"]), self.id, anyway=False) if self.driver else None
        return None

    def follow(self, state: RunState) -> None:
        self.iteration_count, self.elapsed_seconds = state.iteration_count, state.elapsed_seconds
        self.tokens_used, self.cost_usd = state.tokens, state.cumulative_cost_usd
        self.has_uncounted_spend = state.has_uncounted_spend
        self.guard_findings = state.others.get("guard_findings", [])
        with suppress(ValueError):
            self.updated_at = timestamp(datetime.fromisoformat(state.last_updated_at).timestamp())

    def to_json(self) -> dict[str, Any]:
        shown = {key: value for key, value in vars(self).items() if key not in _PRIVATE}
        return {
            "schema_version": 1,
            "run_id": self.id,
            **shown,
            "outcome": self.outcome,
            "loop_name": self.name,
            **{key: self.definition[key] for key in ("target", "budget", "goal")},
            "progress_path": str(self.folder / "progress.md"),
        }


@contextmanager
def open_store() -> Iterator["Store"]:
    with open_database(os.path.join(data_dir(), "loops.db"), _VERSIONS) as connection:
        # So that readers and the writer never wait for each other. If it is busy, the next to open it does this.
        with suppress(sqlite3.OperationalError):
            connection.execute("PRAGMA journal_mode = WAL")
        yield Store(connection)


class Store:
    def __init__(self, connection: sqlite3.Connection) -> None:
        self._connection, self._execute = connection, connection.execute
        connection.create_function("outcome_of", 3, outcome_of, deterministic=True)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        with _WRITING, transaction(self._connection):
            yield

    def settings(self) -> Document:
        rows = self._execute("SELECT name, value FROM settings")
        return _SETTINGS | {name: json.loads(value) for name, value in rows}

    def save_settings(self, settings: Document) -> None:
        for name, value in settings.items():
            self._execute("REPLACE INTO settings VALUES (?, ?)", (name, json.dumps(value)))

    def loops(self) -> list[Document]:
        return self._loops("1 ORDER BY name")

    def loop(self, id_or_name: str) -> Document | None:
        return next(iter(self._loops("id = ?1 OR name = ?1 ORDER BY id = ?1 DESC", id_or_name)), None)

    def deleted_loops(self) -> list[Document]:
        """The id and last name of each that still has runs in the history, the latest run first."""
        rows = self._execute(
            "SELECT loop_id, json_extract(body, '$.definition.name') FROM runs "
            "WHERE seq IN (SELECT max(seq) FROM runs WHERE loop_id != '' GROUP BY loop_id) "
            "AND loop_id NOT IN (SELECT id FROM loops) ORDER BY seq DESC"
        )
        return [{"id": loop_id, "name": name} for loop_id, name in rows]

    def save_loop(self, loop: Document) -> None:
        """Its next tick stays as it was planned."""
        body = json.dumps({key: value for key, value in loop.items() if key != "next_run_at"})
        self._execute(
            "INSERT INTO loops (id, name, body) VALUES (?1, ?2, ?3) "
            "ON CONFLICT (id) DO UPDATE SET name = ?2, body = ?3",
            (loop["id"], loop["name"], body),
        )
        self.emit("loop", {"id": loop["id"]})

    def delete_loop(self, loop_id: str) -> None:
        self._execute("DELETE FROM loops WHERE id = ?", (loop_id,))
        self.emit("loop", {"id": loop_id})

    def planned_ticks(self, until: float) -> list[tuple[str, float]]:
        return self._execute("SELECT id, next_tick FROM loops WHERE next_tick <= ?", (until,)).fetchall()

    def plan_tick(self, loop_id: str, next_tick: float | None) -> None:
        self._execute("UPDATE loops SET next_tick = ? WHERE id = ?", (next_tick, loop_id))

    def run(self, run_id: str) -> SavedRun | None:
        return next(iter(self._runs("id = ?", run_id)), None)

    def runs_with(self, *statuses: str) -> list[SavedRun]:
        """Oldest first."""
        return self._runs(f"status IN ({', '.join('?' * len(statuses))}) ORDER BY seq", *statuses)

    def history(
        self,
        limit: int,
        loop_id: str | None = None,
        status: str | None = None,
        before: str | None = None,
        outcome: str | None = None,
    ) -> list[SavedRun]:
        """Newest first. A page starts from a run, not from an offset, so that its cost does not grow."""
        tests = {
            "loop_id = ?": loop_id,
            "status = ?": status,
            "seq < (SELECT seq FROM runs WHERE id = ?)": before,
            "outcome_of(status, json_extract(body, '$.goal_met'), json_extract(body, '$.reason')) = ?": outcome,
        }
        given = {test: value for test, value in tests.items() if value is not None}
        return self._runs(f"{' AND '.join(given) or 1} ORDER BY seq DESC LIMIT ?", *given.values(), limit)

    def save_run(self, run: SavedRun) -> None:
        run.updated_at = timestamp()
        self._execute(
            "INSERT INTO runs (id, loop_id, status, body) VALUES (?1, ?2, ?3, ?4) "
            "ON CONFLICT (id) DO UPDATE SET status = ?3, body = ?4",
            (run.id, run.loop_id, run.status, json.dumps(asdict(run))),
        )
        self.emit_run(run)

    def emit_run(self, run: SavedRun) -> None:
        self.emit("run", run.to_json() | {"asked": self.asked(run.id)})

    def forget_old_runs(self, kept: int) -> list[SavedRun]:
        """Returns those that it forgot."""
        old = self._runs("seq <= (SELECT max(seq) FROM runs) - ? AND +status NOT IN (?, ?, ?)", kept, *ACTIVE)
        for run in old:
            self._execute("DELETE FROM iterations WHERE run_id = ?", (run.id,))
            self._execute("DELETE FROM runs WHERE id = ?", (run.id,))
        return old

    def asked(self, run_id: str) -> str | None:
        """`pause` or `stop`, when a person has asked that of a running run."""
        asked: str | None = self._execute("SELECT asked FROM runs WHERE id = ?", (run_id,)).fetchone()[0]
        return asked

    def ask(self, run_id: str, what: str | None) -> None:
        self._execute("UPDATE runs SET asked = ? WHERE id = ?", (what, run_id))

    def iterations(self, run_id: str) -> list[Iteration]:
        rows = self._execute("SELECT body FROM iterations WHERE run_id = ? ORDER BY number", (run_id,))
        return [Iteration(**json.loads(body)) for (body,) in rows]

    def save_iteration(self, run_id: str, iteration: Iteration) -> None:
        body = asdict(iteration)
        self._execute("REPLACE INTO iterations VALUES (?, ?, ?)", (run_id, iteration.number, json.dumps(body)))
        self.emit("iteration", {"run_id": run_id, **body})

    def emit(self, kind: str, body: Document) -> None:
        number = self._execute("INSERT INTO events (type, body) VALUES (?, ?)", (kind, json.dumps(body))).lastrowid
        self._execute("DELETE FROM events WHERE seq <= ?", ((number or 0) - _EVENTS_KEPT,))

    def events_after(self, number: int) -> list[tuple[int, str, str]]:
        return self._execute("SELECT seq, type, body FROM events WHERE seq > ? ORDER BY seq", (number,)).fetchall()

    def last_event(self) -> int:
        return int(self._execute("SELECT coalesce(max(seq), 0) FROM events").fetchone()[0])

    def is_new_delivery(self, delivery: str) -> bool:
        self._execute("DELETE FROM deliveries WHERE time < ?", (time.time() - _DELIVERY_SECONDS,))
        return bool(self._execute("INSERT OR IGNORE INTO deliveries VALUES (?, ?)", (delivery, time.time())).rowcount)

    def _loops(self, condition: str, *values: object) -> list[Document]:
        rows = self._execute(f"SELECT body, next_tick FROM loops WHERE {condition}", values)
        return [json.loads(body) | {"next_run_at": tick and timestamp(tick)} for body, tick in rows]

    def _runs(self, condition: str, *values: object) -> list[SavedRun]:
        rows = self._execute(f"SELECT body FROM runs WHERE {condition}", values)
        runs = [SavedRun(**json.loads(body)) for (body,) in rows]
        for run in runs:
            if run.status == "running" and (state := run.loop_state()):  # it writes here only as it begins and ends
                run.follow(state)
        return runs
