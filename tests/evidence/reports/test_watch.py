import os

import pytest

from oracle_hook.errors import Refusal
from oracle_hook.evidence.model import Where
from oracle_hook.evidence.reports import MAX_TOTAL_BYTES, ReportWatch
from oracle_hook.evidence.sarif import MAX_SARIF_BYTES
from oracle_hook.results import Counts

PASSING = '<testsuite><testcase name="a"/></testsuite>'
FAILING = '<testsuite><testcase name="a"><failure message="no"/></testcase></testsuite>'


def watch(folder, pattern="report"):
    return ReportWatch(Where(folder, folder), pattern)


def refusal(watching):
    with pytest.raises(Refusal) as raised:
        watching.read(0)
    assert raised.value.reason == "report_invalid"
    return raised.value.message


def test_stale_report_is_left_alone_and_never_read(tmp_path):
    (tmp_path / "report").write_text(FAILING)
    watching = watch(tmp_path)
    (tmp_path / "report").chmod(0o600)
    assert watching.read(1) is None
    assert "earlier run" in refusal(watching)
    assert (tmp_path / "report").read_text() == FAILING


def test_report_rewritten_at_once_with_the_same_bytes_is_fresh(tmp_path):
    (tmp_path / "report").write_text(PASSING)
    watching = watch(tmp_path)
    (tmp_path / "report").write_text(PASSING)
    assert watching.read(0).tests == {"a": "passed"}


def test_fresh_files_of_any_format_merge(project):
    root = project.root
    project.write("old/out/stale.xml", FAILING)
    watching = watch(root, "**/out/*")
    project.write("a/out/one.xml", PASSING)
    project.write("a/out/two.xml", "1..1\nnot ok 1 - a\n")
    project.write("out/empty.xml", "<testsuite/>")
    project.write("out/lint", '{"runs": [{"results": [{"level": "error", "ruleId": "R", "message": {"text": "m"}}]}]}')
    project.write("node_modules/x/out/theirs.xml", FAILING)
    (root / "a/loop").symlink_to(root)
    (root / "out/link.xml").symlink_to(root / "a/out/one.xml")
    os.mkfifo(root / "out/pipe")
    evidence = watching.read(0)
    assert evidence.tests == {"a": "passed", "a #2": "failed"}
    assert [each.id for each in evidence.failures] == ["a #2", "R: m"]
    assert evidence.ran_to_end
    assert evidence.names_all_tests


def test_refusals_name_cause_and_remedy(tmp_path, snapshot):
    reports = {
        "empty": "",
        "no tests": '<testsuites tests="9"/>',
        "cut off": PASSING[:-5],
        "dtd": '<!DOCTYPE t [<!ENTITY a "b">]>' + PASSING,
        "short plan": "1..3\nok 1\n",
        "no plan": "ok 1\nok 2\n",
        "skipped whole": "1..0 # SKIP no database\n",
        "other json": '{"numPassedTests": 1}',
        "other text": "all good\n",
        "huge tag": '<testsuite><testcase name="' + "a" * 12_000_000 + '"/></testsuite>',
    }
    messages = {"missing": refusal(watch(tmp_path))}
    for name, content in reports.items():
        watching = watch(tmp_path, name)
        (tmp_path / name).write_text(content)
        messages[name] = refusal(watching)
        watching.read(1)
        assert watching.problem == messages[name]
    assert messages == snapshot


@pytest.mark.parametrize(("start", "limit"), [(PASSING, MAX_TOTAL_BYTES), ('{"runs": []}', MAX_SARIF_BYTES)])
def test_oversized_report_is_refused(tmp_path, start, limit):
    watching = watch(tmp_path)
    (tmp_path / "report").write_text(start)
    os.truncate(tmp_path / "report", limit + 1)
    assert f"over {limit >> 20} MiB" in refusal(watching)


def test_failed_check_keeps_what_came_before_the_cut(read_report):
    evidence = read_report(FAILING.replace("</testsuite>", '<testcase name="b'), exit_code=1)
    assert (evidence.counts, evidence.ran_to_end) == (Counts(failed=1), False)
