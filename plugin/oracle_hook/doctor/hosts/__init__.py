"""One module per host: how it reads its settings, and its reasons to pass over a hook."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from oracle_hook.doctor.hosts import claude, codex, copilot, gemini
from oracle_hook.doctor.model import Finding, Hook, Plugin
from oracle_hook.hosts.base import Payload


class Rules(Protocol):
    TAKES_BOM: bool
    MERGES_IDENTICAL: bool  # the same command in two files runs once
    DEFAULT_SECONDS: int  # for an entry with no time-out

    def obstacles(self, hook: Hook) -> Iterator[Finding]:
        """Each is a reason why the host does not run this hook."""

    def plugins(self, root: Path) -> list[Plugin]: ...

    def payload_fields(self, session: str) -> Payload:
        """What this host's payloads have beside the event's own fields."""

    def shell(self) -> str: ...


RULES: dict[str, Rules] = {"claude": claude, "codex": codex, "gemini": gemini, "copilot": copilot}
