import json
import os

import pytest

from oracle_hook.store.records import data_dir
from tests.workflow.rig import RECIPE, REVIEW, command_step, contents, review_step, sql

IMAGE = "sha256:" + "0" * 64


def recipe(**changes):
    return json.dumps(RECIPE | changes)


@pytest.mark.parametrize(
    ("reason", "words", "file", "content"),
    [
        ("branch_missing", ["--branch", "main~0"], None, None),
        ("branch_missing", ["--branch", "ma*"], None, None),
        ("file_not_committed", ["--runner", "draft.json"], None, None),
        ("usage", ["--skill", "SKILL.md"], None, None),
        ("model_invalid", [*REVIEW, "--model", "sonet"], None, None),
        ("review_source_invalid", [*REVIEW, "absent.txt"], None, None),
        ("review_source_invalid", REVIEW, "SKILL.md", " \n"),
        ("review_too_large", REVIEW, "SKILL.md", "x" * 4097),
        ("recipe_invalid", [], "tests.json", recipe()[:-1] + ",}"),
        ("recipe_invalid", [], "tests.json", recipe(network=True)),
        ("recipe_invalid", [], "tests.json", recipe(command=["no-such-program"])),
        ("recipe_invalid", [], "tests.json", recipe(image=IMAGE)),
        ("recipe_invalid", [], "tests.json", recipe(backend="docker", image="python:3")),
        ("recipe_invalid", [], "tests.json", recipe(read_only=["/"])),
    ],
    ids=lambda value: str(value)[-30:],
)
def test_preflight_refuses_and_writes_nothing(flow, home, reason, words, file, content):
    if file:
        flow.commit_on_main(file, content)
    flow.write("draft.json", recipe())
    before = contents(flow.root, home)
    flow.refused(reason, "configure", "--runner", "tests.json", *words)
    assert contents(flow.root, home) == before


@pytest.mark.parametrize(
    ("steps", "said"),
    [
        ([command_step("a", "true"), command_step("a", "true")], "same `id`"),
        ([command_step("a", "true", needs=["b"])], "no step"),
        ([command_step("a", "true", needs=["b"]), command_step("b", "true", needs=["a"])], "circle"),
        ([command_step("a", "true", required=False)], "prove nothing"),
        ([review_step(passed=True)], "'passed' was unexpected"),
    ],
)
def test_a_bad_graph_is_refused(flow, steps, said):
    assert said in flow.refused("definition_invalid", "require", flow.definition(*steps))
    assert not os.path.exists(data_dir())


def test_the_data_folder_may_not_be_in_the_workspace(flow, monkeypatch):
    monkeypatch.setenv("ORACLE_HOOK_DATA_DIR", str(flow.root / "data"))
    flow.refused("data_in_workspace", "configure", "--runner", "tests.json")


def test_nothing_works_without_a_requirement(flow):
    for words in (["check"], ["verify", "HEAD"], ["approve", "HEAD"], ["land", "HEAD"], ["protect"]):
        flow.refused("requirement_missing", *words)


def test_the_bytes_on_the_branch_are_pinned_as_windows_saves_them(flow):
    flow.commit_on_main("tests.json", json.dumps(RECIPE, indent=2).replace("\n", "\r\n").encode("utf-16"))
    flow.write("tests.json", "not the branch's")
    assert flow.configure()["pinned_files"] == {"tests.json": flow.tip("main:tests.json")}


@pytest.mark.slow
def test_a_whole_number_may_have_a_point_and_the_locale_may_be_ascii(flow):
    flow.commit_on_main("tests.json", recipe(command=["/bin/grep", "é", "SKILL.md"], limits={"memory_mb": 512.0}))
    flow.commit_on_main("SKILL.md", "Café.")
    flow.configure(*REVIEW)
    done = flow.project.tool("workflow", "check", env={"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"})
    assert json.loads(done.stdout)["status"] == "qualified"


@pytest.mark.slow
def test_replace_advances_the_epoch_and_makes_receipts_stale(flow):
    assert flow.configure()["epoch"] == 1
    flow.commit()
    revision = flow.approved()
    assert flow.configure()["status"] == "unchanged"
    flow.refused("requirement_exists", "configure", "--runner", "tests.json", *REVIEW)
    flow.ok("verify", revision)

    assert flow.configure("--replace")["epoch"] == 2
    for action in ("verify", "approve", "land"):
        flow.no("policy_changed", action, revision)
    assert not flow.ok("runs")["runs"][0]["policy_is_current"]
    assert not flow.ok("check")["reused"]
    flow.no("approval_missing", "land", revision)


@pytest.mark.slow
def test_an_edited_requirement_is_refused_until_it_is_replaced(flow):
    flow.configure()
    sql("UPDATE requirements SET body = replace(body, 'test.sh', 'true.sh')")
    assert "of main" in flow.refused("requirement_invalid", "check")
    flow.configure("--replace")
    flow.ok("check")


@pytest.mark.slow
def test_a_swapped_recipe_is_not_run_and_gets_no_receipt(flow):
    flow.configure()
    flow.write("tests.json", recipe(command=["/bin/true"]))
    flow.write("app.txt", "bad\n")
    answer = flow.no("pinned_file_changed", "check")
    assert "tests.json" in answer["message"] and "is not good" in answer["failures"][0]["message"]
    flow.write("app.txt", "good\n")
    flow.no("receipt_missing", "verify", flow.no("pinned_file_changed", "check")["revision"])


@pytest.mark.slow
def test_a_custom_graph_runs_in_order_each_step_on_its_own_copy(flow):
    steps = [
        review_step(needs=["unit"]),
        command_step("unit", "test ! -e litter && sh test.sh", needs=["build"]),
        command_step("build", "touch litter"),
        command_step("style", "exit 1", required=False),
    ]
    flow.ok("require", flow.definition(*steps))
    statuses = {step["id"]: step["status"] for step in flow.ok("check")["steps"]}
    assert statuses == {"build": "passed", "unit": "passed", "review": "passed", "style": "failed"}
    flow.write("app.txt", "bad\n")
    answer = flow.no("command_failed", "check")
    assert "`unit`" in answer["message"] and answer["steps"][-1]["status"] == "skipped"


def test_a_required_step_that_was_skipped_does_not_pass(flow):
    steps = [command_step("style", "exit 1", required=False), command_step("unit", "true", needs=["style"])]
    flow.ok("require", flow.definition(*steps))
    assert "`style`" in flow.no("command_failed", "check")["message"]


@pytest.mark.slow
def test_each_branch_has_its_own_requirement(flow):
    flow.git("branch", "release")
    flow.configure()
    flow.configure("--branch", "release")
    flow.refused("usage", "check")
    flow.ok("check", "--branch", "release")
    flow.no("receipt_foreign", "verify", "HEAD", "--branch", "main")


def test_master_is_guarded_where_there_is_no_main(flow):
    flow.git("branch", "-m", "main", "master")
    assert flow.configure()["message"].startswith("master requires")
