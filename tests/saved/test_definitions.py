"""What may be saved, through the CLI with no server."""

import json
import shlex
import subprocess

import pytest

from oracle_hook.errors import Refusal
from oracle_hook.saved.catalogue import from_template, loop_to_run
from oracle_hook.saved.definition import goal_command, host_and_model
from tests.support.server import NIGHTLY, definition

GOAL = definition()["goal"]
LISTED = {"execution_sandbox": "allowlist", "allowed_commands": ["pytest -q"]}
WRONG = [
    ("name", {"name": "../up"}),
    ("name", {"name": "fix\n"}),
    ("name", {"name": "runs"}),
    ("work_prompt", {"work_prompt": " "}),
    ("colour", {"colour": "red"}),
    ("goal.type", {"goal": GOAL | {"type": "vibes"}}),
    ("goal.verifiable_command", {"goal": {"type": "verifiable", "description": "x"}}),
    ("goal.verifiable_command", {"goal": {"type": "hybrid", "description": "x", "llm_judge_prompt": "x"}}),
    ("goal.llm_judge_prompt", {"goal": GOAL | {"type": "hybrid"}}),
    ("goal.llm_judge_prompt", {"goal": GOAL | {"type": "llm_judge"}}),
    ("trigger.cron", {"trigger": {"type": "schedule"}}),
    ("trigger.cron", {"trigger": {"type": "schedule", "cron": "0 0 30 2 *"}}),
    ("trigger.cron", {"trigger": {"type": "schedule", "cron": "* * * * * *"}}),
    ("trigger.timezone", {"trigger": {"type": "schedule", "cron": "0 2 * * *", "timezone": "../Mars"}}),
    ("trigger.action_event", {"trigger": {"type": "action"}}),
    ("budget.max_iterations", {"budget": {"max_iterations": 0}}),
    ("budget.max_tokens", {"budget": {"max_tokens": "500k"}}),
    ("model", {"model": "acme:large"}),
    ("model", {"model": "--help"}),
    ("target", {"target": "relative"}),
    ("target", {"target": "/"}),
    ("allowed_commands", {"execution_sandbox": "allowlist"}),
    ("allowed_commands", LISTED | {"allowed_commands": ["pytest; true"]}),
    ("allowed_tools.0", {"allowed_tools": ["--dangerously-skip-permissions"]}),
    ("sandbox_recipe.image", {"sandbox_recipe": {"backend": "docker"}}),
    ("on_complete.0", {"on_complete": ["run:next"]}),
    ("on_complete", {"on_complete": ["start_loop:fix"]}),
    ("notifications.on_error.0", {"notifications": {"on_error": ["mail"]}}),
]


def test_each_wrong_definition_is_refused_by_its_field(loops, snapshot):
    said = [loops.refused("definition_invalid", "create", loops.file(definition(**wrong))) for _, wrong in WRONG]
    assert [message.split("`")[1] for message in said] == [field for field, _ in WRONG]
    assert "\n".join(said) == snapshot
    assert loops("list")["loops"] == []


def test_defaults_are_filled_in(loops, project):
    loop = loops.create(definition(budget={"max_tokens": 5e5}, notifications={"on_complete": [], "on_error": []}))
    budget = {"max_iterations": 25, "max_tokens": 500000, "max_duration_minutes": 60, "warning_threshold_pct": 80}
    assert json.dumps(loop["budget"]) == json.dumps(budget)
    assert (loop["target"], loop["model"], loop["execution_sandbox"]) == (str(project.root), "sonnet", "none")
    assert (loop["notifications"]["on_complete"], loop["notifications"]["on_error"]) == (["push", "slack"], [])
    assert host_and_model("claude-native:claude-sonnet-4.5") == ("claude", "claude-sonnet-4-5")


def test_a_loop_is_made_from_flags_edited_and_deleted(loops):
    loops("create", "--name", "fix", "--goal", "Green", "--command", "make test", "--prompt", "Fix it.")
    edited = loops("edit", "fix", "--judge", "Clean?", "--cron", "0 2 * * *", "--timezone", "UTC")
    assert (edited["goal"]["type"], edited["next_run_at"][10:]) == ("hybrid", "T02:00:00.000Z")
    assert loops("edit", "fix", "--event", "pr.opened")["trigger"] == {"type": "action", "action_event": "pr.opened"}
    shown = loops("show", "fix")
    loops.refused("definition_invalid", "edit", "fix", loops.file({"goal": {"verifiable_command": None}}))
    loops.refused("loop_exists", "create", loops.file(shown))
    assert loops("show", shown["id"]) == shown
    loops("delete", "fix")
    loops.refused("loop_missing", "run", "fix")
    assert loops.create(shown)["goal"] == shown["goal"]


def test_a_circle_is_refused_on_create_and_on_edit(loops):
    loops.create(definition("a", on_complete=["start_loop:b"]))
    loops.create(definition("b", on_complete=["start_loop:c"]))
    closing = {"on_complete": ["start_loop:a"]}
    assert "c -> a -> b -> c" in loops.refused("definition_invalid", "create", loops.file(definition("c", **closing)))
    assert "b -> a -> b" in loops.refused("definition_invalid", "edit", "b", loops.file(closing))


def test_a_loop_to_start_that_does_not_exist_is_pointed_out(loops):
    said = loops.text("create", loops.file(definition("a", on_complete=["start_loop:b"])))
    assert "There is no loop b for it to start" in said
    loops.create(definition("b"))
    assert "no loop" not in loops.text("edit", "a", loops.file({"description": "First"}))


def test_a_chain_follows_a_rename_unless_that_closes_a_circle(loops):
    loops.create(definition("b"))
    first = loops.create(definition("a", on_complete=["notify:push", "start_loop:b"], trigger=NIGHTLY))
    closing = loops.file({"name": "c", "on_complete": ["start_loop:a"]})
    assert "c -> a -> c" in loops.refused("definition_invalid", "edit", "b", closing)
    loops.refused("loop_exists", "edit", "b", "--name", "a")
    assert loops("show", "a") == first
    loops("edit", "b", "--name", "c")
    followed = loops("show", "a")
    assert (followed["on_complete"], followed["next_run_at"]) == (["notify:push", "start_loop:c"], first["next_run_at"])


def test_a_question_that_is_kept_but_unused_does_not_make_the_goal_a_hybrid(loops):
    loops.create(definition(goal=GOAL | {"llm_judge_prompt": "Is it?"}))
    goal = loops("edit", "fix", "--command", "make test")["goal"]
    assert (goal["type"], goal["llm_judge_prompt"]) == ("verifiable", "Is it?")


@pytest.mark.parametrize("sandbox", ["allowlist", "strict"])
def test_a_template_with_no_command_gets_the_default_sandbox(loops, sandbox):
    loops("settings", f"default_execution_sandbox={sandbox}")
    assert loops("create", "--template", "arch-refactor")["execution_sandbox"] == sandbox


def test_an_unattended_loop_needs_a_repository(loops, tmp_path):
    loop = definition(target=str(tmp_path), trigger={"type": "action", "action_event": "push"})
    assert "git repository" in loops.refused("definition_invalid", "create", loops.file(loop))


def test_settings_are_checked_and_give_a_new_loop_its_sandbox(loops):
    assert "progress_context_window" in loops.refused("definition_invalid", "settings", "progress_context_window=21")
    assert loops("settings", "default_execution_sandbox=strict")["progress_context_window"] == 3
    assert loops.create(definition())["execution_sandbox"] == "strict"


def test_nothing_slips_past_the_allowlist(loops):
    endings = ["; id", " && id", " | id", " & id", "\nid", " $(id)", " `id`", ' "$(id)"', " <(id)", " > out", "x", " '"]
    for command in [*(f"pytest -q{ending}" for ending in endings), "pytest", "./pytest -q", "PATH=. pytest -q"]:
        message = loops.refused("definition_invalid", "create", loops.file(definition(command=command, **LISTED)))
        assert message.startswith("`goal.verifiable_command`"), command
    loop = loops.create(definition(command="pytest  '-q' -k 'a; $(id)'", **LISTED))
    assert goal_command(loop) == ["pytest", "-q", "-k", "a; $(id)"]


def test_the_seven_templates_can_be_saved(loops):
    saved = [loops("create", "--template", each["name"]) for each in loops("templates")["templates"]]
    assert {loop["name"]: (loop["goal"]["type"], loop["trigger"].get("cron")) for loop in saved} == {
        "perf-optimize": ("hybrid", None),
        "test-coverage": ("verifiable", None),
        "arch-refactor": ("llm_judge", None),
        "logging-coverage": ("llm_judge", None),
        "docs-sweep": ("llm_judge", "0 2 * * *"),
        "error-sweep": ("hybrid", "0 3 * * *"),
        "seo-audit": ("hybrid", "0 1 * * 0"),
    }
    pushing = [loop["name"] for loop in saved if "Bash(git push -u origin HEAD)" in loop["allowed_tools"]]
    assert pushing == ["docs-sweep", "error-sweep"]


def test_a_parameter_stays_one_word_of_the_command(tmp_path):
    value = "a b'; touch made; $(touch made) `touch made` {site_path} \\1"
    command = from_template("seo-audit", {"tests_path": value})["goal"]["verifiable_command"]
    script = f'python() {{ printf "%s\\n" "$@"; }}; {command}'
    printed = subprocess.run(["sh", "-c", script], cwd=tmp_path, capture_output=True, text=True).stdout
    assert printed.splitlines() == shlex.split(command)[1:] == ["-m", "pytest", "-q", value]
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize(
    "given", [{"coverage_threshold": "80; id"}, {"source_path": "--pdb"}, {"source_path": ["a"]}, {"other": 1}]
)
def test_a_wrong_parameter_is_named(given):
    with pytest.raises(Refusal) as refusal:
        from_template("test-coverage", given)
    assert refusal.value.field == f"params.{next(iter(given))}"


def test_running_a_template_saves_it_once_and_never_switches_a_schedule_on(loops, store, project):
    loops("settings", "default_execution_sandbox=allowlist")
    given = [{}, {}, {"coverage_threshold": 90}]
    names = [loop_to_run(store, "test-coverage", each, str(project.root))["name"] for each in given]
    assert names == ["test-coverage", "test-coverage", "test-coverage-2"]
    assert loop_to_run(store, "docs-sweep", {}, str(project.root))["next_run_at"] is None
