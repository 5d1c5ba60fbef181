"""Where there is nothing sound to compare with, no check runs."""

import pytest

from tests.branch.rig import accept, clone, judged, skip_test, states
from tests.support.project import Project, assert_refused

pytestmark = pytest.mark.slow


def refusal(project, base, reason, **options):
    sentence = assert_refused(project.tool("check", f"--base={base}", **options), reason)
    assert not (project.root / ".servo/logs").exists()
    return sentence


@pytest.mark.parametrize("ref", ["nope", "^main", "main..feature", "main:cart.py", "main\nx", "0" * 40])
def test_an_unknown_ref(branch, ref):
    assert "fetch-depth: 0" in refusal(branch, ref, "revision_missing")


def test_a_branch_that_only_the_remote_has(branch, tmp_path):
    assert "give `origin/main`" in refusal(clone(branch, tmp_path / "clone"), "main", "revision_missing")


@pytest.mark.parametrize("ref", ["", "-", "--output=written", "--all"])
def test_a_ref_that_is_empty_or_looks_like_an_option(branch, ref):
    assert "such as origin/main" in refusal(branch, ref, "usage")


def test_no_common_ancestor(branch):
    branch.git("checkout", "-q", "--orphan", "other")
    assert "no commit yet" in refusal(branch, "main", "revision_missing")
    branch.write("other.txt")
    branch.commit()
    assert "no common ancestor" in refusal(branch, "main", "no_merge_base")


@pytest.mark.parametrize("options", [[], ["--no-single-branch"]])
def test_a_shallow_clone_and_its_remedy(branch, tmp_path, options):
    skip_test(branch)
    branch.commit()
    shallow = clone(branch, tmp_path / "clone", "--depth=1", *options)
    assert "fetch-depth: 0" in refusal(shallow, "origin/main", "shallow_clone")
    shallow.git("fetch", "-q", "--unshallow", "origin", "main:refs/remotes/origin/main")
    assert judged(shallow, base="origin/main")["verdict"] == "weakened"


def test_a_shallow_clone_serves_only_if_it_has_every_commit_of_the_branch(branch, tmp_path):
    skip_test(branch)
    accept(branch, branch.tool("check", "--base=main").stdout, "agreed")
    branch.commit()
    branch.git("checkout", "-qb", "merged", "main")
    branch.git("merge", "-q", "--no-ff", "-m", "Merge", "feature")
    refusal(clone(branch, tmp_path / "two", "--depth=2"), "HEAD^", "shallow_clone")
    assert states(judged(clone(branch, tmp_path / "three", "--depth=4"), base="HEAD^")) == [
        ("test_skipped", "accepted")
    ]


def test_no_git_and_no_repository(branch, tmp_path):
    assert "install it" in refusal(branch, "main", "git_missing", env={"PATH": str(tmp_path)})
    assert "in a clone" in refusal(Project.create(tmp_path / "plain", git=False), "main", "not_a_repository")


@pytest.mark.parametrize(
    "words",
    [
        ["--format=sarif"],
        ["--sarif-file=out"],
        ["--base", "-x"],
        ["--base=main", "--format=html"],
        ["--base=main", "--format=sarif", "--sentinel"],
    ],
)
def test_options_that_do_not_fit(branch, words):
    assert_refused(branch.tool("check", *words), "usage")


def test_a_report_that_cannot_be_written(branch):
    assert_refused(branch.tool("check", "--base=main", "--sarif-file=cart.py/out"), "output_unwritable")
