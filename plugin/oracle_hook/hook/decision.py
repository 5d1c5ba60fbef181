"""The Stop decision: a table of ten rows, of which the first that applies decides. No I/O.

Row 1, a bad payload, is answered in `entry.py`. Rows 2 to 4 need no check, and most stops end there. Rows 5 to 10 read
the checks' result. Only two rows block, and both need a chain with room for one more block, so no session is trapped.
A *chain* is one stop and the stops that follow its blocks. `docs/hook.md` has the same table for users.
"""

from oracle_hook.hosts.base import Event

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

SILENT, NOTICE, BLOCK = "silent", "notice", "block"


class Decision:
    def __init__(self, row: int, action: str, why: str, summary: str) -> None:
        self.row = row  # for the log only
        self.action = action
        self.why = why  # a stable code
        self.summary = summary


PAUSED = Decision(2, SILENT, "paused", "paused")
PLANNING = Decision(2, SILENT, "plan_mode", "plan mode")
BACKGROUND_AGENT = Decision(2, SILENT, "background_agent", "a background agent is still working")
OTHER_COPY = Decision(2, SILENT, "other_copy", "another copy of the hook is judging this stop")
SERVO_NUDGED = Decision(3, SILENT, "servo_nudged", "a servo project gets one nudge")
PLANNED = Decision(2, SILENT, "plan_mode", "plan mode")  # and nothing changed, so the turn is over
UNCHANGED = Decision(4, SILENT, "unchanged", "the turn changed nothing")
ONLY_PROSE = Decision(4, SILENT, "only_prose", "the turn changed only prose that no check covers")
WEAKENED = Decision(5, BLOCK, "weakened", "a check was weakened")
PASSED = Decision(6, SILENT, "passed", "the checks pass")
PASSED_WITH_REMARK = Decision(6, NOTICE, PASSED.why, PASSED.summary)  # how the log has a pass that was not silent
PASSED_WITH_FINDINGS = Decision(6, NOTICE, "passed_with_findings", "the checks pass, but were changed")
NOT_JUDGED = Decision(7, NOTICE, "not_judged", "could not judge")
LEFT_AS_WIP = Decision(8, NOTICE, "wip", "the checks fail, which the prompt allowed with #wip")
CONCEDED = Decision(8, NOTICE, "conceded", "the agent says that it cannot pass")
NO_COUNTER = Decision(8, NOTICE, "no_counter", "the block counter could not be read or saved")
BLOCKS_SPENT = Decision(8, NOTICE, "blocks_spent", "the agent was sent back as often as allowed")
NO_CHANGE = Decision(8, NOTICE, "no_change", "the agent changed nothing after the block")
NO_PROGRESS = Decision(8, NOTICE, "no_progress", "two blocks in a row left the same failures")
EXCUSED = Decision(9, NOTICE, "excused", "nothing fails that this turn is to blame for")
FAILED = Decision(10, BLOCK, "failed", "the checks fail")
# In `next-turn` mode, the two blocks become these.
WEAKENED_LATER = Decision(5, NOTICE, "deferred", f"{WEAKENED.summary}; the agent hears with the next prompt")
FAILED_LATER = Decision(10, NOTICE, "deferred", f"{FAILED.summary}; the agent hears with the next prompt")
# Where a person waits, a turn may end before its verdict. See `background.py`.
RELEASED = Decision(7, NOTICE, "released", "the turn ended while checks were still running")
INTERRUPTED = Decision(7, SILENT, "interrupted", "the checks were stopped, so their verdict is still owed")
DISTURBED = Decision(7, NOTICE, "disturbed", "files changed under the checks, so their verdict is still owed")

# The turn is not over, and a later stop judges all of it.
EXEMPTIONS = (PAUSED, PLANNING, BACKGROUND_AGENT, INTERRUPTED, DISTURBED)
PASSES = (PASSED, PASSED_WITH_FINDINGS)
ABOUT_FINDINGS = (WEAKENED, WEAKENED_LATER, PASSED_WITH_FINDINGS)
DEFERRALS = (WEAKENED_LATER, FAILED_LATER)


class Chain:
    """What has happened since the agent first tried to stop."""

    def __init__(
        self,
        *,
        blocks: int,
        max_blocks: int,
        is_reentry: bool,
        counter_works: bool,
        has_conceded: bool,
        changed_since_block: bool,
    ) -> None:
        self.blocks = blocks
        self.has_conceded = blocks > 0 and has_conceded
        self.is_idle = blocks > 0 and not changed_since_block
        # A first stop may block without a counter: the host's own flag marks the next one, which then may not.
        self.is_uncounted = is_reentry and not counter_works
        self.has_room = blocks < max_blocks and not self.is_uncounted

    @property
    def blocks_on_a_new_failure(self) -> bool:
        return self.has_room and not self.has_conceded and not self.is_idle


def exemption(event: Event, is_paused: bool) -> Decision | None:
    if is_paused:
        return PAUSED
    if event.is_planning:
        return PLANNING
    if event.has_background_agent:
        return BACKGROUND_AGENT
    return None


def before_checks(
    event: Event,
    *,
    is_paused: bool,
    is_strict: bool,
    is_servo: bool,
    is_reentry: bool,
    is_recorded: bool,
    has_blocked: bool,
    has_changed: "Callable[[], bool]",
    is_only_prose: "Callable[[], bool]" = bool,
) -> Decision | None:
    """None means that the checks must run. The two questions cost a look at the project, so they are asked last."""
    exempt = exemption(event, is_paused)
    # A turn in plan mode cannot be sent back to edit. But it does end, and what it changed before must be checked.
    if exempt is PLANNING and is_recorded and not is_strict and not event.has_background_agent:
        return None if has_changed() else PLANNED
    if exempt:
        return exempt
    if is_strict:
        return None
    if is_servo and is_reentry:
        return SERVO_NUDGED
    if not has_blocked and not has_changed():
        return UNCHANGED
    if not has_blocked and is_only_prose():
        return ONLY_PROSE
    return None


def after_checks(
    chain: Chain,
    *,
    gate_status: str,
    has_findings: bool,
    has_unsent_finding: bool,
    blocks_with_these_failures: int,
    all_excused: bool,
    defers: bool = False,
    is_wip: bool = False,
) -> Decision:
    if has_unsent_finding and chain.has_room:
        return WEAKENED_LATER if defers else WEAKENED
    if gate_status == "pass":
        return PASSED_WITH_FINDINGS if has_findings else PASSED
    if gate_status == "env_error":
        return NOT_JUDGED
    if is_wip:
        return LEFT_AS_WIP
    if chain.has_conceded:
        return CONCEDED
    if chain.is_uncounted:
        return NO_COUNTER
    if not chain.has_room:
        return BLOCKS_SPENT
    if chain.is_idle:
        return NO_CHANGE
    if blocks_with_these_failures >= 2:
        return NO_PROGRESS
    if all_excused:
        return EXCUSED
    return FAILED_LATER if defers else FAILED
