"""`progress.md`, and the bounded part of it that the agent is shown."""

from collections.abc import Sequence

from oracle_hook.saved.model import Iteration, Run
from oracle_hook.text import clip, one_line, plain

_BLOCKS_IN_THE_FILE = 50
_LINES_IN_A_PROMPT = 10


def progress_file(run: Run, iterations: Sequence[Iteration]) -> str:
    trigger = run.definition["trigger"]
    detail = {"schedule": f' (cron: "{trigger.get("cron")}")', "action": f" ({trigger.get('action_event')})"}
    head = [
        f"# Loop: {run.name} (Run: {run.id})",
        f"Started: {run.started_at}",
        f"Trigger: {run.trigger}{detail.get(run.trigger, '')}",
        f"Goal: {one_line(run.definition['goal']['description'], 2000)}",
    ]
    outcome = run.status.capitalize() + f": {run.reason}" * (run.reason != run.status)
    end = [f"## {outcome}", one_line(run.message or "", 2000), *run.notes] if run.reason else []
    parts = ["\n".join(head), recent_progress(iterations, _BLOCKS_IN_THE_FILE, len(iterations)), "\n".join(end)]
    return "\n\n".join(filter(None, parts)) + "\n"


def recent_progress(iterations: Sequence[Iteration], blocks: int, lines: int = _LINES_IN_A_PROMPT) -> str:
    """The last `blocks` iterations in full, the `lines` before them a line each, and a count of the rest."""
    older, recent = iterations[:-blocks], iterations[-blocks:]
    compact = [f"- {each.number}: {one_line(each.error or each.summary, 160)}" for each in older[-lines:]]
    heading = f"## Iterations 1 to {len(older)}, compacted | {sum(each.tokens for each in older):,} tokens"
    return "\n\n".join([*(["\n".join([heading, *compact])] if older else []), *map(_block, recent)])


def _block(iteration: Iteration) -> str:
    work = [
        line.strip().removeprefix("- ") for line in clip(plain(iteration.summary), 1200).splitlines() if line.strip()
    ]
    lines = [f"## Iteration {iteration.number} — {iteration.started_at} | {iteration.tokens:,} tokens"]
    lines += [f"- {line}" for line in work]
    lines += [f"Error: {one_line(iteration.error, 500)}"] if iteration.error else []
    lines += [f"Guard: {one_line(finding, 300)}" for finding in iteration.findings[:3]]
    lines.append(f'Goal check: {"MET" if iteration.goal_met else "NOT MET"} — "{one_line(iteration.reasoning, 500)}"')
    lines += [f"Next focus: {one_line(iteration.next_focus, 500)}"] if iteration.next_focus else []
    return "\n".join(lines)
