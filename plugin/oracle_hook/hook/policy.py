"""The rules that a session's stops are held to. These are the everyday ones; `until_green.py` has stricter ones."""

import os

from oracle_hook import libraries
from oracle_hook.hook.call import Reply
from oracle_hook.hook.decision import Decision
from oracle_hook.hosts.base import Event
from oracle_hook.store.records import cycle_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from oracle_hook.config import SetUp
    from oracle_hook.config.model import Config


class Policy:
    has_cycle = False  # until-green was armed for this session, and its end has not been reported yet
    is_strict = False  # every stop runs the checks afresh, and no failure is excused

    def config(self, root: str, pinned: "SetUp | None") -> "Config":
        from pathlib import Path

        from oracle_hook.config.load import load_pinned_config

        return load_pinned_config(Path(root), pinned)

    def runs_other_checks(self, config: "Config") -> bool:
        """Whether `config` has something else in the place of the project's own checks."""
        return False

    def count_blocks(self, blocks_in_chain: int) -> int:
        """Those that count toward the limit."""
        return blocks_in_chain

    def progress_line(self, config: "Config", blocks: int) -> str | None:
        """For the top of a hint."""
        return None

    def note_prompt(self, event: Event) -> None:
        pass

    def conclude(self, event: Event, decision: Decision, reply: Reply) -> None:
        """The last word on a stop. It may add to the reply."""


def policy_for(root: str, session: str) -> Policy:
    if not os.path.exists(cycle_file(root)):
        return Policy()
    libraries.enable()
    from oracle_hook.hook.until_green import cycle_policy

    return cycle_policy(root, session)
