"""`until-green`: a cycle that holds one session to a check until it passes, and the report at its end.

The command arms a `Cycle`, of which a project has at most one. While it is armed, the session's stops follow
`UntilGreen`. Once someone has stopped or interrupted it they follow `CutShort`, whose one job is to tell the user.
"""

import time
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from oracle_hook.config import SetUp, is_set_up
from oracle_hook.config.load import load_pinned_config
from oracle_hook.config.model import Check, Config, HookSettings
from oracle_hook.errors import Refusal
from oracle_hook.hook import decision as table
from oracle_hook.hook.call import Reply
from oracle_hook.hook.policy import Policy
from oracle_hook.hosts.base import Event
from oracle_hook.store.files import remove_if_present
from oracle_hook.store.records import cycle_file, read_or_none, write_if_possible
from oracle_hook.text import one_line

_VERIFY = "verify"
_FORGOTTEN_SECONDS = 24 * 3600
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


@dataclass
class Cycle:
    root: str
    command: str | None  # None: the config's, or the project's checks
    sessions: list[str]  # whose task it is; empty until the first stop claims it
    iterations: int = 0
    keeps_project_checks: bool = False  # it was armed after a block, from which an easy command is no way out
    is_stopped: bool = False  # by `until-green stop`; the record stays until a Stop has told the user
    is_interrupted: bool = False  # by a new prompt
    turn: str | None = None  # the host's id of the turn that was last sent back

    @staticmethod
    def read(root: str) -> "Cycle | None":
        if (record := read_or_none(cycle_file(root))) is None:
            return None
        try:
            if time.time() - record["time"] > _FORGOTTEN_SECONDS:
                remove_if_present(cycle_file(root))
                return None
            command = record["command"] and str(record["command"])
            flags = (bool(record[name]) for name in ("owes_the_gate", "is_stopped", "is_interrupted"))
            cycle = Cycle(root, command, list(record["sessions"]), int(record["iterations"]), turn=record["turn"])
            cycle.keeps_project_checks, cycle.is_stopped, cycle.is_interrupted = flags
        except (KeyError, TypeError, ValueError, OSError):
            return None
        return cycle

    def save(self) -> bool:
        record = vars(self) | {"time": time.time()}
        record["owes_the_gate"] = record.pop("keeps_project_checks")  # its name in the stored format
        return write_if_possible(cycle_file(self.root), record)

    def end(self) -> None:
        remove_if_present(cycle_file(self.root))

    def is_for(self, session: str) -> bool:
        return not self.sessions or session in self.sessions

    def config(self, config_root: str, pinned: SetUp | None = None) -> Config:
        """The project's, with the cycle's command and stricter rules."""
        config = _WITHOUT_CONFIG
        if pinned or is_set_up(config_root) or not self.command:
            config = load_pinned_config(Path(config_root), pinned)
        if command := self.command or config.loop.verify_command:
            loop = replace(config.loop, verify_command=command)
            if not self.keeps_project_checks:
                config = Config([Check(_VERIFY, command)], hook=config.hook, loop=loop)
            elif not config.is_servo:
                config = replace(config, checks=[*config.checks, Check("until-green", command)], loop=loop)
        rules = replace(config.hook, max_blocks=config.loop.max_iterations, inherited="block", guard="block")
        if rules.mode == "next-turn":
            rules = replace(rules, mode="block")
        return replace(config, hook=rules)

    def cut_short_report(self) -> str:
        config = Config([Check(_VERIFY, self.command)] if self.command else [])
        with suppress(Refusal):
            config = self.config(self.root)
        remains = "it was stopped before the command passed."
        return self.report(config, "FAIL", remains, "run the command, or start again")

    def report(self, config: Config, outcome: str, remains: str, next_step: str) -> str:
        return (
            f"oracle-hook: until-green: {outcome}, {self.iterations} of {config.loop.max_iterations} iterations used.\n"
            f"Command: {command_of(config)}\nWhat remains: {remains}\nNext step: {next_step}."
        )


def command_of(config: Config) -> str:
    return one_line(" && ".join(check.command for check in config.all_checks) or "none", 300)


def cycle_policy(root: str, session: str) -> Policy:
    cycle = Cycle.read(root)
    if cycle is None or not cycle.is_for(session):
        return Policy()
    return CutShort(cycle) if cycle.is_stopped or cycle.is_interrupted else UntilGreen(cycle)


class _CyclePolicy(Policy):
    has_cycle = True

    def __init__(self, cycle: Cycle) -> None:
        self._cycle = cycle

    def note_prompt(self, event: Event) -> None:
        """A prompt in mid-cycle is a new task, unless the host wrote it, or merged it into the running turn."""
        cycle = self._cycle
        is_same_task = event.is_hosts_own_prompt or (event.turn and event.turn == cycle.turn)
        if (cycle.iterations or cycle.is_stopped) and not is_same_task:
            cycle.is_interrupted = True
            cycle.save()


class CutShort(_CyclePolicy):
    def conclude(self, event: Event, decision: table.Decision, reply: Reply) -> None:
        self._cycle.end()
        reply.add_notice(self._cycle.cut_short_report())


class UntilGreen(_CyclePolicy):
    is_strict = True
    _config = Config()  # until the project's has been read

    def config(self, root: str, pinned: SetUp | None) -> Config:
        self._config = self._cycle.config(root, pinned)
        return self._config

    def runs_other_checks(self, config: Config) -> bool:
        return bool(config.loop.verify_command)

    def count_blocks(self, blocks_in_chain: int) -> int:
        """Neither a new chain nor a new cycle begins the count again."""
        if blocks_in_chain > self._cycle.iterations:
            self._cycle.iterations, self._cycle.keeps_project_checks = blocks_in_chain, True
        return self._cycle.iterations

    def progress_line(self, config: Config, blocks: int) -> str | None:
        cap = config.loop.max_iterations
        return f"until-green, iteration {blocks + 1} of {cap}: make the smallest change for the first failure."

    def conclude(self, event: Event, decision: table.Decision, reply: Reply) -> None:
        cycle = self._cycle
        if reply.hint:
            cycle.iterations, cycle.sessions, cycle.turn = cycle.iterations + 1, [event.session], event.turn
            cycle.save()
            return
        has_passed = decision in table.PASSES
        remains = (reply.notice or "nothing.").removeprefix("oracle-hook: ")
        if has_passed and [check.name for check in self._config.checks] == [_VERIFY] and is_set_up(cycle.root):
            remains += " The project's own checks were not run; `oracle-hook check` does that."
        next_step = _NEXT_STEPS.get(decision, _WHEN_STUCK)
        reply.notice = cycle.report(self._config, "PASS" if has_passed else "FAIL", remains, next_step)
        cycle.end()
