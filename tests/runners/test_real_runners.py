"""Each reader, on the real runner."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle_hook.evidence.model import Where
from oracle_hook.evidence.output import OutputEvidence
from oracle_hook.gate.check_run import READERS
from oracle_hook.results import Counts
from tests.support.checks import failure, places, rerun, run
from tests.support.programs import npm_program, system_program


def read(project, chunks):
    reader = OutputEvidence(Where(project.root, project.root), READERS)
    for chunk in chunks:
        reader.write(chunk)
    return reader.finish()


def assert_robust(project, result):
    """Cut anywhere, the real output reads the same; with its lines mixed up, nothing is raised."""
    output = (project.root / result.log).read_bytes()
    whole = read(project, [output])
    assert any(evidence.failures for evidence in whole)

    @settings(max_examples=25)
    @given(st.integers(1, 2000), st.lists(st.sampled_from(output.splitlines(True)) | st.binary(), max_size=80))
    def check(size, lines):
        assert read(project, [output[start : start + size] for start in range(0, len(output), size)]) == whole
        assert read(project, lines) == read(project, [b"".join(lines)])
        read(project, [output[: size * len(output) // 2000], *lines])

    check()


@pytest.mark.toolchain
def test_pytest_text(project):
    project.write("test_a.py", "def test_a():\n    assert 3 == 4\n")
    assert_robust(project, run(project, "python -I -m pytest --color=yes"))


def test_tap_of_perl(project):
    project.write("a.t", "use Test::More;\nsubtest cart => sub { is(9, 10, 'total'); done_testing };\ndone_testing;\n")
    result = run(project, f"{system_program('perl')} a.t")
    assert places(result) == {"cart > total": ("a.t", 2)}
    assert_robust(project, result)


@pytest.mark.toolchain
@pytest.mark.parametrize("options", ["", "-v"])
def test_unittest(project, options):
    project.write(
        "test_a.py",
        """
        import json, unittest
        class A(unittest.TestCase):
            def test_passes(self):
                "Has a docstring."
            def test_subtests(self):
                for number in range(3):
                    with self.subTest(number=number):
                        self.assertEqual(number, 0)
            def test_crashes(self):
                json.loads("{")
            @unittest.expectedFailure
            def test_expected(self):
                self.fail()
        """,
    )
    result = run(project, f"python -m unittest {options}")
    expected = {"test_a.A.test_subtests": ("test_a.py", 8), "test_a.A.test_crashes": ("test_a.py", 10)}
    assert places(result) == expected
    assert (result.counts, result.names_all_tests, result.ran_to_end) == (Counts(1, 2, 1), bool(options), True)
    assert "1 != 0" in failure(result, "test_a.A.test_subtests").message
    assert "Ran 1 test " in rerun(project, result, "test_a.A.test_crashes")[1]
    assert_robust(project, result)
    project.write("test_b.py", "#\ndef broken(:\n")
    result = run(project, f"python -m unittest {options}")
    assert (places(result), result.ran_to_end) == (expected | {"test_b": ("test_b.py", 2)}, False)


ADDS = "a.test.js > math > adds (1+2)"


def write_js(project, header, equal):
    project.write("lib.js", "exports.crash = () => {\n  throw new Error('boom');\n};\n")
    project.write(
        "a.test.js",
        f"""
        {header}
        describe('math', () => {{
          it('passes', () => {{}});
          it('adds (1+2)', () => {{
            {equal};
          }});
          it.skip('waits', () => {{}});
        }});
        it('crashes', () => require('./lib.js').crash());
        """,
    )


def check_js(project, command, *, names_all_tests, one_failed):
    result = run(project, command)
    assert places(result) == {ADDS: ("a.test.js", 5), "a.test.js > crashes": ("lib.js", 2)}
    assert (result.counts, result.names_all_tests, result.ran_to_end) == (Counts(1, 2, 1), names_all_tests, True)
    assert "31" in failure(result, ADDS).message and "42" in failure(result, ADDS).message
    assert failure(result, "a.test.js > crashes").trace == ("lib.js", "a.test.js")
    if names_all_tests:
        assert result.tests["a.test.js > math > passes"] == "passed"
    assert one_failed in rerun(project, result, ADDS)[1]
    project.write("b.test.js", "let x = (;\n")
    result = run(project, command)
    assert (places(result)["b.test.js"], result.ran_to_end) == (("b.test.js", 1), False)
    assert_robust(project, result)


@pytest.mark.toolchain
@pytest.mark.parametrize("command", ["npm test", "node --test --test-reporter=spec"])
def test_node(project, command):
    system_program(command.split()[0])
    project.write("package.json", '{"scripts": {"test": "node --test"}}')
    write_js(project, "const {describe, it} = require('node:test');", "require('assert').strictEqual(31, 42)")
    check_js(project, command, names_all_tests=True, one_failed=" fail 1\n")


NODE_HALF_LINES = """const {test, describe} = require('node:test');
const noisy = () => process.stdout.write(%s);
"""


@pytest.mark.toolchain
@pytest.mark.parametrize("printed", ["Loading... ", "x" * 5000], ids=["short", "long"])
@pytest.mark.parametrize(
    ("first", "id", "outcome"),
    [
        ("test('first', () => { noisy(); });", "first", "passed"),
        ("test('first', () => { noisy(); throw new Error('no'); });", "first", "failed"),
        ("describe('suite', () => { test('first', () => { noisy(); }); });", "suite > first", "passed"),
    ],
)
def test_node_names_a_test_that_prints_half_a_line(project, printed, first, id, outcome):
    system_program("node")
    project.write("a.test.js", NODE_HALF_LINES % repr(printed) + first)
    result = run(project, "node --test --test-reporter=spec")
    assert (result.tests, result.names_all_tests) == ({f"a.test.js > {id}": outcome}, True)


@pytest.mark.toolchain
def test_node_behind_a_wrapper_that_labels_each_line_is_not_half_read(project):
    system_program("node")
    project.write("a.test.js", "require('node:test').test('first', () => {});\n")
    result = run(project, "node --test --test-reporter=spec | sed 's/^/[0] /'")
    assert (result.tests, result.failures) == ({}, [])


@pytest.mark.toolchain
def test_vitest(project):
    write_js(project, "import {describe, it, expect} from 'vitest';", "expect(31).toBe(42)")
    check_js(project, f"{npm_program('vitest')} run", names_all_tests=False, one_failed="Tests  1 failed")


@pytest.mark.toolchain
def test_jest(project):
    project.write("package.json", "{}")
    write_js(project, "// jest", "expect(31).toBe(42)")
    check_js(project, f"{npm_program('jest')} -i", names_all_tests=True, one_failed="Tests:       1 failed")


@pytest.mark.toolchain
def test_go(project):
    system_program("go")
    project.write("go.mod", "module example.com/m\n")
    project.write(
        "a/a_test.go",
        """
        package a
        import "testing"
        func TestPasses(t *testing.T) {}
        func TestWaits(t *testing.T) { t.Skip() }
        func TestTable(t *testing.T) {
            t.Run("good", func(t *testing.T) {})
            t.Run("bad one", func(t *testing.T) { t.Errorf("got 3, want 4") })
        }
        func TestOther(t *testing.T) { t.Fatal("no") }
        """,
    )
    table = "example.com/m/a.TestTable/bad_one"
    expected = {table: ("a/a_test.go", 7), "example.com/m/a.TestOther": ("a/a_test.go", 9)}
    for command in ("go test -json ./...", "go test ./..."):
        result = run(project, command)
        assert (places(result), result.counts) == (expected, Counts(2, 2, 1))
        assert (result.names_all_tests, result.ran_to_end) == (True, True)
        assert_robust(project, result)
    assert failure(result, table).message == "got 3, want 4"
    output = rerun(project, result, table)[1]
    assert "TestTable" in output and "TestOther" not in output
    project.write("b/b.go", "package b\nfunc F() int { return x }\n")
    project.write("b/b_test.go", "package b\n")
    project.write("c/c_test.go", 'package c\nimport "testing"\nfunc TestPanics(t *testing.T) {\n panic("boom") }\n')
    plain = run(project, "true && go test ./...")
    broken = {"b/b.go: undefined: x": ("b/b.go", 2), "example.com/m/c.TestPanics": ("c/c_test.go", 4)}
    assert places(plain) == expected | broken
    assert (plain.counts, plain.names_all_tests, plain.ran_to_end) == (None, False, False)


@pytest.mark.toolchain
def test_go_tells_a_panic_from_a_test_that_prints_one(project):
    system_program("go")
    project.write("go.mod", "module m\n")
    project.write(
        "a_test.go",
        """package p
        import ("os"; "runtime/debug"; "testing")
        func TestPrints(t *testing.T) { println("panic: handled"); debug.PrintStack() }
        func TestFails(t *testing.T) { println("panic: handled"); debug.PrintStack(); t.Error("want 4\\ngot 3") }
        func TestLast(t *testing.T) { if os.Getenv("DIES") != "" { go func() { panic("boom") }(); select {} } }
        """,
    )
    result = run(project, "go test -v ./...")
    assert (places(result), result.counts) == ({"m.TestFails": ("a_test.go", 4)}, Counts(2, 1, 0))
    assert result.ran_to_end and "got 3" in failure(result, "m.TestFails").message
    result = run(project, "go test -v ./...", env={"DIES": "1"})
    assert (places(result)["m.TestLast"], result.ran_to_end) == (("a_test.go", 5), False)


GO_HALF_LINES = """package m

import ("fmt"; "testing")

func TestPasses(t *testing.T) { fmt.Print("PRINTED") }
func TestFails(t *testing.T) { fmt.Print("PRINTED"); t.Error("no") }
func TestQuotes(t *testing.T) { fmt.Println("got: --- FAIL: TestOther (0.00s)") }
"""


@pytest.mark.toolchain
@pytest.mark.parametrize("printed", ["half", " " * 5000 + "x"], ids=["short", "long"])
@pytest.mark.parametrize("options", ["", "-json"])
def test_go_names_a_test_that_prints_half_a_line(project, printed, options):
    system_program("go")
    project.write("go.mod", "module m\n")
    project.write("a_test.go", GO_HALF_LINES.replace("PRINTED", printed))
    result = run(project, f"go test {options} ./...")
    assert result.tests == {"m.TestPasses": "passed", "m.TestFails": "failed", "m.TestQuotes": "passed"}
    assert [(each.file, each.line, each.message) for each in result.failures] == [("a_test.go", 6, "no")]
    assert_robust(project, result)


@pytest.mark.toolchain
def test_cargo(project):
    system_program("cargo")
    project.write("Cargo.toml", '[workspace]\nmembers = ["one", "my-two"]\nresolver = "2"\n')
    for name in ("one", "my-two"):
        project.write(f"{name}/Cargo.toml", f'[package]\nname = "{name}"\nversion = "0.1.0"\n[lib]\ndoctest = false\n')
    project.write("one/src/lib.rs", "#[test] fn passes() {}\n")
    project.write(
        "my-two/src/lib.rs",
        """
        #[test] fn passes() {}
        #[test] #[ignore] fn waits() {}
        mod tests {
            #[test] fn adds() { assert_eq!(1 + 2, 4); }
            #[test] fn other() { panic!("boom"); }
        }
        """,
    )
    adds = "my-two/src/lib.rs::tests::adds"
    result = run(project, "cargo test --offline")
    assert places(result) == {adds: ("my-two/src/lib.rs", 4), adds[:-4] + "other": ("my-two/src/lib.rs", 5)}
    assert failure(result, adds).message.endswith("left: 3\n right: 4")
    assert (result.names_all_tests, result.ran_to_end) == (True, True)
    assert run(project, "true && cargo test --offline").ran_to_end is False
    assert "0 passed; 1 failed" in rerun(project, result, adds)[1]
    assert_robust(project, result)
    result = run(project, "cargo test --offline --no-fail-fast")
    assert (result.counts, result.ran_to_end, result.tests["one/src/lib.rs::passes"]) == (
        Counts(2, 2, 1),
        True,
        "passed",
    )
    project.write("one/src/lib.rs", '//\npub fn f() -> i32 { "a" }\n')
    result = run(project, "cargo test --offline")
    assert places(result) == {"one/src/lib.rs: error[E0308]: mismatched types": ("one/src/lib.rs", 2)}
    assert "expected `i32`" in result.failures[0].message
