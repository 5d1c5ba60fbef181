"""What reading results and guarding cost, beside the suite's own time and at ten times the size."""

import json
import time
from collections.abc import Callable
from contextlib import closing
from functools import partial
from pathlib import Path

from benchmarks.speed.downloads import PACKAGING, fetch_project
from benchmarks.speed.guard_cost import seconds as guard_seconds
from benchmarks.speed.measure import header, row, timed
from benchmarks.speed.rig import Rig, expect
from oracle_hook.evidence.model import Where
from oracle_hook.evidence.reports import ReportWatch
from oracle_hook.runners.base import Launch
from oracle_hook.runners.pytest.records import PluginPreparation


def reading_and_guarding(scratch: Path) -> None:
    rig = Rig(fetch_project(PACKAGING), scratch, PACKAGING.command)
    suite = rig.must(rig.command).seconds
    header("Work", "Seconds", f"Share of packaging's {suite:.0f} s", "At ten times the size")
    with closing(PluginPreparation(Launch("pytest", Where(rig.root, rig.root), rig.env))) as probe:
        expect(timed(rig.command, rig.root, {**rig.env, **probe.env}).exit_code == 0, "the suite passes")
        [records] = Path(probe.env["ORACLE_HOOK_PYTEST"]).glob("runs/*")
        lines = records.read_text().splitlines()
        works: dict[str, Callable[[int], float]] = {
            "Reading pytest's 64,000 results": partial(_read_records, probe, records, lines),
            "Reading them from JUnit XML": partial(_read_junit, scratch),
            "The guard on 1,000 source files": lambda times: guard_seconds(1000 * times, None),
            "The guard on 1,000 Python test files": lambda times: guard_seconds(1000 * times, "py"),
            "The guard on 1,000 TypeScript test files": lambda times: guard_seconds(1000 * times, "ts"),
        }
        for title, work in works.items():
            once, tenfold = sorted(work(1) for _ in range(3))[1], work(10)
            row(title, f"{once:.2f}", f"{once / suite:.1%}", f"{tenfold / once:.1f}")


def _read_records(probe: PluginPreparation, records: Path, lines: list[str], times: int) -> float:
    tests = [json.loads(line) for line in lines[1:-1]]
    copies = (json.dumps([kind, f"{node}{copy}"]) for copy in range(times) for kind, node in tests)
    records.write_text("\n".join([lines[0], *copies, lines[-1]]))
    started = time.process_time()
    [evidence] = probe.read()
    seconds = time.process_time() - started
    expect(evidence.counts is not None and evidence.counts.passed > 63_000 * times, "every result was read")
    return seconds


def _read_junit(scratch: Path, times: int) -> float:
    watch = ReportWatch(Where(scratch, scratch), "junit.xml")
    cases = (f'<testcase classname="tests.m{n // 100}" name="test_{n}" time="0.001"/>' for n in range(64_000 * times))
    (scratch / "junit.xml").write_text(f"<testsuite>{''.join(cases)}</testsuite>")
    started = time.process_time()
    evidence = watch.read(0)
    seconds = time.process_time() - started
    expect(bool(evidence and evidence.counts and evidence.counts.passed == 64_000 * times), "every result was read")
    return seconds
