"""The readers on input that no runner should write, and just past their limits."""

import json
from contextlib import closing
from pathlib import Path

import pytest

from oracle_hook.evidence.model import Where
from oracle_hook.evidence.output import OutputEvidence
from oracle_hook.gate.check_run import READERS
from oracle_hook.results import Counts
from oracle_hook.runners.base import Launch
from oracle_hook.runners.pytest.records import PluginPreparation


def read(folder, text):
    reader = OutputEvidence(Where(folder, folder), READERS)
    reader.write(text.encode())
    return reader.finish()


@pytest.mark.parametrize("stray", ["{}", "7", '["start", []]', '["failed", "a", "b", [1], 1]', '["finish", 0]'])
def test_a_stray_line_among_pytests_records_is_passed_over(tmp_path, stray):
    records = [["session", str(tmp_path)], ["passed", "t.py::a"], ["finish", 0, 1, False]]
    with closing(PluginPreparation(Launch("pytest", Where(tmp_path, tmp_path), {}))) as probe:
        Path(probe.env["ORACLE_HOOK_PYTEST"], "runs/1").write_text("\n".join([*map(json.dumps, records), stray]))
        [evidence] = probe.read()
    assert evidence.tests == {"t.py::a": "passed"} and evidence.ran_to_end


def test_go_tests_past_the_limit_are_counted_and_a_failure_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("oracle_hook.runners.go.MAX_NAMED_TESTS", 3)
    passes = "".join(f"=== RUN   Test{n}\n--- PASS: Test{n} (0.00s)\n" for n in range(9))
    [evidence] = read(tmp_path, passes + "--- FAIL: TestLast (0.00s)\nFAIL\tp\t0.1s\n")
    assert evidence.counts == Counts(9, 1)
    assert [failure.id for failure in evidence.failures] == ["p.TestLast"]
