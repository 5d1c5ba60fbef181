"""Accepting a finding in a commit message."""

import pytest

from tests.branch.rig import accept, commit_saying, judged, skip_test, states
from tests.support.shop import BAD, CHECK, HARMLESS

pytestmark = pytest.mark.slow


@pytest.fixture
def id(branch):
    skip_test(branch)
    branch.commit()
    return judged(branch)["findings"][0]["id"]


def test_the_printed_line_accepts_the_finding_through_later_commits_and_a_rebase(branch, id):
    accept(branch, branch.tool("check", "--base", "main").stdout, "The case is obsolete")
    branch.write("test_cart.py", f"# Carts.\n{branch.read('test_cart.py')}")
    branch.commit()
    branch.git("checkout", "-q", "main")
    branch.write("tax.py", HARMLESS)
    branch.commit()
    branch.git("rebase", "-q", "main", "feature")
    answer = judged(branch)
    [finding] = answer["findings"]
    assert (answer["exit_code"], finding["id"], finding["state"]) == (0, id, "accepted")
    commit = branch.git("rev-parse", "HEAD~").strip()
    assert finding["accepted_by"] == {"reason": "The case is obsolete", "commit": commit, "author": "Test"}


@pytest.mark.parametrize(
    "message",
    [
        "Oracle-Accept: ID it is obsolete",
        "Title\r\n\r\noracle-accept:ID: it is obsolete\r\n",
        "Title\n\nOracle-Accept: ID it is\n  obsolete\nSigned-off-by: Test <test@example.com>",
        "Squashed\n\n    Oracle-Accept: ID it is obsolete\n    Oracle-Accept: 00000000 other\n\nMore text.",
    ],
)
def test_the_trailer_as_people_write_it(branch, id, message):
    commit_saying(branch, message.replace("ID", id))
    assert judged(branch)["findings"][0]["accepted_by"]["reason"] == "it is obsolete"


@pytest.mark.parametrize("reason", ["", " <why this is right>", " ...", "\nSigned-off-by: Test"])
def test_without_a_reason_it_accepts_nothing(branch, id, reason):
    commit_saying(branch, f"Title\n\nOracle-Accept: {id}{reason}")
    answer = judged(branch)
    assert answer["exit_code"] == 1
    assert "gives no reason" in answer["notes"][0]


def test_a_trailer_in_the_base_accepts_nothing(branch, id):
    branch.git("checkout", "-q", "main")
    commit_saying(branch, f"Title\n\nOracle-Accept: {id} long ago")
    branch.git("rebase", "-q", "main", "feature")
    assert states(judged(branch)) == [("test_skipped", "blocking")]


@pytest.mark.parametrize(
    "weaken", [lambda project, step: skip_test(project, number=step), lambda project, step: lower(project, step)]
)
def test_to_weaken_further_needs_a_new_trailer(branch, weaken):
    weaken(branch, 1)
    accept(branch, branch.tool("check", "--base", "main").stdout, "agreed")
    assert judged(branch)["exit_code"] == 0
    weaken(branch, 2)
    answer = judged(branch)
    assert answer["exit_code"] == 1
    assert "matches no finding" in answer["notes"][0]


def lower(project, step):
    project.configure(CHECK, threshold=1 - step / 4)


def test_no_trailer_accepts_a_failing_check(branch, id):
    commit_saying(branch, f"Oracle-Accept: {id} agreed")
    branch.write("tax.py", BAD)
    answer = judged(branch)
    assert (answer["exit_code"], states(answer)) == (1, [("test_skipped", "accepted")])
