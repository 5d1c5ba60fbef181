"""The agents that ship with us, read from the plugin's own definitions."""

from functools import cache

from oracle_hook.agents.base import Role
from oracle_hook.assets import asset


@cache
def load_role(name: str) -> Role:
    _, front, prompt = asset(f"plugin/agents/{name}.md").read_text(encoding="utf-8").split("---\n", 2)
    fields = dict(line.split(": ", 1) for line in front.splitlines())
    return Role(name, fields["description"], prompt.strip(), fields["tools"].split(", ") if "tools" in fields else None)
