"""What an armed `until-green` cycle changes: the check, the rules, and the report at its end."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from oracle_hook.config.load import load_pinned_config
from oracle_hook.config.model import Check, Config, HookSettings
from oracle_hook.config.set_up import SetUp, is_set_up
from oracle_hook.errors import Refusal
from oracle_hook.gate.recorded_run import checks_of
from oracle_hook.hook import decision as table
from oracle_hook.store.until_green import Cycle
from oracle_hook.text import one_line

VERIFY = "verify"
# As long as `check` allows, since there is no file in which to raise the limit.
_WITHOUT_CONFIG = Config(hook=HookSettings(timeout=300))
_NEXT_STEPS = {
    table.PASSED: "review the changes, and commit them",
    table.PASSED_WITH_FINDINGS: "look at what was changed in the checks before you trust the pass",
    table.NOT_JUDGED: "remove that cause, and start again",
    table.CONCEDED: "weigh the agent's reason; the check or the task may need your decision",
    table.BLOCKS_SPENT: "start again for more iterations, or raise `max_iterations` under [loop]",
    table.NO_COUNTER: "make oracle-hook's data folder writable, and start again",
}
_WHEN_STUCK = "read the first failure yourself, and give the agent a new lead"


def strict_config(root: Path, pinned: SetUp | None, cycle: Cycle) -> Config:
    needs_no_config = cycle.command and not (pinned or is_set_up(str(root)))
    config = _WITHOUT_CONFIG if needs_no_config else load_pinned_config(root, pinned)
    command = cycle.command or config.loop.verify_command
    if command and not cycle.owes_the_gate:
        config = Config([Check(VERIFY, command)], hook=config.hook, loop=replace(config.loop, verify_command=command))
    elif command and not config.is_servo:
        checks, loop = [*config.checks, Check("until-green", command)], replace(config.loop, verify_command=command)
        config = replace(config, checks=checks, loop=loop)
    rules = replace(config.hook, max_blocks=config.loop.max_iterations, inherited="block", guard="block")
    return replace(config, hook=replace(rules, mode="block") if rules.mode == "next-turn" else rules)


def command_of(config: Config) -> str:
    return one_line(" && ".join(check.command for check in checks_of(config)) or "none", 300)


def write_report(config: Config, cycle: Cycle, decision: table.Decision, notice: str | None) -> str:
    """`notice` says what remains."""
    remains = notice.removeprefix("oracle-hook: ") if notice else "nothing."
    if decision.row == 6 and [check.name for check in config.checks] == [VERIFY] and is_set_up(cycle.root):
        remains += " The project's own checks were not run; `oracle-hook check` does that."
    return _report(config, cycle, decision.row == 6, remains, _NEXT_STEPS.get(decision, _WHEN_STUCK))


def cut_short_report(root: Path, cycle: Cycle) -> str:
    config = Config([Check(VERIFY, cycle.command)] if cycle.command else [])
    with suppress(Refusal):
        config = strict_config(root, None, cycle)
    return _report(config, cycle, False, "it was stopped before the command passed.", "run the command, or start again")


def _report(config: Config, cycle: Cycle, has_passed: bool, remains: str, next_step: str) -> str:
    outcome = "PASS" if has_passed else "FAIL"
    return "\n".join(
        [
            f"oracle-hook: until-green: {outcome}, {cycle.iterations} of {config.loop.max_iterations} iterations used.",
            f"Command: {command_of(config)}",
            f"What remains: {remains}",
            f"Next step: {next_step}.",
        ]
    )
