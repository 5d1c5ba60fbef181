"""Chooses the driver."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from oracle_hook.agents.call import is_at_least
from oracle_hook.hosts.claude.policy import DISABLE_ALL, MANAGED_ONLY, hook_restriction, read_settings, settings_files

_FIRST_WITH_GOAL = "2.1.139"


@dataclass(frozen=True)
class Routing:
    requested: str
    version: str | None
    has_goal: bool
    obstacle: str | None  # why /goal cannot be used
    layers: list[dict[str, Any]]
    forcing_layer: dict[str, Any] | None

    @property
    def driver(self) -> str | None:
        """None: the goal driver was asked for, and cannot run."""
        if self.requested == "loop" or not self.obstacle:
            return "loop" if self.requested == "loop" else "goal"
        return "loop" if self.requested == "auto" else None

    def to_json(self) -> dict[str, Any]:
        return {
            "schema_version": 1,
            "requested_driver": self.requested,
            "driver": self.driver,
            "goal_eligible": not self.obstacle,
            "goal_available": self.has_goal,
            "hooks_permitted": not self.forcing_layer,
            "claude_version": self.version,
            "reason": self.obstacle,
            "layers": self.layers,
            "forcing_layer": self.forcing_layer,
        }


def route(root: Path, requested: str, host: str, version: str | None) -> Routing:
    if host != "claude":
        return Routing(requested, version, False, f"{host} has no /goal", [], None)
    has_goal = is_at_least(version, _FIRST_WITH_GOAL)
    layers = [_describe(scope, file) for scope, file in settings_files(root)]
    restriction = hook_restriction(root)
    forcing = {"path": str(restriction.file), "setting": restriction.key} if restriction else None
    obstacle = f"`{restriction.key}` in {restriction.file} switches /goal off" if restriction else None
    if not has_goal:
        obstacle = f"/goal needs claude {_FIRST_WITH_GOAL}, and {version or 'none'} was found"
    return Routing(requested, version, has_goal, obstacle, layers, forcing)


def _describe(scope: str, file: Path) -> dict[str, Any]:
    settings = read_settings(file) or {}
    switches = {key: settings[key] for key in (DISABLE_ALL, MANAGED_ONLY) if key in settings}
    return {"scope": scope, "path": str(file), "exists": file.is_file(), **switches}
