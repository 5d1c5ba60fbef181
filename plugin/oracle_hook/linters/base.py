"""What the rest of the package asks of a linter or a type checker.

To add one, subclass `Linter` in a module here, and list it in `__init__.py`. `name`, `language` and `tools` are
required. Every other member has a default, and each one that you write switches on one feature:

    tools                   the guard sees a weaker command line, and `init` knows the form that only reads
    reader, wake_words      a block lists the findings, and tells old ones from new ones
    showing_all             a linter that cuts its list short is asked again for all of it
    suppressions            the guard sees a comment that hides a reported finding
    losses                  the guard sees weaker settings
    check_arguments         `init` writes a check for it

Every run of a check imports every linter, so the module must load quickly and with the standard library alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

from oracle_hook.text import regex

if TYPE_CHECKING:
    from oracle_hook.evidence.model import OutputReader, Where
    from oracle_hook.folder import Folder
    from oracle_hook.settings import Loss, Tool
    from oracle_hook.settings.edit import Edit

RULE_NAMES = r"([\w@/:, -]*)"
UNFORMATTED = "unformatted"  # the rule of every formatter's findings
NO_WARNINGS = regex(r"--max-warnings[= ]0\b")

# What a comment covers: its file, its own line, the next line, or the item (such as a function) that follows it.
Reach = Literal["file", "line", "next", "item"]


class Suppression(NamedTuple):
    """A kind of comment that silences findings."""

    reach: Reach
    pattern: str  # a regular expression; RULE_NAMES stands where the comment lists the rules that it silences
    covers_file_on_top: bool = False  # it does when it stands alone on one of the first lines
    silences: str = ""  # the rule that it stands for, if it is about only one and does not name it


class Linter(Protocol):
    name: str
    language: str
    tools: Sequence[Tool]  # its command lines, the main one first
    kind: Literal["lint", "types", "format"] = "lint"  # names the check that `init` writes
    package: str | None = None  # on npm: `init` writes a check for it only where a manifest asks for this
    suppressions: Sequence[Suppression] = ()
    wake_words: tuple[str, ...] = ()  # the reader is made once a line of a check's output holds one of these
    prints_as_a_compiler: bool = False  # its output is then known only by the command that printed it
    covers_inner_packages: bool = False  # one run finds the settings of each package under its folder
    run_pattern: str | None = None  # a regular expression for its program and subcommand in a Makefile's recipe

    @property
    def program(self) -> str:
        return self.tools[0].name.split()[0]

    def wake_words_for(self, command: str) -> tuple[str, ...]:
        """`command` holds the check's steps that run this linter. It is empty when none is seen to."""
        if self.prints_as_a_compiler and not command:
            return ()
        return self.wake_words

    def reader(self, where: Where, command: str = "") -> OutputReader:
        """Asked for only when there are `wake_words`."""
        raise NotImplementedError

    def showing_all(self, words: Sequence[str]) -> list[str] | None:
        """For a linter that prints only its first findings, the same command without that limit."""
        return None

    def losses(self, edit: Edit) -> Iterable[Loss]:
        """The ways in which its settings files got weaker."""
        return ()

    def check_arguments(self, folder: Folder, sources: Sequence[str]) -> list[str] | None:
        """The program's arguments in a check of the package in `folder`, or None unless that configures this linter.

        `sources` are the package's top folders of code, for a linter that must be told where to look.
        """
        return None


def go_hooks(name: str, command: str) -> dict[str, str]:
    """The usual collection for Go has each hook for a file, a package, a module and the repository."""
    return {name + scope: command for scope in ("", "-mod", "-pkg", "-repo", "-repo-mod", "-repo-pkg")}
