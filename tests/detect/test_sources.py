"""What the readers of CI and hook files make of them."""

import pytest

from oracle_hook.detect.registry import list_project
from oracle_hook.detect.sources import read_jobs

HOOKS = ".pre-commit-config.yaml"


def jobs(layout, files):
    return read_jobs(list_project(layout.add(files).root))


@pytest.mark.parametrize(("settings", "expected"), [({}, False), ({"ci": {"autofix_prs": False}}, True)])
def test_a_hook_says_whether_a_service_runs_it(layout, settings, expected):
    (job,) = jobs(layout, {HOOKS: {"repos": [{"hooks": [{"id": "black"}]}], **settings}})
    assert job.is_run_by_service is expected
