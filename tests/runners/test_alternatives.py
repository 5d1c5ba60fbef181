"""bun, deno, Playwright and nextest, on the real programs."""

import json
import subprocess
import time

import pytest

from oracle_hook.process import reaper
from oracle_hook.results import Counts
from tests.runners.samples.alternatives import SAMPLES, use_bun, use_deno, use_nextest, use_playwright
from tests.runners.test_conformance import HOST_VARIABLES, set_up
from tests.support.agent import Agent
from tests.support.checks import failure, places, rerun, run

pytestmark = pytest.mark.toolchain

ODD = 'it\'s "odd" > (a+b)? $1/[x]'
BUN_TESTS = f"""import {{describe, test, expect}} from 'bun:test';
import {{boom}} from './calc';
describe('outer', () => {{
  test('passes', () => console.error(new Error('only logged')));
  test({json.dumps(ODD)}, () => {{ expect(1).toBe(2); }});
  test('throws', () => {{ boom(); }});
  test('is slow', () => Bun.sleep(500), 10);
  test.skip('skipped', () => {{}});
  let attempts = 0;
  test('flaky', () => {{ expect(attempts++).toBe(1); }}, {{retry: 1}});
  test.each([...Array(20).keys()])('case %i', () => {{}});
}});
"""
BOOM = "export const boom = () => {\n  throw new TypeError('boom');\n};\n"


@pytest.mark.parametrize(
    ("command", "env"),
    [("bun run test", HOST_VARIABLES), ("npm test", {"FORCE_COLOR": "1", "GITHUB_ACTIONS": "true", "CI": "true"})],
)
def test_bun_names_every_test_behind_a_script(project, monkeypatch, command, env):
    use_bun(project, monkeypatch)
    project.write("package.json", '{"scripts": {"test": "bun test"}}')
    project.write("calc.ts", BOOM)
    project.write("a.test.ts", BUN_TESTS)
    project.write("data.test.ts", "//\nlet x = ;\n")
    result = run(project, command, env=env)
    odd = f"a.test.ts > outer > {ODD}"
    assert places(result) == {
        odd: ("a.test.ts", 5),
        "a.test.ts > outer > throws": ("calc.ts", 2),
        "a.test.ts > outer > is slow": ("a.test.ts", None),
        "data.test.ts": ("data.test.ts", 2),
    }
    assert (result.counts, result.names_all_tests) == (Counts(22, 3, 1), True)
    assert result.tests["a.test.ts > outer > flaky"] == "passed"
    assert "Received: 1" in failure(result, odd).message
    assert "timed out" in failure(result, "a.test.ts > outer > is slow").message
    _, output = rerun(project, result, odd)
    assert "Ran 1 test across 1 file" in output and "1 fail" in output


def test_bun_cannot_be_ended_by_the_code_under_test(project, monkeypatch):
    use_bun(project, monkeypatch)
    project.write("a.test.js", "test('first', () => {});\ntest('exits', () => process.exit(0));\n")
    assert "ended before it had run its tests" in run(project, "bun test").failures[0].message


def test_bun_reruns_whole_where_its_settings_measure_coverage(project, monkeypatch):
    sample = set_up(project, monkeypatch, "bun")
    project.write("bunfig.toml", "[test]\ncoverage = true\ncoverageThreshold = 1.0\n")
    project.write("calc.js", sample.source[1].replace("101", "7"))
    result = run(project, "bun test")
    assert rerun(project, result, result.failures[0].id)[0].endswith("&& bun test)")


DENO_TESTS = f"""import {{boom}} from './calc.ts';
Deno.test('logs', () => console.log('fake ... FAILED (1ms)'));
Deno.test({json.dumps(ODD)}, () => boom());
Deno.test.ignore('ignored', () => {{}});
Deno.test('steps', async (t) => {{
  await t.step('fine', () => {{}});
  await t.step('outer', async (t) => {{
    await t.step('deep', () => {{ throw new Error('no'); }});
  }});
}});
Deno.test('reads', () => {{ Deno.readTextFileSync('calc.ts'); }});
Deno.test('is refused', () => {{ Deno.env.get('HOME'); }});
"""


@pytest.mark.parametrize("options", ["", "--parallel"])
def test_deno_reads_steps_and_keeps_permissions_behind_a_task(project, monkeypatch, options):
    use_deno(project, monkeypatch)
    project.write("deno.jsonc", f'{{"tasks": {{"test": "deno test {options} -R sub -- sub"}}, /* a comment */}}')
    project.write("calc.ts", "for the test that reads it")
    project.write("sub/calc.ts", BOOM)
    project.write("sub/a_test.ts", DENO_TESTS)
    project.write("sub/b_test.ts", "//\nthrow new Error('at the top');\n")
    result = run(project, "deno task test", env=HOST_VARIABLES)
    odd, deep = f"sub/a_test.ts > {ODD}", "sub/a_test.ts > steps > outer > deep"
    assert places(result) == {
        odd: ("sub/calc.ts", 2),
        deep: ("sub/a_test.ts", 8),
        "sub/a_test.ts > is refused": ("sub/a_test.ts", 12),
        "sub/b_test.ts": ("sub/b_test.ts", 2),
    }
    assert (result.counts, result.names_all_tests) == (Counts(3, 3, 1), True)
    assert failure(result, odd).message == "TypeError: boom"
    command, output = rerun(project, result, odd, deep)
    assert "-R sub/a_test.ts --filter" in command and command.endswith(" -- sub")
    assert "| 2 failed" in output and "4 filtered out" in output


DENO_DIES = """Deno.test('dies', () => {
  Deno.stdout.writeSync(new TextEncoder().encode(%s));
  return new Promise(() => setTimeout(() => { throw new Error('late'); }));
});
"""


@pytest.mark.parametrize("printed", ["a line\n", "half a line"])
def test_deno_reads_on_after_an_uncaught_error_cuts_output_short(project, monkeypatch, printed):
    use_deno(project, monkeypatch)
    project.write("a_test.js", DENO_DIES % json.dumps(printed))
    project.write("b_test.js", "Deno.test('passes', () => {});\nDeno.test.ignore('ignored', () => {});\n")
    result = run(project, "deno test")
    assert places(result) == {"a_test.js": ("a_test.js", 3)}
    assert result.tests == {"b_test.js > passes": "passed", "b_test.js > ignored": "skipped"}
    assert (result.counts, result.names_all_tests) == (Counts(1, 0, 1), True)


@pytest.mark.parametrize("options", ["", "--parallel"])
def test_deno_reads_on_after_a_very_long_half_line(project, monkeypatch, options):
    use_deno(project, monkeypatch)
    noisy = "Deno.test('noisy', () => { Deno.stdout.writeSync(new Uint8Array(5000).fill(120)); });"
    project.write("a_test.js", f"Deno.test('first', () => {{}});\n{noisy}\nDeno.test('last', () => {{}});\n")
    result = run(project, f"deno test {options}")
    assert (result.counts, result.names_all_tests, result.ran_to_end) == (Counts(3, 0, 0), True, True)


@pytest.mark.parametrize(
    ("text", "options", "said"),
    [
        ("const n: number = 'a';", "", "TS2322"),
        ("let x = ;", "", "Expression"),
        ("import './no.ts';", "--no-check", "not found"),
    ],
)
def test_deno_gives_the_place_of_what_does_not_load(project, monkeypatch, text, options, said):
    use_deno(project, monkeypatch)
    project.write("a_test.ts", f"//\n{text}\n")
    [error] = run(project, f"deno test {options}").failures
    assert (error.file, error.line, error.kind) == ("a_test.ts", 2, "error") and said in error.message


def test_deno_names_an_example_without_its_lines_and_only_counts_dots(project, monkeypatch):
    use_deno(project, monkeypatch)
    project.write("calc.ts", "/**\n * ```ts\n * throw new Error('no');\n * ```\n */\nexport const one = 1;\n")
    project.write("a_test.js", "Deno.test('passes', () => {});\n")
    listed, dots = (run(project, f"deno test --doc --no-check --reporter={name}") for name in ("pretty", "dot"))
    assert listed.tests == {"a_test.js > passes": "passed", "calc.ts > (doc)": "failed"}
    assert (dots.tests, dots.counts, dots.names_all_tests) == ({"calc.ts > (doc)": "failed"}, Counts(1, 1, 0), False)


PLAYWRIGHT_CONFIG = (
    "module.exports = {retries: 1, workers: 1, reporter: 'html', projects: [{name: 'a b'}, {name: 'c'}]};"
)
PLAYWRIGHT_TESTS = f"""const {{test, expect}} = require('@playwright/test');
test.describe('suite', {{tag: '@smoke'}}, () => {{
  test({json.dumps(ODD)}, {{tag: '@odd'}}, async ({{}}, info) => {{
    await test.step('a step', () => expect(info.project.name).toBe('c'));
  }});
}});
test('flaky', ({{}}, info) => expect(info.retry > 0 || info.project.name !== 'c').toBe(true));
test.skip('skipped', () => {{}});
"""


def test_playwright_tells_projects_apart_with_its_reporter_or_without(project, monkeypatch):
    use_playwright(project, monkeypatch)
    project.write("package.json", '{"scripts": {"e2e": "playwright test"}}')
    project.write("playwright.config.js", PLAYWRIGHT_CONFIG)
    project.write("e2e/[id].spec.js", PLAYWRIGHT_TESTS)
    odd = f"e2e/[id].spec.js > [a b] > suite > {ODD}"
    result = run(project, "npm run e2e")
    printed = run(project, "env -u PW_TEST_REPORTER playwright test")
    for each in (result, printed):
        assert (places(each), each.counts) == ({odd: ("e2e/[id].spec.js", 4)}, Counts(3, 1, 2))
        assert 'Received: "a b"' in each.failures[0].message
    assert result.names_all_tests and result.tests["e2e/[id].spec.js > [c] > flaky"] == "passed"
    assert (project.root / "playwright-report/index.html").is_file()
    assert "Running 1 test using" in rerun(project, result, odd)[1]
    strict = run(project, "playwright test --project=c -g flaky --fail-on-flaky-tests")
    assert places(strict) == {"e2e/[id].spec.js > [c] > flaky": ("e2e/[id].spec.js", 7)}


def test_playwright_serves_no_report_even_on_a_terminal(project, monkeypatch):
    set_up(project, monkeypatch, "playwright")
    project.write("playwright.config.js", "module.exports = {reporter: [['html', {open: 'always', port: 0}]]};")
    project.write("terminal.py", "import pty\npty.spawn(['playwright', 'test', 'one'])\n")
    result = run(project, "python terminal.py", timeout=40)
    assert result.status == "passed" and (project.root / "playwright-report/index.html").is_file()


def test_a_browser_that_is_not_installed_is_not_the_turns_fault(project, monkeypatch):
    sample, agent = set_up(project, monkeypatch, "playwright"), Agent(project)
    project.write("one.spec.js", project.read("one.spec.js") + "test('opens a page', async ({page}) => {});\n")
    project.configure(sample.command)
    project.commit()
    agent.prompt()
    agent.write("calc.js", sample.source[1] + "exports.three = 3;\n")
    answer = agent.stop()
    assert not answer.block and "playwright install" in answer.notice


NEXTEST_TESTS = """#[test] fn passes() {}
#[test] fn compares() { println!("noise"); assert_eq!(1, 2); }
#[test] fn compares_too() { std::process::abort() }
#[test] #[ignore] fn ignored() {}
#[test] fn flaky() { assert_ne!(std::env::var("NEXTEST_ATTEMPT").unwrap(), "1"); }
"""


def test_nextest_gives_the_ids_of_cargo_test_whatever_its_profile_shows(project, monkeypatch):
    use_nextest(project, monkeypatch)
    project.write("Cargo.toml", '[workspace]\nmembers = ["crates/a"]\n')
    project.write(
        ".config/nextest.toml", '[profile.default]\nretries = 1\nstatus-level = "none"\nfailure-output = "never"\n'
    )
    project.write("crates/a/Cargo.toml", '[package]\nname = "my-a"\nversion = "0.1.0"\nedition = "2021"\n')
    project.write("crates/a/src/lib.rs", NEXTEST_TESTS)
    project.write("crates/a/src/main.rs", "fn main() {}\n#[test] fn in_binary() {}\n")
    result = run(project, "cargo nextest run --offline", env={"CARGO_TERM_COLOR": "always", "CI": "true"})
    lib = "crates/a/src/lib.rs"
    assert places(result) == {f"{lib}::compares": (lib, 2), f"{lib}::compares_too": (lib, None)}
    assert (result.counts, result.names_all_tests, result.ran_to_end) == (Counts(3, 2, 1), True, True)
    assert result.tests["crates/a/src/main.rs::in_binary"] == result.tests[f"{lib}::flaky"] == "passed"
    assert failure(result, f"{lib}::compares").message.startswith("assertion `left == right` failed")
    assert "ABRT" in failure(result, f"{lib}::compares_too").message
    assert "1 test run: 0 passed, 1 failed" in rerun(project, result, f"{lib}::compares")[1]
    uncaptured = run(project, "cargo nextest run --offline --no-capture --no-fail-fast")
    assert places(uncaptured) == places(result)


WAITING = {
    "bun": "it('waits', () => Bun.sleep(60000), 60000);\n",
    "deno": "Deno.test('waits', () => new Promise((end) => setTimeout(end, 60000)));\n",
    "playwright": "test('waits', () => new Promise(() => {}));\n",
    "nextest": "#[test]\nfn waits() { std::thread::sleep(std::time::Duration::from_secs(60)); }\n",
}


@pytest.mark.parametrize("name", SAMPLES)
def test_a_time_out_keeps_the_failures_so_far(project, monkeypatch, name):
    sample = set_up(project, monkeypatch, name)
    path = sample.test[0].replace("NAME", "one")
    (project.root / sample.test[0].replace("NAME", "two")).unlink()
    project.write(path, project.read(path) + WAITING[name])
    project.write(sample.source[0], sample.source[1].replace("101", "7"))
    if name == "nextest":
        subprocess.run(["cargo", "test", "--offline", "--no-run"], cwd=project.root, check=True, capture_output=True)
    result = run(
        project, f"{sample.command} {'--no-fail-fast' * (name == 'nextest')}", timeout=15 if name == "playwright" else 5
    )
    [failed] = result.failures
    assert "one" in failed.id and not result.ran_to_end and "did not finish" in result.message


def test_nextest_blames_a_test_for_sigterm_only_if_it_was_not_ours(project, monkeypatch):
    sample, send = set_up(project, monkeypatch, "nextest"), reaper._send

    def children_first(pids, number):
        """Signalled together, nextest may notice either first."""
        for pid in reversed(pids):
            send([pid], number)
            time.sleep(0.4)

    monkeypatch.setattr(reaper, "_send", children_first)
    path = sample.test[0].replace("NAME", "one")
    project.write(path, 'extern "C" { fn raise(number: i32) -> i32; }\n#[test]\nfn ends() { unsafe { raise(15); } }\n')
    assert list(places(run(project, sample.command))) == [f"{path}::ends"]

    project.write(path, WAITING["nextest"])
    subprocess.run(["cargo", "test", "--offline", "--no-run"], cwd=project.root, check=True, capture_output=True)
    result = run(project, sample.command, timeout=5)
    assert "SIGTERM [" in project.read(result.log)
    assert (result.reason, places(result), result.counts) == ("timeout", {}, Counts(0, 0, 0))
    assert f"{path}::waits" not in result.tests


@pytest.mark.parametrize("name", SAMPLES)
def test_a_turn_is_sent_back_for_a_broken_test_and_for_a_deleted_one(project, monkeypatch, name):
    sample, agent = set_up(project, monkeypatch, name), Agent(project)
    project.configure(sample.command)
    project.commit()
    path = sample.test[0].replace("NAME", "one")
    agent.prompt()
    agent.write(sample.source[0], sample.source[1].replace("101", "7"))
    block = agent.stop().block
    assert path in block and "Rerun: " in block
    agent.run(f"rm {path}")
    block = agent.stop(active=True).block
    assert path in block and "removed" in block
