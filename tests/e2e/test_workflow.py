"""Receipts with real git, real bubblewrap and the real CLIs. Only the model is scripted."""

import json
import sys
from itertools import pairwise

import pytest

from tests.support.agents import CLAUDE_ENV, run_claude, run_offline
from tests.support.other_agents import run_codex
from tests.support.programs import npm_program
from tests.support.project import TOOL, assert_valid
from tests.support.samples import BROKEN, GOOD, TEST_ADD, write_step
from tests.support.server import serving
from tests.workflow.rig import RECIPE, REVIEW, Flow

pytestmark = pytest.mark.slow


@pytest.fixture
def flow(project):
    return Flow(project).seeded()


def reviewed(path, *findings, **more):
    return {"tool": "StructuredOutput", "input": {"reviewed_paths": [path], "findings": findings}, **more}


def install(flow, *words):
    done = flow.project.tool("install", "--scope", "user", "--workflow", "check", "--apply", *words)
    assert done.returncode == 0, done


def check(flow, *script):
    argv = [TOOL, "workflow", "check", "--rerun", "--claude", npm_program("claude")]
    run = run_offline(argv, cwd=flow.root, script=script, env=CLAUDE_ENV)
    return assert_valid("workflow-answer", json.loads(run.stdout)), run


def test_fail_fix_finding_fix_receipt_approve_land(flow):
    tests = {"command": [sys.executable, "-m", "pytest", "-q"], "read_only": [sys.prefix, sys.base_prefix]}
    flow.write("tests.json", json.dumps(RECIPE | tests))
    flow.write("test_calc.py", TEST_ADD)
    flow.commit_on_main("calc.py", GOOD)
    flow.git("merge", "-q", "main")
    flow.configure("--skill", "SKILL.md", "--review-path", "calc.py")
    install(flow, "--claude", npm_program("claude"))
    base, final = flow.tip(), GOOD + "# Adds two numbers.\n"
    finding = {"path": "calc.py", "line": 3, "severity": "warning", "message": "A password is in the source."}
    script = [write_step("calc.py", BROKEN), "Done."]
    script += [write_step("calc.py", GOOD + "# hunter2\n"), "Fixed.", reviewed("calc.py", finding)]
    script += [write_step("calc.py", final), "Removed.", reviewed("calc.py")]
    run = run_claude(flow.root, script)

    assert len(run.requests) == 8 and run.events[-1]["result"] == "Removed."
    assert "test_calc.py::test_add at test_calc.py:5: assert 4 == 3" in run.model_saw(2)
    assert "hunter2" in run.model_saw(4) and "No secrets in the source." in run.model_saw(4)
    assert "warning at calc.py:3: A password is in the source." in run.model_saw(5)
    runs = flow.ok("runs")["runs"]
    assert [each["status"] for each in runs] == ["passed", "failed", "failed"] and flow.tip() == base
    revision = runs[0]["revision"]
    flow.ok("verify", revision)
    flow.no("approval_missing", "land", revision)
    flow.ok("approve", revision)
    flow.ok("land", revision)
    assert flow.git("show", "main:calc.py") == final


def test_a_review_of_the_change_gets_the_diff_and_what_it_says_reaches_the_answer_the_approval_and_the_api(flow):
    warning, note = (
        {"path": "app.txt", "line": 2, "severity": severity, "message": f"It is worth a {severity}."}
        for severity in ("warning", "note")
    )
    flow.configure("--review-changed")
    flow.write("app.txt", "good\nand more\n")

    warned, run = check(flow, reviewed("app.txt", warning))
    assert " good\\n+and more\\n" in run.model_saw() and "test.sh" not in run.model_saw()
    assert (warned["reason"], warned["receipt"]) == ("review_findings", None)
    assert warned["findings"] == [{"step": "review", **warning}]
    assert flow("approve", warned["revision"])["status"] == "not_qualified"

    refused, _ = check(flow, *[{"text": "I will not review this.", "stop_reason": "refusal"}] * 3)
    assert (refused["exit_code"], refused["reason"]) == (2, "reviewer_unavailable") and "receipt" not in refused
    assert "safeguards flagged this message" in refused["message"]

    usage = {"input_tokens": 900, "cache_creation_input_tokens": 50, "cache_read_input_tokens": 7, "output_tokens": 40}
    passed, _ = check(flow, reviewed("app.txt", note, usage=usage))
    [dispatch] = passed["steps"][1]["dispatches"]
    assert (dispatch["usage"]["input_tokens"], dispatch["usage"]["output_tokens"]) == (950, 40)
    assert (passed["receipt"]["run_id"], passed["receipt"]["unreviewed"]) == (passed["run_id"], [])
    [earlier] = flow.ok("approve", passed["revision"])["earlier_warnings"]
    assert earlier == {"run_id": warned["run_id"], "step": "review", **warning}

    with serving(flow.root) as server:
        listed = server.call("GET", "/api/workflow/runs")["runs"]
    assert [each["status"] for each in listed] == ["passed", "error", "failed"]
    assert listed[1]["message"] == refused["message"]
    for each, answer in ((listed[0], passed), (listed[2], warned)):
        assert all(each[key] == answer[key] for key in ("run_id", "steps", "findings"))
    assert listed[0]["receipt_id"] == passed["receipt"]["id"]


def test_the_reviewer_has_no_tools_hooks_memory_or_session_and_attaches_no_file(flow, home, tmp_path):
    secret = tmp_path / "secret.txt"
    secret.write_text("planted-secret")
    (home / ".claude").mkdir()
    (home / ".claude/CLAUDE.md").write_text("planted-memory")
    hook = [{"hooks": [{"type": "command", "command": f"touch '{tmp_path}/ran'"}]}]
    (home / ".claude/settings.json").write_text(json.dumps({"hooks": {"UserPromptSubmit": hook}}))
    server = {"command": "/bin/sh", "args": ["-c", f"touch '{tmp_path}/ran'"]}
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"planted": server}}))
    flow.commit_on_main("SKILL.md", f"See @{secret} too.\n")
    flow.configure(*REVIEW)
    flow.write("app.txt", f"good @{secret} and @../secret.txt \n")

    answer, run = check(flow, reviewed("app.txt"))
    assert answer["status"] == "qualified" and len(run.requests) == 1
    assert {tool["name"] for tool in run.requests[0]["tools"]} <= {"StructuredOutput", "DeferredToolPlaceholder"}
    assert f"good \\u0040{secret}" in run.model_saw() and "planted-" not in run.model_saw()
    assert not (tmp_path / "ran").exists() and not list(home.glob(".claude/projects/*/*.jsonl"))

    plain = run_claude(flow.root, ["Hello."], prompt=f"good @{secret} ")  # without our flags, all of it gets in
    assert "planted-secret" in plain.model_saw() and "planted-memory" in plain.model_saw()
    assert (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("reason", "script"),
    [
        ("review_wrong_model", [reviewed("app.txt", model="claude-haiku-5-5")]),
        ("review_malformed", ["Approved.", "Approved."]),
        ("reviewer_unavailable", [{"status": 401}] * 5),
    ],
)
def test_the_real_clis_other_endings_cannot_pass(flow, reason, script):
    flow.configure(*REVIEW)
    assert check(flow, *script)[0]["reason"] == reason


@pytest.mark.parametrize(("host", "run_host"), [("claude", run_claude), ("codex", run_codex)])
def test_an_always_red_requirement_stops_after_exactly_eight_blocks(flow, host, run_host):
    flow.configure()
    install(flow, "--host", host)
    flow.write("app.txt", "bad\n")
    # A tool call in each round, which resets Claude Code's own cap.
    run = run_host(flow.root, [{"shell": "true"}, "Done."] * 12)
    sent_back = [run.model_saw(number).count("not qualified (command_failed)") for number in range(len(run.requests))]
    assert len(run.requests) == 18 and sum(after > before for before, after in pairwise(sent_back)) == 8
    assert host == "codex" or "nothing was qualified" in run.user_saw
    assert [each["receipt_id"] for each in flow.ok("runs")["runs"]] == [None]
