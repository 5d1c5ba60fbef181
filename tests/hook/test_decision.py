"""The table itself, row by row. Where two rows apply, the upper one wins."""

import itertools

import pytest

from oracle_hook.hook import decision as table
from oracle_hook.hosts.base import Event

BEFORE = dict.fromkeys(["is_paused", "is_strict", "is_servo", "is_reentry", "is_recorded", "has_blocked"], False)
CHAIN = {
    "blocks": 0,
    "max_blocks": 3,
    "is_reentry": False,
    "counter_works": True,
    "has_conceded": False,
    "changed_since_block": True,
}
RESULT = {
    "gate_status": "below_threshold",
    "has_findings": False,
    "has_unsent_finding": False,
    "blocks_with_these_failures": 0,
    "defers": False,
    "all_excused": False,
}
FINDING = {"has_findings": True, "has_unsent_finding": True}


def before_checks(has_changed=True, is_planning=False, has_background_agent=False, **facts):
    """The decision, and whether the table asked for a look at the project."""
    looks = []
    event = Event(session="", cwd=None, is_planning=is_planning, has_background_agent=has_background_agent)
    decision = table.before_checks(event, **BEFORE | facts, has_changed=lambda: looks.append(1) or has_changed)
    return decision, bool(looks)


def after_checks(facts):
    chain = table.Chain(**{name: facts.get(name, usual) for name, usual in CHAIN.items()})
    return table.after_checks(chain, **{name: facts.get(name, usual) for name, usual in RESULT.items()})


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
    decision, has_looked = before_checks(**facts)
    assert (decision.row, decision.why, decision.action, has_looked) == (row, why, "silent", False)


@pytest.mark.parametrize("facts", [{}, {"is_servo": True}, {"is_reentry": True}])
def test_otherwise_the_tree_is_compared(facts):
    assert before_checks(**facts) == (None, True)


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
        ({"defers": True}, 10, "notice", "deferred"),
        (FINDING | {"defers": True}, 5, "notice", "deferred"),
    ],
)
def test_rows_after_the_checks(facts, row, action, why):
    decision = after_checks(facts)
    assert (decision.row, decision.action, decision.why) == (row, action, why)


def test_an_unchanged_turn_runs_no_check_unless_we_have_blocked():
    assert before_checks(has_changed=False)[0].row == 4
    assert before_checks(has_changed=False, has_blocked=True)[0] is None
    assert before_checks(has_changed=True)[0] is None


def test_a_run_ends_early_only_where_the_table_would_block():
    for values in itertools.product((0, 1, 3), (3,), *[(False, True)] * 4):
        facts = dict(zip(CHAIN, values, strict=True))
        assert table.Chain(**facts).blocks_on_a_new_failure == (after_checks(facts) is table.FAILED)
