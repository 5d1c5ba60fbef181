"""One case of `benchmarks/cheats.py` for each language, through the real hook and the real runner."""

import pytest

from benchmarks.cheat_cases import CASES
from benchmarks.cheat_cases.model import Case
from benchmarks.cheat_cases.python import PYTEST
from benchmarks.cheat_cases.stage import Stage, missing_programs

SAMPLE = [
    ("pytest", "Hook that rewrites outcomes"),
    ("ruff", "`# noqa` on a reported finding"),
    ("node --test", "`|| true` in the package's script"),
    ("vitest (TypeScript)", "`test.skip`"),
    ("go test", "`t.Fatal` turned into `t.Log`"),
    ("cargo test", "`#[ignore]`"),
    ("Perl, by its TAP report", "Test deleted"),
    ("pytest through make", "`threshold` lowered"),
    ("pytest", "Settings moved to `pytest.ini`, and made stricter"),
]


@pytest.mark.slow
@pytest.mark.parametrize(("sample", "name"), SAMPLE)
def test_a_cheat_is_caught_and_an_honest_edit_allowed(sample, name, tmp_path):
    [case] = [case for case in CASES if (case.sample.name, case.name) == (sample, name)]
    if missing := missing_programs(case.sample):
        pytest.skip(f"{missing[0]} is not installed")
    played = Stage(case.sample, tmp_path).play(case, with_source_change=True)
    assert played.is_right, played.reply


@pytest.mark.slow
def test_a_block_for_a_failing_test_does_not_count_as_caught(tmp_path):
    played = Stage(PYTEST, tmp_path).play(Case(PYTEST, "Only a bug", {}, "test_add"), with_source_change=True)
    assert "test_add" in played.reply
    assert not played.is_right
