"""What a saved loop may say, and what its model, command and schedule mean. Every save goes through `checked`."""

import os
import re
from collections.abc import Mapping
from datetime import datetime
from typing import Any
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

from oracle_hook.commands.shell import simple_words
from oracle_hook.errors import Refusal
from oracle_hook.text import one_line
from oracle_hook.validation import field_problem
from oracle_hook.workspace.locate import find_worktree, real_path

Definition = dict[str, Any]

START_LOOP = "start_loop:"
CHANNELS = ("push", "slack")
_BUDGET = {"max_iterations": 25, "max_tokens": 500_000, "max_duration_minutes": 60, "warning_threshold_pct": 80}
# What we add when we show a loop, so that what is shown can be saved again.
_OURS = ("id", "created_at", "updated_at", "next_run_at")
_ROUTES = ("runs", "templates", "events", "settings", "stream")
_HOSTS = {"claude-native": "claude", "claude": "claude", "anthropic": "claude", "codex": "codex", "openai": "codex"}


class Invalid(Refusal):
    def __init__(self, field: str, problem: str, reason: str = "definition_invalid") -> None:
        super().__init__(reason, f"`{field}` {problem}." if field else f"The definition {problem}.")
        self.field = field


def checked(given: Any, target: str, sandbox: str, old: Definition | None = None) -> Definition:
    """With every default filled in. `target` and `sandbox` are two of those, and `old` is what it replaces."""
    if isinstance(given, dict):
        given = {key: value for key, value in given.items() if key not in _OURS}
    if problem := field_problem("loop-definition", given):
        raise Invalid(*problem)
    given = with_whole_numbers(given)
    usual = {"description": "", "model": "sonnet", "enabled": True, "multi_agent_enabled": False, "target": target}
    usual |= {"execution_sandbox": sandbox, "allowed_commands": [], "allowed_tools": [], "on_complete": []}
    loop: Definition = given | {key: value for key, value in usual.items() if key not in given}
    loop["budget"] = _BUDGET | given.get("budget", {})
    loop["trigger"] = dict(given.get("trigger", {"type": "manual"}))
    loop["notifications"] = {moment: list(CHANNELS) for moment in ("on_complete", "on_error", "on_budget_warning")}
    loop["notifications"] |= given.get("notifications", {})
    if not loop["notifications"]["on_complete"]:
        loop["notifications"]["on_complete"] = list(CHANNELS)
    if loop["name"] in _ROUTES:
        raise Invalid("name", f"is also one of the API's own words ({', '.join(_ROUTES)}); choose another")
    # A folder that has gone must not stand in the way of other edits, least of all of switching the trigger off.
    if old is None or loop["target"] != old["target"] or (_starts_itself(loop) and not _starts_itself(old)):
        _check_target(loop)
    if loop["trigger"]["type"] == "schedule":
        check_schedule(loop["trigger"])
    if host_and_model(loop["model"])[0] == "codex" and "max_cost_usd" in loop["budget"]:
        raise Invalid("budget.max_cost_usd", "cannot be kept, since Codex reports no cost; use `max_tokens`")
    goal_command(loop)
    recipe = loop.get("sandbox_recipe", {})
    if ("image" in recipe) != (recipe.get("backend", "bubblewrap") != "bubblewrap"):
        raise Invalid("sandbox_recipe.image", "goes with the docker and podman back ends; give both or neither")
    return loop


def with_whole_numbers(value: Any) -> Any:
    """To a schema, 5.0 is an integer too."""
    if isinstance(value, dict):
        return {key: with_whole_numbers(each) for key, each in value.items()}
    return int(value) if isinstance(value, float) and value.is_integer() else value


def patched(old: Any, patch: Any) -> Any:
    """A JSON merge patch: objects merge, and null removes."""
    if not isinstance(patch, dict):
        return patch
    merged = dict(old) if isinstance(old, dict) else {}
    for key, value in patch.items():
        if value is None:
            merged.pop(key, None)
        else:
            merged[key] = patched(merged.get(key), value)
    return merged


def host_and_model(model: str) -> tuple[str, str]:
    provider, _, name = model.rpartition(":")
    if provider and provider not in _HOSTS:
        raise Invalid(
            "model", f"names an unknown provider; use one of {', '.join(_HOSTS)}, or a bare name such as sonnet"
        )
    host = _HOSTS.get(provider, "claude")
    return host, re.sub(r"(?<=\d)\.(?=\d)", "-", name) if host == "claude" else name


def goal_command(loop: Definition) -> str | list[str] | None:
    """Under an allowlist it is the matched arguments themselves, so no shell ever reads it."""
    if loop["goal"]["type"] == "llm_judge":
        return None
    command: str = loop["goal"]["verifiable_command"]
    if loop["execution_sandbox"] != "allowlist":
        return command
    if not loop["allowed_commands"]:
        raise Invalid("allowed_commands", 'is empty, but `execution_sandbox` is "allowlist"; list a command')
    words, allowed = simple_words(command), [simple_words(each) for each in loop["allowed_commands"]]
    if not all(allowed):
        raise Invalid("allowed_commands", "may hold only plain commands; remove the shell syntax")
    if not words:
        raise Invalid(
            "goal.verifiable_command", "has shell syntax, which the allowlist never runs; use one plain command"
        )
    if not any(words[: len(each)] == each for each in allowed if each):
        raise Invalid("goal.verifiable_command", "does not begin with any of `allowed_commands`; add it there")
    return words


def chained_names(loop: Definition) -> list[str]:
    return [action.removeprefix(START_LOOP) for action in loop["on_complete"] if action.startswith(START_LOOP)]


def _starts_itself(loop: Definition) -> bool:
    return bool(loop["trigger"]["type"] != "manual" and loop["enabled"])


def _check_target(loop: Definition) -> None:
    if not (os.path.isabs(loop["target"]) and os.path.isdir(loop["target"])):
        raise Invalid("target", f"is {one_line(loop['target'], 200)}; give the absolute path of a folder that exists")
    loop["target"] = real_path(loop["target"])
    if loop["target"] in ("/", os.path.realpath(os.path.expanduser("~"))):
        raise Invalid("target", f"is {loop['target']}, all of which the agent could edit; give a project's folder")
    if _starts_itself(loop) and find_worktree(loop["target"]) is None:
        raise Invalid("target", "is not in a git repository, which a scheduled or event run needs for its worktree")


def check_schedule(trigger: dict[str, str]) -> None:
    """Also fills in its time zone."""
    cron, zone = trigger["cron"], trigger.setdefault("timezone", local_zone())
    if _zone(zone) is None:
        problem = "is no time zone that this machine knows; give one such as Europe/Paris or UTC"
        raise Invalid("trigger.timezone", problem)
    try:
        if len(cron.split()) == 5 and next_tick(cron, zone, datetime.now().timestamp()):
            return
        why = "it needs five fields that can all match"
    except (CronSimError, ValueError, ZeroDivisionError, IndexError) as error:
        why = str(error).lower()
    advice = 'write minute, hour, day, month and weekday, as in "0 2 * * *"'
    raise Invalid("trigger.cron", f"is not a schedule ({why}); {advice}")


def check_chain(loop: Definition, others: Mapping[str, Definition]) -> None:
    """`others` are the other loops, by name."""
    pending, seen = [[loop["name"], name] for name in chained_names(loop)], set()
    while pending:
        path = pending.pop()
        if path[-1] == loop["name"]:
            raise Invalid("on_complete", f"makes a circle ({one_line(' -> '.join(path), 300)}); remove one link")
        if path[-1] in others and path[-1] not in seen:
            seen.add(path[-1])
            pending += [[*path, name] for name in chained_names(others[path[-1]])]


def local_zone() -> str:
    named = os.environ.get("TZ", "").lstrip(":") or "/etc/localtime"
    if os.path.isabs(named):  # the database's folder may be `zoneinfo.default`, as on macOS
        named = re.sub(r".*/zoneinfo[^/]*/(posix/)?", "", os.path.realpath(named))
    return named if _zone(named) else "UTC"


def next_tick(cron: str, zone: str, after: float) -> float | None:
    # In the hour that the clocks repeat, the library may offer the first 02:30 again, which has passed.
    ticks = (tick.timestamp() for tick in CronSim(cron, datetime.fromtimestamp(after, ZoneInfo(zone))))
    return next((tick for tick in ticks if tick > after), None)


def _zone(name: str) -> ZoneInfo | None:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
