"""One module per agent CLI that we can drive: a prompt goes in, and a finished turn comes out."""

from importlib import import_module

from oracle_hook.agents.base import Agent

AGENT_NAMES = ("claude", "codex")


def load_agent(name: str) -> type[Agent]:
    agent: type[Agent] = import_module(f"{__name__}.{name}").AGENT
    return agent
