"""install, then uninstall, on disk."""

import json
import re
import shutil
from pathlib import Path

import pytest

from oracle_hook.install.entries import SCRIPT
from oracle_hook.store.records import data_dir, project_dir
from tests.install.helpers import BACKUP, LOCAL, SETTINGS, USERS_SETTINGS, entries, succeeded, tree, untracked
from tests.support.project import Project, assert_valid

ORIGINALS = {
    "notepad": '\ufeff{\r\n\t"env": {"NAME": "Zoë"},\r\n\t"n": [1e2, 1.50]\r\n}'.encode(),
    "old mac": b'{\r  "a": 1\r}\r',
    "mixed line endings": b'{\r\n  "a": 1,\n  "b": 2\r\n}\n\n',
    "empty hooks": b'{"hooks": {}}',
    "empty stop": b'{\n  "hooks": {\n    "Stop": [\n    ]\n  }\n}\n',
    "escaped key": b'{"hoo\\u006bs": {"Stop": []}}',
    "spaced braces": b"{ }",
    "empty": b"",
    "blank": b" \r\n",
    "only a mark": b"\xef\xbb\xbf",
}


@pytest.mark.parametrize("original", ORIGINALS.values(), ids=ORIGINALS)
def test_the_original_bytes_come_back(project, cli, original):
    path = project.write(SETTINGS, original)
    succeeded(cli("install"))
    assert (project.root / BACKUP).exists() == (b"{" in original)
    succeeded(cli("install", "--timeout", 90))
    assert [entry["timeout"] for entry in entries(path.read_bytes())] == [90]
    succeeded(cli("uninstall"))
    assert path.read_bytes() == original


@pytest.mark.parametrize("has_folder", [False, True])
@pytest.mark.parametrize("order", [("project", "local"), ("local", "project")])
def test_what_we_created_goes_and_what_existed_stays(project, cli, has_folder, order):
    if has_folder:
        (project.root / ".claude").mkdir()
    before = tree(project.root)
    for words in (["install"], ["install", "--scope", "local"], ["install", "--timeout", 90]):
        succeeded(cli(*words))
    for scope in order:
        succeeded(cli("uninstall", "--scope", scope, "--purge"))
    assert tree(project.root) == before
    assert not Path(project_dir(project.root), "install.json").exists()


def test_edits_made_in_between_are_kept(project, cli):
    path = project.write(SETTINGS, b'{"a": 1, "hooks": {"Stop": [ ]}}')
    succeeded(cli("install"))
    path.write_bytes(path.read_bytes().replace(b'"a": 1', b'"a": 2')[:-1] + b', "z": 3}')
    succeeded(cli("install", "--timeout", 90))
    succeeded(cli("uninstall"))
    assert path.read_bytes() == b'{"a": 2, "hooks": {"Stop": [ ]}, "z": 3}'


def test_a_file_that_we_created_stays_once_the_user_adds_to_it(project, cli):
    succeeded(cli("install"))
    path = project.root / SETTINGS
    path.write_text(json.dumps(json.loads(path.read_text()) | {"model": "opus"}, indent=2) + "\n")
    succeeded(cli("uninstall"))
    assert path.read_bytes() == USERS_SETTINGS


@pytest.mark.parametrize(("original", "left"), [(USERS_SETTINGS, USERS_SETTINGS), (b'{"hooks": {}}', None)])
def test_a_fresh_clone_drops_whatever_our_entries_leave_empty(project, cli, tmp_path, original, left):
    project.write(SETTINGS, original)
    succeeded(cli("install"))
    project.commit()
    project.git("clone", "-q", ".", tmp_path / "clone")
    assert "nothing changed" in succeeded(cli("install", tmp_path / "clone")).stdout
    succeeded(cli("uninstall", tmp_path / "clone"))
    path = tmp_path / "clone" / SETTINGS
    assert (path.read_bytes() if path.parent.exists() else None) == left


@pytest.mark.parametrize("damage", [b"", b"[]", b'{"schema_version": 2}'])
def test_the_backup_stands_in_for_a_damaged_record(project, cli, damage):
    path = project.write(SETTINGS, b'{"hooks": { }}')
    succeeded(cli("install"))
    record = Path(project_dir(project.root), "install.json")
    assert_valid("install-record", json.loads(record.read_bytes()))
    record.write_bytes(damage)
    succeeded(cli("uninstall"))
    assert path.read_bytes() == b'{"hooks": { }}'


def test_the_backup_has_the_bytes_and_mode_from_before_each_change(project, cli):
    path, backup = project.write(SETTINGS, USERS_SETTINGS), project.root / BACKUP
    path.chmod(0o640)
    for command in ("install", "uninstall"):
        before = path.read_bytes()
        succeeded(cli(command))
        assert backup.read_bytes() == before
        assert path.stat().st_mode == backup.stat().st_mode == 0o100640


@pytest.mark.parametrize("command", ["install", "uninstall"])
def test_a_no_op_writes_nothing(project, cli, home, command):
    def stamps():
        return {path: path.stat().st_ctime_ns for folder in (project.root, home) for path in folder.rglob("*")}

    project.write(SETTINGS, USERS_SETTINGS)
    succeeded(cli("install"))
    succeeded(cli(command))
    before = stamps()
    succeeded(cli(command, "--apply"))
    assert stamps() == before


def test_a_no_op_install_still_records_where_the_tool_is(cli):
    succeeded(cli("install"))
    shutil.rmtree(data_dir())
    succeeded(cli("install"))
    assert Path(data_dir(), "location").is_file()


def test_the_timeout_follows_the_config_unless_it_is_given(project, cli):
    def timeouts(*words):
        succeeded(cli("install", *words))
        return [entries(project.read(SETTINGS), event)[0]["timeout"] for event in ("Stop", "UserPromptSubmit")]

    assert timeouts() == [60, 30]
    assert timeouts("--timeout", 200) == [200, 30]
    project.configure("true", hook={"timeout": 100.2})
    assert timeouts() == [116, 30]


@pytest.mark.parametrize("original", [None, b"", ORIGINALS["notepad"], ORIGINALS["old mac"]])
def test_a_dry_run_writes_nothing_and_its_diff_is_the_change(project, cli, home, tmp_path, original):
    if original is not None:
        project.write(SETTINGS, original)
    twin = Project(shutil.copytree(project.root, tmp_path / "twin"))
    for words in (["install"], ["uninstall", "--purge"]):
        before = tree(project.root, with_git=True), tree(home)
        (tmp_path / "diff").write_bytes(succeeded(cli(*words, "--dry-run")).stdout.encode())
        assert (tree(project.root, with_git=True), tree(home)) == before
        twin.git("apply", "--whitespace=nowarn", tmp_path / "diff")
        succeeded(cli(*words))
        assert tree(twin.root) == {name: file for name, file in tree(project.root).items() if name != BACKUP}


def test_git_sees_only_what_the_team_shares(project, cli):
    project.write(SETTINGS, USERS_SETTINGS)
    project.write(".git/info/exclude", b"mine")
    project.write("mine")
    for words in ([], ["--scope", "local"], ["--scope", "local", "--timeout", 90], ["--timeout", 90]):
        succeeded(cli("install", *words))
    assert untracked(project) == [SETTINGS, SCRIPT]
    lines = project.read(".git/info/exclude").splitlines()
    assert len(lines) == len(set(lines))


def test_a_project_in_a_subfolder_of_a_worktree_is_hidden_too(project, cli, tmp_path):
    project.git("worktree", "add", "-q", tmp_path / "linked")
    inner = Project(tmp_path / "linked" / "apps/[a] *\\é")
    inner.configure("true")
    inner.write(SETTINGS, USERS_SETTINGS)
    inner.commit()
    succeeded(cli("install", inner.root))
    succeeded(cli("install", inner.root, "--scope", "local"))
    assert untracked(inner) == [f"apps/[a] *\\é/{name}" for name in (SETTINGS, SCRIPT)]


def test_git_is_not_needed(cli, tmp_path):
    bare = Project.create(tmp_path / "no git", git=False)
    bare.make_servo("exit 0")
    assert succeeded(cli("install", bare.root, "--scope", "local")).stderr == ""
    assert len(entries(bare.read(LOCAL))) == 1
    assert not (bare.root / ".git").exists()


@pytest.mark.parametrize("original", [USERS_SETTINGS, None])
@pytest.mark.parametrize(("link", "target"), [(SETTINGS, "../shared/settings.json"), (".claude", "shared")])
def test_a_link_inside_the_project_is_followed_and_survives(project, cli, link, target, original):
    project.write("shared/other" if original is None else "shared/settings.json", original or b"")
    (project.root / link).parent.mkdir(exist_ok=True)
    (project.root / link).symlink_to(target)
    project.commit()
    succeeded(cli("install"))
    assert len(entries(project.read("shared/settings.json"))) == 1
    assert untracked(project) == [SCRIPT, "shared/settings.json"]
    succeeded(cli("uninstall", "--purge"))
    assert untracked(project) == []


def test_the_diff_of_a_long_file_has_the_same_hunks_as_gits(project, cli):
    def hunks(diff):
        return re.findall(r"^@@ .*? @@", diff, re.MULTILINE)

    padding = list(range(40))
    project.write(SETTINGS, json.dumps({"a": padding, "hooks": {"x": padding}, "z": padding}, indent=1))
    succeeded(cli("install"))
    project.commit()
    preview = succeeded(cli("install", "--timeout", 90, "--dry-run")).stdout
    succeeded(cli("install", "--timeout", 90))
    assert hunks(preview) == hunks(project.git("diff")) != []
