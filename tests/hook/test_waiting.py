"""A turn that ends before its checks do. The slow check waits for a file, so no test depends on the clock."""

import json
import os
import signal
import subprocess
from pathlib import Path

import pytest

from oracle_hook.gate.memory import Memory, Pace
from oracle_hook.hook.owed import end_background_runs, owed_verdicts
from oracle_hook.process.ancestry import is_running
from oracle_hook.store.records import results_file
from tests.history.conftest import entries, last_decision, stats
from tests.hook.conftest import runs
from tests.support.host import HostSession, stop_payload
from tests.support.loops import wait_until
from tests.support.project import TOOL, assert_valid

pytestmark = pytest.mark.slow

SLOW = "echo $$ >> .git/runs; until [ -f .git/go ]; do sleep 0.02; done; ! grep BROKEN app.py"
LINT = {"name": "lint", "run": "! grep UGLY app.py"}
WAKE_UP = "<task-notification>\nA hook failed.\n</task-notification>"


class Terminal(HostSession):
    own_process = True

    def configure(self, seconds=100, **hook):
        """The slow check is known to take so many seconds."""
        project = self.project
        project.configure(SLOW, LINT, hook={"wait": 60, **hook})
        project.commit()
        memory = Memory(paces={"lint": Pace(LINT["run"], 0.1, None, 0)})
        if seconds:
            memory.paces["tests"] = Pace(SLOW, seconds, None, 0)
        memory.save(results_file(project.root))

    def turn_that_writes(self, text, prompt="Do the task."):
        self.prompt(prompt)
        self.project.write("app.py", text)
        return self.stop()

    @property
    def owed(self):
        return owed_verdicts(str(self.project.root))

    @property
    def check_is_running(self):
        return is_running(int(self.project.read(".git/runs").split()[-1]))

    def let_the_run_end(self):
        wait_until(lambda: runs(self.project))
        go = self.project.write(".git/go")
        wait_until(lambda: not any(owed.is_running for owed in self.owed))
        go.unlink()

    def start_wake_entry(self, active=False):
        argv = [TOOL, "stop", "--wake", "1", "--workspace", self.project.root]
        entry = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
        with entry.stdin:
            entry.stdin.write(json.dumps(stop_payload(self.project.root, active) | self.ids()))
        return entry

    def decisions(self):
        return [entry["why"] for entry in json.loads(self.project.tool("log", "--json").stdout)["entries"]]


def printed_by(entry):
    with entry:
        return entry.stdout.read()


@pytest.fixture
def terminal(project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "1")
    project.write("app.py", "GOOD = 0\n")
    terminal = Terminal(project)
    terminal.configure()
    yield terminal
    end_background_runs(str(project.root))


def test_a_green_turn_ends_early_and_its_pass_is_recorded_in_silence(terminal, project):
    answer = terminal.turn_that_writes("GOOD = 1\n")
    assert answer.document == {
        "systemMessage": "oracle-hook: `lint` passed; `tests` is still running in the background (about 100 s). "
        "You will hear if anything fails."
    }
    assert [(owed.is_running, owed.checks) for owed in terminal.owed] == [(True, ["tests"])]
    wake = terminal.start_wake_entry()
    terminal.let_the_run_end()
    assert printed_by(wake) == ""
    assert terminal.owed == []
    assert terminal.prompt().silent
    assert terminal.stop().silent
    assert runs(project) == 1
    assert terminal.decisions() == ["released", "passed", "unchanged"]
    assert Memory.read(results_file(project.root)).checks["tests"].is_current


def test_only_the_time_until_the_release_counts_as_a_wait(terminal, project):
    notice = terminal.turn_that_writes("BROKEN = 1\n").notice
    terminal.let_the_run_end()
    released, late = entries(project)
    assert (released["turn"], late["waited_seconds"], late["is_late"]) == (late["turn"], 0, True)
    assert entries(project, released["id"])[0]["details"]["notice"] == notice
    assert last_decision(project)["details"]["hint"] == terminal.prompt().context
    counted = stats(project)
    assert (counted["wait"]["stops"], counted["wait"]["total_seconds"]) == (1, released["waited_seconds"])
    assert (counted["turns_judged"], counted["breaks"]["caught"]) == (1, 1)


def test_a_check_that_was_never_timed_is_waited_for_until_wait_and_may_outlast_the_timeout(terminal, project):
    terminal.configure(seconds=None, wait=1.5, timeout=0.5)
    assert "`tests` is still running" in terminal.turn_that_writes("BROKEN = 1\n").notice
    terminal.let_the_run_end()
    assert "BROKEN = 1" in terminal.prompt().context
    assert runs(project) == 1


def test_what_is_expected_within_wait_runs_whole(terminal, project):
    terminal.configure(seconds=1)
    project.write(".git/go")
    assert "BROKEN = 1" in terminal.turn_that_writes("BROKEN = 1\n").block
    project.write("app.py", "GOOD = 1\n")
    assert terminal.stop(active=True).silent
    assert terminal.owed == []


def test_a_script_gets_the_whole_verdict(terminal, project, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    terminal.configure(wait=0, timeout=0.5)
    assert "did not finish in 0.5 s" in terminal.turn_that_writes("GOOD = 1\n").notice
    assert terminal.owed == []
    assert printed_by(terminal.start_wake_entry()) == ""


@pytest.mark.parametrize("attended", ["1", "0"])
@pytest.mark.parametrize("jobs", [1, 2])
def test_the_first_new_failure_blocks_without_the_slow_check(terminal, project, monkeypatch, attended, jobs):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", attended)
    project.configure(SLOW, LINT, hook={"wait": 60}, jobs=jobs)
    hint = terminal.turn_that_writes("UGLY = 1\n").block
    assert "UGLY = 1" in hint
    assert "Stopped because of this, and run again at your next stop: tests" in hint
    assert terminal.owed == []


def test_a_check_that_fits_in_wait_is_not_queued_behind_one_that_does_not(terminal, project):
    project.configure(SLOW, LINT, hook={"wait": 60}, jobs=1)
    project.commit()
    paces = {"tests": Pace(SLOW, 100, None, 0), "lint": Pace(LINT["run"], 20, None, 0)}
    Memory(paces=paces).save(results_file(project.root))
    assert "UGLY = 1" in terminal.turn_that_writes("UGLY = 1\n").block
    assert runs(project) == 0


def test_the_line_that_follows_a_block_is_no_good_news_however_short_the_wait(terminal, project):
    terminal.configure(wait=0)
    terminal.turn_that_writes("BROKEN = 1\n")
    wake = terminal.start_wake_entry()
    terminal.let_the_run_end()
    assert "BROKEN = 1" in printed_by(wake)
    assert "agent was sent back" in terminal.stop(active=True).notice


def test_a_deleted_test_blocks_before_the_turn_ends(terminal, project):
    project.write("test_app.py", "def test_a():\n    assert a() == 1\n\n\ndef test_b():\n    assert b() == 2\n")
    project.commit()
    terminal.prompt()
    project.write("test_app.py", "def test_a():\n    assert a() == 1\n")
    assert "test_b" in terminal.stop().block
    assert "still running" in terminal.stop(active=True).notice
    terminal.let_the_run_end()
    assert "test_b" in terminal.prompt().notice


def test_wake_ups_count_as_blocks_even_if_the_host_does_not_flag_the_next_stop(terminal, project):
    terminal.configure(max_blocks=2)
    printed = []
    for number in range(3):
        terminal.turn_that_writes(f"BROKEN = {'1' * (number + 1)} + {'abc'[number]}\n", WAKE_UP if number else "Go.")
        entries = [terminal.start_wake_entry(), terminal.start_wake_entry()]  # the project's and the plugin's
        terminal.let_the_run_end()
        printed.append("".join(map(printed_by, entries)))
    assert [text.count("wake:oracle-hook: the project's checks fail") for text in printed] == [1, 1, 0]
    assert "They ended after your turn did" in printed[0]
    answer = terminal.prompt()
    assert "The agent was sent back 2 times" in answer.notice
    assert answer.context is None


def test_the_user_is_told_once_what_woke_the_agent(terminal, project):
    terminal.turn_that_writes("BROKEN = 1\n")
    terminal.let_the_run_end()
    assert "BROKEN = 1" in printed_by(terminal.start_wake_entry())
    answer = terminal.prompt(WAKE_UP)
    assert answer.notice.startswith("oracle-hook: the agent was woken for this:\n- tests: BROKEN = 1")
    assert answer.context is None
    assert terminal.prompt().silent


@pytest.mark.parametrize("wait", [0, 60])
def test_the_line_promises_no_wake_up_once_the_blocks_are_spent(terminal, project, wait):
    terminal.configure(max_blocks=1, wait=wait)
    assert terminal.turn_that_writes("BROKEN = 1\n").notice.endswith("You will hear if anything fails.")
    terminal.let_the_run_end()
    assert printed_by(terminal.start_wake_entry())
    assert terminal.turn_that_writes("BROKEN = 2\n", WAKE_UP).notice.endswith("only with your next prompt.")


@pytest.mark.parametrize(("prompt", "mode"), [("Begin. #wip", "block"), ("Begin.", "next-turn")])
def test_the_line_promises_no_wake_up_to_a_turn_that_cannot_be_sent_back(terminal, prompt, mode):
    terminal.configure(mode=mode)
    assert terminal.turn_that_writes("BROKEN = 1\n", prompt).notice.endswith("only with your next prompt.")


def test_with_no_wake_entry_both_hear_with_the_next_prompt_and_the_turn_still_answers_for_it(terminal, project):
    terminal.turn_that_writes("BROKEN = 1\n")
    terminal.let_the_run_end()
    answer = terminal.prompt("What time is it?")
    assert "BROKEN = 1" in answer.context
    assert "the checks failed after the last turn had ended" in answer.notice
    assert "BROKEN = 1" in answer.notice
    assert "may be mended" not in answer.context + answer.notice
    assert terminal.owed == []
    project.write(".git/go")
    terminal.stop()
    wait_until(lambda: terminal.decisions()[-1] == "failed")


def test_a_late_failure_is_not_told_as_current_once_the_user_has_edited(terminal, project):
    def line():
        return project.tool("status", "--line").stdout

    terminal.turn_that_writes("BROKEN = 1\n")
    terminal.let_the_run_end()
    project.commit()
    assert line() == "oracle-hook: failing: tests; the agent is yet to hear\n"
    project.write("app.py", "GOOD = 1\n")
    assert line() == "oracle-hook: changed since tests failed\n"
    project.write(".git/go")
    project.check()
    assert line() == "oracle-hook: green\n"
    answer = terminal.prompt()
    for text in (answer.context, answer.notice):
        assert "BROKEN = 1" in text and "may be mended already" in text


def test_a_prompt_ends_the_run_and_its_verdict_is_still_owed(terminal, project):
    terminal.turn_that_writes("BROKEN = 1\n")
    wait_until(lambda: runs(project))
    wake = terminal.start_wake_entry()
    assert terminal.prompt("What time is it?").silent
    assert not terminal.check_is_running
    assert printed_by(wake) == ""
    assert [(owed.is_owed, owed.is_running) for owed in terminal.owed] == [(True, False)]
    assert Memory.read(results_file(project.root)).checks == {}
    assert "still running" in terminal.stop().notice
    terminal.let_the_run_end()
    assert "`tests` failed:" in terminal.prompt().context


@pytest.mark.parametrize("user_edits", [False, True])
def test_the_next_turns_own_break_is_in_doubt_only_if_the_user_edited_meanwhile(terminal, project, user_edits):
    terminal.turn_that_writes("GOOD = 1\n")
    if user_edits:
        project.write("app.py", "GOOD = 2\n")
    assert ("uncertain" in terminal.turn_that_writes("UGLY = 1\n").block) == user_edits


def test_a_killed_run_takes_its_checks_along_and_a_script_settles_its_verdict(terminal, project, monkeypatch):
    terminal.turn_that_writes("BROKEN = 1\n")
    wait_until(lambda: runs(project))
    os.kill(terminal.owed[0].pid, signal.SIGKILL)
    wait_until(lambda: not terminal.check_is_running)
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ATTENDED", "0")
    project.write(".git/go")
    terminal.prompt()
    assert "`tests` failed:" in terminal.stop().block
    assert terminal.owed == []


@pytest.mark.parametrize("has_ended", [True, False])
def test_the_next_session_takes_over_from_a_host_that_has_gone(terminal, project, has_ended):
    terminal.turn_that_writes("BROKEN = 1\n")
    other = Terminal(project, "session-2")
    assert other.prompt().silent
    assert other.stop().silent
    assert terminal.owed[0].is_running
    if has_ended:
        terminal.let_the_run_end()
    with subprocess.Popen(["true"]) as gone:
        terminal.owed[0].save(host_pid=gone.pid)
    answer = other.prompt()
    assert terminal.owed == []
    if not has_ended:
        other.stop()
        other.let_the_run_end()
        answer = other.prompt()
    assert "BROKEN = 1" in answer.context


@pytest.mark.parametrize("is_undone", [False, True])
def test_nothing_is_recorded_for_a_tree_that_changed_under_the_run(terminal, project, is_undone):
    terminal.turn_that_writes("BROKEN = 1\n")
    wait_until(lambda: runs(project))
    project.write("app.py", "GOOD = 2\n")
    if is_undone:
        project.write("app.py", "BROKEN = 1\n")
    terminal.let_the_run_end()
    assert Memory.read(results_file(project.root)).checks == {}
    answer = terminal.prompt()
    assert "Files changed while the checks ran" in answer.notice
    assert answer.context is None
    assert terminal.owed[0].is_owed


def test_a_check_that_rewrites_code_at_each_run_gets_its_verdict_the_second_time(terminal, project):
    project.write("version.py", "V = 0\n")
    project.configure(f"{SLOW} && echo V = $$ > version.py", hook={"wait": 0})
    project.commit()
    for _ in range(2):
        terminal.turn_that_writes("GOOD = 1\n")
        terminal.let_the_run_end()
    assert terminal.decisions() == ["released", "disturbed", "released", "passed"]


def test_the_run_ends_at_its_own_limit(terminal, project):
    terminal.configure(wait=0, background_timeout=1)
    terminal.turn_that_writes("GOOD = 1\n")
    wait_until(lambda: not terminal.owed[0].is_running)
    assert not terminal.check_is_running
    assert "raise `background_timeout`" in terminal.prompt().notice


def test_status_follows_a_verdict_until_the_wake_entry_delivers_it(terminal, project):
    def owed():
        answer = assert_valid("status", json.loads(project.tool("status", "--json").stdout))
        return [(each["state"], each["session"], each["checks"]) for each in answer["owed"]]

    assert project.tool("install").returncode == 0
    assert project.tool("install", "--scope", "local").returncode == 0
    assert owed() == []
    terminal.turn_that_writes("BROKEN = 1\n")
    assert project.tool("uninstall", "--scope", "local", "--dry-run").returncode == 0
    assert owed() == [("running", "session-1", ["tests"])]
    assert "(Claude Code session session-1):\n  still running: tests" in project.tool("status").stdout

    assert project.tool("uninstall", "--scope", "local").returncode == 0
    assert owed() == [("interrupted", "session-1", ["tests"])]
    assert "interrupted" in project.tool("status").stdout

    (project.root / ".git/runs").unlink(missing_ok=True)
    terminal.turn_that_writes("BROKEN = 2\n")
    terminal.let_the_run_end()
    assert owed() == [("failed", "session-1", ["tests"])]
    assert "failed, and the agent hears with the next prompt:\n  - tests: BROKEN = 2" in project.tool("status").stdout

    [wake] = json.loads(project.read(".claude/settings.json"))["hooks"]["Stop"][1]["hooks"]
    payload = json.dumps(stop_payload(project.root) | terminal.ids())
    env = os.environ | {"CLAUDE_PROJECT_DIR": str(project.root)}
    done = subprocess.run(["sh", "-c", wake["command"]], input=payload, env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith("oracle-hook: ") and "BROKEN = 2" in done.stderr
    assert owed() == []

    terminal.turn_that_writes("BROKEN = 3\n")
    assert len(owed()) == 1
    assert project.tool("uninstall").returncode == 0
    assert owed() == []


@pytest.mark.parametrize("command", ["pause", "uninstall"])
def test_no_process_outlives(terminal, project, command):
    project.tool("install")
    terminal.turn_that_writes("GOOD = 1\n")
    wait_until(lambda: runs(project))
    run, wake = terminal.owed[0].pid, terminal.start_wake_entry()
    assert project.tool(command).returncode == 0
    assert not terminal.check_is_running
    assert printed_by(wake) == ""
    wait_until(lambda: not is_running(run))


def test_the_run_ends_with_a_hook_that_is_killed_before_the_release(terminal, project):
    terminal.configure(seconds=None)
    terminal.prompt()
    project.write("app.py", "GOOD = 1\n")
    with subprocess.Popen([TOOL, "stop", "--workspace", project.root], stdin=subprocess.PIPE) as hook:
        with hook.stdin:
            hook.stdin.write(json.dumps(stop_payload(project.root) | terminal.ids()).encode())
        wait_until(lambda: runs(project))
        hook.kill()
    wait_until(lambda: not terminal.owed[0].is_running)
    assert not terminal.check_is_running


def test_a_second_copy_of_the_hook_starts_no_second_run(terminal, project):
    terminal.turn_that_writes("GOOD = 1\n")
    assert terminal.stop().silent
    assert terminal.owed[0].is_running
    terminal.let_the_run_end()
    assert runs(project) == 1


def test_a_late_failure_of_a_wip_turn_wakes_nobody_even_after_another_prompt(terminal, project):
    terminal.turn_that_writes("BROKEN = 1\n", "Begin the rename. #wip")
    terminal.prompt("How far are you?")
    terminal.stop()
    wake = terminal.start_wake_entry()
    terminal.let_the_run_end()
    assert printed_by(wake) == ""
    assert "as #wip allows" in terminal.prompt().notice


def test_a_damaged_record_is_as_good_as_none(terminal, project):
    terminal.turn_that_writes("BROKEN = 1\n")
    terminal.let_the_run_end()
    [record] = Path(results_file(project.root)).parent.glob("owed/*")
    record.write_text('{"schema_version": 1, "hint": 3, "pid": "x", "roots": null}')
    assert terminal.prompt().silent
    assert "still running" in terminal.stop().notice
