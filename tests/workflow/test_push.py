import subprocess

import pytest

from tests.support.project import Project
from tests.workflow.rig import Flow, contents

pytestmark = pytest.mark.toolchain


@pytest.fixture
def remote(flow, tmp_path):
    flow.git("clone", "-q", "--bare", ".", str(tmp_path / "remote.git"))
    flow.git("remote", "add", "origin", str(tmp_path / "remote.git"))
    flow.configure()
    return Flow(Project(tmp_path / "remote.git"))


@pytest.fixture(params=["pre-push", "pre-receive"])
def guarded(request, flow, remote):
    """The repository to protect, and its hook."""
    return (flow, ".git/hooks/pre-push") if request.param == "pre-push" else (remote, "hooks/pre-receive")


def push(flow, *words):
    """What git says of a push that is refused, else None."""
    done = subprocess.run(["git", "push", "origin", *words], cwd=flow.root, capture_output=True, text=True)
    return done.stderr if done.returncode else None


def test_a_push_needs_the_receipt_and_the_approval(flow, remote, guarded):
    guarded[0].ok("protect")
    revision = flow.commit()
    assert push(flow, "change") is None
    assert "(receipt_missing)" in push(flow, "change:main")
    flow.ok("check")
    assert "(approval_missing)" in push(flow, "change:main")
    flow.ok("approve", revision)
    flow.ok("land", revision)
    flow.ok("check")  # as a Stop hook would, for a second receipt
    assert push(flow, "main") is None and remote.tip() == revision
    assert "(branch_protected)" in push(flow, ":main")


def test_a_forced_push_cannot_drop_what_the_check_never_saw(flow, remote, guarded):
    flow.commit()
    flow.approved()
    flow.commit_on_main()
    assert push(flow, "main") is None
    guarded[0].ok("protect")
    assert "(base_moved)" in push(flow, "--force", "change:main") and remote.tip() == flow.tip()


def test_replace_makes_a_receipt_stale_for_a_push_too(flow, guarded):
    guarded[0].ok("protect")
    flow.commit()
    flow.approved()
    flow.configure("--replace")
    assert "(policy_changed)" in push(flow, "change:main")


def test_an_existing_hook_still_runs_and_is_given_back(flow, guarded, tmp_path):
    repository, name = guarded
    hook = repository.write(name, f"#!/bin/sh\ncat > '{tmp_path}/seen'; echo theirs says no >&2; exit 1\n", True)
    before = contents(hook.parent)
    repository.ok("protect")
    repository.ok("protect")
    flow.commit()
    revision = flow.approved()
    assert "theirs says no" in push(flow, "change:main") and revision in (tmp_path / "seen").read_text()
    repository.ok("protect", "--remove")
    assert contents(hook.parent) == before


def test_no_verify_passes_pre_push_but_not_pre_receive(flow, guarded):
    guarded[0].ok("protect")
    flow.commit()
    assert (push(flow, "--no-verify", "change:main") is None) == (guarded[0] is flow)


def test_a_bare_repository_takes_no_receipt_of_a_weaker_requirement(flow, remote):
    remote.configure("--skill", "SKILL.md", "--review-path", "app.txt")
    remote.ok("protect")
    flow.commit()
    revision = flow.approved()
    assert "(receipt_foreign)" in push(flow, "change:main")
    assert push(flow, "change") is None
    remote.ok("check", "--rev", "change")
    remote.ok("approve", "change")
    assert push(flow, "change:main") is None and remote.tip() == revision


def test_a_hooks_folder_of_another_tool_is_left_alone(flow, remote):
    flow.git("config", "core.hooksPath", ".husky")
    assert "workflow admit-push" in flow.refused("hooks_path_set", "protect")
    assert not (flow.root / ".husky").exists()


def test_a_review_of_the_diff_admits_no_commit_that_was_in_none(flow, remote, guarded):
    flow.configure("--review-changed", "--replace")
    guarded[0].ok("protect")
    flow.git("switch", "-q", "main")
    for number in (1, 2):
        flow.write("app.txt", f"good {number}\n")
        flow.ok("land", flow.approved())
    assert push(flow, "main") is None
    unseen = flow.commit("unseen.txt", "Committed on the branch itself.\n")
    flow.approved()
    assert "(receipt_missing)" in push(flow, "main")
    flow.write("app.txt", "good 3\n")
    flow.ok("land", flow.approved())
    assert f"also holds {unseen[:12]}" in push(flow, "main")
