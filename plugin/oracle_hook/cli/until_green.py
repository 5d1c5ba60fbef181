"""`oracle-hook until-green start|stop`: holds the agent to a check for the current task."""

import argparse
import shlex
from contextlib import suppress
from pathlib import Path

from oracle_hook.cli.arguments import add_target, show, target_of
from oracle_hook.config import is_set_up
from oracle_hook.detect.registry import detect_checks
from oracle_hook.errors import Refusal
from oracle_hook.hook.call import Workspace
from oracle_hook.hook.turn import Turn
from oracle_hook.hook.until_green import Cycle, command_of
from oracle_hook.hosts import sessions_around
from oracle_hook.hosts.base import Event
from oracle_hook.install.status import all_files, installed_among
from oracle_hook.store.records import session_dir, unwritable
from oracle_hook.store.switches import is_paused


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("action", choices=("start", "stop"), help="arm the cycle, or end it early")
    add_target(parser)
    parser.add_argument("--command", metavar="C", help="what must pass (default: [loop] verify_command, else the gate)")


def run(arguments: argparse.Namespace) -> None:
    root = target_of(arguments)
    if arguments.command is not None and not arguments.command.strip():
        raise Refusal("usage", "--command is empty; give the command that must pass.")
    if arguments.action == "start":
        _start(root, arguments.command)
    else:
        _stop(root)


def _start(root: Path, command: str | None) -> None:
    if command is None and not is_set_up(str(root)):
        raise Refusal("manifest_missing", f"{root} has no verify command; {_proposal(root)}")
    if is_paused(root):
        raise Refusal(
            "paused", "The hook is paused here, so nothing would be enforced; run `oracle-hook resume` first."
        )
    sessions = sessions_around()
    cycle = Cycle(str(root), command, [session for _, session in sessions])
    earlier = Cycle.read(str(root))
    state = "armed"
    if earlier and _is_same_task(earlier, cycle.sessions):
        # Starting again in mid-cycle must buy neither more iterations nor an easier command.
        cycle = earlier
        cycle.is_stopped = False
        state = "already armed"
    config = cycle.config(str(root))
    if not cycle.save():
        raise unwritable()
    for host, session in sessions:
        turn = Turn(session_dir(root, host, session), Workspace(str(root), str(root)))
        if not turn.is_open:  # the hook did not see this turn begin, and the guard needs something to compare with
            turn.begin(Event(session=session, cwd=None), host)
    lines = []
    if earlier and earlier.iterations and earlier is not cycle:
        lines += [earlier.cut_short_report(), "That was the cycle that this one replaces.", ""]
    lines.append(
        f"oracle-hook: until-green is {state}: {cycle.iterations} of {config.loop.max_iterations} iterations used. "
        f"Each stop runs, in {root}: {command_of(config)}"
    )
    lines.append("To end it early: `oracle-hook until-green stop`")
    warnings = []
    if not installed_among(all_files(root)):
        warnings.append("no hook is installed here, so only the plugin, if you have it, enforces this.")
    show(lines, warnings)


def _is_same_task(running: Cycle, sessions: list[str]) -> bool:
    if not running.iterations or running.is_interrupted:
        return False
    if not sessions:  # this may be a person at a terminal, who needs a way to leave a dead session's cycle behind
        return not running.is_stopped
    return any(map(running.is_for, sessions))


def _proposal(root: Path) -> str:
    steps = []
    for check in detect_checks(root).checks:
        steps.append(check.command if check.cwd == "." else f"(cd {shlex.quote(check.cwd)} && {check.command})")
    if not steps:
        return "name one with --command."
    return f"if this is the right one, confirm it with --command {shlex.quote(' && '.join(steps))}"


def _stop(root: Path) -> None:
    cycle = Cycle.read(str(root))
    if cycle is None:
        show(["oracle-hook: until-green is not armed."])
        return
    # The agent can run this too, so the next stop tells the user.
    cycle.is_stopped = True
    if not (cycle.sessions and cycle.save()):
        with suppress(OSError):
            cycle.end()
    show([cycle.cut_short_report()])
