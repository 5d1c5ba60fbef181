import pytest

from tests.support.project import assert_refused

SCORE = "echo 'oracle: composite=0.4000 threshold=0.5'"


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("printf 'oracle: composite=0.9 threshold=0.5'", {"status": "pass", "composite": 0.9, "threshold": 0.5}),
        (f"{SCORE}; exit 1", {"status": "below_threshold", "composite": 0.4, "missing": []}),
        (f"{SCORE}; yes noise | head -c 1000000; exit 1", {"status": "below_threshold", "composite": 0.4}),
        ("echo 'oracle: missing components: a b' >&2; exit 2", {"reason": "check_missing", "missing": ["a", "b"]}),
        ("exit 2", {"status": "env_error"}),
        ("exit 0", {"reason": "unparseable_oracle_output"}),
        ("echo 'oracle: composite=nan threshold=1'; exit 1", {"reason": "unparseable_oracle_output"}),
        (f"{SCORE}; exit 7", {"reason": "unexpected_exit"}),
        (f"test -f oracle.sh && {SCORE}", {"status": "pass"}),
    ],
)
def test_the_oracle_scores_itself(project, script, expected):
    project.make_servo(script)
    assert project.check().items() >= expected.items()


def test_a_hung_oracle(project):
    project.make_servo("sleep 300")
    assert project.check("--timeout", "0.2")["reason"] == "timeout"


def test_a_damaged_servo_project(project, snapshot):
    project.make_servo(SCORE)
    project.write("oracle.sh", b"#!/bin/sh\r\nexit 0\r\n")
    said = [assert_refused(project.tool("check"), "invocation_failed")]
    (project.root / "oracle.sh").chmod(0o644)
    said.append(assert_refused(project.tool("check"), "oracle_not_executable"))
    (project.root / "oracle.sh").unlink()
    said.append(assert_refused(project.tool("check"), "oracle_missing"))
    project.write(".servo/install.json", "{")
    said.append(assert_refused(project.tool("check"), "manifest_malformed"))
    assert "".join(said).replace(str(project.root), "PROJECT") == snapshot


def test_oracle_toml_wins_over_oracle_sh(project):
    project.make_servo("exit 7")
    project.configure("true")
    assert project.check()["status"] == "pass"
