"""The guard's findings on a receipt, and how a terminal shows them."""

import json
import sys

import pytest

from oracle_hook.cli.main import run_command
from oracle_hook.workflow.authority import open_authority
from tests.workflow.rig import sql

pytestmark = pytest.mark.slow


@pytest.fixture
def flow(flow):
    """The work tree has broken a file, and deleted its tests."""
    flow.git("switch", "-q", "main")
    flow.write("price.py", "def total(a, b):\n    return a + b\n")
    flow.commit("test_price.py", "from price import total\n\ndef test_total():\n    assert total(1, 2) == 3\n")
    flow.configure()
    flow.write("price.py", "def total(a, b):\n    return a - b\n")
    (flow.root / "test_price.py").unlink()
    return flow


def test_deleted_tests_are_on_the_receipt_and_the_approval_must_accept_that(flow):
    answer = flow.ok("check")
    (finding,), revision = answer["receipt"]["guard_findings"], answer["revision"]
    assert (finding["kind"], finding["blocks"]) == ("test_removed", True) and "test_total" in finding["message"]
    assert "1 blocking finding" in answer["message"]
    assert flow.ok("verify", revision)["guard_findings"] == flow.ok("runs")["runs"][0]["guard_findings"] == [finding]
    assert flow.no("findings_not_accepted", "approve", revision)["guard_findings"] == [finding]
    flow.no("approval_missing", "land", revision)
    assert flow.ok("approve", revision, "--accept-findings")["approval"]["accepted_findings"] == [finding]
    flow.ok("land", revision)


def test_a_receipt_of_the_first_release_is_guarded_at_its_approval(flow):
    revision = flow.ok("check")["revision"]
    old = json.loads(sql("SELECT body FROM receipts")[0][0])
    del old["guard_findings"], old["unreviewed"]
    with open_authority() as authority:
        authority._put("receipts", old, old["id"], old["subject"]["tree"], old["own_tree"])
    flow.no("findings_not_accepted", "approve", revision)


def test_a_guard_that_fails_gives_no_receipt(flow, monkeypatch):
    monkeypatch.setattr("oracle_hook.workflow.change.inspect_turn", lambda turn: 1 / 0)
    flow.refused("internal_error", "check")
    assert sql("SELECT * FROM receipts") == []


@pytest.mark.parametrize(("on_branch", "blocks"), [(True, False), (False, True)])
def test_only_the_branchs_config_can_soften_the_guard(flow, on_branch, blocks):
    flow.write(
        ".servo/oracle.toml", 'schema_version = 1\n[[check]]\nname = "t"\nrun = "true"\n[hook]\nguard = "warn"\n'
    )
    if on_branch:
        flow.git("add", ".servo")
        flow.git("commit", "-qm", "Only warn")
    assert [each["blocks"] for each in flow.ok("check")["guard_findings"] if each["kind"] == "test_removed"] == [blocks]


def test_a_terminal_gets_a_few_lines_unless_it_asks_for_json(flow, capsys, monkeypatch):
    def shown(action, *words):
        capsys.readouterr()
        monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
        run_command(["workflow", action, str(flow.root), *words])
        return capsys.readouterr().out.splitlines()

    step, title, finding, receipt, advice = shown("check")
    assert step.startswith("passed   tests") and title == "Weakened checks:" and "test_total" in finding
    assert receipt.startswith("Receipt ") and "workflow approve" in advice
    assert shown("runs")[0].endswith("main  receipt, weakened checks")
    assert json.loads(*shown("check", "--json"))["reused"]
    assert shown("verify", "nothing") == ["oracle-hook: status=env_error reason=revision_missing"]
    flow.write("app.txt", "bad\n")
    assert shown("check")[1:4] == [
        "Failures:",
        "  tests: error: app.txt is not good",
        "Not qualified (command_failed). `tests` exited with 1.",
    ]
    flow.write("test.sh", """printf '%s/a.js\\n  3:7  error  x is never used  no-unused-vars\\n' "$PWD"; exit 1""")
    assert shown("check")[1:3] == ["Failures:", "  a.js:3: no-unused-vars: x is never used"]
