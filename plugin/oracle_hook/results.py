"""What the gate reports. It holds facts only: the hook, loops and admission each decide what to do with them."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

CheckStatus = Literal["passed", "failed", "missing"]
Outcome = Literal["passed", "failed", "skipped"]  # an expected failure or a TODO test counts as skipped
GateStatus = Literal["pass", "below_threshold", "env_error"]

EXIT_CODES: dict[GateStatus, int] = {"pass": 0, "below_threshold": 1, "env_error": 2}
# The reason of a check that was stopped or left out because another had already settled the verdict.
NOT_NEEDED = "not_needed"


@dataclass(frozen=True)
class Counts:
    passed: int = 0
    failed: int = 0
    skipped: int = 0


@dataclass(frozen=True)
class Failure:
    id: str | None  # None for a failure with no identity of its own, such as a crash
    message: str
    file: str | None = None  # relative to the project
    line: int | None = None
    trace: tuple[str, ...] = ()  # the project's files in its traceback
    kind: Literal["test", "finding", "error"] = "error"  # a finding is a linter's or a type checker's

    def to_json(self) -> dict[str, Any]:
        return {"id": self.id, "file": self.file, "line": self.line, "message": self.message}


@dataclass
class CheckResult:
    name: str
    command: str
    status: CheckStatus
    score: float = 0.0
    weight: float = 1.0
    duration_seconds: float = 0.0
    counts: Counts | None = None
    failures: list[Failure] = field(default_factory=list)
    tests: dict[str, Outcome] = field(default_factory=dict)  # by id; some runners name only those that fail
    names_all_tests: bool = False  # `tests` holds the passing ones too
    ran_to_end: bool = False  # not cut short by a time-out, a build error or a stop at the first failure
    runner: str | None = None  # the test runner that was recognised
    runner_command: list[str] = field(default_factory=list)  # the runner's own words, less the files that they name
    tool_folders: list[str] = field(default_factory=list)  # the project's folders that led PATH, relative to `cwd`
    flaky: list[str] = field(default_factory=list)  # ids that failed, and passed on a retry
    is_reused: bool = False  # an earlier pass for the same inputs
    is_partial: bool = False  # only some of its tests were asked for
    failed_only_alone: list[str] = field(default_factory=list)  # ids that failed among a few tests, and not among all
    remarks: list[str] = field(default_factory=list)  # on how it was run, for the user
    log: str | None = None  # the full output, relative to the project
    reason: str | None = None  # why it is missing, as a code
    message: str | None = None  # the same as a sentence; for a failed check, that the time then ran out

    @property
    def failed_then_timed_out(self) -> bool:
        return self.status == "failed" and self.message is not None

    def to_json(self) -> dict[str, Any]:
        document = {
            "name": self.name,
            "status": self.status,
            "command": self.command,
            "score": self.score,
            "duration_seconds": round(self.duration_seconds, 3),
            "counts": asdict(self.counts) if self.counts else None,
            "failures": [failure.to_json() for failure in self.failures],
            "flaky": self.flaky,
            "log": self.log,
        }
        return document | {key: value for key, value in (("reason", self.reason), ("message", self.message)) if value}


@dataclass
class GateResult:
    status: GateStatus
    composite: float | None = None
    threshold: float | None = None
    missing: list[str] = field(default_factory=list)
    checks: list[CheckResult] = field(default_factory=list)
    reason: str | None = None  # for env_error: the code, and the sentence
    message: str | None = None

    @property
    def exit_code(self) -> int:
        return EXIT_CODES[self.status]

    @property
    def failed_checks(self) -> list[CheckResult]:
        return [check for check in self.checks if check.status == "failed"]

    def to_json(self) -> dict[str, Any]:
        document = {
            "schema_version": 1,
            "exit_code": self.exit_code,
            "status": self.status,
            "composite": self.composite,
            "threshold": self.threshold,
            "missing": self.missing,
            "checks": [check.to_json() for check in self.checks],
        }
        return document | ({"reason": self.reason, "message": self.message} if self.reason else {})
