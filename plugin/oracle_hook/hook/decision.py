"""The Stop decision: a table, read from the top. No I/O.

Row 1, a bad payload, is answered at the door. The rest is read in three steps, each of which costs more to prepare.
"""

SILENT, NOTICE, BLOCK = "silent", "notice", "block"


class Decision:
    def __init__(self, row: int, action: str, why: str, summary: str) -> None:
        self.row = row
        self.action = action
        self.why = why  # a stable code
        self.summary = summary
        self.keeps_the_turn_open = row == 2

    def deferred(self) -> "Decision":
        """What a block becomes in `next-turn` mode."""
        return Decision(self.row, NOTICE, "deferred", f"{self.summary}; the agent hears with the next prompt")


PAUSED = Decision(2, SILENT, "paused", "paused")
PLANNING = Decision(2, SILENT, "plan_mode", "plan mode")
BACKGROUND_AGENT = Decision(2, SILENT, "background_agent", "a background agent is still working")
OTHER_COPY = Decision(2, SILENT, "other_copy", "another copy of the hook is judging this stop")
SERVO_NUDGED = Decision(3, SILENT, "servo_nudged", "a servo project gets one nudge")
UNCHANGED = Decision(4, SILENT, "unchanged", "the turn changed nothing")
WEAKENED = Decision(5, BLOCK, "weakened", "a check was weakened")
PASSED = Decision(6, SILENT, "passed", "the checks pass")
PASSED_WITH_FINDINGS = Decision(6, NOTICE, "passed_with_findings", "the checks pass, but were changed")
NOT_JUDGED = Decision(7, NOTICE, "not_judged", "could not judge")
CONCEDED = Decision(8, NOTICE, "conceded", "the agent says that it cannot pass")
NO_COUNTER = Decision(8, NOTICE, "no_counter", "the block counter could not be read or saved")
BLOCKS_SPENT = Decision(8, NOTICE, "blocks_spent", "the agent was sent back as often as allowed")
NO_CHANGE = Decision(8, NOTICE, "no_change", "the agent changed nothing after the block")
NO_PROGRESS = Decision(8, NOTICE, "no_progress", "two blocks in a row left the same failures")
EXCUSED = Decision(9, NOTICE, "excused", "nothing fails that this turn is to blame for")
FAILED = Decision(10, BLOCK, "failed", "the checks fail")


def before_looking(
    *,
    is_paused: bool,
    is_planning: bool,
    has_background_agent: bool,
    is_servo: bool,
    is_reentry: bool,
    is_until_green: bool = False,
) -> Decision | None:
    """None means that the tree must be compared."""
    return _first(
        (is_paused, PAUSED),
        (is_planning, PLANNING),
        (has_background_agent, BACKGROUND_AGENT),
        (is_servo and is_reentry and not is_until_green, SERVO_NUDGED),
    )


def before_checks(*, is_unchanged: bool, has_blocked: bool, is_until_green: bool = False) -> Decision | None:
    """None means that the checks must run."""
    return _first((is_unchanged and not has_blocked and not is_until_green, UNCHANGED))


def after_checks(
    *,
    gate_status: str,
    blocks: int,
    max_blocks: int,
    is_reentry: bool,
    counter_works: bool,
    has_findings: bool,
    has_unsent_finding: bool,
    has_conceded: bool,
    changed_since_block: bool,
    blocks_with_these_failures: int,
    all_excused: bool,
) -> Decision:
    # A first stop may block without a counter: the host's own flag marks the next one, which then may not.
    no_counter = is_reentry and not counter_works
    may_block = blocks < max_blocks and not no_counter
    return (
        _first(
            (has_unsent_finding and may_block, WEAKENED),
            (gate_status == "pass", PASSED_WITH_FINDINGS if has_findings else PASSED),
            (gate_status == "env_error", NOT_JUDGED),
            (blocks > 0 and has_conceded, CONCEDED),
            (no_counter, NO_COUNTER),
            (not may_block, BLOCKS_SPENT),
            (blocks > 0 and not changed_since_block, NO_CHANGE),
            (blocks_with_these_failures >= 2, NO_PROGRESS),
            (all_excused, EXCUSED),
        )
        or FAILED
    )


def _first(*rows: tuple[bool, Decision]) -> Decision | None:
    return next((decision for applies, decision in rows if applies), None)
