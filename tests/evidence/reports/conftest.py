import pytest

from oracle_hook.evidence.model import Where
from oracle_hook.evidence.reports import ReportWatch
from oracle_hook.runners import TAP_DIALECTS


@pytest.fixture(scope="session")
def read_report(tmp_path_factory):
    """Reads `content` as the report of a check that has just run in `folder`."""
    scratch = tmp_path_factory.mktemp("reports")

    def read(content, exit_code=0, folder=scratch):
        path = folder / "report"
        path.unlink(missing_ok=True)
        watch = ReportWatch(Where(folder, folder), "report", TAP_DIALECTS)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return watch.read(exit_code)

    return read
