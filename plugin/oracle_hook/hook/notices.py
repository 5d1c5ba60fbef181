"""What the user is told when the turn ends without a clean pass."""

from oracle_hook.hook import decision as table
from oracle_hook.results import GateResult
from oracle_hook.text import counted, one_line


def for_decision(decision: table.Decision, result: GateResult, blocks: int) -> str:
    if decision is table.NOT_JUDGED:
        return one_line(f"oracle-hook: this turn was not checked ({result.reason}). {result.message}", 1000)
    why = f"The agent was sent back {counted(blocks, 'time')}."
    if decision is table.NO_COUNTER:
        why = "The agent was not sent back again, because the block counter could not be read or saved."
    return f"oracle-hook: the checks still fail. {why}\n{_what_fails(result)}"


def deferred(result: GateResult) -> str:
    return f"oracle-hook: the checks fail. The agent gets the details with your next prompt.\n{_what_fails(result)}"


def _what_fails(result: GateResult) -> str:
    lines = []
    for check in result.failed_checks[:3]:
        last_line = check.failures[-1].message.rpartition("\n")[2]
        lines.append(one_line(f"{check.name}: {last_line}", 160) + (f" ({check.log})" if check.log else ""))
    return "\n".join(lines)
