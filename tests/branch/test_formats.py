"""Each format shows the whole verdict, and nothing that a check or a commit wrote is obeyed."""

import json
import re

import jsonschema
import pytest
from markdown_it import MarkdownIt

from oracle_hook.branch.verdict import BranchFinding, Verdict
from oracle_hook.cli.formats.markdown import as_markdown
from oracle_hook.cli.formats.sarif import as_sarif
from oracle_hook.results import CheckResult, Failure, GateResult
from tests.branch.rig import HOSTILE, accept, commands_in, hostile_branch, skip_test
from tests.support.programs import TOOLCHAINS
from tests.support.project import Project
from tests.support.shop import BAD, CHECK

pytestmark = pytest.mark.slow

MIB = 1 << 20


@pytest.fixture(scope="module")
def hostile(tmp_path_factory):
    return hostile_branch(Project.create(tmp_path_factory.mktemp("hostile") / "project"))


def shown(project, form, *words, base="main", **options):
    return project.tool("check", "--base", base, "--format", form, *words, **options)


def tokens_of(markdown):
    blocks = MarkdownIt("commonmark").enable(["table", "strikethrough"]).parse(markdown)
    return [token for block in blocks for token in block.children or [block]]


@pytest.mark.parametrize("form", ["text", "markdown", "github"])
def test_what_a_person_reads(branch, snapshot, form):
    skip_test(branch)
    accept(branch, shown(branch, "text").stdout, "The case is obsolete")
    branch.configure(CHECK, threshold=0.5)
    branch.write("tax.py", BAD)
    answer = shown(branch, form)
    text = answer.stdout.replace(CHECK, "CHECK")
    for pattern, replacement in ((r"\b[0-9a-f]{10}\b", "COMMIT"), (r"\d+\.\d s", "0.0 s"), (r"logs/\S+", "logs/LOG")):
        text = re.sub(pattern, replacement, text)
    assert (answer.returncode, text) == (1, snapshot)


def test_a_weakened_branch_never_shows_a_pass(branch):
    skip_test(branch)
    assert shown(branch, "text", "--sentinel").stdout.splitlines()[-2:] == [
        "oracle-hook: status=weakened composite=1.0 threshold=1.0",
        "SERVO_ORACLE_VERDICT exit=1 status=fail composite=1.0 threshold=1.0",
    ]


def test_in_markdown_foreign_text_is_only_ever_code(hostile):
    tokens = tokens_of(shown(hostile, "markdown").stdout)
    assert not [token for token in tokens if re.match("html|link|image|em_|strong", token.type)]
    prose = " ".join(token.content for token in tokens if token.type == "text")
    assert not re.search("@|#|http|img|heading|`", prose)
    assert sum(token.type == "td_open" for token in tokens) == 8
    spans = [token.content for token in tokens if token.type == "code_inline"]
    assert sum(HOSTILE.partition(" ##")[0] in span for span in spans) == 4  # a row, a finding, a reason, a heading
    assert sum("@octocat" in token.content for token in tokens if token.type == "fence") == 2


@pytest.mark.parametrize("form", ["--json", "--format=text", "--format=markdown", "--format=sarif"])
def test_no_output_holds_a_workflow_command(hostile, form):
    answer = hostile.tool("check", "--base=main", "--verbose", form)
    assert "add-mask" in answer.stdout and "add-mask" in answer.stderr
    assert commands_in(answer.stdout + answer.stderr) == []


def test_the_only_workflow_commands_are_our_annotations(hostile):
    answer = shown(hostile, "github", "--verbose")
    commands = commands_in(answer.stdout + answer.stderr)
    assert [line.split("::")[1] for line in commands] == [
        "error title=oracle-hook (test_gutted),file=a%2C b%3A [c].test.js,line=1",
        "notice title=oracle-hook (test_skipped),file=test_cart.py,line=10",
        "error title=oracle-hook (check_failed)",
        "error title=oracle-hook (check_failed),file=test_hostile.py,line=5",
    ]
    assert all("{0} %250A ## [error]" in line for line in commands)


def test_sarif_has_an_accepted_finding_as_a_suppression_and_no_links(hostile):
    [run] = json.loads(shown(hostile, "sarif").stdout)["runs"]
    blocking, accepted, *failures = run["results"]
    assert (blocking["level"], blocking["suppressions"], len(failures)) == ("error", [], 2)
    assert accepted["suppressions"] == [{"kind": "external", "status": "accepted", "justification": HOSTILE}]
    assert blocking["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "a%2C%20b%3A%20%5Bc%5D.test.js"
    assert all(r"\[a\](http://example.com) @octocat #1 {{0}}" in each["message"]["text"] for each in run["results"])


@pytest.mark.toolchain
@pytest.mark.parametrize("base", ["main", "HEAD", "nope"])
def test_sarif_follows_the_standards_schema(hostile, base):
    path = TOOLCHAINS / "node_modules/@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json"
    if not path.exists():
        pytest.skip("the SARIF schema is not installed; `make toolchains` gets it with npm")
    jsonschema.validate(json.loads(shown(hostile, "sarif", base=base).stdout), json.loads(path.read_bytes()))


def test_a_refusal_is_in_the_format_that_was_asked_for(branch, tmp_path):
    files = {"GITHUB_STEP_SUMMARY": str(tmp_path / "summary")}
    answer = shown(branch, "github", "--sarif-file", tmp_path / "new/out.sarif", base="nope", env=files)
    assert (answer.returncode, answer.stdout.split("::")[1]) == (2, "error title=oracle-hook (revision_missing)")
    assert "fetch-depth: 0" in (tmp_path / "summary").read_text()
    [run] = json.loads((tmp_path / "new/out.sarif").read_text())["runs"]
    assert ("results" in run, run["invocations"][0]["executionSuccessful"]) == (False, False)


def test_a_huge_verdict_is_cut_between_blocks():
    failures = [Failure(f"test_{number}", "界" * 3000 + f" {number}") for number in range(40)]
    checks = [CheckResult(f"check {number}", "run", "failed", failures=failures) for number in range(150)]
    findings = [BranchFinding("0" * 8, "test_skipped", "`" * 500, "blocking", None, None, None)]
    verdict = Verdict(GateResult("below_threshold", checks=checks), findings=findings)
    markdown = as_markdown(verdict)
    assert MIB * 0.9 < len(markdown.encode()) < MIB
    assert "Oracle-Accept: 00000000" in markdown and "`" * 80 not in markdown
    assert tokens_of(markdown)[-2].content.startswith("The rest is left out")
    [run] = json.loads(as_sarif(verdict))["runs"]
    assert len(run["results"]) == 5000
    assert "1,001 more" in run["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]


def test_the_summary_leaves_room_for_what_a_check_wrote_there(hostile, tmp_path):
    summary = tmp_path / "summary"
    summary.write_text("x" * (MIB - 500))
    shown(hostile, "github", env={"GITHUB_STEP_SUMMARY": str(summary)})
    assert summary.stat().st_size <= MIB
    assert "x\n## oracle-hook: the checks fail" in summary.read_text()[-501:]
