"""The dashboard in real Chromium, on the real server, with a stand-in for the agent."""

import re
import shlex
from pathlib import Path

import pytest
from playwright.sync_api import expect

from oracle_hook.saved.control import enqueue, settle
from oracle_hook.saved.store import open_store
from tests.support.browser import MARKUP
from tests.support.host import HostSession
from tests.support.server import KEY, definition, serving, signature
from tests.support.stand_in import reply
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


def test_an_edit_shows_errors_at_their_fields_and_saves_only_what_changed(tab, server):
    tab.expected_errors = ["422", "409"]
    server.create(definition("other"))
    server.create(definition(trigger={"type": "schedule", "cron": "0 2 1 1 *"}, sandbox_recipe={"env": {"A": "b"}}))
    tab.open("loops")
    tab.follow("Edit fix")
    expect(tab.field("Cron")).to_have_value("0 2 1 1 *")
    expect(tab.field("Judge prompt")).to_be_hidden()
    tab.field("LLM judge").check()
    expect(tab.field("Verifiable command")).to_be_hidden()
    tab.button("Save").click()
    tab.refuses("Judge prompt", "Fill this in.")

    tab.field("Event").check()
    tab.fill({"Judge prompt": "Is it?", "Event name": "pr.opened", "Name": "other"})
    tab.shows(".address", f"{server.url}/api/loops/events/pr.opened")
    advanced, warning = tab.page.get_by_text("Advanced"), tab.page.get_by_text("5 to 10 times")
    advanced.click()
    expect(warning).to_be_hidden()
    tab.field("Multi-agent").check()
    expect(warning).to_be_visible()
    tab.fill({"When the goal is met": "notify:push\nnonsense"})
    advanced.click()
    server.call("PATCH", "/api/loops/fix", {"model": "opus"})
    tab.button("Save").click()
    tab.refuses("When the goal is met", "start_loop:NAME")
    tab.fill({"When the goal is met": "notify:push"})
    tab.button("Save").click()
    tab.refuses("Name", "Name is taken")
    tab.fill({"Name": "renamed"})
    tab.page.keyboard.press("Enter")

    tab.shows(".list h2", ["other", "renamed"])
    saved = server.call("GET", "/api/loops/renamed")
    assert saved["goal"] == {"type": "llm_judge", "description": "It is fixed", "llm_judge_prompt": "Is it?"}
    assert saved["trigger"] == {"type": "action", "action_event": "pr.opened"}
    assert (saved["multi_agent_enabled"], saved["on_complete"]) == (True, ["notify:push"])
    assert (saved["model"], saved["sandbox_recipe"]) == ("opus", {"env": {"A": "b"}})

    for name, answer in (("renamed", "Cancel"), ("other", "Delete")):
        tab.button(f"Delete {name}").click()
        tab.button(answer).click()
    expect(tab.page.locator(".list h2")).to_have_text(["renamed"])


def test_a_template_is_customised_or_run_with_its_parameters(tab, server, agent):
    tab.expected_errors = ["422"]
    tab.open("templates")
    expect(tab.page.locator(".tile")).to_have_count(7)
    tab.follow("test-coverage")
    tab.fill({"coverage_threshold": "most"})
    tab.button("Customise").click()
    tab.refuses("coverage_threshold", "must be a number")
    tab.fill({"coverage_threshold": "93"})
    tab.button("Customise").click()
    expect(tab.field("Verifiable command")).to_have_value(re.compile("--cov-fail-under=93"))
    tab.button("Save").click()
    tab.shows(".list h2", ["test-coverage"])

    agent.will(reply("Tidied."), reply(structured_output={"met": True, "reasoning": "It reads well."}))
    tab.open("templates/arch-refactor")
    tab.fill({"target_path": "src/my cart"})
    tab.button("Run").click()
    tab.shows(".outcome", "It reads well.")
    assert "src/my cart" in agent.calls[0]["prompt"]


def test_markup_from_people_checks_and_agents_stays_text(tab, server, agent):
    agent.will(reply(MARKUP + "x" * 300, shell="touch work.txt"))
    loop = definition(command=f"echo {shlex.quote(MARKUP)}; false", description=MARKUP, budget={"max_iterations": 1})
    server.create(loop | {"trigger": {"type": "action", "action_event": "push"}})
    run_id = server.client.post("/api/loops/events/push", content=b"{}", headers=signature(b"{}")).json()["run_id"]
    tab.page.set_viewport_size({"width": 360, "height": 740})
    places = {"loops": [".list"], f"runs/{run_id}": [".iteration .prose", ".iteration .facts", ".details"]}
    for place, selectors in places.items():
        tab.open(place)
        for selector in selectors:
            tab.shows(selector, MARKUP)
        assert tab.page.locator("main script, main img").count() == 0
        assert tab.fits_the_screen()
    tab.shows(".outcome", server.wait(run_id)["branch"])
    tab.shows(".outcome h2", "Limit reached")
    tab.open("loops/fix/edit")
    expect(tab.field("Description")).to_have_value(MARKUP)
    assert tab.fits_the_screen()
    assert tab.page.evaluate("window.ran") is None


def test_the_history_is_paged_and_filtered(tab, server):
    loops = [server.create(definition(name)) for name in ("old", "new")]
    with open_store() as store, store.transaction():
        for loop, status in [(loops[0], "failed")] * 3 + [(loops[1], "stopped")] * 20:
            settle(store, enqueue(store, loop, "manual"), status)
    names = tab.page.locator("tbody .title")
    tab.open("runs")
    expect(names).to_have_text(["new"] * 20)
    for link, shown in (("Older", ["old"] * 3), ("Newest", ["new"] * 20), ("Failed", ["old"] * 3)):
        tab.follow(link)
        expect(names).to_have_text(shown)
    expect(tab.page.get_by_role("link", name="Failed")).to_be_focused()
    tab.open("runs?loop=new&status=failed")
    tab.shows("main", "No failed runs")

    tab.expected_errors = ["404"]
    tab.open("runs/nothing")
    tab.shows("main", "There is no run")


def test_a_run_of_loop_offers_nothing_that_needs_a_saved_definition(tab, project, agent):
    project.configure("test -e done")
    project.commit()
    agent.will(reply("Done.", shell="touch done"))
    assert project.tool("loop", "--driver", "loop", "--prompt", "Finish.").returncode == 0
    with open_store() as store:
        [run] = store.runs_with("completed")
    tab.open(f"runs/{run.id}")
    tab.shows(".status-bar [role=status]", "Goal met")
    tab.shows(".meter .name", ["Iteration"])
    expect(tab.page.get_by_text(re.compile("Edit loop|Run again"))).to_have_count(0)


def test_workflow_runs_and_decisions_are_shown(tab, project, agent):
    tab.open("workflow")
    tab.shows("main", "No workflow runs yet")
    flow = Flow(project).seeded()
    flow.configure(*REVIEW)
    review = report("error")
    review["events"][-1]["structured_output"]["findings"][0]["message"] = MARKUP
    agent.will(report(), review)
    flow.commit()
    receipt = flow.ok("check")["receipt"]["id"]
    flow.commit_on_main()
    flow.no("review_findings", "check")
    project.configure("false")
    assert HostSession(project).stop().block

    tab.open("decisions")
    tab.shows("td.source", ["Hook", "Workflow", "Workflow"])
    tab.follow("Hook")
    expect(tab.page.locator("td.state")).to_have_text(["Block"])
    tab.follow("Loop")
    tab.shows("main", "No loop decisions yet")

    tab.open("workflow")
    expect(tab.page.locator(".workflow > .top .badge")).to_have_text(
        ["Failed", "Current", "Passed", "Stale: the branch moved"]
    )
    tab.shows(".workflow", [f"app.txt:1{MARKUP}", receipt])
    assert tab.page.locator("main").locator("button, input, script, img").count() == 0


def test_the_key_is_asked_for_and_kept_out_of_the_address(tab, server):
    tab.expected_errors = ["401"]
    tab.open("settings")
    tab.page.go_back()
    assert KEY not in tab.page.url
    tab.page.reload()
    tab.button("Sign out").click()
    tab.shows("#sign-in", "oracle-hook/api-key")
    assert tab.page.evaluate("sessionStorage.length + localStorage.length") == 0

    tab.page.goto(f"{server.url}/#key=stale")
    tab.refuses("API key", "did not accept")
    tab.fill({"API key": "wr\u014dng"})
    tab.page.keyboard.press("Enter")
    tab.refuses("API key", "did not accept")
    tab.fill({"API key": KEY})
    tab.page.keyboard.press("Enter")
    tab.shows("main", "No projects yet")


def test_a_form_outlives_the_server(tab, server, project):
    tab.expected_errors = ["net::ERR_"]
    tab.open("loops")
    tab.shows("main", "No loops yet")
    server.create(definition())
    tab.shows(".list h2", ["fix"])
    tab.open("settings")
    tab.fill({"Runs at once": "5"})
    server.kill()
    expect(tab.page.locator("#offline")).to_be_visible()
    tab.button("Save").click()
    tab.shows("form .notice", "did not answer")

    tab.field("Strict").check()
    with serving(project.root, "--port", server.url.rpartition(":")[2]) as restarted:
        expect(tab.page.locator("#offline")).to_be_hidden()
        expect(tab.field("Strict")).to_be_focused()
        tab.button("Save").click()
        tab.shows("#toasts", "Saved")
        settings = restarted.call("GET", "/api/loops/settings")
    assert (settings["max_concurrent_runs"], settings["default_execution_sandbox"]) == (5, "strict")
    reconnection = [request for request in tab.requests if request.url.endswith("/stream")][-1]
    assert reconnection.headers["last-event-id"].isdecimal()
