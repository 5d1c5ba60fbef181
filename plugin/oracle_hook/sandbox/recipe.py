"""What to run in isolation, and all that it may see."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol


@dataclass(frozen=True)
class Limits:
    seconds: float = 300
    memory_mb: int = 2048
    output_mb: float = 16


@dataclass(frozen=True)
class Recipe:
    backend: str
    command: Sequence[str]
    env: Mapping[str, str] = field(default_factory=dict)
    read_only: Sequence[str] = ()
    image: str | None = None
    limits: Limits = Limits()

    @staticmethod
    def from_json(document: Mapping[str, Any]) -> "Recipe":
        """From one that is valid by `recipe.schema.json`."""
        values = {key: value for key, value in document.items() if key != "schema_version"}
        values["limits"] = Limits(**values.get("limits", {}))
        return Recipe(**values)


class Backend(Protocol):
    def check(self, recipe: Recipe) -> None:
        """Refuses unless this machine can run the recipe in isolation."""

    def wrap(self, recipe: Recipe, folder: Path, name: str) -> list[str]: ...

    def environment(self) -> Mapping[str, str]:
        """For the back end's own program."""

    def clean_up(self, name: str) -> None: ...
