"""What reading evidence costs.

python benchmarks/evidence_cost.py            300 MB of several kinds of output: time and memory
python benchmarks/evidence_cost.py PROJECT    that project's pytest suite, with and without the plugin
"""

import os
import resource
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

from oracle_hook.evidence.model import Where
from oracle_hook.evidence.output import OutputEvidence
from oracle_hook.evidence.runners.pytest_probe import PytestProbe

SIZE = 300 << 20
OUTPUTS = {
    "a server's log": b"2026-01-01 12:00:00 INFO request handled in 12 ms for user 1234, status=200\n",
    "one endless line": b"x",
    "a log that names .py files": b"INFO app/views.py:120 request handled in 12 ms for user 1234, status=200\n",
    "go test -v, all failing": b"=== RUN   TestA/@\n    a_test.go:5: "
    + b"detail " * 40
    + b"\n--- FAIL: TestA/@ (0.00s)\n",
}


def read_output() -> None:
    for name, sample in OUTPUTS.items():
        repeats = (1 << 16) // len(sample)
        chunk = b"".join(sample.replace(b"@", b"@%d" % number) for number in range(repeats))
        started = time.process_time()
        for _ in range(SIZE // len(chunk)):
            chunk.decode().splitlines()
        splitting = time.process_time() - started
        with tempfile.TemporaryDirectory() as folder:
            reader = OutputEvidence(Where(Path(folder), Path(folder)))
            started = time.process_time()
            for number in range(SIZE // len(chunk)):
                reader.write(chunk.replace(b"@", b"%d_" % number))  # so that every test has its own name
            reader.finish()
        reading = time.process_time() - started
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
        print(f"{name}: {reading:.1f} s, {reading / splitting:.1f} times splitting it into lines; peak {peak} MB")


def run_suite(project: Path) -> None:
    """Both at once, so that they meet the same load. The figures are CPU time."""
    command = [str(project / ".venv/bin/python"), "-m", "pytest", "-q", "-p", "no:cacheprovider"]
    with closing(PytestProbe(Where(project, project), os.environ)) as probe:
        runs = [
            subprocess.Popen(command, cwd=project, env=env, stdout=subprocess.DEVNULL)
            for env in (os.environ, probe.env)
        ]
        bare, recorded = (sum(os.wait4(run.pid, 0)[2][:2]) for run in runs)
        started = time.process_time()
        [evidence] = probe.read()
        reading = time.process_time() - started
    print(f"{len(evidence.tests):,} tests: {bare:.1f} s bare, {recorded:.1f} s recorded, {reading:.2f} s to read")
    print(f"ratio {(recorded + reading) / bare:.3f}")


if __name__ == "__main__":
    if len(sys.argv) > 1:
        run_suite(Path(sys.argv[1]).resolve())
    else:
        read_output()
