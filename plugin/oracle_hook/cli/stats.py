"""`oracle-hook stats`: what the hook has caught in a project, and what that cost."""

import argparse
import json
import textwrap

from oracle_hook.cli.arguments import add_target, command_line, show, target_of
from oracle_hook.history.advice import advice_for
from oracle_hook.history.projects import is_whole
from oracle_hook.history.stats import by_day, figures
from oracle_hook.hook.totals import KEPT_DAYS, Totals
from oracle_hook.store.journal import HOOK, newest_first
from oracle_hook.store.records import Record, project_dir
from oracle_hook.text import counted, one_line
from oracle_hook.workspace.locate import in_every_worktree

_WIDTH = 100
_LONGEST_PATH = 1000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument("--json", action="store_true", help="answer with one line of JSON")


def run(arguments: argparse.Namespace) -> None:
    root = target_of(arguments)
    worktrees = in_every_worktree(str(root))
    totals = Totals.read(worktrees[0])
    stats = {"path": worktrees[0], **figures(totals), "advice": advice_for(str(root), totals.recent)}
    earlier = sum("at" not in entry and is_whole(entry) for entry in newest_first(map(project_dir, worktrees), HOOK))
    if arguments.json:
        days = [day for day in by_day([totals], KEPT_DAYS) if day["day"] in totals.days]
        print(json.dumps({"schema_version": 1, **stats, "days": days, "earlier_decisions": earlier}))
        return
    if totals.since:
        lines = _describe(stats)
    else:
        doctor, path = command_line("doctor", root, arguments), one_line(worktrees[0], _LONGEST_PATH)
        lines = [f"Nothing has been counted in {path} yet. {doctor} says whether the hook will fire."]
    if earlier:
        lines += ["", f"Not counted: {counted(earlier, 'decision')} that an earlier version logged without details."]
    show(lines)


def _describe(stats: Record) -> list[str]:
    breaks, weakenings, wait = stats["breaks"], stats["weakenings"], stats["wait"]
    since, until = stats["since"], stats["until"]
    period = f"on {since}" if since == until else f"from {since} to {until}"
    endings = {"fixed": breaks["fixed"], "hidden by a weakening": breaks["hidden"], "not seen fixed": breaks["open"]}
    flaky = [_flaky(test) for test in stats["flaky"]["tests"]] or [""]
    rows = [
        ("Turns judged", f"{stats['turns_judged']:,}", _unjudged(stats["stops_not_judged"])),
        ("Blocks", f"{stats['blocks']:,}", ""),
        ("Breaks caught", f"{breaks['caught']:,}", _parts(endings)),
        ("Uncertain cause", f"{stats['uncertain_turns']:,}", ""),
        ("Weakenings", f"{weakenings['found']:,}", _parts({"undone": weakenings["undone"]})),
        ("Old-failure nudges", f"{stats['nudges']:,}", ""),
        ("Flaky tests", f"{stats['flaky']['count']:,}", flaky[0]),
        *(("", "", test) for test in flaky[1:]),
    ]
    if wait["stops"]:
        in_all = f"{_seconds(wait['total_seconds'])} in all, over {counted(wait['stops'], 'stop')}"
        worst = f"on {wait['worst_day']}: oracle-hook log {wait['worst_decision']}"
        rows.append(("Median wait", _seconds(wait["median_seconds"]), in_all))
        rows.append(("Worst wait", _seconds(wait["worst_seconds"]), worst))
    lines = [f"The hook in {one_line(stats['path'], _LONGEST_PATH)}, {period}:", ""]
    lines += [f"  {name:<18} {figure:>8}   {remark}".rstrip() for name, figure, remark in rows]
    if stats["advice"]:
        lines += ["", "Advice:"]
    for advice in stats["advice"]:
        lines += textwrap.wrap(
            advice["message"], _WIDTH, initial_indent="- ", subsequent_indent="  ", break_on_hyphens=False
        )
    return lines


def _unjudged(stops: int) -> str:
    return f"{counted(stops, 'stop')} could not be judged" if stops else ""


def _parts(counts: dict[str, int]) -> str:
    return ", ".join(f"{count:,} {what}" for what, count in counts.items() if count)


def _flaky(test: Record) -> str:
    return f"{one_line(test['id'], 120)}, in {counted(test['turns'], 'turn')}"


def _seconds(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds < 120 else f"{seconds / 60:,.1f} min"
