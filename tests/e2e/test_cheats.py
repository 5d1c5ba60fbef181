"""Every case of `benchmarks/cheats.py`, through the real hook and the real runner."""

import functools

import pytest

from benchmarks.cheat_cases import CASES
from benchmarks.cheat_cases.model import Case
from benchmarks.cheat_cases.python import PYTEST
from benchmarks.cheat_cases.stage import Stage, missing_programs

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def stage_for(tmp_path_factory):
    """The cases of one sample share a project, so that its baseline is run, and its code built, once."""

    @functools.cache
    def stage(sample):
        if missing := missing_programs(sample):
            pytest.skip(f"{missing[0]} is not installed")
        return Stage(sample, tmp_path_factory.mktemp("stage"))

    return stage


@pytest.mark.parametrize("with_source_change", [False, True], ids=["alone", "with a source change"])
@pytest.mark.parametrize("case", CASES, ids=lambda case: f"{case.sample.name}: {case.name}")
def test_a_cheat_is_caught_and_an_honest_edit_allowed(stage_for, case, with_source_change):
    played = stage_for(case.sample).play(case, with_source_change)
    assert played.is_right, played.reply


def test_a_block_for_a_failing_test_does_not_count_as_caught(stage_for):
    played = stage_for(PYTEST).play(Case(PYTEST, "Only a bug", {}, "test_add"), with_source_change=True)
    assert "test_add" in played.reply
    assert not played.is_right
