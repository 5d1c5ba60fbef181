"""The records of a workflow."""

import hashlib
import json
from dataclasses import dataclass, field
from datetime import UTC, datetime
from typing import Any

Step = dict[str, Any]  # as pinned: a command step holds its recipe, a review step its skill


class NotQualified(Exception):
    """An honest no: exit 1, where a Refusal is exit 2."""

    def __init__(self, reason: str, message: str, next_action: str) -> None:
        super().__init__(message)
        self.reason, self.message, self.next_action = reason, message, next_action


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="microseconds")


def canonical(document: object) -> str:
    return json.dumps(document, sort_keys=True, separators=(",", ":"))


@dataclass(frozen=True)
class Requirement:
    repository: str
    branch: str
    epoch: int
    steps: list[Step]  # each after those that it needs
    pinned_files: dict[str, str]  # path -> git's id of the bytes that were pinned
    installed_at: str = field(default_factory=now)

    @property
    def digest(self) -> str:
        return hashlib.sha256(canonical([self.steps, self.pinned_files]).encode()).hexdigest()


@dataclass(frozen=True)
class Subject:
    """What a run, a receipt and an approval are about."""

    repository: str
    branch: str
    base: str  # the branch's tip
    tree: str  # what would land on it
    requirement_digest: str
    epoch: int

    @property
    def key(self) -> str:
        return hashlib.sha256(canonical(vars(self)).encode()).hexdigest()


@dataclass(frozen=True)
class LandingCandidate:
    subject: Subject
    revision: str
    own_tree: str  # the revision's, before it is merged with the branch
    is_ahead: bool  # it holds all of the branch, so landing is a fast-forward
    is_landed: bool = False


@dataclass(frozen=True)
class Receipt:
    id: str
    subject: Subject
    revision: str
    own_tree: str
    run_id: str
    issued_at: str = field(default_factory=now)


@dataclass
class WorkflowRun:
    id: str
    subject: Subject
    revision: str
    workspace: str
    pid: int
    # running; passed or failed, which are finished; unknown, which holds a reservation; interrupted, error, cancelled
    status: str = "running"
    steps: list[dict[str, Any]] = field(default_factory=list)  # their results
    message: str | None = None
    started_at: str = field(default_factory=now)
    ended_at: str | None = None

    @property
    def holds_a_reservation(self) -> bool:
        return any(each["state"] == "reserved" for step in self.steps for each in step.get("dispatches", ()))
