"""The Stop decision: a table, read from the top. No I/O.

Row 1, a bad payload, is answered at the door. Rows 2 to 4 are read before any check runs, and the rest after.
"""

SILENT, NOTICE, BLOCK = "silent", "notice", "block"


class Decision:
    def __init__(self, row: int, action: str, why: str, summary: str) -> None:
        self.row = row
        self.action = action
        self.why = why  # a stable code
        self.summary = summary


PLANNING = Decision(2, SILENT, "plan_mode", "plan mode")
BACKGROUND_AGENT = Decision(2, SILENT, "background_agent", "a background agent is still working")
OTHER_COPY = Decision(2, SILENT, "other_copy", "another copy of the hook is judging this stop")
SERVO_NUDGED = Decision(3, SILENT, "servo_nudged", "a servo project gets one nudge")
PASSED = Decision(6, SILENT, "passed", "the checks pass")
NOT_JUDGED = Decision(7, NOTICE, "not_judged", "could not judge")
NO_COUNTER = Decision(8, NOTICE, "no_counter", "the block counter could not be read or saved")
BLOCKS_SPENT = Decision(8, NOTICE, "blocks_spent", "the agent was sent back as often as allowed")
FAILED = Decision(10, BLOCK, "failed", "the checks fail")


def before_checks(
    *, is_planning: bool, has_background_agent: bool, is_servo: bool, is_reentry: bool
) -> Decision | None:
    """None means that the checks must run."""
    return _first(
        (is_planning, PLANNING),
        (has_background_agent, BACKGROUND_AGENT),
        (is_servo and is_reentry, SERVO_NUDGED),
    )


def after_checks(*, gate_status: str, blocks: int, max_blocks: int, is_reentry: bool, counter_works: bool) -> Decision:
    # A first stop may block without a counter: the host's own flag marks the next one, which then may not.
    no_counter = is_reentry and not counter_works
    return (
        _first(
            (gate_status == "pass", PASSED),
            (gate_status == "env_error", NOT_JUDGED),
            (no_counter, NO_COUNTER),
            (blocks >= max_blocks, BLOCKS_SPENT),
        )
        or FAILED
    )


def _first(*rows: tuple[bool, Decision]) -> Decision | None:
    return next((decision for applies, decision in rows if applies), None)
