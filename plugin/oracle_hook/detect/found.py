"""What an ecosystem's module hands back."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

Kind = Literal["tests", "lint", "types", "check"]


@dataclass(frozen=True)
class Found:
    kind: Kind
    tool: str  # what does the work, such as "pytest"; two checks with the same folder, kind and tool are one suite
    folder: str  # relative to the project; "" is its root
    words: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    depends_on: Sequence[str] = ()  # other folders of the project whose changes can break this check
    obstacle: str | None = None  # why it cannot be used as it is; it is then written as a comment
