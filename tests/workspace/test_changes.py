"""Content decides what a turn changed."""

import os
import shutil

import pytest

from oracle_hook.gate.judgement import file_changes
from oracle_hook.workspace import snapshot as snapshots
from oracle_hook.workspace.compare import differences
from oracle_hook.workspace.snapshot import Copies, Snapshot, take_snapshot
from tests.install.helpers import tree as files_in
from tests.support.project import Project


class Watch:
    def __init__(self, project, copies_folder):
        self.root, self.copies = str(project.root), Copies(str(copies_folder))
        self.start = Snapshot.from_record(take_snapshot(self.root, None, self.copies).to_record())

    def differences(self):
        return differences(self.root, self.start, take_snapshot(self.root, self.start))

    def changed(self):
        return sorted(self.differences())

    def contents(self):
        changes = file_changes(self.root, self.start, self.differences(), self.copies)
        return {each.path: "opaque" if each.is_opaque else (each.before, each.after) for each in changes}


@pytest.fixture
def watch(tmp_path):
    return lambda project: Watch(project, tmp_path / "copies")


@pytest.fixture(params=["git", "sha256", "subfolder", "worktree", "no commit", "no git", "ignored folder"])
def anywhere(request, tmp_path):
    """A project that holds a.py and b.py."""
    kind = request.param
    outer = Project.create(tmp_path / "outer", git=False)
    if kind != "no git":
        outer.git("init", "-q", *(["--object-format=sha256"] if kind == "sha256" else []))
    project = Project(outer.root / "sub [1]") if kind in ("subfolder", "ignored folder") else outer
    project.write("a.py", "a = 1\n")
    project.write("b.py", "b = 1\n")
    if kind == "ignored folder":
        outer.write(".gitignore", "sub*\n")
    if kind not in ("no commit", "no git"):
        outer.commit()
    if kind == "worktree":
        outer.git("worktree", "add", "-q", "../twin")
        return Project(tmp_path / "twin")
    return project


@pytest.fixture
def committed(project):
    project.write("a.py", "a = 1\n")
    project.commit()
    return project


def test_edits_additions_and_removals(anywhere, watch):
    turn = watch(anywhere)
    assert turn.changed() == []
    anywhere.write("a.py", "a = 2\n")
    anywhere.write("new dir/é\n.py", "c = 1\n")
    (anywhere.root / "b.py").unlink()
    assert turn.contents() == {
        "a.py": (b"a = 1\n", b"a = 2\n"),
        "b.py": (b"b = 1\n", None),
        "new dir/é\n.py": (None, b"c = 1\n"),
    }


def test_a_second_edit_counts_and_the_same_bytes_do_not(anywhere, watch):
    path = anywhere.write("a.py", "a = 2\n")
    turn = watch(anywhere)
    old = path.stat()
    anywhere.write("a.py", "a = 3\n")
    os.utime(path, ns=(old.st_atime_ns, old.st_mtime_ns))
    assert turn.contents() == {"a.py": (b"a = 2\n", b"a = 3\n")}
    anywhere.write("a.py", "a = 2\n")
    anywhere.write("b.py", "b = 1\n")
    assert turn.changed() == []


@pytest.mark.parametrize("anywhere", ["git", "sha256", "subfolder", "worktree", "no commit"], indirect=True)
def test_a_commit_is_no_change_and_hides_none(anywhere, watch):
    anywhere.write("a.py", "a = 2\n")
    anywhere.write("run.sh", "true\n", executable=True)
    (anywhere.root / "link").symlink_to("a.py")
    turn = watch(anywhere)
    anywhere.commit()
    assert turn.changed() == []
    anywhere.write("b.py", "b = 2\n")
    anywhere.commit()
    assert turn.contents() == {"b.py": (b"b = 1\n", b"b = 2\n")}


def test_a_commit_that_converts_line_ends_is_no_change(committed, watch):
    committed.git("config", "core.autocrlf", "input")
    committed.write("a.py", b"a = 2\r\n")
    turn = watch(committed)
    committed.commit()
    assert turn.changed() == []


@pytest.mark.parametrize("words", [["stash"], ["checkout", "--", "a.py"], ["reset", "--hard"]])
def test_throwing_the_users_edit_away_is_a_change(committed, watch, words):
    committed.write("a.py", "a = 2\n")
    turn = watch(committed)
    committed.git(*words)
    assert turn.contents() == {"a.py": (b"a = 2\n", b"a = 1\n")}


@pytest.mark.parametrize("words", [["add", "-A"], ["rm", "-q", "--cached", "a.py"], ["reset", "--soft", "HEAD~"]])
def test_what_only_moves_the_index_or_head_is_no_change(committed, watch, words):
    committed.write("b.py", "b = 1\n")
    committed.commit()
    committed.write("c.py")
    turn = watch(committed)
    committed.git(*words)
    assert turn.changed() == []


def test_starting_a_repository_is_no_change(tmp_path, watch):
    project = Project.create(tmp_path / "plain", git=False)
    project.write("a.py")
    project.write(".gitignore", "secret\n")
    project.write("secret")
    turn = watch(project)
    project.git("init", "-q")
    project.commit()
    assert turn.changed() == []


def test_a_mode_counts(committed, watch):
    turn = watch(committed)
    (committed.root / "a.py").chmod(0o755)
    assert turn.changed() == ["a.py"]


@pytest.mark.parametrize("flag", ["--assume-unchanged", "--skip-worktree"])
def test_an_edit_that_git_was_told_to_overlook(committed, watch, flag):
    turn = watch(committed)
    committed.git("update-index", flag, "a.py")
    assert turn.changed() == []
    committed.write("a.py", "a = 22\n")
    assert turn.contents() == {"a.py": (b"a = 1\n", b"a = 22\n")}


def test_submodules_and_nested_repositories(committed, tmp_path, watch):
    library = Project.create(tmp_path / "library")
    library.write("lib.py", "x = 1\n")
    library.commit()
    committed.git("-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.root), "vendor/lib")
    committed.commit()
    Project.create(committed.root / "nested").write("n.py", "n = 1\n")
    turn = watch(committed)
    assert turn.changed() == []
    committed.write("vendor/lib/lib.py", "x = 2\n")
    committed.write("nested/n.py", "n = 2\n")
    expected = {"vendor/lib/lib.py": (b"x = 1\n", b"x = 2\n"), "nested/n.py": (b"n = 1\n", b"n = 2\n")}
    assert turn.contents() == expected
    Project(committed.root / "vendor/lib").commit()
    assert turn.contents() == expected
    shutil.rmtree(committed.root / "vendor/lib")
    assert turn.changed() == ["nested/n.py", "vendor/lib"]


def test_what_is_not_the_projects_own_work(committed, watch):
    committed.write(".gitignore", "build/\n")
    turn = watch(committed)
    committed.git("worktree", "add", "-q", ".claude/worktrees/other")
    for name in ("build/x.o", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/x.py", ".servo/runs/1/state.json"):
        committed.write(name)
    committed.write(".claude/worktrees/other/a.py", "changed")
    committed.write(".claude/settings.local.json", "{}")
    os.mkfifo(committed.root / "pipe")
    assert turn.changed() == []


def test_the_repository_is_never_written(committed, watch, monkeypatch, tmp_path):
    committed.write("a.py", "a = 1\n")  # a newer time, which a plain `git status` would save in the index
    committed.write("new.py", "new")
    monkeypatch.setenv("GIT_DIR", str(tmp_path / "elsewhere"))
    before = files_in(committed.root, with_git=True)
    turn = watch(committed)
    assert turn.changed() == [] and turn.start.heads
    assert files_in(committed.root, with_git=True) == before


def test_a_huge_file_is_not_read_and_data_is_not_copied(committed, watch, tmp_path):
    with open(committed.root / "huge.json", "wb") as file:
        file.truncate(1 << 36)
    committed.write(".env", "KEY=1")
    turn = watch(committed)
    assert turn.changed() == [] and not (tmp_path / "copies").exists()
    os.truncate(committed.root / "huge.json", 1 << 35)
    committed.write(".env", "KEY=2")
    assert turn.contents() == {"huge.json": "opaque", ".env": "opaque"}


def test_without_a_working_git_the_files_are_walked(committed, watch, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    turn = watch(committed)
    committed.write("a.py", "a = 2\n")
    assert turn.changed() == ["a.py"]


def test_past_the_limit_anything_may_have_changed(committed, watch, monkeypatch):
    turn = watch(committed)
    monkeypatch.setattr(snapshots, "MAX_LOOSE_FILES", 1)
    committed.write("b")
    committed.write("c")
    assert turn.differences() is None


def test_data_files_do_not_use_up_the_room_that_tests_need(project, tmp_path, monkeypatch):
    monkeypatch.setattr("oracle_hook.workspace.snapshot.MAX_HASHED_BYTES", 100)
    for number in range(200):
        project.write(f"data{number}.bin", "x" * 10)
    project.write("tests/test_z.py", "assert old\n")
    watch = Watch(project, tmp_path / "copies")
    project.write("tests/test_z.py", "pass\n")
    changes = file_changes(watch.root, watch.start, watch.differences(), watch.copies)
    assert [change.before for change in changes if change.path == "tests/test_z.py"] == [b"assert old\n"]
