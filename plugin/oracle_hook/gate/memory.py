"""The latest result of each check of a project, and the tree that it belongs to."""

import hashlib
import os
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any

from oracle_hook.config.model import Check, Config
from oracle_hook.results import CheckResult, Counts, Failure
from oracle_hook.store.records import read_or_none, write_if_possible
from oracle_hook.workspace.tree import Tree


@dataclass(frozen=True)
class Remembered:
    result: CheckResult
    definition: str  # a digest of the check's table in the config
    time: float
    is_current: bool  # it is the whole result for the memory's tree, and not only the latest that we have


@dataclass(frozen=True)
class Pace:
    """What a whole run of a check takes."""

    command: str
    seconds: float
    runner: str | None
    tests: int  # 0 when unknown
    failed_only_alone: Sequence[str] = ()


@dataclass
class Memory:
    tree: Tree | None = None
    config: str = ""  # a digest
    checks: dict[str, Remembered] = field(default_factory=dict)
    paces: dict[str, Pace] = field(default_factory=dict)

    @staticmethod
    def read(path: str) -> "Memory":
        """Empty when there is none, or it is damaged."""
        record = read_or_none(path) or {}
        try:
            checks = {
                name: Remembered(**entry | {"result": result_from(entry["result"])})
                for name, entry in record["checks"].items()
            }
            paces = {name: Pace(**entry) for name, entry in record["paces"].items()}
            return Memory(Tree.from_record(record["tree"]), record["config"], checks, paces)
        except (KeyError, TypeError, AttributeError):
            return Memory()

    def save(self, path: str) -> None:
        checks = {name: vars(entry) | {"result": result_record(entry.result)} for name, entry in self.checks.items()}
        tree = self.tree and self.tree.to_record()
        paces = {name: vars(pace) for name, pace in self.paces.items()}
        write_if_possible(path, {"tree": tree, "config": self.config, "checks": checks, "paces": paces})

    def pace_of(self, check: Check) -> Pace | None:
        pace = self.paces.get(check.name)
        return pace if pace and pace.command == check.command else None

    def current_result(self, check: Check) -> CheckResult | None:
        entry = self.checks.get(check.name)
        return entry.result if entry and entry.is_current and entry.definition == digest_of(check) else None


def digest_of(settings: Check | Config) -> str:
    if isinstance(settings, Config):
        # `init` sets the time limit after its run.
        settings = replace(settings, hook=replace(settings.hook, timeout=0))
    return hashlib.sha256(os.fsencode(ascii(settings))).hexdigest()[:32]


def failure_from(record: dict[str, Any]) -> Failure:
    return replace(Failure(**_known_fields(Failure, record)), trace=tuple(record["trace"]))


def result_record(result: CheckResult) -> dict[str, Any]:
    return vars(result) | {"counts": result.counts and vars(result.counts), "failures": [*map(vars, result.failures)]}


def result_from(record: dict[str, Any]) -> CheckResult:
    counts = record["counts"] and Counts(**_known_fields(Counts, record["counts"]))
    failures = [failure_from(failure) for failure in record["failures"]]
    return replace(CheckResult(**_known_fields(CheckResult, record)), counts=counts, failures=failures)


def _known_fields(kind: Any, record: dict[str, Any]) -> dict[str, Any]:
    return {each.name: record[each.name] for each in fields(kind) if each.name in record}
