import json
import subprocess

import pytest

from tests.support.programs import system_program


def sarif(*results, **run):
    return json.dumps({"version": "2.1.0", "runs": [{"results": results, **run}]})


def test_real_ruff(tmp_path, read_report):
    (tmp_path / "my app.py").write_text("\nimport os\n")
    command = [system_program("ruff"), "check", "--isolated", "--select=F", "--output-format=sarif"]
    report = subprocess.run(command, cwd=tmp_path, capture_output=True).stdout
    evidence = read_report(report, 1, tmp_path)
    assert [(each.id, each.file, each.line, each.kind) for each in evidence.failures] == [
        ("my app.py: F401: `os` imported but unused", "my app.py", 2, "finding")
    ]
    assert evidence.counts is None


def test_no_results_passes(read_report):
    assert read_report(sarif()).failures == []


@pytest.mark.parametrize(
    ("result", "on_exit_0", "on_exit_1"),
    [
        ({"level": "error"}, 1, 1),
        ({"level": "warning"}, 0, 1),
        ({}, 0, 1),
        ({"level": "note"}, 0, 0),
        ({"ruleId": "strict"}, 1, 1),
        ({"ruleIndex": 0}, 1, 1),
        ({"ruleId": "strict", "kind": "pass"}, 0, 0),
        ({"level": "error", "baselineState": "absent"}, 0, 0),
        ({"level": "error", "suppressions": [{"kind": "inSource"}]}, 0, 0),
        ({"level": "error", "suppressions": [{"kind": "external", "status": "rejected"}]}, 1, 1),
        ({"level": "error", "suppressions": []}, 1, 1),
    ],
)
def test_which_results_fail(read_report, result, on_exit_0, on_exit_1):
    report = sarif(result, tool={"driver": {"rules": [{"id": "strict", "defaultConfiguration": {"level": "error"}}]}})
    assert [len(read_report(report, code).failures) for code in (0, 1)] == [on_exit_0, on_exit_1]


def test_paths_and_messages_by_reference(tmp_path, read_report):
    place = {"physicalLocation": {"artifactLocation": {"index": 0}, "region": {"startLine": 4}}}
    report = sarif(
        {"ruleId": "R", "message": {"id": "m", "arguments": ["x"]}, "locations": [place]},
        tool={"driver": {"rules": [{"id": "R", "messageStrings": {"m": {"text": "{0} is unused"}}}]}},
        artifacts=[{"location": {"uri": "a%20b.c", "uriBaseId": "SRC"}}],
        originalUriBaseIds={"SRC": {"uri": "src/", "uriBaseId": "ROOT"}, "ROOT": {"uri": tmp_path.as_uri() + "/"}},
    )
    assert [each.id for each in read_report(report, 1, tmp_path).failures] == ["src/a b.c: R: x is unused"]


def test_analyser_that_broke_down_is_not_green(read_report):
    invocation = {"executionSuccessful": False, "toolExecutionNotifications": [{"message": {"text": "Out of memory"}}]}
    (failure,) = read_report(sarif(invocations=[invocation])).failures
    assert failure.message == "The analyser did not finish its analysis.\nOut of memory"
