import subprocess
import sys

import pytest

from oracle_hook.evidence.junit import MIB
from oracle_hook.results import Counts
from tests.support.programs import npm_program, system_program


@pytest.fixture
def run(tmp_path, read_report):
    def run(name, source, *command):
        (tmp_path / name).write_text(source)
        finished = subprocess.run(command, cwd=tmp_path, capture_output=True)
        return read_report((tmp_path / "out.xml").read_bytes(), finished.returncode, tmp_path)

    return run


@pytest.mark.slow
def test_real_pytest(run):
    source = """import json, pytest
def test_ok(): pass
@pytest.mark.xfail
def test_known(): assert 0
def test_sum():
    assert 1 + 2 == 4, "\\x1b[31mred\\x1b[0m"
def test_library():
    json.loads("")
"""
    evidence = run("test_a.py", source, sys.executable, "-m", "pytest", "--junitxml=out.xml")
    assert evidence.counts == Counts(1, 2, 1)
    assert [(each.id, each.file, each.line, each.trace) for each in evidence.failures] == [
        ("test_a.test_sum", "test_a.py", 6, ("test_a.py",)),
        ("test_a.test_library", "test_a.py", 8, ("test_a.py",)),
    ]
    assert evidence.failures[0].message == "AssertionError: red\nassert (1 + 2) == 4"


@pytest.mark.slow
def test_real_node_where_a_failing_todo_is_no_failure(run):
    source = """import { test } from 'node:test'; import assert from 'node:assert';
test('later', { todo: true }, () => assert.fail());
test('sum', () => {
  assert.equal(3, 4);
});
"""
    flags = ["--test", "--test-reporter=junit", "--test-reporter-destination=out.xml"]
    evidence = run("my a.test.mjs", source, system_program("node"), *flags)
    assert evidence.counts == Counts(0, 1, 1)
    assert [(each.file, each.line, each.message) for each in evidence.failures] == [("my a.test.mjs", 4, "3 == 4")]


@pytest.mark.slow
def test_real_vitest(run):
    source = "test('ok', () => {});\ntest('sum', () => {\n  expect(3).toBe(4);\n});\n"
    flags = ["run", "--globals", "--reporter=junit", "--outputFile=out.xml"]
    evidence = run("a.test.js", source, npm_program("vitest"), *flags)
    assert evidence.tests == {"a.test.js.ok": "passed", "a.test.js.sum": "failed"}
    assert [(each.file, each.line) for each in evidence.failures] == [("a.test.js", 3)]


def test_reruns_several_failures_and_errors_outside_a_case(read_report):
    evidence = read_report("""<testsuites tests="99" failures="0"><testsuite><testsuite>
        <testcase name="flaky"><flakyFailure message="once"/></testcase>
        <testcase name="red"><failure message="one"/><rerunFailure message="again"/><error message="two"/></testcase>
        <testcase name="off" status="notrun"/>
        </testsuite><error message="no database"/></testsuite></testsuites>""")
    assert evidence.tests == {"flaky": "passed", "red": "failed", "off": "skipped"}
    assert [(each.id, each.message) for each in evidence.failures] == [("red", "one\ntwo"), (None, "no database")]


@pytest.mark.parametrize(
    ("file", "attributes", "stack"),
    [
        ("t/a.cpp", 'file="t/a.cpp" line="7"', ""),
        ("t/a.py", 'file="t/a.py" line="2"', 'File "t/a.py", line 7, in test\nFile "/usr/lib/case.py", line 9, in f'),
        ("src/test/java/a/b/CTest.java", "", "at org.junit.A.fail(A.java:3)\n\tat a.b.CTest.x(CTest.java:7)"),
        ("pkg/a_test.go", 'classname="example.com/m/pkg"', "    a_test.go:7: got 3"),
        ("My Tests/A.cs", "", "   at A.B() in ROOT/My Tests/A.cs:line 7"),
        ("tests/a.rs", "", "thread 'a' panicked at tests/a.rs:7:5:"),
        ("a.js", "", "at f (/other place/a.js:1:1)\nat g (ROOT/a.js:7:1)"),
    ],
)
def test_place(tmp_path, read_report, file, attributes, stack):
    (tmp_path / file).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / file).touch()
    report = f'<testcase name="x" {attributes}><failure>{stack.replace("ROOT", str(tmp_path))}</failure></testcase>'
    (failure,) = read_report(report, folder=tmp_path).failures
    assert (failure.file, failure.line) == (file, 7)


@pytest.mark.parametrize(
    ("declared", "saved"),
    [
        ("UTF-8", "utf-8-sig"),
        ("UTF-16", "utf-16"),
        ("UTF-16", "utf-16-be"),
        ("UTF-16", "utf-8"),
        ("UTF-8", "utf-16"),
        ("ISO-8859-1", "latin-1"),
    ],
)
def test_encodings_and_characters_that_xml_forbids(read_report, declared, saved):
    report = f"""\r\n<?xml version="1.0" encoding="{declared}"?>\r\n<testcase name="café">
        <failure message="\x1b[31mgot&#27;[0m \x00&#x0;&#xD83D;&#51;"/></testcase>"""
    assert [(each.id, each.message) for each in read_report(report.encode(saved)).failures] == [("café", "got 3")]


@pytest.mark.parametrize("before_the_edge", range(6))
def test_forbidden_reference_across_two_chunks(read_report, before_the_edge):
    start = '<testcase name="a"><system-out>'.ljust(MIB - before_the_edge, "x")
    assert read_report(start + "&#x1B;&#0;&#0;&#0;</system-out></testcase>").tests == {"a": "passed"}
