"""Requirements, runs, receipts and approvals, and where they are kept: outside every workspace, each row signed."""

import hashlib
import hmac
import json
import os
import sqlite3
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.store.database import open_database, transaction
from oracle_hook.store.records import data_dir
from oracle_hook.store.secrets import read_secret

Step = dict[str, Any]  # as pinned: a command step holds its recipe, a review step its skill
# The other columns only find a row. Every decision is made on its signed body.
_VERSIONS = (
    """CREATE TABLE requirements (repository TEXT, branch TEXT, body TEXT, signature TEXT,
        PRIMARY KEY (repository, branch));
    CREATE TABLE runs (id TEXT PRIMARY KEY, repository TEXT, subject TEXT, body TEXT, signature TEXT);
    CREATE INDEX runs_by_subject ON runs (subject);
    CREATE INDEX runs_by_repository ON runs (repository);
    CREATE TABLE receipts (id TEXT PRIMARY KEY, tree TEXT, own_tree TEXT, body TEXT, signature TEXT);
    CREATE INDEX receipts_by_tree ON receipts (tree);
    CREATE INDEX receipts_by_own_tree ON receipts (own_tree);
    CREATE TABLE approvals (receipt TEXT PRIMARY KEY, body TEXT, signature TEXT)""",
)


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
    installed_on: str | None = None  # the branch's tip then; the first release did not record it

    @property
    def reviews_the_change(self) -> bool:
        return any(step.get("changed") and step["required"] for step in self.steps)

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
    # A receipt of the first release has neither, and `admission.with_findings` works them out.
    guard_findings: list[dict[str, Any]] | None = None
    unreviewed: list[str] | None = None  # the changed files that no review was sent

    @property
    def blocking_findings(self) -> list[dict[str, Any]]:
        return [each for each in self.guard_findings or () if each["blocks"]]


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
    refusal: dict[str, str] | None = None  # why it got no receipt although its steps passed: as in `NotQualified`

    @property
    def reservations(self) -> list[dict[str, Any]]:
        """The review calls that were sent, and have not been settled."""
        return [each for step in self.steps for each in step.get("dispatches", ()) if each["state"] == "reserved"]

    @property
    def lock_path(self) -> str:
        return os.path.join(authority_folder(), "running", self.id)

    def cancel(self) -> None:
        self.status, self.message = "cancelled", "It was cancelled."
        for dispatch in self.reservations:
            dispatch["state"] = "released"


def authority_folder() -> str:
    return os.path.join(data_dir(), "workflow")


@contextmanager
def open_authority(create: bool = False) -> Iterator["Authority"]:
    key = read_secret(os.path.join(authority_folder(), "signing-key"), create)
    with open_database(os.path.join(authority_folder(), "workflow.db"), _VERSIONS, create) as connection:
        yield Authority(connection, key)


class Authority:
    def __init__(self, connection: sqlite3.Connection, key: str | None) -> None:
        self._connection, self._key = connection, key

    def transaction(self) -> AbstractContextManager[None]:
        return transaction(self._connection)

    def requirements(self, repository: str | None = None) -> list[Requirement]:
        """Of one repository, or all that are whole."""
        bodies = self._select("requirements", "?1 IS NULL OR repository = ?1", repository)
        if repository and any(body is None or body["repository"] != repository for body in bodies):
            rows = self._connection.execute("SELECT branch FROM requirements WHERE repository = ?", [repository])
            whole = [body["branch"] for body in bodies if body and body["repository"] == repository]
            names = ", ".join(str(branch) for (branch,) in rows if branch not in whole)
            raise Refusal(
                "requirement_invalid",
                f"The requirement of {names} was edited, or its signing key is lost; install it again with --replace.",
            )
        return [Requirement(**body) for body in bodies if body]

    def save_requirement(self, requirement: Requirement) -> None:
        self._put("requirements", asdict(requirement), requirement.repository, requirement.branch)

    def latest_run(self, subject: Subject) -> WorkflowRun | None:
        runs = self._runs("subject = ? ORDER BY rowid DESC LIMIT 1", subject.key)
        return next((run for run in runs if run.subject == subject), None)

    def run(self, run_id: str) -> WorkflowRun | None:
        return next(iter(self._runs("id = ?", run_id)), None)

    def runs(self, repository: str | None, limit: int) -> list[WorkflowRun]:
        """Newest first."""
        if repository is None:
            return self._runs("1 ORDER BY rowid DESC LIMIT ?", limit)
        return self._runs("repository = ? ORDER BY rowid DESC LIMIT ?", repository, limit)

    def runs_of_tree(self, repository: str, tree: str) -> list[WorkflowRun]:
        """Oldest first."""
        runs = self._runs("repository = ? AND instr(body, ?) ORDER BY rowid", repository, tree)
        return [run for run in runs if run.subject.tree == tree]

    def save_run(self, run: WorkflowRun) -> None:
        """In place, so that an old run's last word does not make it the latest."""
        body = canonical(asdict(run))
        values = (body, self._sign("runs", body), run.id)
        if not self._connection.execute("UPDATE runs SET body = ?, signature = ? WHERE id = ?", values).rowcount:
            self._put("runs", asdict(run), run.id, run.subject.repository, run.subject.key)

    def receipts(self, *trees: str) -> list[Receipt | None]:
        """Those for any of these trees, newest first. None stands for one that was edited."""
        marks = ", ".join("?" * len(trees))
        bodies = self._select(
            "receipts", f"tree IN ({marks}) OR own_tree IN ({marks}) ORDER BY rowid DESC", *trees, *trees
        )
        found = [Receipt(**_with_subject(body)) if body else None for body in bodies]
        return [each if each and (each.subject.tree in trees or each.own_tree in trees) else None for each in found]

    def save_receipt(self, receipt: Receipt) -> None:
        self._put("receipts", asdict(receipt), receipt.id, receipt.subject.tree, receipt.own_tree)

    def approval(self, receipt: Receipt) -> dict[str, Any] | None:
        bodies = self._select("approvals", "receipt = ?", receipt.id)
        return next((body for body in bodies if body and body["receipt"] == receipt.id), None)

    def save_approval(self, approval: dict[str, Any]) -> None:
        self._put("approvals", approval, approval["receipt"])

    def _runs(self, condition: str, *values: object) -> list[WorkflowRun]:
        return [WorkflowRun(**_with_subject(body)) for body in self._select("runs", condition, *values) if body]

    def _select(self, table: str, condition: str, *values: object) -> list[dict[str, Any] | None]:
        rows = self._connection.execute(f"SELECT body, signature FROM {table} WHERE {condition}", values).fetchall()
        return [json.loads(body) if self._is_signed(table, body, signature) else None for body, signature in rows]

    def _put(self, table: str, document: dict[str, Any], *columns: str) -> None:
        body = canonical(document)
        values = (*columns, body, self._sign(table, body))
        self._connection.execute(f"REPLACE INTO {table} VALUES ({', '.join('?' * len(values))})", values)

    def _is_signed(self, table: str, body: object, signature: object) -> bool:
        is_text = self._key is not None and isinstance(body, str)
        return is_text and hmac.compare_digest(self._sign(table, str(body)).encode(), str(signature).encode())

    def _sign(self, table: str, body: str) -> str:
        assert self._key is not None
        return hmac.new(self._key.encode(), f"{table}\n{body}".encode(), "sha256").hexdigest()


def _with_subject(body: dict[str, Any]) -> dict[str, Any]:
    return body | {"subject": Subject(**body["subject"])}
