"""Concurrent installs, and a kill or a full disk at each step of the write."""

import errno
import itertools
import os
import shutil
import signal
import subprocess

import pytest

from oracle_hook.cli.main import run_command
from oracle_hook.install import installer
from oracle_hook.install.entries import SCRIPT
from oracle_hook.install.script import template
from oracle_hook.store import files
from tests.install.helpers import BACKUP, SETTINGS, USERS_SETTINGS, entries, succeeded, tree, untracked
from tests.support.project import TOOL, Project, assert_refused


def interrupt_at(patch, step, interrupt):
    """Calls `interrupt` before the step-th call that changes the disk, or half-way through it if it writes data."""
    steps = itertools.count()

    def guarded(function):
        def call(*arguments, **options):
            if next(steps) == step:
                interrupt()
            return function(*arguments, **options)

        return call

    class FileInTwoHalves:
        def __init__(self, *arguments):
            self._file = open(*arguments, buffering=0)  # noqa: SIM115
            self.flush = self._file.flush

        def __enter__(self):
            return self

        def __exit__(self, *exception):
            self._file.close()

        def write(self, data):
            guarded(self._file.write)(data[: len(data) // 2])
            guarded(self._file.write)(data[len(data) // 2 :])

    for name in ("open", "mkdir", "fchmod", "fsync", "replace"):
        patch.setattr(os, name, guarded(getattr(os, name)))
    patch.setattr(files, "open", FileInTwoHalves, raising=False)
    return steps


@pytest.fixture(params=["install", "uninstall"])
def each_step(request, project, cli, tmp_path):
    """The command, what it makes of the settings, and a fresh copy of the project for each step that it takes."""
    command = request.param
    project.write(SETTINGS, USERS_SETTINGS)
    project.commit()

    def fresh(name):
        copy = Project(shutil.copytree(project.root, tmp_path / name))
        if command == "uninstall":
            succeeded(cli("install", copy.root))
        return copy

    succeeded(cli("install", fresh("first").root))  # so that the tool's location is on record for all that follow
    whole = fresh("whole")
    with pytest.MonkeyPatch.context() as patch:
        steps = interrupt_at(patch, None, None)
        succeeded(cli(command, whole.root))
    count = next(steps)
    assert count > 12
    return command, tree(whole.root), ((step, fresh(str(step))) for step in range(count))


@pytest.mark.slow
def test_a_kill_leaves_the_old_file_or_the_new_one_and_its_backup(each_step, cli):
    command, after, copies = each_step
    for step, copy in copies:
        before = tree(copy.root)
        if (child := os.fork()) == 0:
            try:
                interrupt_at(pytest.MonkeyPatch(), step, lambda: os.kill(os.getpid(), signal.SIGKILL))
                run_command([command, str(copy.root)])
            finally:
                os._exit(0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == -signal.SIGKILL
        left = tree(copy.root)
        assert (left[SETTINGS], left.get(BACKUP)) in [
            (before[SETTINGS], before.get(BACKUP)),
            (before[SETTINGS], before[SETTINGS]),
            (after[SETTINGS], before[SETTINGS]),
        ]
        if b"meta-judge" in left[SETTINGS][1]:
            assert left[SCRIPT][1] == template()
        assert set(untracked(copy)) <= {SETTINGS, SCRIPT}
        succeeded(cli(command, copy.root))
        assert tree(copy.root) == after


@pytest.mark.slow
def test_a_full_disk_leaves_everything_or_nothing(each_step, cli):
    def fail():
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    command, after, copies = each_step
    refusals = 0
    for step, copy in copies:
        before = tree(copy.root)
        with pytest.MonkeyPatch.context() as patch:
            interrupt_at(patch, step, fail)
            result = cli(command, copy.root)
        if result.returncode:
            assert "No space left on device" in assert_refused(result, "settings_unwritable")
            refusals += 1
        assert tree(copy.root) == (before if result.returncode else after)
    assert refusals >= 12  # six steps each for the backup and the settings


def test_a_disk_that_stays_full_keeps_the_settings_and_a_true_backup(project, cli, monkeypatch):
    path = project.write(SETTINGS, USERS_SETTINGS)
    succeeded(cli("install"))
    before, replace, is_full = path.read_bytes(), os.replace, False

    def replace_until_full(source, target):
        nonlocal is_full
        if is_full := is_full or target == path:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        replace(source, target)

    monkeypatch.setattr(os, "replace", replace_until_full)
    assert SETTINGS in assert_refused(cli("uninstall"), "settings_unwritable")
    assert path.read_bytes() == (project.root / BACKUP).read_bytes() == before


def test_a_save_by_another_program_is_not_overwritten(project, cli, monkeypatch):
    path = project.write(SETTINGS, USERS_SETTINGS)
    monkeypatch.setattr(installer, "record_location", lambda: path.write_bytes(b'{"saved": "just now"}'))
    assert "Another program" in assert_refused(cli("install"), "settings_unwritable")
    assert path.read_bytes() == b'{"saved": "just now"}'


@pytest.mark.slow
def test_ten_concurrent_installs_make_one_change(project):
    path = project.write(SETTINGS, USERS_SETTINGS)
    runs = [subprocess.Popen([TOOL, "install"], cwd=project.root, stdout=subprocess.PIPE) for _ in range(10)]
    outputs = [run.communicate()[0] for run in runs]
    assert [run.returncode for run in runs] == [0] * 10
    assert sum(b"nothing changed" in output for output in outputs) == 9
    assert len(entries(path.read_bytes())) == len(entries(path.read_bytes(), "UserPromptSubmit")) == 1
    assert (project.root / BACKUP).read_bytes() == USERS_SETTINGS
    succeeded(project.tool("uninstall"))
    assert path.read_bytes() == USERS_SETTINGS
