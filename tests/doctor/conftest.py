import pytest

from oracle_hook.hosts import claude_policy


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    """Stands in for the machine's policy folder."""
    monkeypatch.setattr(claude_policy, "MANAGED_FOLDER", tmp_path / "managed")
    return tmp_path / "managed"
