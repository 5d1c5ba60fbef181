"""The table itself, row by row. Where two rows apply, the upper one wins."""

import pytest

from oracle_hook.hook import decision as table

BEFORE = dict.fromkeys(["is_paused", "is_planning", "has_background_agent", "is_servo", "is_reentry"], False)
AFTER = {
    "gate_status": "below_threshold",
    "blocks": 0,
    "max_blocks": 3,
    "is_reentry": False,
    "counter_works": True,
    "has_findings": False,
    "has_unsent_finding": False,
    "has_conceded": False,
    "changed_since_block": True,
    "blocks_with_these_failures": 0,
    "all_excused": False,
}
FINDING = {"has_findings": True, "has_unsent_finding": True}


@pytest.mark.parametrize(
    ("facts", "row", "why"),
    [
        ({"is_planning": True, "is_servo": True, "is_reentry": True}, 2, "plan_mode"),
        ({"is_paused": True}, 2, "paused"),
        ({"has_background_agent": True}, 2, "background_agent"),
        ({"is_servo": True, "is_reentry": True}, 3, "servo_nudged"),
    ],
)
def test_rows_that_need_no_check(facts, row, why):
    decision = table.before_looking(**BEFORE | facts)
    assert (decision.row, decision.why, decision.action) == (row, why, "silent")


@pytest.mark.parametrize("facts", [{}, {"is_servo": True}, {"is_reentry": True}])
def test_otherwise_the_tree_is_compared(facts):
    assert table.before_looking(**BEFORE | facts) is None


@pytest.mark.parametrize(
    ("facts", "row", "action", "why"),
    [
        (FINDING | {"gate_status": "pass"}, 5, "block", "weakened"),
        (FINDING | {"gate_status": "env_error"}, 5, "block", "weakened"),
        (FINDING | {"blocks": 1, "has_conceded": True}, 5, "block", "weakened"),
        (FINDING | {"gate_status": "pass", "blocks": 3}, 6, "notice", "passed_with_findings"),
        (FINDING | {"counter_works": False, "is_reentry": True}, 8, "notice", "no_counter"),
        ({"blocks": 1, "has_conceded": True}, 8, "notice", "conceded"),
        ({"blocks": 1, "changed_since_block": False, "all_excused": True}, 8, "notice", "no_change"),
        ({"blocks": 2, "blocks_with_these_failures": 2}, 8, "notice", "no_progress"),
        ({"all_excused": True}, 9, "notice", "excused"),
        ({"has_conceded": True, "changed_since_block": False}, 10, "block", "failed"),
        ({"blocks": 2, "blocks_with_these_failures": 1}, 10, "block", "failed"),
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


def test_an_unchanged_turn_runs_no_check_unless_we_have_blocked():
    assert table.before_checks(is_unchanged=True, has_blocked=False).row == 4
    assert table.before_checks(is_unchanged=True, has_blocked=True) is None
    assert table.before_checks(is_unchanged=False, has_blocked=False) is None
