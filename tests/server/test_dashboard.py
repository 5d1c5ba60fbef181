"""The dashboard in real Chromium, on the real server, with a stand-in for the agent."""

import shlex

import pytest
from playwright.sync_api import expect

from tests.support.browser import MARKUP
from tests.support.host import HostSession
from tests.support.server import KEY, definition, serving, signature
from tests.support.stand_in import reply
from tests.workflow.rig import REVIEW, Flow, report

pytestmark = pytest.mark.toolchain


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
    expect(tab.page.locator(".workflow > .top .badge")).to_have_text(["Not qualified", "Stale"])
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
    server.call("PUT", "/api/loops/settings", {"progress_context_window": 9})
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
        expect(tab.field("Iterations in the prompt")).to_have_value("9")
        settings = restarted.call("GET", "/api/loops/settings")
    assert (settings["max_concurrent_runs"], settings["default_execution_sandbox"]) == (5, "strict")
    assert settings["progress_context_window"] == 9
    reconnection = [request for request in tab.requests if request.url.endswith("/stream")][-1]
    assert reconnection.headers["last-event-id"].isdecimal()
