"""What is asked of an agent, what it answers, and what its errors mean."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any, Literal

from oracle_hook.assets import asset

Event = dict[str, Any]  # one line of an agent's JSON stream
Tokens = tuple[int, int]  # input, less what was read from a cache, and output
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
_USAGE_LIMIT = re.compile(
    r"(?:claude (?:ai )?)?(?:usage|session|weekly|opus|\d+-hour) limit (?:reached|exceeded)"
    r"|you(?:'ve|\u2019ve| have) (?:hit|reached|exceeded) your [\w -]{0,30}(?:limit|quota)"
    r"|you(?:'re|\u2019re| are) out of (?:extra )?usage|credit balance is too low",
    re.IGNORECASE,
)
_OVERLOADED = re.compile(r"high demand|at capacity|overloaded|rate limit (?:reached|exceeded)", re.IGNORECASE)
_NOT_SIGNED_IN = re.compile(r"not logged in|invalid api key|unauthorized|missing environment variable", re.IGNORECASE)
_STATUS = re.compile(r"(?:status:?|API Error:|\() ?([45]\d\d)\b")
_LONGEST_LIMIT_MESSAGE = 400


@dataclass(frozen=True)
class Role:
    name: str
    description: str
    prompt: str
    tools: Sequence[str] | None = None  # None: all. A role with a list only reads


@dataclass
class AgentSession:
    """A conversation, and the totals that the CLI last gave for it. They are cumulative, so a call costs the rise."""

    id: str | None = None
    is_started: bool = False
    cost_usd: float | None = 0.0  # None: unknown, since another program began it
    input_tokens: int = 0
    output_tokens: int = 0

    def advance_to(self, totals: Tokens) -> Tokens:
        """Returns the rise."""
        rise = max(totals[0] - self.input_tokens, 0), max(totals[1] - self.output_tokens, 0)
        self.input_tokens, self.output_tokens = totals
        return rise


@dataclass(frozen=True)
class Request:
    prompt: str
    cwd: Path
    session: AgentSession = field(default_factory=AgentSession)
    role: Role | None = None
    system_addition: str | None = None
    output_schema: str | None = None  # the JSON Schema of the answer
    model: str | None = None
    allowed_tools: Sequence[str] = ()
    denied_tools: Sequence[str] = ()
    permission_mode: str = "dontAsk"
    budget_usd: float | None = None
    wait_seconds: float = 0  # for a usage limit to reset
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
    resets_at: float | None = None  # of a usage limit, in seconds since the epoch
    cap: Cap | None = None
    # This call's own. Tokens read from a cache are not counted.
    cost_usd: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    has_uncounted_spend: bool = False  # the call ended before the CLI said all that it had used
    context_fill: float | None = None
    denials: list[str] = field(default_factory=list)  # the rules that would have allowed them
    rounds: int = 0
    last_words: str = ""  # the agent's last text, which `text` lacks when a cap ends the call
    sentinel: str | None = None  # the last gate verdict in the transcript
    models: list[str] = field(default_factory=list)  # those that answered
    result: Event = field(default_factory=dict)  # the CLI's closing event


class Agent(ABC):
    """One call of an agent CLI: what it is started with, and what its events add up to."""

    program: str
    reports_cost: bool  # else only its tokens can be limited

    def __init__(self, request: Request) -> None:
        self.request = request
        self.answer = Answer()
        self.overload: str | None = None  # the error after which the CLI is itself trying again

    @staticmethod
    def new_session_id() -> str | None:
        """None when the CLI chooses its own, so that a call which is killed early cannot be resumed."""
        return None

    def prompt(self) -> str:
        return self.request.prompt

    @abstractmethod
    def arguments(self, scratch: Path) -> list[str]: ...

    @abstractmethod
    def read(self, event: Event) -> bool:
        """True when the call should be stopped now."""

    @abstractmethod
    def finish(self) -> Answer | None:
        """None when the stream had no ending. Updates the session."""

    @abstractmethod
    def count_tokens(self) -> Tokens:
        """Those that are known to be this call's, however it ended. Updates the session."""


@cache
def load_role(name: str) -> Role:
    _, front, prompt = asset(f"plugin/agents/{name}.md").read_text(encoding="utf-8").split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front.splitlines())
    return Role(name, fields["description"], prompt.strip(), fields["tools"].split(", ") if "tools" in fields else None)


def is_usage_limit_message(reply: str) -> bool:
    """For a reply that is not marked as an error. A longer one is the agent talking about limits."""
    return len(reply) < _LONGEST_LIMIT_MESSAGE and "```" not in reply and bool(_USAGE_LIMIT.match(reply.strip()))


def trouble_of(message: str, status: int | None = None) -> Trouble:
    if status is None and (named := _STATUS.search(message)):
        status = int(named[1])
    if _USAGE_LIMIT.search(message) or (status is None and "quota exceeded" in message.lower()):
        return "usage_limit"
    if status in (401, 403) or _NOT_SIGNED_IN.search(message):
        return "authentication_failed"
    if status is None:  # Codex gives none for some errors
        return "overloaded" if _OVERLOADED.search(message) else "failed"
    return "overloaded" if status == 429 or status >= 500 else "failed"
