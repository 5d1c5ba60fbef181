import io
import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from oracle_hook.gate import logs
from oracle_hook.process import reaper
from oracle_hook.process.runner import run
from tests.support.project import TOOL

pytestmark = pytest.mark.slow

# Each writes its pid to the file named by its last word, and then stays.
STAY = "import os, sys, time; open(sys.argv[1], 'w').write(str(os.getpid())); time.sleep(300)"
IN_GROUP = f'python -c "{STAY}" grouped &'
DAEMON = f'(python -c "import os; os.setsid(); {STAY}" daemon &);'
DEAF = f'python -c "import signal; signal.signal(15, signal.SIG_IGN); {STAY}" deaf &'


def shell(command, cwd, timeout=60):
    chunks = []
    finished = run(["/bin/sh", "-c", command], cwd=cwd, env=os.environ, timeout=timeout, output=chunks.append)
    return finished, b"".join(chunks)


def eventually(condition):
    for _ in range(1500):
        if condition():
            return True
        time.sleep(0.02)
    return False


def is_alive(pid_file):
    state = subprocess.run(["ps", "-o", "stat=", "-p", pid_file.read_text()], capture_output=True, text=True).stdout
    return bool(state.strip()) and not state.strip().startswith("Z")


def test_a_trickle_is_read_in_batches_whatever_it_prints(tmp_path):
    chunks = []
    script = "import os, time\nfor _ in range(2000): os.write(1, b'x'); time.sleep(0.0003)"
    finished = run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ, timeout=60, output=chunks.append)
    assert b"".join(chunks) == b"x" * 2000
    assert len(chunks) < 60 + 150 * finished.seconds < 2000


def test_a_flood_of_small_writes_is_not_held_up(tmp_path, monkeypatch):
    pauses, sleep = [], time.sleep
    monkeypatch.setattr(time, "sleep", lambda seconds: (pauses.append(seconds), sleep(seconds)))
    script = "import os\nfor _ in range(200_000): os.write(1, b'.' * 50)"
    chunks = []
    run([sys.executable, "-c", script], cwd=tmp_path, env=os.environ, timeout=60, output=chunks.append)
    assert sum(map(len, chunks)) == 10_000_000
    assert sum(pauses) <= 0.002 * len(pauses)  # in which even this writer cannot fill a pipe


def test_stdin_is_closed_and_both_streams_arrive_in_order(tmp_path):
    finished, output = shell(r"cat; echo one; echo two >&2; printf '\377'; exit 3", tmp_path)
    assert (finished.exit_code, finished.timed_out, output) == (3, False, b"one\ntwo\n\xff")


def test_stderr_can_go_apart(tmp_path):
    out, err = [], []
    run(
        ["sh", "-c", "echo 1; echo 2 >&2"],
        cwd=tmp_path,
        env=os.environ,
        timeout=60,
        output=out.append,
        errors=err.append,
    )
    assert (out, err) == ([b"1\n"], [b"2\n"])


def test_a_daemon_holding_the_pipe_does_not_hold_the_verdict_and_is_left_running(tmp_path):
    finished, output = shell(f"{DAEMON} until [ -s daemon ]; do sleep 0.05; done; echo ok", tmp_path)
    try:
        assert (finished.exit_code, finished.timed_out, output) == (0, False, b"ok\n")
        assert is_alive(tmp_path / "daemon")
    finally:
        os.kill(int((tmp_path / "daemon").read_text()), signal.SIGKILL)


def test_trapping_sigterm_and_exiting_0_is_still_a_time_out(tmp_path):
    finished, _ = shell("trap 'exit 0' TERM; while :; do sleep 0.05; done", tmp_path, timeout=0.5)
    assert (finished.exit_code, finished.timed_out) == (0, True)


def test_a_runner_is_signalled_before_its_tests_when_process_ids_have_wrapped(monkeypatch):
    parents = {5: 9, 9: 900, 900: 1}
    listed = [reaper._Process(pid, parent, 900, b"", b"") for pid, parent in parents.items()]
    monkeypatch.setattr(reaper, "_processes", lambda: listed)
    assert reaper._family("ab", 900) == [900, 9, 5]


def test_nothing_outlives_a_time_out(tmp_path):
    finished, _ = shell(f"{DAEMON} {IN_GROUP} {DEAF} wait", tmp_path, timeout=3)
    assert finished.timed_out
    assert eventually(lambda: not any(is_alive(tmp_path / name) for name in ("grouped", "daemon", "deaf")))


def test_a_process_that_only_mentions_a_mark_is_not_of_that_run():
    """The watchdog is one, and has the variable too when we are ourselves a check."""
    argv = [sys.executable, "-c", "print(flush=True); input()", "00c0ffee00c0ffee"]
    env = os.environ | {reaper.MARK_VARIABLE: "0123456789abcdef"}
    with subprocess.Popen(argv, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as bystander:
        bystander.stdout.readline()
        assert not reaper.ask_to_stop("00c0ffee00c0ffee", 0)
        assert reaper.ask_to_stop("0123456789abcdef", 0)


def test_a_program_is_known_by_its_name_in_a_folder_with_a_space(tmp_path):
    program = tmp_path / "Application Support/builder"
    program.parent.mkdir()
    shutil.copy(shutil.which("bash"), program)
    argv = [program, "-c", "sleep 60; echo held back"]
    chunks = []
    finished = run(argv, cwd=tmp_path, env=os.environ, timeout=1, output=chunks.append, buffered_by="builder")
    assert finished.killed_first == {"sleep"} and b"held back" in b"".join(chunks)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's limits")
def test_a_daemon_that_sets_its_own_title_ends_at_the_time_out(tmp_path):
    daemon = """perl -MPOSIX -e 'fork && exit; setsid; fork && exit; $0 = "x" x 99999;
        open F, ">daemon"; print F $$; close F; sleep 60';"""
    finished, _ = shell(f"{daemon} sleep 60", tmp_path, timeout=1.5)
    assert finished.timed_out and eventually(lambda: not is_alive(tmp_path / "daemon"))


@pytest.mark.parametrize("death", [signal.SIGTERM, signal.SIGKILL, signal.SIGINT])
def test_nothing_outlives_our_own_death(project, death):
    project.configure(f"{DAEMON} {IN_GROUP} {DEAF} wait")
    files = [project.root / name for name in ("grouped", "daemon", "deaf")]
    with subprocess.Popen([TOOL, "check"], cwd=project.root, start_new_session=True) as gate:
        assert eventually(lambda: all(file.exists() and file.read_text() for file in files))
        assert all(map(is_alive, files))
        os.killpg(gate.pid, death)
    assert eventually(lambda: not any(map(is_alive, files)))


def test_300_mb_of_output_costs_under_100_mb_and_keeps_both_ends(project):
    project.configure("echo first; yes 'some output of a chatty check' | head -c 300000000; echo; echo last; exit 1")
    measure = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL);"
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    peak = int(subprocess.check_output([sys.executable, "-c", measure, TOOL, "check"], cwd=project.root))
    assert peak * (1 if sys.platform == "darwin" else 1024) < 100e6
    [log] = Path(project.root, ".servo/logs").glob("*/tests.log")
    data = log.read_bytes()
    assert data.startswith(b"first\n") and data.endswith(b"last\n") and b"oracle-hook left out" in data
    assert len(data) < logs.HEAD_BYTES + logs.TAIL_BYTES + 100_000


def test_a_full_disk_loses_only_the_log():
    class Full(io.BytesIO):
        def write(self, data):
            raise OSError(28, "No space left on device")

    file = Full()
    log = logs.CappedLog(file)
    log.write(b"output")
    log.close()
    assert file.closed
