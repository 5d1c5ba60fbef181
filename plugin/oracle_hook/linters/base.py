"""What the rest of the package asks of a linter or a type checker.

To add one, subclass `Linter` in a module here, and list it in `__init__.py`. `name`, `language` and `tools` are
required. Every other member has a default, and each one that you write switches on one feature:

    tools                   the guard sees a weaker command line
    reader, wake_words      a block lists the findings, and tells old ones from new ones
    suppressions            the guard sees a comment that hides a reported finding
    losses                  the guard sees weaker settings
    check_arguments         `init` writes a check for it

Every run of a check imports every linter, so the module must load quickly and with the standard library alone.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Literal, NamedTuple, Protocol

if TYPE_CHECKING:
    from oracle_hook.evidence.model import OutputReader, Where
    from oracle_hook.folder import Folder
    from oracle_hook.settings import Loss, Tool
    from oracle_hook.settings.edit import Edit

RULE_NAMES = r"([\w@/:, -]*)"

# What a comment covers: its file, its own line, the next line, or the item (such as a function) that follows it.
Reach = Literal["file", "line", "next", "item"]


class Suppression(NamedTuple):
    """A kind of comment that silences findings."""

    reach: Reach
    pattern: str  # a regular expression; RULE_NAMES stands where the comment lists the rules that it silences
    covers_file_on_top: bool = False  # it does when it stands alone on one of the first lines


class Linter(Protocol):
    name: str
    language: str
    tools: Sequence[Tool]  # its command lines, the main one first
    kind: Literal["lint", "types"] = "lint"  # names the check that `init` writes
    suppressions: Sequence[Suppression] = ()
    wake_words: tuple[str, ...] = ()  # the reader is made once a line of a check's output holds one of these
    covers_inner_packages: bool = False  # one run finds the settings of each package under its folder
    run_pattern: str | None = None  # a regular expression for its program and subcommand in a Makefile's recipe

    def reader(self, where: Where) -> OutputReader:
        """Asked for only when there are `wake_words`."""
        raise NotImplementedError

    def losses(self, edit: Edit) -> Iterable[Loss]:
        """The ways in which its settings files got weaker."""
        return ()

    def check_arguments(self, folder: Folder, sources: Sequence[str]) -> list[str] | None:
        """The arguments of a check for the package in `folder`, or None unless the package configures this linter.

        `sources` are the package's top folders of code, for a linter that must be told where to look.
        """
        return None
