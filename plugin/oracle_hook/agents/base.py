"""What is asked of an agent, and what it answers."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, Protocol

Event = dict[str, Any]  # one line of an agent's JSON stream
Trouble = Literal[
    "not_started",
    "authentication_failed",
    "usage_limit",
    "overloaded",  # worth another try
    "session_missing",
    "context_full",
    "timeout",
    "interrupted",
    "failed",
]
Cap = Literal["budget", "turns", "rounds"]


@dataclass(frozen=True)
class Role:
    name: str
    description: str
    prompt: str
    tools: Sequence[str] | None = None  # None: all. A role with a list only reads


@dataclass
class Session:
    """A conversation, and the totals that the CLI last gave for it. They are cumulative, so a call costs the rise."""

    id: str | None = None
    is_started: bool = False
    cost_usd: float | None = 0.0  # None: unknown, since another program began it
    input_tokens: int = 0
    output_tokens: int = 0


@dataclass(frozen=True)
class Request:
    prompt: str
    cwd: Path
    session: Session = field(default_factory=Session)
    role: Role | None = None
    system_addition: str | None = None
    model: str | None = None
    allowed_tools: Sequence[str] = ()
    denied_tools: Sequence[str] = ()
    permission_mode: str = "dontAsk"
    budget_usd: float | None = None
    max_turns: int | None = None  # requests to the model
    max_rounds: int | None = None  # times that a /goal is found unmet
    env: Mapping[str, str] = field(default_factory=dict)  # added to ours
    extra_flags: Sequence[str] = ()
    program: str | None = None  # instead of the one on PATH
    on_activity: Callable[[str], None] = lambda line: None
    on_round: Callable[[], None] = lambda: None  # a /goal was found unmet


@dataclass
class Answer:
    text: str = ""
    trouble: Trouble | None = None
    detail: str = ""  # of the trouble, in the CLI's words
    cap: Cap | None = None
    # This call's own. Tokens read from a cache are not counted.
    cost_usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    context_fill: float | None = None
    denials: list[str] = field(default_factory=list)  # the rules that would have allowed them
    rounds: int = 0
    last_words: str = ""  # the agent's last text, which `text` lacks when a cap ends the call
    sentinel: str | None = None  # the last gate verdict in the transcript
    models: list[str] = field(default_factory=list)  # those that answered
    result: Event = field(default_factory=dict)  # the CLI's closing event


class Reader(Protocol):
    def read(self, event: Event) -> bool:
        """True when the call should be stopped now."""

    def finish(self) -> Answer | None:
        """None when the stream had no ending. Updates the session."""


class Agent(Protocol):
    program: str

    def arguments(self, request: Request, scratch: Path) -> list[str]: ...

    def prompt(self, request: Request) -> str: ...

    def reader(self, request: Request) -> Reader: ...
