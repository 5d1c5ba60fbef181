"""Whether a workflow entry could get a receipt. No step of the workflow is run."""

import math
import time
from collections.abc import Iterator
from pathlib import Path

from oracle_hook.doctor.environment import BARE_PATH, variable_set
from oracle_hook.errors import Refusal
from oracle_hook.hook.workflow_stop import PURPOSE
from oracle_hook.hosts.rules import DoctorFinding, InstalledHook
from oracle_hook.sandbox.isolated import check_recipe
from oracle_hook.sandbox.recipe import Recipe
from oracle_hook.store.records import Record, project_dir, read_or_none
from oracle_hook.workflow.admission import requirement_for, tip_of
from oracle_hook.workflow.authority import Step, open_authority
from oracle_hook.workflow.review import check_reviewer
from oracle_hook.workspace.repo import Repo


def workflow_findings(hook: InstalledHook) -> Iterator[DoctorFinding]:
    try:
        repo = Repo.at(str(hook.root))
        with open_authority() as authority:
            requirement = requirement_for(authority, repo, None)
        tip_of(repo, requirement.branch)
        steps = requirement.steps if hook.workflow_flags["--workflow"] == "check" else []
        with variable_set("PATH", BARE_PATH):
            needed = sum(_checked_seconds(hook, step) for step in steps)
    except Refusal as refusal:
        fix = f"Do that, and run {hook.command('install')}; until then, every turn ends unqualified."
        yield hook.finding("workflow_broken", refusal.message, fix)
        return
    if hook.stop and (seconds := hook.host.seconds_allowed(hook.stop.values)) <= needed:
        message = f"The hook gets {seconds:g} s in {hook.name}, but the workflow's limits add up to {needed:g} s."
        longer = hook.command("install", "--timeout", str(math.ceil(needed) + 60))
        yield hook.finding("timeout_order", message, f"Run {longer}.")


def _checked_seconds(hook: InstalledHook, step: Step) -> float:
    """The step's time limit. Refuses if it could not start."""
    if step["type"] == "review":
        check_reviewer(hook.workflow_flags.get("--claude"))
        return float(step["limits"]["seconds"])
    recipe = Recipe.from_json(step["recipe"])
    check_recipe(recipe)
    return recipe.limits.seconds


def last_workflow_stops(hooks: list[InstalledHook]) -> dict[str, Record]:
    """By host. From the counters, since a `verify` entry writes nothing else."""
    stops = {}
    for hook in hooks:
        counters = Path(project_dir(hook.root)).glob(f"sessions/{hook.host.name}{PURPOSE}-*/state.json")
        times = [(read_or_none(str(path)) or {}).get("last_time") for path in counters]
        if last := max((each for each in times if isinstance(each, float)), default=0):
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(last))
            stops[hook.host.name] = {"time": when, "summary": "it asked for a receipt"}
    return stops
