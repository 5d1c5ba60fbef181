"""An unattended run works in a git worktree of its own, and leaves its work as a commit on its own branch."""

import os
import shutil
from pathlib import Path

from oracle_hook.errors import Refusal
from oracle_hook.saved.model import Run
from oracle_hook.store.paths import project_dir
from oracle_hook.workspace.export import list_tree
from oracle_hook.workspace.repo import Repo


def working_folder(run: Run) -> Path:
    target = run.definition["target"]
    if not run.in_worktree:
        return Path(target)
    repo, place = Repo.at(target), run.worktree
    if run.branch is None:
        branch, run.base_commit = f"oracle-hook/{run.name}/{run.id}", repo.resolve(run.base_commit or "HEAD")[0]
        repo.git("worktree", "add", "--quiet", "-b", branch, str(place), run.base_commit)
        run.branch = branch
    return (place / os.path.relpath(target, repo.folder)).resolve()


def keep_work(run: Run) -> str | None:
    """Commits what is left, and removes the worktree. Returns the commit that the run ended on."""
    place = run.worktree
    if run.branch is None or not place.is_dir():
        return None
    worktree = Repo.at(str(place))
    (commit, committed), tree = worktree.resolve("HEAD"), worktree.working_tree()
    repo, ref = Repo(worktree.identity, worktree.identity).as_someone(), f"refs/heads/{run.branch}"
    # The agent may have committed on the branch, and then left it.
    tip = repo.commit_and_tree(ref)
    left_behind = [tip[0]] if tip and not repo.is_ancestor(tip[0], commit) else []
    if tree != committed or left_behind:
        commit = worktree.commit_tree(tree, [commit, *left_behind], f"Loop {run.name}, run {run.id}")
    repo.git("update-ref", ref, commit)
    if nested := [
        path
        for path, entry in list_tree(repo, tree).items()
        if entry.mode == "160000" and (place / path / ".git").exists()
    ]:
        raise Refusal(
            "git_failed", f"{nested[0]} is a repository of its own, which no commit holds; keep or remove it yourself."
        )
    # What the gate remembered of this worktree would never be read again.
    shutil.rmtree(project_dir(working_folder(run)), ignore_errors=True)
    repo.git("worktree", "remove", "--force", str(place))
    if commit == run.base_commit:
        repo.git("update-ref", "-d", ref)
        run.branch = None
    return commit
