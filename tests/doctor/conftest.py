import json
import shutil
import subprocess

import pytest

from oracle_hook.cli.main import run_command
from oracle_hook.hosts.claude import rules
from tests.support.programs import REPOSITORY
from tests.support.project import assert_valid


@pytest.fixture(autouse=True)
def managed(tmp_path, monkeypatch):
    """Stands in for the machine's policy folder."""
    monkeypatch.setattr(rules, "MANAGED_FOLDER", tmp_path / "managed")
    monkeypatch.setenv("GEMINI_CLI_SYSTEM_SETTINGS_PATH", str(tmp_path / "managed/gemini.json"))
    return tmp_path / "managed"


class Clinic:
    """A project that is set up, and the command line, run in this process."""

    def __init__(self, project, capsys):
        self.project, self.root, self._capsys = project, project.root, capsys

    def run(self, *words):
        exit_code = run_command([str(word) for word in words])
        return subprocess.CompletedProcess(words, exit_code, *self._capsys.readouterr())

    def install(self, *words):
        done = self.run("install", "--apply", *words)
        assert done.returncode == 0, done

    def report(self):
        done = self.run("doctor", "--json")
        report = assert_valid("doctor", json.loads(done.stdout))
        assert done.returncode == report["exit_code"] != 2, done
        return report

    def codes(self):
        return [finding["code"] for finding in self.report()["findings"]]

    def only(self, code):
        """The text of the one finding."""
        findings = self.report()["findings"]
        assert [finding["code"] for finding in findings] == [code], findings
        return f"{findings[0]['message']} {findings[0]['fix']}"

    def edit(self, name, change):
        """`change` is keys to add, or gets the settings, and alters them or returns the file's new text."""
        path = self.root / name
        settings = json.loads(path.read_text()) if path.exists() else {}
        text = change(settings) if callable(change) else settings.update(change)
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text if isinstance(text, str) else json.dumps(settings))

    def edit_entry(self, name, event="Stop", /, **values):
        def change(settings):
            group = settings["hooks"][event][0]
            group.get("hooks", [group])[0].update(values)

        self.edit(name, change)


@pytest.fixture
def clinic(project, monkeypatch, capsys):
    project.configure("true")
    project.commit()
    monkeypatch.chdir(project.root)
    return Clinic(project, capsys)


@pytest.fixture
def marketplace(tmp_path):
    """As much of the repository as a host needs to install the plugin."""
    for name in ("hooks", ".claude-plugin", "plugin/skills", "plugin/agents"):
        if (REPOSITORY / name).is_dir():
            shutil.copytree(REPOSITORY / name, tmp_path / "market" / name)
    return tmp_path / "market"
