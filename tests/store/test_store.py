import json
import os

import platformdirs
import pytest
from jsonschema import Draft202012Validator

from oracle_hook.store import journal
from oracle_hook.store.records import data_dir, file_name_for, project_dir
from tests.support.programs import REPOSITORY


@pytest.mark.parametrize("xdg", [None, "", "ABSOLUTE"])
def test_the_data_folder_is_the_one_that_platformdirs_names(monkeypatch, tmp_path, xdg):
    if xdg is not None:
        monkeypatch.setenv("XDG_DATA_HOME", xdg and str(tmp_path))
    assert data_dir() == platformdirs.user_data_dir("oracle-hook")
    monkeypatch.setenv("ORACLE_HOOK_DATA_DIR", str(tmp_path / "mine"))
    assert data_dir() == str(tmp_path / "mine")


def test_a_session_id_cannot_leave_its_folder():
    names = {file_name_for(text, text) for text in ("../../x", "..-..-x", "\ud800", "x" * 5000)}
    assert len(names) == 4
    assert all("/" not in name and "." not in name and len(name) < 100 for name in names)


def test_the_journal_stays_small_and_survives_a_torn_line(tmp_path):
    for number in range(3000):
        journal.append_entry(str(tmp_path), {"number": number, "summary": "x" * 200})
    folder = project_dir(tmp_path)
    with open(os.path.join(folder, "journal.jsonl"), "ab") as file:
        file.write(b'{"torn": \xff')
    numbers = [entry["number"] for entry in journal.read_entries(str(tmp_path))]
    assert numbers == list(range(numbers[0], 3000)) and len(numbers) > 100
    assert sum(entry.stat().st_size for entry in os.scandir(folder)) < 2.1 * journal.MAX_FILE_BYTES


def test_every_schema_is_one():
    schemas = list(REPOSITORY.glob("schemas/*.json"))
    assert schemas
    for path in schemas:
        Draft202012Validator.check_schema(json.loads(path.read_text()))


def test_the_two_manifests_are_the_same():
    assert (REPOSITORY / "plugin.json").read_bytes() == (REPOSITORY / ".claude-plugin/plugin.json").read_bytes()
