"""The table itself, row by row. Where two rows apply, the upper one wins."""

import pytest

from oracle_hook.hook import decision as table

BEFORE = {"is_planning": False, "has_background_agent": False, "is_servo": False, "is_reentry": False}
AFTER = {"gate_status": "below_threshold", "blocks": 0, "max_blocks": 3, "is_reentry": False, "counter_works": True}


@pytest.mark.parametrize(
    ("facts", "row", "why"),
    [
        ({"is_planning": True, "is_servo": True, "is_reentry": True}, 2, "plan_mode"),
        ({"has_background_agent": True}, 2, "background_agent"),
        ({"is_servo": True, "is_reentry": True}, 3, "servo_nudged"),
    ],
)
def test_rows_that_need_no_check(facts, row, why):
    decision = table.before_checks(**BEFORE | facts)
    assert (decision.row, decision.why, decision.action) == (row, why, "silent")


@pytest.mark.parametrize("facts", [{}, {"is_servo": True}, {"is_reentry": True}])
def test_otherwise_the_checks_run(facts):
    assert table.before_checks(**BEFORE | facts) is None


@pytest.mark.parametrize(
    ("facts", "row", "action", "why"),
    [
        ({"gate_status": "pass", "blocks": 3}, 6, "silent", "passed"),
        ({"gate_status": "env_error", "blocks": 3}, 7, "notice", "not_judged"),
        ({"blocks": 3, "is_reentry": True}, 8, "notice", "blocks_spent"),
        ({"counter_works": False, "is_reentry": True}, 8, "notice", "no_counter"),
        ({"counter_works": False}, 10, "block", "failed"),
        ({"blocks": 2, "is_reentry": True}, 10, "block", "failed"),
    ],
)
def test_rows_after_the_checks(facts, row, action, why):
    decision = table.after_checks(**AFTER | facts)
    assert (decision.row, decision.action, decision.why) == (row, action, why)
