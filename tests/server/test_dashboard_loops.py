"""The dashboard's list of loops, their form and the templates, in real Chromium."""

import re
from datetime import datetime, timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect

from oracle_hook.saved.control import enqueue, settle
from oracle_hook.saved.store import open_store
from oracle_hook.validation import load_schema
from tests.support.server import NIGHTLY, definition
from tests.support.stand_in import reply

pytestmark = pytest.mark.toolchain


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
    assert saved["goal"] == definition()["goal"] | {"type": "llm_judge", "llm_judge_prompt": "Is it?"}
    assert (saved["trigger"]["type"], saved["trigger"]["action_event"]) == ("action", "pr.opened")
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

    server.call("PUT", "/api/loops/settings", {"default_execution_sandbox": "strict"})
    tab.open("templates/docs-sweep")
    tab.button("Customise").click()
    tab.shows(".next-run", "The trigger is off")
    tab.field("Hybrid").check()
    tab.fill({"Verifiable command": "make docs"})
    tab.button("Save").click()
    tab.shows(".list", "Trigger off")
    nightly = server.call("GET", "/api/loops/docs-sweep")
    assert (nightly["enabled"], nightly["next_run_at"], nightly["execution_sandbox"]) == (False, None, "strict")

    agent.will(reply("Tidied."), reply(structured_output={"met": True, "reasoning": "It reads well."}))
    tab.open("templates/arch-refactor")
    tab.fill({"target_path": "src/my cart"})
    tab.button("Run").click()
    tab.shows(".outcome", "It reads well.")
    assert "src/my cart" in agent.calls[0]["prompt"]


def stored(server, name):
    """Without what the server itself keeps up."""
    return {key: value for key, value in server.call("GET", f"/api/loops/{name}").items() if not key.endswith("_at")}


def test_no_save_loses_a_field_or_undoes_another_tabs_edit(tab, server, project):
    def save():
        tab.button("Save").click()
        tab.shows("h1", "Loops")

    whole = {
        "name": "fix",
        "description": "Two\nlines",
        "target": str(project.root),
        "goal": definition()["goal"] | {"type": "hybrid", "llm_judge_prompt": "Is it?\n"},
        "work_prompt": " Fix it.\n",
        "setup": "npm ci",
        "model": "opus",
        "trigger": NIGHTLY | {"action_event": "github", "github_event": "push"},
        "enabled": False,
        "budget": {"max_iterations": 3, "max_tokens": 9, "max_duration_minutes": 1.5, "max_cost_usd": 2.5},
        "multi_agent_enabled": True,
        "execution_sandbox": "allowlist",
        "allowed_commands": ["test"],
        "sandbox_recipe": {"env": {"A": "b"}},
        "allowed_tools": ["Bash(git *)"],
        "on_complete": ["notify:push"],
        "notifications": {"on_complete": ["slack", "push"], "on_error": [], "on_budget_warning": ["push"]},
    }
    server.create(whole)
    wanted = stored(server, "fix")
    assert {key for key in load_schema("loop-definition")["properties"] if not key.endswith("_at")} == wanted.keys()
    tab.open("loops/fix/edit")
    tab.page.get_by_text("Advanced").click()
    for choice in ("Verifiable", "Manual", "None"):
        tab.field(choice).check()
    save()
    wanted["goal"]["type"], wanted["trigger"]["type"], wanted["execution_sandbox"] = "verifiable", "manual", "none"
    assert stored(server, "fix") == wanted

    tab.follow("Edit fix")
    tab.page.get_by_text("Advanced").click()
    tab.field("Event").check()
    tab.field("Multi-agent").uncheck()
    tab.page.get_by_role("group", name="Notify on error").get_by_label("Slack").check()
    expect(tab.field("Description")).to_have_value("Two\nlines")
    tab.fill({"GitHub's event": "issues", "Setup command": "", "Dollars": "4"})
    tab.fill({"Allowed tools": "Read", "Model": "haiku"})
    server.call("PATCH", "/api/loops/fix", {"name": "mend", "model": "sonnet", "budget": {"max_tokens": 7}})
    tab.button("Save").click()
    tab.refuses("Model", "It is now: sonnet")
    save()
    del wanted["setup"]
    wanted |= {"name": "mend", "model": "haiku", "multi_agent_enabled": False, "allowed_tools": ["Read"]}
    wanted["trigger"] |= {"type": "action", "github_event": "issues"}
    wanted["budget"] |= {"max_cost_usd": 4, "max_tokens": 7}
    wanted["notifications"]["on_error"] = ["slack"]
    assert stored(server, "mend") == wanted


def test_a_schedule_gives_its_date_and_is_switched_off_after_its_folder_has_moved(tab, server, project):
    tab.expected_errors = ["422"]
    folder, tick = project.root / "app", datetime.now(ZoneInfo("Asia/Tokyo")) + timedelta(hours=47, minutes=10)
    folder.mkdir()
    trigger = {"type": "schedule", "cron": f"{tick:%M %H %d %m} *", "timezone": "Asia/Tokyo"}
    server.create(definition(target=str(folder), trigger=trigger))
    date = re.compile(rf"{tick.day} {tick:%b}\w* {tick:%Y, %H:%M} Asia/Tokyo \(in 47 hours\)")
    tab.open("loops/fix/edit")
    tab.shows(".next-run", date)
    tab.fill({"Cron": "0 25 * * *"})
    tab.shows(".next-run", "is not a schedule")
    tab.fill({"Cron": "30 6 * * *", "Time zone": "Europe/Paris"})
    tab.shows(".next-run", "06:30 Europe/Paris")

    folder.rename(project.root / "moved")
    tab.follow("Cancel")
    tab.shows(".list", date)
    tab.shows(".list .notice", f"{folder} does not exist")
    tab.button("Switch off fix").click()
    tab.button("Switch on fix").click()
    tab.shows("#toasts", "a folder that exists")
    assert server.call("GET", "/api/loops/fix")["next_run_at"] is None


def test_a_renamed_loop_is_followed_and_a_deleted_one_keeps_its_history(tab, server):
    second = server.create(definition("second"))
    server.create(definition("first", on_complete=["start_loop:second"]))
    with open_store() as store, store.transaction():
        run = enqueue(store, second, "schedule", resume_command="oracle-hook loops run second")
        settle(store, run, "failed", "usage_limit_reached", "It met a usage limit.")
    tab.open(f"runs/{run.id}")
    tab.follow("Edit loop")
    tab.fill({"Name": "later"})
    tab.button("Save").click()
    tab.follow("History of later")
    tab.follow("later")
    tab.shows(".outcome", "oracle-hook loops run later")
    tab.shows(".details", "second, when this run began")

    tab.open("loops")
    tab.button("Delete later").click()
    tab.shows("dialog", "breaks the chain from first")
    tab.button("Delete").click()
    tab.shows(".list .notice", "There is no loop later for it to start")
    tab.open(f"runs/{run.id}")
    tab.shows(".outcome", "Its loop was deleted")
    expect(tab.page.get_by_text(re.compile("Edit loop|Run again|loops run"))).to_have_count(0)
    tab.follow("History")
    tab.shows("h1", "Runs of second (deleted)")
    tab.shows("tbody tr", "Deleted loop")


def test_a_refused_save_keeps_what_was_typed_and_a_loop_deleted_meanwhile_says_so(tab, server):
    tab.expected_errors = ["422", "404"]
    server.create(definition("other", on_complete=[]))
    server.create(definition(on_complete=["start_loop:other"], budget={"max_cost_usd": 3}))
    before = stored(server, "other")
    tab.open("loops/other/edit")
    tab.page.get_by_text("Advanced").click()
    tab.fill({"Work prompt": "A long prompt.", "When the goal is met": "start_loop:fix"})
    tab.button("Save").click()
    tab.refuses("When the goal is met", "fix")
    expect(tab.field("Work prompt")).to_have_value("A long prompt.")
    assert stored(server, "other") == before

    tab.open("loops/fix/edit")
    tab.fill({"Model": "codex:gpt-5.5", "Description": "By Codex"})
    tab.button("Save").click()
    tab.refuses("Dollars", "Codex")
    tab.fill({"Dollars": ""})
    tab.button("Save").click()
    tab.shows(".list", "By Codex")
    assert stored(server, "fix")["budget"].get("max_cost_usd") is None
    assert stored(server, "fix")["on_complete"] == ["start_loop:other"]

    tab.follow("Edit fix")
    tab.fill({"Work prompt": "Worth keeping."})
    server.call("DELETE", "/api/loops/fix")
    tab.button("Save").click()
    tab.shows("main form > .notice.bad", "There is no loop")
    expect(tab.field("Work prompt")).to_have_value("Worth keeping.")
