import json

import pytest

from tests.support.host import HostSession
from tests.support.project import assert_valid

# Prints the TAP in `results`, and fails if that holds a failure. No interpreter has to start for it.
TAP_CHECK = {
    "name": "tests",
    "run": "tee .git/out.tap < results; ! grep -q '^not ok' results",
    "report": ".git/out.tap",
}


def set_results(project, **tests):
    lines = [f"{'ok' if is_ok else 'not ok'} {n} - {name}" for n, (name, is_ok) in enumerate(tests.items(), 1)]
    project.write("results", "\n".join(["TAP version 13", f"1..{len(lines)}", *lines, ""]))


@pytest.fixture
def green(project):
    set_results(project, adds=True, doubles=True)
    project.configure(TAP_CHECK)
    project.commit()
    project.check()
    return project


@pytest.fixture
def session(project):
    return HostSession(project)


def stats(project):
    return assert_valid("stats", json.loads(project.tool("stats", "--json").stdout))


def entries(project, *flags):
    return assert_valid("log", json.loads(project.tool("log", "--json", *flags).stdout))["entries"]


def last_decision(project):
    [decision] = entries(project, entries(project)[-1]["id"])
    return assert_valid("decision", decision)
