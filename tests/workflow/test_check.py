import shutil
import signal
import subprocess
import sys
from itertools import count, takewhile

import pytest

from oracle_hook.cli.main import run_command
from oracle_hook.store.records import data_dir
from tests.support.loops import EARLY_EXITS, FIXED, OUR_PYTHON, PYTEST, make_red
from tests.workflow.rig import RECIPE, REVIEW, answer_of, command_step, contents, report, sql, wait_until


@pytest.mark.slow
def test_the_checkpoint_has_every_current_byte_and_leaves_the_index_alone(flow):
    flow.configure()
    flow.write(".gitignore", "ignored\n")
    flow.write("ignored")
    flow.write("staged.txt", "staged\n")
    flow.git("add", "staged.txt")
    flow.write("staged.txt", "edited since\n")
    flow.git("update-index", "--assume-unchanged", "app.txt")
    flow.write("app.txt", "good, and hidden\n")
    (flow.root / "SKILL.md").unlink()
    before = contents(flow.root)
    revision = flow.ok("check")["revision"]
    after = contents(flow.root)
    assert before.items() <= after.items() and all("/.git/objects/" in str(path) for path in after.keys() - before)
    names = flow.git("ls-tree", "--name-only", revision).split()
    assert names == [".gitignore", "app.txt", "staged.txt", "test.sh", "tests.json"]
    assert flow.git("show", f"{revision}:app.txt", f"{revision}:staged.txt") == "good, and hidden\nedited since\n"


@pytest.mark.slow
def test_a_sparse_checkout_deletes_nothing(flow):
    flow.configure()
    head = flow.commit("far/away.txt", "there\n")
    flow.git("sparse-checkout", "set", "near")
    assert not (flow.root / "far").exists() and flow.ok("check")["revision"] == head


@pytest.mark.slow
def test_the_copy_has_the_trees_exact_bytes(flow):
    flow.write(".gitattributes", "app.txt export-ignore\ntest.sh export-subst\n")
    flow.write("a dir/é\n.sh", "#!/bin/sh\n", executable=True)
    (flow.root / "link").symlink_to("app.txt")
    script = "test -L link && grep -q good link && ./a*/*.sh && test ! -x app.txt && test ! -e .git"
    flow.ok("require", flow.definition(command_step("tests", script)))
    flow.ok("check")


@pytest.mark.slow
def test_the_tree_that_would_land_is_what_is_tested(flow):
    flow.configure()
    flow.commit_on_main("test.sh", "test ! -e new.txt\n")
    flow.write("new.txt")
    flow.no("command_failed", "check")
    flow.write("test.sh", "true\n")
    assert "test.sh" in flow.no("merge_conflict", "check")["message"]


@pytest.mark.slow
def test_an_unchanged_finished_run_is_reused_and_check_never_approves(flow, reviewer):
    flow.configure(*REVIEW)
    main = flow.tip()
    flow.write("app.txt", "bad\n")
    failed, again = flow.no("command_failed", "check"), flow.no("command_failed", "check")
    assert again == failed | {"reused": True} and not reviewer.calls
    flow.write("app.txt", "good again\n")
    passed = flow.ok("check")
    assert flow.ok("check") == passed | {"reused": True}
    flow.project.commit()
    assert flow.ok("check")["receipt"] == passed["receipt"] and len(reviewer.calls) == 1
    assert flow.ok("check", "--rerun")["run_id"] != passed["run_id"] and len(reviewer.calls) == 2
    assert (flow.ok("verify", "HEAD")["approval"], flow.tip()) == (None, main)


@pytest.mark.slow
@pytest.mark.parametrize("source", EARLY_EXITS.values(), ids=EARLY_EXITS)
def test_a_tree_that_the_gate_fails_gets_no_receipt_though_its_command_exits_0(flow, source):
    make_red(flow.project)
    recipe = RECIPE | OUR_PYTHON | {"command": PYTEST.split()}
    flow.ok("require", flow.definition(command_step("tests", "", recipe=recipe)))
    flow.write("calc.py", source)
    assert run_command(["check", str(flow.root)]) == 1
    answer = flow.no("command_failed", "check")
    assert answer["steps"][0]["exit_code"] == 0 and "pytest ended" in answer["failures"][0]["message"]
    flow.no("receipt_missing", "verify", answer["revision"])
    flow.write("calc.py", FIXED)
    assert flow.ok("check")["steps"][0]["counts"]["passed"] == 1


@pytest.mark.slow
def test_failures_are_bounded(flow):
    flow.configure()
    flow.write("test.sh", 'echo "TAP version 13"; for n in $(seq 3000); do echo "not ok $n - case $n"; done; exit 1')
    answer = flow.no("command_failed", "check")
    assert 0 < len(answer["failures"]) <= 20 and len(str(answer)) < 20_000


@pytest.mark.slow
@pytest.mark.parametrize(
    ("reason", "meanwhile"),
    [
        ("workspace_changed", "echo more >> app.txt"),
        ("base_moved", "git branch -f main $(git commit-tree -p main -m other main^{tree})"),
        ("policy_changed", "oracle-hook workflow configure --runner tests.json --replace >/dev/null"),
    ],
)
def test_a_change_during_the_run_prevents_the_receipt(flow, reviewer, reason, meanwhile):
    flow.configure(*REVIEW)
    reviewer.will(report() | {"shell": f"cd '{flow.root}' && {meanwhile}"})
    assert [step["status"] for step in flow.no(reason, "check")["steps"]] == ["passed", "passed"]
    assert sql("SELECT * FROM receipts") == []
    [run] = flow.ok("runs")["runs"]
    assert (run["status"], run["outcome"], run["reason"]) == ("passed", "not_qualified", reason)


@pytest.mark.slow
def test_a_runs_outcome_follows_its_tree_until_that_has_landed(flow):
    def outcomes():
        return [run["outcome"] for run in flow.ok("runs")["runs"]]

    flow.configure()
    flow.commit()
    flow.ok("check")
    assert outcomes() == ["qualified"]
    flow.commit_on_main()
    revision = flow.approved()
    assert outcomes() == ["approved", "stale"]
    flow.ok("land", revision)
    flow.commit_on_main(content="later\n")
    assert outcomes() == ["landed", "landed"]  # the first run checked the same commit, before it was merged


@pytest.mark.slow
def test_a_step_that_is_cut_short_has_not_failed(flow):
    flow.configure()
    flow.write("test.sh", "sleep 60\n")
    checking = flow.start("check")
    wait_until(lambda: any(run["steps"] for run in flow.ok("runs")["runs"]))
    checking.terminate()
    assert answer_of(checking)["reason"] == "interrupted"
    [run] = flow.ok("runs")["runs"]
    assert (run["outcome"], run["steps"][0]["status"]) == ("interrupted", "interrupted")


@pytest.mark.slow
def test_two_checks_at_once_make_one_review_call(flow, reviewer):
    flow.configure(*REVIEW)
    reviewer.will(report() | {"shell": "sleep 0.5"})
    first, second = map(answer_of, [flow.start("check"), flow.start("check")])
    assert first["receipt"]["id"] == second["receipt"]["id"] and len(reviewer.calls) == 1


@pytest.mark.slow
def test_a_review_call_cut_off_by_a_kill_is_not_replayed_until_it_is_cancelled(flow, reviewer):
    flow.configure(*REVIEW)
    reviewer.will({"events": [], "hang": True}, report())
    with flow.start("check") as checking:
        wait_until(lambda: reviewer.calls)
        assert flow.ok("runs")["runs"][0]["status"] == "running"
        checking.kill()
    (run,) = flow.ok("runs")["runs"]
    assert (run["status"], run["steps"][1]["dispatches"][0]["state"]) == ("unknown", "reserved")
    assert run["run_id"] in flow.no("review_outcome_unknown", "check")["next_action"]
    flow.no("review_outcome_unknown", "check", "--rerun")
    assert len(reviewer.calls) == 1

    flow.refused("run_missing", "cancel", "no-such-run")
    assert flow.ok("cancel", run["run_id"])["cancelled"] == [run["run_id"]]
    flow.ok("check")
    passed, cancelled = flow.ok("runs")["runs"]
    assert (passed["status"], cancelled["status"]) == ("passed", "cancelled")
    assert (cancelled["outcome"], cancelled["steps"][1]["status"]) == ("cancelled", "interrupted")


@pytest.mark.slow
def test_cancel_ends_a_live_run_which_cannot_pass(flow, reviewer):
    flow.configure(*REVIEW)
    reviewer.will(report() | {"hang": True})
    checking = flow.start("check")
    wait_until(lambda: reviewer.calls)
    assert len(flow.ok("cancel")["cancelled"]) == 1
    assert answer_of(checking)["reason"] == "cancelled"
    flow.no("receipt_missing", "verify", "HEAD")


# Runs the command, and kills it as SQLite begins its Nth statement that is no mere query.
KILLED_AT = """
import os, sqlite3, sys
from oracle_hook.__main__ import main
left, connect = int(sys.argv.pop(1)), sqlite3.connect
def count(statement):
    global left
    left -= not statement.startswith(("SELECT", "BEGIN", "PRAGMA"))
    if left == 0:
        os.kill(os.getpid(), 9)
def traced(*words, **options):
    connection = connect(*words, **options)
    connection.set_trace_callback(count)
    return connection
sqlite3.connect = traced
sys.exit(main())
"""


@pytest.mark.toolchain
def test_the_store_survives_a_kill_at_every_write(flow):
    def is_killed(number, action, *words):
        argv = [sys.executable, "-c", KILLED_AT, str(number), "workflow", action, ".", *words]
        exit_code = subprocess.run(argv, cwd=flow.root, capture_output=True).returncode
        assert exit_code in (0, -signal.SIGKILL) and sql("PRAGMA integrity_check") == [("ok",)]
        return exit_code != 0

    def kills(*words):
        return takewhile(lambda number: is_killed(number, *words), count(1))

    for configures in kills("configure", "--runner", "tests.json"):  # noqa: B007
        assert flow.configure()["status"] == "configured"
        shutil.rmtree(data_dir())
    for checks in kills("check"):
        flow.no("receipt_missing", "verify", "HEAD")
        flow.ok("check")
        flow.commit(content=f"good {checks}\n")
    for _ in kills("approve", "HEAD"):
        flow.no("approval_missing", "land", "HEAD")
    assert configures > 5 and checks > 5
    flow.ok("land", "HEAD")


@pytest.mark.parametrize(("limit", "most"), [("MAX_BYTES", 1000), ("MAX_FILES", 5)])
def test_a_work_tree_past_a_limit_is_refused_before_anything_is_stored(flow, monkeypatch, limit, most):
    flow.configure()
    monkeypatch.setattr(f"oracle_hook.workspace.export.{limit}", most)
    flow.write("build/big", "x" * 1000)
    flow.write("build/small")
    before = contents(flow.root)
    assert "of them in build" in flow.refused("tree_too_large", "check")
    assert contents(flow.root) == before


@pytest.mark.slow
def test_a_file_counts_with_the_size_that_its_filter_gives_it(flow, monkeypatch):
    flow.configure()
    monkeypatch.setattr("oracle_hook.workspace.export.MAX_BYTES", 1000)
    flow.git("config", "filter.pointer.clean", "cksum")
    flow.write(".gitattributes", "big filter=pointer\n")
    flow.write("big", "x" * 2000)
    flow.ok("check")


@pytest.mark.slow
def test_the_copy_goes_whatever_the_command_left_in_it(flow, monkeypatch, tmp_path):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    flow.ok("require", flow.definition(command_step("deep", f"mkdir -p {'d/' * 1500} && chmod 0 d/d")))
    flow.ok("check")
    assert list(scratch.iterdir()) == []


def test_too_many_steps_are_refused_with_the_limit(flow):
    steps = [command_step(f"step{number}", "true") for number in range(65)]
    assert "must have at most 64 items" in flow("require", flow.definition(*steps))["message"]
