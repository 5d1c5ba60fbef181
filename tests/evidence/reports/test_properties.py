"""Generated reports give their counts; damaged ones are refused or read, and never crash a reader."""

import json
from xml.sax.saxutils import escape, quoteattr

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.errors import Refusal
from oracle_hook.results import Counts

pytestmark = pytest.mark.slow

CASES = st.lists(
    st.tuples(st.text(max_size=8), st.sampled_from(["passed", "failed", "skipped"]), st.integers(0, 3)),
    min_size=1,
    max_size=12,
)


def junit(cases):
    def element(name, outcome, depth):
        body = {"passed": "", "failed": f"<failure>{escape(name)}</failure>", "skipped": "<skipped/>"}[outcome]
        return f"{'<testsuite>' * depth}<testcase name={quoteattr(name)}>{body}</testcase>{'</testsuite>' * depth}"

    return f'<testsuites tests="0">{"".join(element(*case) for case in cases)}</testsuites>'


def tap(cases):
    lines = ["TAP version 14"]
    for number, (name, outcome, depth) in enumerate(cases, 1):
        name = json.dumps(name).replace("#", "\\#")
        verdict = "not ok" if outcome == "failed" else "ok"
        lines.append(f"{'    ' * depth}{verdict} {number} - {name}{' # SKIP' * (outcome == 'skipped')}")
        lines += [f"{'    ' * depth}  {line}" for line in ("---", f"message: {name}", "...")]
        lines += [f"{'    ' * level}{verdict} {number} - group" for level in reversed(range(depth))]
    return "\n".join([*lines, f"1..{len(cases)}"])


def sarif(cases):
    results = [{"level": "error" if case[1] == "failed" else "note", "message": {"text": case[0]}} for case in cases]
    return json.dumps({"runs": [{"results": results}]})


@pytest.mark.parametrize("write", [junit, tap, sarif])
@given(CASES)
def test_counts(read_report, write, cases):
    outcomes = [outcome for _, outcome, _ in cases]
    evidence = read_report(write(cases))
    assert len({each.id for each in evidence.failures}) == outcomes.count("failed")
    assert evidence.counts == (
        None if write is sarif else Counts(*map(outcomes.count, ["passed", "failed", "skipped"]))
    )


@pytest.mark.parametrize("write", [junit, tap, sarif])
@given(CASES, st.data())
def test_cut_off_report_is_never_green(read_report, write, cases, data):
    report = write(cases).encode()
    report = report[: data.draw(st.integers(0, len(report) - 1))]
    with pytest.raises(Refusal):
        read_report(report)
    evidence = read_report(report, exit_code=1)
    assert not (evidence and evidence.ran_to_end)


@pytest.mark.parametrize("write", [junit, tap, sarif])
@given(CASES, st.integers(0, 400), st.integers(0, 20), st.binary(max_size=20))
def test_junk_in_a_report(read_report, write, cases, start, length, junk):
    report = write(cases).encode()
    evidence = read_report(report[:start] + junk + report[start + length :], exit_code=1)
    assert not any("\x1b" in f"{each.id}{each.message}" for each in (evidence.failures if evidence else []))


KEYS = "results level message text locations physicalLocation artifactLocation uri index ruleIndex invocations"
SHAPES = st.recursive(
    st.none() | st.integers() | st.text(max_size=4) | st.just("error"),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4),
)


@given(st.lists(SHAPES, max_size=3), SHAPES)
def test_sarif_of_any_shape(read_report, results, run):
    evidence = read_report(json.dumps({"runs": [{"results": results}, run]}), exit_code=1)
    assert all(each.kind == "finding" for each in evidence.failures)
