"""Lends a copy of the tree what the work tree has installed and generated, as a new git worktree is lent it.

The copy is treated as one more checkout, so `gate/worktrees.py` keeps its command to its own code. In the sandbox it
also stands in the work tree's place: an editable install or a link to a workspace package then leads to the tree
under test, and the work tree's own files are not there at all. All that is lent is found when the command runs, so a
recipe names no path of any machine.
"""

import os
import re
import shutil
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.folder import Folder
from oracle_hook.gate.check_run import Execution
from oracle_hook.gate.environment import missing_program
from oracle_hook.gate.worktrees import IsolatedCheck
from oracle_hook.process.runner import Cancel
from oracle_hook.results import CheckResult
from oracle_hook.sandbox.isolated import as_check_runs, run_isolated
from oracle_hook.sandbox.programs import SYSTEM_PATH, find_programs
from oracle_hook.sandbox.recipe import Mount, Recipe
from oracle_hook.workspace.checkouts import Checkout
from oracle_hook.workspace.locate import Worktree, in_every_worktree
from oracle_hook.workspace.repo import Repo

_MODULES = "node_modules"
_INSTALLS = (".venv", "venv", _MODULES)
# Nothing can be fetched, and nothing that is lent can be changed.
_VARIABLES = {"HOME": "/tmp", "LANG": "C.UTF-8", "UV_NO_SYNC": "1", "npm_config_update_notifier": "false"}
_HOSTS = "127.0.0.1 localhost\n::1 localhost\n"


class _Copy(Checkout):
    """It has no git folder, and so knows its files by a walk."""

    def __init__(self, top: Path, lender: Path) -> None:
        super().__init__(Worktree(str(top), str(top.parent), str(lender / ".git")), [lender])
        self.scratch.mkdir()

    @cached_property
    def _files(self) -> dict[str, list[Path]]:
        by_name: dict[str, list[Path]] = {}
        for folder, inner, names in os.walk(self.top):
            # No link is ever made in a folder that the tree itself brings, which could lead anywhere.
            if _MODULES in inner or _MODULES in names:
                inner[:] = [name for name in inner if name != _MODULES]
                continue
            for name in names:
                by_name.setdefault(name, []).append(Path(folder, name))
        return by_name


def run_with_loans(recipe: Recipe, repo: Repo, copy: Path, cancel: Cancel) -> tuple[CheckResult, Execution]:
    """A command that only lacks an install is a refusal, since that says nothing of the tree."""
    lender, installs = _find_installs(repo, copy) if recipe.dependencies else (Path(repo.folder), [])
    _copy_generated(recipe.generated, [Path(repo.folder), lender], copy)
    if not recipe.dependencies:
        return run_isolated(recipe, copy, cancel)

    def refusal(cause: str) -> Refusal:
        cause = cause.replace(str(copy), repo.folder)
        if re.search("has not been (generated|built)", cause):
            cause = f"{cause.partition(';')[0]} in the sandbox; configure again with --setup or --generated"
        return Refusal("dependencies_missing", f"The command cannot run, because {cause}.")

    checkout, cwd, variables = _Copy(copy, lender), copy / recipe.cwd, _variables(recipe, lender, copy, installs)
    check = IsolatedCheck(checkout, copy, cwd, as_check_runs(recipe), variables, {})
    if obstacle := check.isolate():
        raise refusal(obstacle)
    setup = IsolatedCheck(checkout, copy, copy, recipe.setup, {}, {}).programs if recipe.setup else []
    environments = [lender / each for each in installs if each.name != _MODULES]
    shown = find_programs([*check.programs, *setup], variables["PATH"], environments, [lender, copy])
    variables["PATH"] = os.pathsep.join([variables["PATH"], *SYSTEM_PATH])
    # All that is lent is listed here, so that it is refused if it would expose a secret.
    read_only = [*recipe.read_only, *map(str, shown), *(os.path.realpath(lender / each) for each in installs)]
    lent = replace(recipe, env=variables, read_only=read_only, mounts=list(_mounts(checkout, lender, installs)))

    result, execution = run_isolated(lent, copy, cancel)
    finished = execution.finished
    if result.status != "passed" and not (finished.limit_met or finished.timed_out or cancel.is_set()):
        program = missing_program(finished.exit_code, execution.output_end, cwd) if result.status == "missing" else None
        said = "\n".join([*(failure.message for failure in result.failures), execution.output_end])
        # The copy's links to its packages are gone by now, so for want of any program they would all seem missing.
        has_packages = any(each.name == _MODULES for each in installs)
        if lack := check.lacking(said, None if has_packages else program):
            raise refusal(lack)
        if program and "/" not in program:
            raise refusal(f"{program} was not found; install it, or configure again with --read-only and its folder")
        for each in installs:
            if each.name == _MODULES and re.search(rf"EROFS.*{re.escape(str(lender / each))}/", said):
                raise refusal(f"it writes into {each}, which is read-only; configure again with `--generated {each}`")
    return result, execution


def _find_installs(repo: Repo, copy: Path) -> tuple[Path, list[Path]]:
    """The work tree and its installs, relative to it. One that has none borrows from the main checkout."""
    homes = [Path(folder).relative_to(copy) for folder, _, _ in os.walk(copy)]
    wanted = [home / name for home in homes for name in _INSTALLS if not os.path.lexists(copy / home / name)]
    for lender in map(Path, dict.fromkeys([repo.folder, in_every_worktree(repo.folder)[0]])):
        if installs := [each for each in wanted if _is_install(lender / each)]:
            return lender, installs
    return Path(repo.folder), []


def _is_install(folder: Path) -> bool:
    if folder.name == _MODULES:  # the hook's links only lead to the main checkout's
        return folder.is_dir() and not Folder(folder).glance(".gitignore").startswith("# oracle-hook")
    return (folder / "pyvenv.cfg").is_file()


def _copy_generated(paths: Sequence[str], lenders: Sequence[Path], copy: Path) -> None:
    """What the tree has at such a path stays."""
    for path in paths:
        source, place = next((each / path for each in lenders if (each / path).exists()), None), copy / path
        if source is None or os.path.lexists(place) or not place.resolve().is_relative_to(copy):
            continue
        with suppress(FileExistsError, NotADirectoryError):  # the tree has a file where its folder was
            place.parent.mkdir(parents=True, exist_ok=True)
            if source.is_dir() and not source.is_symlink():
                shutil.copytree(source, place, symlinks=True)
            else:
                shutil.copy2(source, place, follow_symlinks=False)


def _variables(recipe: Recipe, lender: Path, copy: Path, installs: Sequence[Path]) -> dict[str, str]:
    """Most of the caller's PATH leads nowhere there. `${NAME}` in `env` is one of these, and so never a secret."""
    above = [each for each in installs if each.name != _MODULES and Path(recipe.cwd).is_relative_to(each.parent)]
    variables = _VARIABLES | {"PATH": os.pathsep.join(os.get_exec_path()), "PWD": str(copy / recipe.cwd)}
    if above:
        venv = lender / max(above, key=lambda each: len(each.parts))
        variables |= {"VIRTUAL_ENV": str(venv), "PATH": f"{venv}/bin{os.pathsep}{variables['PATH']}"}
    return variables | {
        name: re.sub(r"\$\{(\w+)\}", lambda found: variables.get(found[1], ""), value)
        for name, value in recipe.env.items()
    }


def _mounts(checkout: _Copy, lender: Path, installs: Sequence[Path]) -> Iterator[Mount]:
    copy, hosts = checkout.top, checkout.scratch / "hosts"
    hosts.write_text(_HOSTS)
    yield Mount(hosts, Path("/etc/hosts"))
    yield Mount(checkout.scratch, checkout.scratch)
    yield Mount(copy, lender, is_writable=True)
    for each in installs:
        yield Mount(lender / each, lender / each)
        if each.name != _MODULES:  # for a command that names `.venv/bin/pytest`
            yield Mount(lender / each, copy / each)
