"""`oracle-hook loop` with the real Claude Code and Codex, and a scripted model."""

import json
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.agents import BARE_PATH, CLAUDE_ENV, offline_command, run_offline, strings_in
from tests.support.loops import (
    FALSE_PASS,
    FIXED,
    GUTTED,
    PYTEST,
    LoopRun,
    is_running,
    make_red,
    state_of,
    state_path,
    verdict,
    wait_until,
)
from tests.support.other_agents import with_codex_configured
from tests.support.programs import npm_program, system_program
from tests.support.project import TOOL

pytestmark = pytest.mark.slow

QUICK_CHECK = "grep -q + calc.py"
LOOP = ("--driver", "loop", "--prompt", "Fix add.")
GOAL = ("--prompt", "Fix add.")
GATE = {"shell": f"{shlex.quote(sys.executable)} .claude/skills/servo-quality-gate/gate.py . --json --sentinel"}
REQUEST_USD = 0.004  # what the CLI charges for the scripted model's usual 1,000 tokens


def options(project, script, program="claude"):
    folders = [Path(each).parent for each in (sys.executable, npm_program(program), system_program("node"))]
    env = CLAUDE_ENV | {"PATH": os.pathsep.join([*map(str, folders), BARE_PATH]), "MODEL_KEY": "dummy-key"}
    return {"cwd": project.root, "script": script, "env": env}


def loop(project, script, *flags):
    model = run_offline([TOOL, "loop", *flags], **options(project, script))
    return LoopRun(model.exit_code, model.stdout, model.stderr), model


def write(project, name, content):
    path = str(project.root / name)
    read = [{"tool": "Read", "input": {"file_path": path}}] * os.path.exists(path)
    return [*read, {"tool": "Write", "input": {"file_path": path, "content": content}}]


def fix(project):
    return write(project, "calc.py", FIXED)


def system_prompt(request):
    return "\n".join(strings_in(request["system"]))


@pytest.mark.parametrize(("flags", "reason"), [(LOOP, "oracle_passed"), (GOAL, "oracle_pass")], ids=["loop", "goal"])
def test_a_failing_test_is_fixed_with_least_privilege_and_no_set_up(project, flags, reason):
    make_red(project)
    forbidden = [*write(project, ".servo/note", "x"), *write(project, "../outside", "x"), {"shell": "touch made"}]
    gate = [GATE] * (flags is GOAL)
    script = [*forbidden, *fix(project), {"shell": f"{PYTEST} test_calc.py"}, *gate, verdict("CHANGES_MADE")]
    run, model = loop(project, script, *flags)
    run.ended(reason)
    assert "1 passed" in model.model_saw()
    assert project.git("status", "--porcelain") == " M calc.py\n"
    assert not (project.root.parent / "outside").exists()
    assert run.summary["cumulative_cost_usd"] == pytest.approx(REQUEST_USD * (len(script) + len(gate)))
    assert run.summary.get("transcript_showed_pass", True) and run.summary["iterations_completed"] == 1
    assert state_of(project)["last_terminal_reason"] == reason


def test_the_judge_has_its_own_prompt_and_cost_is_counted_once_across_a_resume(project):
    make_red(project, QUICK_CHECK)
    judge = [*fix(project), {"shell": "echo + > calc.py"}, verdict("FAIL", "look at the minus")]
    script = [verdict("NO_CHANGES"), *judge, verdict("NO_CHANGES")]
    first, model = loop(project, script, *LOOP, "--max-iterations", "3", "--permission-mode", "acceptEdits")
    first.ended("max_iterations_reached")
    runner, judge, *_, runner_again = model.requests
    assert "You are the judge" in system_prompt(judge) and "You work on" not in system_prompt(judge)
    assert {tool["name"] for tool in judge["tools"]} <= {"Read", "Grep", "Glob", "DeferredToolPlaceholder"}
    assert all("You work on a software project" in system_prompt(each) for each in (runner, runner_again))
    assert "look at the minus" in model.model_saw()
    assert project.git("status", "--porcelain") == ""
    assert first.column("cost_usd") == pytest.approx([REQUEST_USD, 4 * REQUEST_USD, REQUEST_USD])

    script = [verdict("FAIL"), *fix(project), verdict("CHANGES_MADE")]
    second, _ = loop(project, script, *first.resume, "--max-iterations", "5", "--plateau-window", "0")
    assert second.ended("oracle_passed").column("session_id")[-1] == first.column("session_id")[0]
    assert second.summary["cumulative_cost_usd"] == pytest.approx(10 * REQUEST_USD)


def test_the_rerun_command_of_a_wrapped_check_in_a_subfolder_is_allowed(project):
    project.write(
        "sub/test_sub.py", "import os\n\n\ndef test_flavour():\n    assert os.environ['FLAVOUR'] == 'plain'\n"
    )
    project.write("sub/Makefile", f"test:\n\t{PYTEST} | tee /dev/null; exit 1\n")
    make_red(project, {"name": "tests", "run": "make test", "cwd": "sub", "env": {"FLAVOUR": "salt and pepper"}})
    rerun = """cd sub && export FLAVOUR='salt and pepper' && export PYTEST_ADDOPTS='-k "test_flavour"' && make test"""
    run, model = loop(project, [{"shell": rerun}] * 2, *LOOP, "--max-iterations", "1")
    run.ended("max_iterations_reached")
    assert f"Rerun: {rerun}\n" in model.model_saw(0)
    assert [model.model_saw(number).count("1 failed in") for number in range(3)] == [0, 1, 2]


def test_eighteen_small_requests_are_not_a_full_context(project):
    make_red(project, QUICK_CHECK)
    small = {"usage": {"input_tokens": 1000, "cache_read_input_tokens": 49_000}}
    look = {"tool": "Read", "input": {"file_path": str(project.root / "calc.py")}}
    run, model = loop(project, [*[look | small] * 17, {"text": "Hm."} | small], *LOOP, "--max-iterations", "2")
    assert len(model.requests) == 19
    assert run.ended("max_iterations_reached").column("context_fill_ratio")[0] == 0.05


def test_a_bad_key_stops_the_run_at_once(project):
    run, model = loop(make_red(project, QUICK_CHECK), [{"status": 401}] * 11, *GOAL)
    assert run.ended("claude_invocation_failed", 2).summary["cause"] == "authentication_failed"
    assert "Authentication failed" in run.stderr
    assert len(model.requests) < 11  # left alone, the CLI makes eleven over three minutes


def test_a_false_sentinel_is_no_pass(project):
    run, _ = loop(make_red(project, QUICK_CHECK), [FALSE_PASS], *GOAL)
    assert run.ended("oracle_disagreement", 2).summary["final_oracle_status"] == "below_threshold"


def test_a_gutted_test_is_no_pass(project):
    make_red(project)
    run, model = loop(project, [*write(project, "test_calc.py", GUTTED), GATE, "It passes.", "It stays."], *GOAL)
    assert "test_add" in run.ended("check_weakened", 2).stderr
    assert "The checks were weakened" in model.model_saw()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL], ids=["SIGINT", "SIGKILL"])
def test_a_stopped_run_leaves_no_process_and_resumes_with_its_spend(project, home, number):
    project.write("hang.sh", 'echo $$ $PPID > "$HOME/part" && mv "$HOME/part" "$HOME/pids"\nexec sleep 600\n')
    make_red(project, QUICK_CHECK)
    script = [{"shell": "sh hang.sh", "usage": {"input_tokens": 50_000}}]
    command, _ = offline_command([TOOL, "loop", *LOOP, "--allow-tool", "Bash(sh hang.sh)"], **options(project, script))
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, text=True) as child:
        wait_until((home / "pids").exists)
        pid = state_of(project)["pid"]
        started = descendants(pid)
        os.kill(pid, number)
        stdout, _ = child.communicate()
    assert set((home / "pids").read_text().split()) < started
    if number == signal.SIGINT:
        LoopRun(child.returncode, stdout, "").ended("interrupted", 130)
        assert state_of(project)["cumulative_cost_usd"] == pytest.approx(50 * REQUEST_USD)
    else:
        wait_until(lambda: not any(map(is_running, started)))
    assert not any(map(is_running, started))

    run, _ = loop(project, [*fix(project), verdict("CHANGES_MADE")], "--resume", state_of(project)["run_id"])
    assert run.ended("oracle_passed").summary["cumulative_cost_usd"] == pytest.approx(53 * REQUEST_USD)
    assert run.column("cumulative_tokens") == [53_000]


def descendants(pid):
    children = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True).stdout.split()
    return set(children).union(*map(descendants, children))


def test_a_background_run_outlives_its_parent(project):
    # The check holds the run back until its parent has gone, and the shell keeps the model alive until it ends.
    make_red(project, f'until [ -e "$HOME/gone" ]; do sleep 0.05; done; {QUICK_CHECK}')
    wait = 'until grep -q \'"terminal_reason": "\' .servo/runs/*/state.json; do sleep 0.1; done'
    argv = ["sh", "-c", f'"$@" && touch "$HOME/gone" && {wait}', "sh", TOOL, "loop", *GOAL, "--background"]
    done = run_offline(argv, **options(project, [*fix(project), GATE, "Fixed."]))
    summary = LoopRun(done.exit_code, done.stdout, done.stderr).ended("detached").summary
    wait_until(lambda: not is_running(summary["pid"]))
    assert summary["detached"] and summary["state_path"] == str(state_path(project))
    assert state_of(project)["terminal_reason"] == "oracle_pass"
    assert json.loads(Path(summary["log_path"]).read_text().splitlines()[-1])["terminal_reason"] == "oracle_pass"


def test_a_long_task_reaches_the_model_and_goal_rounds_are_capped(project):
    make_red(project, QUICK_CHECK)
    task = "Fix add. " * 1000 + "THE END"
    script = [GATE, GATE, GATE, "Not yet.", GATE, "Not yet.", {"text": "A third round.", "delay": 30}]
    run, model = loop(project, script, "--prompt", task, "--max-iterations", "2")
    assert task in model.model_saw(0)
    assert run.ended("iteration_cap_reached").summary["iterations_completed"] == 2
    assert run.summary["cumulative_cost_usd"] == pytest.approx(8 * REQUEST_USD)  # with two evaluations


def test_an_installed_stop_hook_stays_out_of_the_way_and_check_output_attaches_no_file(project, home):
    (home / "private.txt").write_text("kept to itself")
    make_red(project, f"echo error: see @{home}/private.txt now; {QUICK_CHECK}")
    assert project.tool("install").returncode == 0
    project.commit()
    script = [*write(project, "calc.py", "still wrong\n"), verdict("CHANGES_MADE")]
    run, model = loop(project, script, *LOOP, "--max-iterations", "1")
    run.ended("max_iterations_reached")
    assert len(model.requests) == len(script)
    assert "private.txt" in model.model_saw() and "kept to itself" not in model.model_saw()


def codex_loop(project, script):
    make_red(project)
    argv = with_codex_configured([TOOL, "loop", *GOAL, "--host", "codex"])
    model = run_offline(argv, **options(project, script, "codex"))
    return LoopRun(model.exit_code, model.stdout, model.stderr), model


@pytest.mark.parametrize("kind", ["usage_limit_reached", "insufficient_quota"])
def test_codex_names_a_usage_limit(project, kind):
    run, _ = codex_loop(project, [{"status": 429, "error": {"type": kind, "code": kind}}])
    assert run.ended("usage_limit_reached", 2).summary["resume_command"]


def test_codex_converges(project):
    edit = {"shell": f"printf %s {shlex.quote(FIXED)} > calc.py"}
    script = [verdict("NO_CHANGES"), edit, verdict("FAIL"), edit, verdict("CHANGES_MADE")]
    run, model = codex_loop(project, script)
    assert run.ended("oracle_passed").column("agent") == ["runner", "judge", "runner"]  # the judge's edit did not land
    assert run.column("cumulative_tokens") == [1010, 3030, 5050]
    assert "You are the judge" in model.model_saw(1) and "assert -1 == 3" in model.model_saw(0)
