"""The dashboard's pages of runs, in real Chromium."""

import os
import re
import shlex
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from oracle_hook.saved.control import enqueue, settle
from oracle_hook.saved.store import open_store
from tests.support.loops import FIXED, TEST, wait_until
from tests.support.server import NIGHTLY, definition
from tests.support.stand_in import api_error, reply, said
from tests.workflow.rig import REVIEW, Flow, report

pytestmark = pytest.mark.toolchain


def test_a_loop_is_created_watched_paused_resumed_and_stopped(tab, server, agent, tmp_path):
    go = tmp_path / "go"
    first = reply("First try.", shell=f"until [ -e {shlex.quote(str(go))} ]; do sleep 0.05; done")
    first["events"][-1]["usage"] = {"input_tokens": 12_000, "output_tokens": 500}
    agent.will(first, reply("Second try."), {"events": [], "hang": True})
    tab.open("runs")
    tab.shows("main", "No runs yet")
    tab.follow("New loop")
    tab.fill({"Name": "fix", "Goal statement": "It is fixed", "Verifiable command": "false", "Work prompt": "Fix it."})
    tab.button("Save & Run").click()
    tab.shows(".activity", "the agent is working")
    tab.shows(".meter", ["1 of 25", "of 1h", "0 of 500K"])

    tab.button("Pause").press("Enter")
    tab.shows(".status-bar .badge", "Pausing")
    go.touch()
    tab.shows(".status-bar .badge", "Paused")
    tab.shows(".iteration", ["First try."])
    tab.shows(".meters", "12.5K of 500K")
    expect(tab.button("Resume")).to_be_focused()

    tab.page.keyboard.press("Enter")
    tab.shows(".iteration", ["Second try.", "First try."])
    expect(tab.page.locator(".chart circle")).to_have_count(2)
    tab.button("Stop").click()
    tab.shows(".outcome", "A person stopped it.")
    assert [run["status"] for run in server.call("GET", "/api/loops/runs")["runs"]] == ["stopped"]
    with tab.page.expect_download() as download:
        tab.button("Download progress.md").click()
    assert "Second try." in Path(download.value.path()).read_text()


def test_the_history_is_paged_and_filtered(tab, server):
    old, new = (server.create(definition(name)) for name in ("old", "new"))
    endings = [(old, "failed", None)] * 3 + [(old, "completed", "max_tokens")] + [(new, "completed", "goal_met")] * 20
    with open_store() as store, store.transaction():
        for loop, status, reason in endings:
            settle(store, enqueue(store, loop, "manual", goal_met=reason == "goal_met"), status, reason)
    names = tab.page.locator("tbody .title")
    tab.open("runs")
    expect(names).to_have_text(["new"] * 20)
    pages = {"Older": ["old"] * 4, "Newest": ["new"] * 20, "Limit reached": ["old"], "Failed": ["old"] * 3}
    for link, shown in pages.items():
        tab.follow(link)
        expect(names).to_have_text(shown)
    expect(tab.page.get_by_role("link", name="Failed")).to_be_focused()
    tab.field("Loop").select_option(label="new")
    tab.shows("main", "No such runs")
    tab.follow("Goal met")
    expect(names).to_have_text(["new"] * 20)
    tab.follow("All runs")
    expect(tab.field("Loop")).to_have_value("")

    tab.expected_errors = ["404"]
    tab.open("runs/nothing")
    tab.shows("main", "There is no run")


def test_each_ending_gives_its_cause_its_work_and_the_next_step(tab, server, agent, home):
    def shows_report(run_id, *texts):
        tab.open(f"runs/{run_id}")
        for text in texts:
            tab.shows(".outcome", text)

    server.create(definition("nightly", trigger=NIGHTLY, budget={"max_cost_usd": 5}))
    agent.will({"shell": "echo draft > notes; touch ~/written", "events": [said("Working.")], "hang": True})
    killed = server.start("nightly")
    wait_until((home / "written").exists)
    os.kill(server.run(killed)["pid"], signal.SIGKILL)
    branch = f"oracle-hook/nightly/{killed}"
    shows_report(killed, "was killed", "spent is unknown", "1 file, +1 -0", f"On the branch {branch}", "Run the loop")

    agent.will(api_error(401, "Invalid API key"))
    paused = server.start("nightly")
    shows_report(paused, "log in, or correct its API key", "In the worktree", f"oracle-hook loops resume {paused}")
    tab.open("loops")
    tab.shows(".list .notice", f"held up by the paused run {paused}")
    expect(tab.page.get_by_text("Next run")).to_have_count(0)
    server.call("POST", f"/api/loops/runs/{paused}/stop")
    tab.shows(".list", "Next run")

    server.create(definition(budget={"max_iterations": 1}))
    shows_report(server.start("fix"), "Limit reached", "Invalid API key", "Mend the cause")
    agent.will(reply(shell="echo draft > notes", total=0.25))
    shows_report(server.start("fix"), "Raise max_iterations", "$0.25", "In your checkout", "status --short")
    server.create(definition("green", "true"))
    agent.will(reply())
    shows_report(server.start("green"), "Goal met", "Nothing changed")


def test_a_run_of_loop_offers_only_what_it_can_do(tab, server, project, agent):
    project.write("calc.py", FIXED)
    project.write("test_calc.py", TEST)
    project.configure("test -e done")
    project.commit()
    agent.will(reply(shell="rm -f test_calc.py"))
    project.tool("loop", "--driver", "loop", "--prompt", "Finish.", "--guard", "warn")
    tab.open("runs?outcome=gave_up")
    tab.page.locator("tbody .title").click()
    tab.shows(".status-bar [role=status]", "Gave up")
    [run] = server.call("GET", "/api/loops/runs")["runs"]
    for text in ("made no progress", "test_add", run["resume_command"]):
        tab.shows(".outcome", text)
    expect(tab.page.locator(".meter .name")).to_have_text(["Iteration", "Cost"])
    expect(tab.page.locator("main").locator("a, button")).to_have_count(0)


def test_a_workflow_run_shows_what_came_of_it(tab, project, agent):
    flow = Flow(project).seeded()
    flow.commit_on_main("calc.py", FIXED)
    flow.commit_on_main("test_calc.py", TEST)
    flow.git("merge", "-q", "main")
    flow.configure(*REVIEW)
    agent.will(report())
    (flow.root / "test_calc.py").unlink()
    revision = flow.commit()
    flow.ok("check")
    flow.ok("approve", revision, "--accept-findings")
    flow.ok("land", revision)
    flow.commit(content="good, twice\n")
    agent.will(report() | {"shell": f"echo more >> {shlex.quote(str(flow.root))}/app.txt"})
    flow.no("workspace_changed", "check")
    agent.will({"events": [], "hang": True})
    with flow.start("check") as checking:
        wait_until(lambda: agent.calls)
        checking.kill()

    tab.open("workflow")
    expect(tab.page.locator(".workflow > .top .badge")).to_have_text(["Unknown", "Not qualified", "Landed"])
    expect(tab.page.locator(".workflow:first-child .steps .badge")).to_have_text(["Passed", "Interrupted"])
    tab.shows(".explanation", ["was killed", "work tree changed", "history of main"])
    tab.shows(".next-action", ["workflow cancel", "workflow check"])
    tab.shows(".workflow > .finding", re.compile("Weakened check.*test_add"))


def test_a_check_that_never_began_is_shown_and_the_next_step_of_a_weakened_one_works(tab, project):
    flow = Flow(project).seeded()
    flow.refused("requirement_missing", "check")
    tab.open("workflow")
    tab.shows(".workflow .explanation", "workflow configure")

    flow.commit_on_main("calc.py", FIXED)
    flow.commit_on_main("test_calc.py", TEST)
    flow.git("merge", "-q", "main")
    flow.configure()
    (flow.root / "test_calc.py").unlink()
    flow.commit(content="bad\n")
    flow.no("command_failed", "check")
    tab.shows(".workflow:has(.steps) .unguarded", "only when a change earns a receipt")

    flow.commit()
    advised = flow.ok("check")["next_action"]
    step = tab.page.locator(".workflow:has(> .finding) .next-action")
    expect(step).to_have_text(advised.replace("`", ""))
    flow.ok("approve", *step.locator("code").first.inner_text().split()[4:])

    flow.commit_on_main("app.txt", "good, but otherwise\n")
    conflict = flow.no("merge_conflict", "check")
    for text in ("Not started", conflict["message"], conflict["next_action"]):
        tab.shows(".workflow:first-child", text.replace("`", ""))
    expect(tab.page.locator(".workflow")).to_have_count(4)


def test_the_cards_of_a_stopped_run_add_up_to_its_total(tab, server, agent):
    first, working = reply("First try."), said("Working.")
    first["events"][-1]["usage"] = {"input_tokens": 300, "output_tokens": 20}
    working["message"] |= {"id": "second", "usage": {"input_tokens": 500, "output_tokens": 40}}
    working["message"]["content"].append({"type": "tool_use", "name": "Bash", "input": {"command": "make"}})
    agent.will(first, {"events": [working], "hang": True})
    server.create(definition())
    run_id = server.start("fix")
    tab.open(f"runs/{run_id}")
    tab.shows(".activity", "Bash make")
    tab.shows(".iteration", "320 tokens")
    expect(tab.page.locator(".unfinished")).to_have_count(0)
    tab.button("Stop").click()
    tab.shows(".outcome", "860 tokens, 1 iteration")
    tab.shows(".unfinished", "540 tokens")


def test_a_run_that_could_not_begin_says_why_and_claims_no_work(tab, server, agent):
    server.create(definition("unready", trigger=NIGHTLY, setup="echo 'no registry' >&2; exit 3"))
    server.create(definition("lacking", "no-such-program --all"))
    for name, cause in (("unready", "no registry"), ("lacking", "no-such-program")):
        tab.open(f"runs/{server.start(name)}")
        for text in ("Failed", cause, "0 tokens, 0 iterations", "Mend the cause"):
            tab.shows(".outcome", text)
        expect(tab.page.locator(".outcome [data-key=Work], .iteration")).to_have_count(0)
    assert agent.calls == []
