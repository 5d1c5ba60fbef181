"""`--scope user` and `--settings`: a file outside the project, which may serve many projects."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from oracle_hook.hosts import HOST_NAMES, load_host
from tests.install.helpers import succeeded, tree
from tests.support.project import TOOL, Project, assert_refused, assert_valid

pytestmark = pytest.mark.slow

USER_FILES = {
    "claude": ".claude/settings.json",
    "codex": ".codex/hooks.json",
    "gemini": ".gemini/settings.json",
    "copilot": ".copilot/hooks/oracle-hook.json",
    "cursor": ".cursor/hooks.json",
    "vscode": ".copilot/hooks/oracle-hook-vscode.json",
    "opencode": ".config/opencode/plugins/oracle-hook.json",
    "qwen": ".qwen/settings.json",
}
ORIGINALS = [None, b"", b"{}", b'{"version": 1}', b'{"hooks": { }}\n', b'\xef\xbb\xbf{\r\n\t"description": "x"\r\n}']
on_each_host = pytest.mark.parametrize("name", HOST_NAMES)


class UsersFile:
    def __init__(self, cli, name, path, *where):
        self.host, self.path = load_host(name), path
        self.run = lambda verb, *words: cli(verb, *words, "--host", name, *where)

    def apply(self, verb, *words):
        return succeeded(self.run(verb, *words, "--apply"))

    def status(self):
        return assert_valid("status", json.loads(self.run("status", "--json").stdout))

    def write(self, data):
        self.path.parent.mkdir(parents=True, exist_ok=True)
        self.path.unlink(missing_ok=True) if data is None else self.path.write_bytes(data)

    def read(self):
        return self.path.read_bytes() if self.path.exists() else None

    def entries(self, handler="stop"):
        items = json.loads(self.read())["hooks"][self.host.event_names[handler]]
        return [entry for item in items for entry in item.get("hooks", [item]) if "asyncRewake" not in entry]

    def workspaces(self):
        calls = [entry.get("args") or shlex.split(entry[self.host.command_key]) for entry in self.entries()]
        calls = [shlex.split(words[2]) if words[:2] == ["sh", "-c"] else words for words in calls]
        return [Path(words[words.index("--workspace") + 1]) for words in calls if "--workspace" in words]


@pytest.fixture
def user(cli, name, home):
    return UsersFile(cli, name, home / USER_FILES[name], "--scope", "user")


@pytest.fixture(params=["user", "given"])
def file(request, cli, name, user, tmp_path):
    path = tmp_path / "other settings/hooks.json"
    return user if request.param == "user" else UsersFile(cli, name, path, "--settings", path)


@pytest.fixture
def second(tmp_path):
    """Its path begins with the first project's."""
    other = Project.create(tmp_path / "my project 2", git=False)
    other.configure("true")
    return other


@on_each_host
def test_nothing_is_written_until_apply(file, project, home, tmp_path):
    for verb, state in (("install", "installed"), ("uninstall", "not_installed")):
        before = tree(home), tree(tmp_path, with_git=True)
        preview = succeeded(file.run(verb)).stdout
        assert "Add --apply" in preview and "--workspace" in preview
        succeeded(file.run(verb, "--apply", "--dry-run"))
        assert (tree(home), tree(tmp_path, with_git=True)) == before
        file.apply(verb)
        assert file.status()["state"] == state
        assert project.git("status", "--porcelain") == ""


@on_each_host
def test_the_entries(user, name, project, snapshot):
    user.apply("install")
    for handler in ("stop", "turn-start"):
        [entry] = user.entries(handler)
        assert_valid(f"{name}-entry", entry)
    assert user.read().decode().replace(TOOL, "/TOOL").replace(str(project.root), "/PROJECT") == snapshot


def test_codexs_project_entries_never_change(cli, project, snapshot):
    """Codex trusts an entry by its hash. A new snapshot, here or above, silently switches off every user's hook."""
    succeeded(cli("install", "--host", "codex"))
    assert project.read(".codex/hooks.json") == snapshot


@on_each_host
def test_a_workspace_has_one_entry_that_stays_where_it_is(user, project, second, tmp_path):
    user.apply("install")
    user.apply("install", second.root)
    before = user.read()
    (tmp_path / "alias").symlink_to(project.root)
    assert "nothing changed" in user.apply("install", tmp_path / "alias/.servo/..").stdout
    assert user.read() == before

    user.write(before.replace(bytes(project.root) + b"'", bytes(tmp_path) + b"/alias/'"))
    user.write(user.read().replace(bytes(project.root) + b'"', bytes(tmp_path) + b'/alias/"'))
    assert user.workspaces() == [tmp_path / "alias", second.root]
    user.apply("install", "--timeout", "90")
    assert user.workspaces() == [project.root, second.root]
    assert [entry[user.host.timeout_key] / user.host.timeout_unit for entry in user.entries()] == [90, 600]


@on_each_host
@pytest.mark.parametrize("order", [1, -1])
def test_two_workspaces_removed_in_either_order_give_the_bytes_back(user, project, second, order):
    event = user.host.event_names["stop"]
    own = {"type": "command", user.host.command_key: "make lint"}
    with_own_hook = json.dumps({"hooks": {event: [{"hooks": [own]} if user.host.has_groups else own]}}).encode()
    first_out, last_out = [project.root, second.root][::order]
    for original in [*ORIGINALS, with_own_hook]:
        user.write(original)
        user.apply("install")
        user.apply("install", second.root)
        user.apply("uninstall", first_out)
        assert user.workspaces() == [last_out]
        user.apply("uninstall", last_out)
        assert user.read() == original
        assert original is not None or os.listdir(user.path.parent) == []


@pytest.mark.parametrize("name", ["codex"])
def test_removing_an_entry_that_others_follow_warns_of_their_lost_trust(user, second):
    user.apply("install")
    user.apply("install", second.root)
    assert user.apply("uninstall", second.root).stderr == ""
    user.apply("install", second.root)
    assert "trust them again" in user.apply("uninstall").stderr


@on_each_host
def test_a_link_is_refused_naming_the_real_file(file, cli, name, tmp_path):
    real = tmp_path / "dot files/settings.json"
    real.parent.mkdir()
    real.write_text("{}")
    file.write(None)
    file.path.symlink_to(real)
    for verb in ("install", "uninstall"):
        assert f"--settings '{real}'" in assert_refused(file.run(verb, "--apply"), "settings_symlink")
    assert real.read_text() == "{}"
    succeeded(cli("install", "--host", name, "--settings", real, "--apply"))
    # A loader looks for its entries beside itself, and goes beside the real file.
    assert file.path.is_symlink() and file.status()["state"] == ("inconsistent" if file.host.loader else "installed")


@on_each_host
def test_a_file_in_the_workspace_is_refused(cli, name, project, tmp_path):
    (tmp_path / "alias").symlink_to(project.root)
    for path in ("hooks.json", tmp_path / "alias/new/hooks.json"):
        assert_refused(cli("install", "--host", name, "--settings", path, "--apply"), "settings_in_workspace")
    assert project.git("status", "--porcelain") == ""


@on_each_host
def test_status_lists_the_other_places(file, cli):
    file.apply("install")
    [other] = assert_valid("status", json.loads(cli("status", "--json").stdout))["installed_elsewhere"]
    assert (other["host"], other["settings_path"]) == (file.host.name, str(file.path))
    assert f"registered in {file.path}" in cli("status").stdout
    file.apply("uninstall")
    assert "registered in" not in cli("status").stdout


@on_each_host
def test_a_moved_tool_is_inconsistent_until_the_next_install(user):
    user.apply("install")
    whole = user.read()
    user.write(whole.replace(TOOL.encode(), b"/gone/oracle-hook"))
    assert (user.status()["state"], user.status()["program_path"]) == ("inconsistent", "/gone/oracle-hook")
    user.apply("install")
    assert user.read() == whole


@on_each_host
def test_a_deleted_projects_entries_can_be_removed(file, project, second):
    file.apply("install", second.root)
    file.apply("install")
    shutil.rmtree(second.root)
    file.apply("uninstall", second.root)
    assert file.workspaces() == [project.root]
    assert not second.root.exists()


@on_each_host
def test_an_odd_path_reaches_the_hook_as_it_is(user, tmp_path):
    odd = Project.create(tmp_path / 'a "b" it\'s $HOME `id` é || true', git=False)
    odd.configure("false")
    user.apply("install", odd.root)
    assert user.workspaces() == [odd.root]
    [entry] = user.entries()
    command = entry[user.host.command_key]
    event = "Stop" if user.host.name == "copilot" else user.host.event_names["stop"]
    payload = {"hook_event_name": event, "stop_hook_active": False, "cwd": str(odd.root)}
    payload = json.dumps(payload | {"workspace_roots": [str(odd.root)]})
    argv = [command, *entry["args"]] if "args" in entry else ["/bin/sh", "-c", command]
    assert json.loads(subprocess.run(argv, input=payload, capture_output=True, text=True).stdout)["decision"] == "block"
    user.apply("uninstall", odd.root)
    assert user.read() is None


@pytest.mark.parametrize(
    ("name", "variable", "file_name"),
    [
        ("claude", "CLAUDE_CONFIG_DIR", "settings.json"),
        ("codex", "CODEX_HOME", "hooks.json"),
        ("gemini", "GEMINI_CLI_HOME", ".gemini/settings.json"),
        ("copilot", "COPILOT_HOME", "hooks/oracle-hook.json"),
    ],
)
def test_a_hosts_own_home_variable_is_followed(user, variable, file_name, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, str(tmp_path / "elsewhere"))
    user.apply("install")
    assert (tmp_path / "elsewhere" / file_name).is_file() and user.read() is None


def test_a_hosts_own_file_names_the_host(project, home):
    project.configure("true")
    assert project.tool("install", "--settings", home / ".gemini/settings.json", "--apply").returncode == 0
    assert "AfterAgent" in (home / ".gemini/settings.json").read_text()
