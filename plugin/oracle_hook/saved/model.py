"""A run of a saved loop, and its iterations."""

import os
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from oracle_hook.loop.limits import Limits, Measure
from oracle_hook.store.records import data_dir

ACTIVE = ("queued", "running", "paused")
STATUSES = (*ACTIVE, "completed", "stopped", "failed")
BUDGET_KEYS: dict[str, Measure] = {
    "max_iterations": "iterations",
    "max_tokens": "tokens",
    "max_duration_minutes": "minutes",
}
IN_A_ROW = 3  # so many errors, or iterations with one focus, pause a run
_PRIVATE = ("definition", "event", "recipe", "starts", "focuses", "base_commit")


def timestamp(seconds: float | None = None) -> str:
    moment = datetime.now(UTC) if seconds is None else datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")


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

    @property
    def name(self) -> str:
        return str(self.definition["name"])

    @property
    def limits(self) -> Limits:
        budget = self.definition["budget"]
        return Limits(
            used={"iterations": self.iteration_count, "tokens": self.tokens_used, "minutes": self.elapsed_seconds / 60},
            allowed={measure: budget[key] for key, measure in BUDGET_KEYS.items()},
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

    def to_json(self) -> dict[str, Any]:
        loop = self.definition
        shown = {key: value for key, value in vars(self).items() if key not in _PRIVATE}
        about = {"loop_name": self.name, "target": loop["target"], "budget": loop["budget"], "goal": loop["goal"]}
        return {
            "schema_version": 1,
            "run_id": self.id,
            **shown,
            **about,
            "progress_path": str(self.folder / "progress.md"),
        }
