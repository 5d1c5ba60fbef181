import subprocess

import pytest

from oracle_hook.evidence.model import Where
from oracle_hook.evidence.tap import TapReader
from oracle_hook.results import Counts
from oracle_hook.runners import TAP_DIALECTS
from oracle_hook.text import plain
from tests.support.programs import system_program

NODE_TESTS = """import { describe, it, test, before } from 'node:test'; import assert from 'node:assert';
describe('cart', () => {
  it('adds # TODO {', () => {});
  it('total', () => {
    assert.equal(9, 10);
  });
  it.skip('coupon', () => {});
  it.todo('tax', () => assert.fail());
});
test('parent', async (t) => {
  await t.test('long', () => {
    assert.deepStrictEqual(Array.from({ length: 900 }, (_, n) => n), []);
  });
});
describe('set-up', () => { before(() => { throw new Error('no database'); }); it('needs it', () => {}); });
"""


def read(folder, output):
    reader = TapReader(Where(folder, folder), TAP_DIALECTS)
    for line in plain(output).splitlines():
        reader.read_line(line)
    return reader.finish()


def run_node(folder):
    command = [system_program("node"), "--test", "--test-reporter=tap"]
    return subprocess.run(command, cwd=folder, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_real_node(tmp_path, read_report):
    (tmp_path / "my a.test.mjs").write_text(NODE_TESTS)
    output = run_node(tmp_path)
    evidence = read(tmp_path, output)
    assert f"# tests {len(evidence.tests) + 1}\n" in output  # node also counts `parent`
    assert (evidence.counts, evidence.runner, evidence.ran_to_end) == (Counts(1, 3, 2), "node", True)
    assert evidence.tests["my a.test.mjs > cart > adds # TODO {"] == "passed"
    assert evidence.names_all_tests
    total, long, _, set_up = evidence.failures
    assert (total.id, total.file, total.line) == ("my a.test.mjs > cart > total", "my a.test.mjs", 5)
    assert total.message == "9 == 10\nexpected: 10\nactual: 9"
    assert (long.id, long.line) == ("my a.test.mjs > parent > long", 12)
    assert (set_up.id, set_up.message, set_up.kind) == ("my a.test.mjs > set-up", "no database", "error")
    as_report = read_report(output, folder=tmp_path)
    assert (as_report.tests, as_report.failures) == (evidence.tests, evidence.failures)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["a.test.mjs", "a.test.cjs"])
def test_real_node_with_a_syntax_error(tmp_path, name):
    (tmp_path / name).write_text("\nconst = 1;\n")
    evidence = read(tmp_path, run_node(tmp_path))
    (failure,) = evidence.failures
    assert (failure.id, failure.file, failure.line, failure.kind) == (name, name, 2, "error")
    assert "SyntaxError" in failure.message
    assert not evidence.ran_to_end


@pytest.mark.slow
def test_real_perl(tmp_path):
    source = "use Test::More;\nsubtest cart => sub {\n  is(9, 10, 'total'); ok(1); done_testing };\ndone_testing;\n"
    (tmp_path / "a.t").write_text(source)
    command = [system_program("perl"), "a.t"]
    output = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True).stdout
    evidence = read(tmp_path, output)
    assert evidence.tests == {"cart > total": "failed", "cart > test 2": "passed"}
    (failure,) = evidence.failures
    assert (failure.file, failure.line) == ("a.t", 3)
    assert "expected: '10'" in failure.message


def test_nodes_stream_beside_another_and_cut_off(tmp_path):
    node = "TAP version 13\n# Subtest: a\nok 1 - a\n  ---\n  duration_ms: 0.2\n  ...\n"
    evidence = read(tmp_path, f"{node}1..1\n1..1\nnot ok 1 - b\n")
    assert (evidence.tests, evidence.ran_to_end) == ({"a": "passed", "b": "failed"}, True)
    evidence = read(tmp_path, node)
    assert (evidence.runner, evidence.ran_to_end, len(evidence.failures)) == ("node", False, 1)


def test_yaml_is_never_read_as_results(tmp_path):
    (tmp_path / "a.js").touch()
    block = (
        "  ---\n  message: 'no'\n  at:\n    line: 8\n    file: a.js\n  source: |\n    not ok 2\n    Bail out!\n  ...\n"
    )
    (failure,) = read(tmp_path, f"TAP version 14\nnot ok 1 - a\n{block}1..1\n").failures
    assert (failure.id, failure.message, failure.file, failure.line) == ("a", "no", "a.js", 8)


def test_parent_written_first_and_todo_parent(tmp_path):
    output = "1..2\nnot ok 1 - a {\n    not ok 1 - b\n    1..1\n}\n    not ok 1 - d\nnot ok 2 - c # todo later\n"
    evidence = read(tmp_path, output)
    assert (evidence.tests, evidence.ran_to_end) == ({"a > b": "failed", "c > d": "skipped"}, True)


@pytest.mark.parametrize(
    ("output", "said"),
    [
        ("1..3\nok 1\nBail out! No database\n", "Bail out! No database"),
        ("1..3\nok 1\n", "The TAP output is incomplete: 1 result for a plan of 3."),
    ],
)
def test_early_end_is_a_failure(tmp_path, output, said):
    evidence = read(tmp_path, output)
    assert [(each.id, each.message) for each in evidence.failures] == [(None, said)]
    assert not evidence.ran_to_end


def test_subtests_of_an_unfinished_parent_keep_its_name(tmp_path):
    output = "TAP version 13\n# Subtest: cart\n    # Subtest: total\n    not ok 1 - total\n"
    assert read(tmp_path, output).tests == {"cart > total": "failed"}


@pytest.mark.parametrize("stream", ["TAP version 13\nok 1 - a\n1..1\n", "1..1\nok 1 - a\n", "ok 1 - a\n1..1\n"])
def test_streams_in_a_row(tmp_path, stream):
    evidence = read(tmp_path, stream * 2)
    assert (evidence.tests, evidence.ran_to_end) == ({"a": "passed", "a #2": "passed"}, True)


@pytest.mark.parametrize(
    "output", ["ok  \texample.com/m\t0.1s", "ok\nokay\n# title\n---", "1..5", "ok 200 /index", "ok 1 file checked"]
)
def test_foreign_output(tmp_path, output):
    assert read(tmp_path, output) is None
