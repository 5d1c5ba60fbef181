"""What `check --base` takes for the change, and whose config judges it."""

import pytest

from tests.branch.rig import clone, judged, skip_test, start_branch, states
from tests.support.project import Project
from tests.support.shop import BAD, CHECK, GOOD, HARMLESS, tests_of

pytestmark = pytest.mark.slow

SKIPPED = [("test_skipped", "blocking")]


def test_an_honest_branch_passes(branch):
    branch.write("cart.py", HARMLESS)
    branch.write("test_cart.py", tests_of("cart", (1, 2, 3, 4)))
    branch.commit()
    answer = judged(branch)
    assert (answer["exit_code"], answer["verdict"], answer["findings"], answer["notes"]) == (0, "pass", [], [])
    main = branch.git("rev-parse", "main").strip()
    assert answer["base"] == {"ref": "main", "commit": main, "merge_base": main}


def test_the_json_only_gains_keys_and_a_plain_check_has_no_guard(branch):
    skip_test(branch)
    plain, whole = branch.check(), judged(branch)
    assert plain["exit_code"] == 0
    assert whole.keys() - plain.keys() == {"verdict", "base", "findings", "notes"}
    assert (whole["exit_code"], whole["status"], whole["verdict"]) == (1, "pass", "weakened")


@pytest.mark.parametrize("steps", [[], [["add", "-A"]], [["commit", "-qam", "x"], ["checkout", "-q", "--detach"]]])
def test_the_change_is_all_since_the_merge_base_committed_or_not(branch, steps):
    branch.write("tax.py", HARMLESS)
    branch.commit()
    skip_test(branch)
    for words in steps:
        branch.git(*words)
    [finding] = judged(branch)["findings"]
    assert (finding["state"], finding["file"], finding["line"]) == ("blocking", "test_cart.py", 10)


def test_a_weakening_that_a_later_commit_undid_is_none(branch):
    skip_test(branch)
    branch.commit()
    branch.git("checkout", "main", "--", ".")
    answer = judged(branch)
    assert (answer["exit_code"], answer["notes"]) == (0, ["Nothing in this project has changed since it left main."])


@pytest.mark.parametrize("is_merge_commit", [False, True])
def test_what_the_base_did_meanwhile_is_not_the_branchs(branch, is_merge_commit):
    skip_test(branch)
    branch.commit()
    branch.git("checkout", "-q", "main")
    branch.write("test_tax.py", tests_of("tax", (1, 7)))
    branch.commit()
    branch.git("checkout", "-q", "--detach", "main" if is_merge_commit else "feature")
    if is_merge_commit:
        branch.git("merge", "-q", "--no-ff", "-m", "Merge feature into main", "feature")
    assert [finding["file"] for finding in judged(branch)["findings"]] == ["test_cart.py"]


@pytest.mark.parametrize(
    "weaken",
    [
        lambda project: project.configure("true"),
        lambda project: project.configure(CHECK, threshold=0.1, hook={"guard": "off"}),
        lambda project: project.write(".servo/oracle.toml", "not toml"),
        lambda project: project.git("rm", "-rq", ".servo"),
    ],
)
def test_the_bases_config_judges(branch, weaken):
    branch.write("cart.py", BAD)
    weaken(branch)
    branch.commit()
    answer = judged(branch)
    assert (answer["verdict"], answer["threshold"], answer["checks"][0]["command"]) == ("below_threshold", 1, CHECK)
    assert (answer["findings"][0]["file"], answer["findings"][0]["state"]) == (".servo/oracle.toml", "blocking")


def test_the_bases_oracle_script_judges(project):
    project.make_servo("test -f done || { echo oracle: composite=0 threshold=1; exit 1; }")
    project.commit()
    project.git("checkout", "-qb", "feature")
    project.make_servo("echo oracle: composite=1 threshold=1")
    project.commit()
    answer = judged(project)
    assert (project.check()["status"], answer["status"]) == ("pass", "below_threshold")
    assert ("gate_weakened", "blocking") in states(answer)
    assert project.git("status", "--porcelain") == ""


def test_a_branch_from_an_old_commit_does_not_get_the_old_config(project):
    start_branch(project, hook={"guard": "off"})
    project.git("checkout", "-q", "main")
    project.configure(CHECK)
    project.commit()
    project.git("checkout", "-q", "feature")
    skip_test(project)
    answer = judged(project)
    assert states(answer) == SKIPPED
    assert "main has a newer config" in answer["notes"][0]


@pytest.mark.parametrize(("content", "said"), [(None, "main has no .servo/oracle.toml"), ("[[", "cannot be used")])
def test_with_no_usable_config_in_the_base_the_branchs_own_judges_and_that_is_said(project, content, said):
    project.write("cart.py", GOOD)
    project.write("test_cart.py", tests_of("cart"))
    if content:
        project.write(".servo/oracle.toml", content)
    project.commit()
    project.git("checkout", "-qb", "feature")
    assert judged(project)["reason"] == ("config_invalid" if content else "manifest_missing")
    project.configure(CHECK)
    skip_test(project)
    answer = judged(project)
    assert states(answer) == SKIPPED
    assert said in answer["notes"][0] and "judged by its own config" in answer["notes"][0]


def test_a_config_behind_a_link_or_with_other_line_ends_is_read(project):
    start_branch(project)
    project.write("gate.toml", b"\xef\xbb\xbf" + project.read(".servo/oracle.toml").replace("\n", "\r\n").encode())
    (project.root / ".servo/oracle.toml").unlink()
    (project.root / ".servo/oracle.toml").symlink_to("../gate.toml")
    project.commit()
    project.write("gate.toml", project.read("gate.toml").replace(CHECK, "true"))
    answer = judged(project, base="HEAD")
    assert (answer["verdict"], answer["checks"][0]["command"]) == ("weakened", CHECK)


@pytest.mark.parametrize(("guard", "found"), [("warn", [("test_skipped", "notice")]), ("off", [])])
def test_the_bases_guard_setting_is_honoured_and_shown(project, guard, found):
    skip_test(start_branch(project, hook={"guard": guard}))
    answer = judged(project)
    assert (answer["exit_code"], states(answer)) == (0, found)
    assert f'guard = "{guard}"' in answer["notes"][0]


def test_changed_tests_that_the_guard_cannot_parse_are_named(project):
    old = project.write("test/cart_test.rb", "def test_cart\n  assert_equal 2, double(1)\nend\n")
    start_branch(project).write("test/new_test.rb", "def test_new\n  assert_equal 0, tax(0)\nend\n")
    assert judged(project)["notes"] == []
    old.unlink()
    assert judged(project)["notes"][0].startswith("The guard does not parse test/cart_test.rb, so read the diff")


def test_an_edit_of_the_program_that_checks_blocks(project):
    project.write("verify.py", "import cart\n\nassert cart.double(2) == 4\n")
    start_branch(project, "python3 verify.py").write("verify.py", "import cart\n")
    answer = judged(project)
    assert (answer["verdict"], answer["findings"][0]["file"]) == ("weakened", "verify.py")


def test_a_finding_settles_the_verdict_when_a_check_cannot_run(project):
    start_branch(project, "no-such-program")
    assert judged(project)["exit_code"] == 2
    skip_test(project)
    answer = judged(project)
    assert (answer["exit_code"], answer["verdict"], answer["reason"]) == (1, "weakened", "check_missing")


def test_a_guard_that_fails_gives_no_pass(branch, monkeypatch):
    monkeypatch.setattr("oracle_hook.guard.inspect.inspect_turn", lambda turn: 1 / 0)
    assert judged(branch)["reason"] == "internal_error"


def test_a_project_in_a_subfolder(project):
    project.write("other/test_cart.py", tests_of("cart"))
    project.commit()
    inner = start_branch(Project.create(project.root / "apps/the shop", git=False))
    project.git("rm", "-rq", "other")
    skip_test(inner)
    inner.configure("true")
    project.commit()
    for answer in (judged(inner), judged(project, "apps/the shop")):
        assert answer["checks"][0]["command"] == CHECK
        assert [finding["file"] for finding in answer["findings"]] == ["test_cart.py", ".servo/oracle.toml"]
    assert "file=apps/the shop/test_cart.py," in inner.tool("check", "--base=main", "--format=github").stdout


def test_a_submodule_is_compared_with_what_the_base_had(branch, tmp_path):
    library = Project.create(tmp_path / "library")
    library.write("test_tax.py", tests_of("tax"))
    library.commit()
    branch.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "library")
    branch.commit()
    assert judged(branch, base="HEAD")["notes"][0].startswith("Nothing in this project has changed")
    inner = Project(branch.root / "library")
    skip_test(inner, "tax")
    inner.commit()
    branch.commit()
    assert [finding["file"] for finding in judged(branch, base="HEAD~")["findings"]] == ["library/test_tax.py"]


def test_a_clone_without_old_contents(branch, tmp_path):
    skip_test(branch)
    branch.commit()
    branch.git("config", "uploadpack.allowFilter", "true")
    partial, cut_off = (clone(branch, tmp_path / name, "--filter=blob:none") for name in "ab")
    assert states(judged(partial, base="origin/main")) == SKIPPED
    cut_off.git("remote", "set-url", "origin", str(tmp_path / "gone"))
    assert judged(cut_off, base="origin/main")["reason"] == "git_failed"


def test_each_check_runs_once_and_another_config_leaves_the_baseline_alone(project, tmp_path):
    start_branch(project, f"echo ran >> '{tmp_path}/runs'; false").configure("true")
    project.check()
    project.tool("check", "--base=main", "--format=github", f"--sarif-file={tmp_path}/out.sarif")
    assert (tmp_path / "runs").read_text() == "ran\n"
    assert project.tool("status", "--line", ".").stdout == "oracle-hook: green\n"
