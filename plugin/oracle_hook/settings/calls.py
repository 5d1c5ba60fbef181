"""Finds the tools among the steps that a project's checks run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import dropwhile

from oracle_hook.commands.resolve import CommandStep, Resolver, StepContext, is_launcher, program_of
from oracle_hook.commands.shell import words_of
from oracle_hook.config import CONFIG_FILE
from oracle_hook.config.model import Check
from oracle_hook.folder import ProjectFiles, join
from oracle_hook.settings.options import Tool

_NOT_A_RUN = {"install", "add", "pip", "sync", "remove", "i", "ci"}
_NAMES_A_PACKAGE = {"--with", "--from", "--group", "--extra"}
_SUBCOMMANDS = {"check", "run", "discover", "-s", "--start-directory"}


@dataclass(frozen=True)
class ToolCall(CommandStep):
    """A step, with the tool that it starts, if that is one we know."""

    tool: Tool | None
    arguments: tuple[str, ...]

    @property
    def name(self) -> str:
        return self.tool.name if self.tool else program_of(self.words[0])


class GateCalls:
    """All that some checks run."""

    def __init__(self, files: ProjectFiles, checks: Sequence[Check], tools: Sequence[Tool]) -> None:
        resolver = Resolver(files)
        for check in checks:
            resolver.follow(check.command, StepContext((CONFIG_FILE,), join("", check.cwd), check.env))
        by_name = {name: tool for tool in tools for name in (tool.name, *tool.aliases)}
        self.steps = [_call_of(step, by_name) for step in resolver.steps]
        self.unread = resolver.unread
        self.is_cut_short = resolver.is_cut_short

    def of(self, *tools: str) -> list[ToolCall]:
        return [step for step in self.steps if step.tool and step.tool.name in tools]


def _call_of(step: CommandStep, tools: Mapping[str, Tool]) -> ToolCall:
    """Looks for the tool through any launcher."""
    words = step.words
    for index, word in enumerate(words[:20] if is_launcher(words[0]) else words[:1]):
        if word in _NOT_A_RUN:
            break
        if index and words[index - 1] in _NAMES_A_PACKAGE:
            continue
        if found := _tool_of(program_of(word), words[index + 1 :], tools):
            tool, rest = found
            more = words_of(step.context.env.get(tool.options_variable, ""))
            return ToolCall(words, step.context, tool, (*dropwhile(_SUBCOMMANDS.__contains__, rest), *more))
    return ToolCall(words, step.context, None, words[1:])


def _tool_of(program: str, rest: Sequence[str], tools: Mapping[str, Tool]) -> tuple[Tool, Sequence[str]] | None:
    for index, word in enumerate(rest):
        # A subcommand comes first, but a flag may be anywhere.
        if (index == 0 or word.startswith("--")) and (tool := tools.get(f"{program} {word}")):
            return tool, [*rest[:index], *rest[index + 1 :]]
    return (tools[program], rest) if program in tools else None
