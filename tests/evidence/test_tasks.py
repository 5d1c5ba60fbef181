"""mocha's summary, and the labelled lines of turbo and pnpm, in the form that those programs print."""

import pytest

from oracle_hook.evidence.model import Where
from oracle_hook.evidence.output import OutputEvidence
from oracle_hook.gate.check_run import READERS
from oracle_hook.results import Counts
from tests.support.checks import failure, places, run

MOCHA = """
  cart
    ✔ is empty
    1) adds up

  3 passing (5ms)
  1 pending
  2 failing

  1) cart
       totals
         adds up:

      AssertionError [ERR_ASSERTION]: Expected values to be strictly equal:
+ actual - expected

+ 'nine'
- 'ten'
      + expected - actual

      -nine
      +ten

      at Context.<anonymous> (test/cart.js:12:12)
      at process.processImmediate (node:internal/timers:483:21)

  2) waits:
     Error: Timeout of 2000ms exceeded.
      at listOnTimeout (node:internal/timers:581:17)

npm error code 2
"""
TURBO = ("@shop/{0}:test: cache miss, executing 2354cc8f5b8fa461", "@shop/{0}:test: ")
PNPM = ("packages/{0} test$ mocha", "packages/{0} test: ")

TURBO_IN_COLOUR = ("\x1b[35m@shop/{0}:test: \x1b[0mcache miss, executing 2354cc8f", "\x1b[35m@shop/{0}:test: \x1b[0m")
PNPM_IN_COLOUR = tuple(f"\x1b[36mpackages/{{0}}\x1b[39m \x1b[96mtest\x1b[39m{end}" for end in ("$ mocha", ": "))


def replay(project, output):
    project.write("output.txt", output.encode())
    return run(project, "cat output.txt; exit 1")


def test_mocha(project):
    project.write("test/cart.js")
    result = replay(project, MOCHA)
    id = "test/cart.js > cart > totals > adds up"
    assert places(result) == {id: ("test/cart.js", 12), "waits": (None, None)}
    assert failure(result, id).message.splitlines()[1:] == ["+ expected - actual", "-nine", "+ten"]
    assert failure(result, "waits").message == "Error: Timeout of 2000ms exceeded."
    assert (result.counts, result.ran_to_end) == (Counts(3, 2, 1), False)


@pytest.mark.parametrize(("start", "label"), [TURBO, PNPM, TURBO_IN_COLOUR, PNPM_IN_COLOUR])
def test_mixed_lines_are_read_for_each_package(project, start, label):
    for name in "ab":
        project.write(f"packages/{name}/package.json", f'{{"name": "@shop/{name}"}}')
        project.write(f"packages/{name}/test/cart.js")
    lines = [line for line in MOCHA.splitlines() if line or "cache" in start]  # pnpm drops the blank ones
    mixed = [start.format(name) for name in "ab"] + [label.format(name) + line for line in lines for name in "ab"]
    output = "\n".join(mixed)
    result = replay(project, output)
    placed = {(each.file, each.line) for each in result.failures if each.file}
    assert placed == {(f"packages/{name}/test/cart.js", 12) for name in "ab"}
    assert (len(result.failures), result.counts, result.ran_to_end) == (4, None, False)

    reader = OutputEvidence(Where(project.root, project.root), READERS)
    for byte in output.encode():
        reader.write(bytes([byte]))
    assert [each for part in reader.finish() for each in part.failures] == list(result.failures)


def test_a_line_that_only_looks_like_a_task_hides_nothing(project):
    project.write("a.py")
    result = replay(project, "a.py b$ x\nsh x$ y\na.py:1: error: bad  [misc]\n")
    assert [(each.file, each.line) for each in result.failures] == [("a.py", 1)]


@pytest.mark.parametrize(
    ("form", "passing", "counts"),
    [(PNPM, 0, Counts(0, 0, 2)), (PNPM, 1, Counts(1, 0, 2)), (TURBO, 0, Counts(0, 0, 2)), (TURBO, 1, None)],
)
def test_tasks_that_may_be_cached_are_counted_only_to_show_that_none_ran_a_test(project, form, passing, counts):
    project.write("packages/cart/package.json", "{}")
    start, label = (text.format("cart") for text in form)
    project.write("output", f"{start}\n{label}  {passing} passing (1ms)\n{label}  2 pending\n")
    assert run(project, "cat output").counts == counts
