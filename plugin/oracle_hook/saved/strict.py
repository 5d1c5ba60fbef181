"""The `strict` sandbox: the goal's command runs in the isolated runner, on a copy of the files."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from oracle_hook.errors import Refusal
from oracle_hook.gate.environment import find_venv
from oracle_hook.sandbox.isolated import RecipeSandbox, check_recipe
from oracle_hook.sandbox.recipe import Recipe
from oracle_hook.saved.definition import Definition
from oracle_hook.workspace.export import exported, refuse_large_work_tree
from oracle_hook.workspace.kinds import TOOL_FOLDERS
from oracle_hook.workspace.repo import Repo
from oracle_hook.workspace.repository import find_repository
from oracle_hook.workspace.scratch import scratch_folder

_SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def recipe_for(loop: Definition, seconds: float) -> dict[str, Any]:
    """Refuses if this machine cannot run it. Unless the loop says otherwise, the project's Python is visible."""
    target, given = Path(loop["target"]), loop.get("sandbox_recipe", {})
    recipe: dict[str, Any] = {"backend": "bubblewrap", "limits": {"seconds": seconds}}
    if "image" not in given:
        venv = find_venv(target, target)
        path = f"{venv}/bin:{_SYSTEM_PATH}" if venv else _SYSTEM_PATH
        recipe |= {"env": {"PATH": path, "HOME": "/tmp", "PYTHONPATH": ".:src"}, "read_only": _folders_of(venv)}
    recipe |= given | {"command": ["/bin/sh", "-c", loop["goal"]["verifiable_command"]]}
    check_recipe(Recipe.from_json(recipe))
    return recipe


def refuse_what_cannot_be_copied(folder: Path) -> None:
    """Before a run begins: later, it would only look like a failing command."""
    if find_repository(str(folder)):
        repo = Repo.at(str(folder))
        inside = os.path.relpath(folder.resolve(), repo.folder)
        if repo.ignores(inside) and not repo.git("ls-files", "--", inside).output:
            message = f"{repo.folder} ignores {inside}, so its copy would be empty; run `git init` in it."
            raise Refusal("tree_invalid", message)
        refuse_large_work_tree(repo, inside)


def sandbox_for(recipe: dict[str, Any], folder: Path) -> RecipeSandbox:
    return RecipeSandbox(Recipe.from_json(recipe), lambda: _copy_of(os.path.realpath(folder)))


@contextmanager
def _copy_of(folder: str) -> Iterator[Path]:
    if find_repository(folder):
        with Repo.at(folder).leaving_no_trace() as repo:
            inside = os.path.relpath(folder, repo.folder)
            refuse_large_work_tree(repo, inside)
            tree = repo.working_tree(inside)
            has_subtree = inside != "." and repo.git("ls-tree", tree).output  # git has no tree for an empty folder
            with exported(repo, f"{tree}:{inside}" if has_subtree else tree) as copy:
                yield copy
    else:
        with scratch_folder() as scratch:
            ignore = shutil.ignore_patterns(*TOOL_FOLDERS, ".servo")
            shutil.copytree(folder, scratch / "work", symlinks=True, ignore=ignore, copy_function=_copy_file)
            yield scratch / "work"


def _copy_file(source: str, target: str) -> None:
    if os.path.isfile(source):  # not a pipe or a socket
        shutil.copy2(source, target)


def _folders_of(venv: Path | None) -> list[str]:
    """The environment, and the Python that it was made from."""
    if venv is None or not (venv / "pyvenv.cfg").is_file():
        return []
    homes = re.findall(r"^home *= *(/.+)/bin$", (venv / "pyvenv.cfg").read_text(errors="replace"), re.MULTILINE)
    return [str(venv), *(home for home in homes if not f"{home}/".startswith("/usr/"))]
