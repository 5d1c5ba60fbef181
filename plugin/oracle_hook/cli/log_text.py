"""Decisions as text for a terminal: a line for the list, and a page for one."""

import os
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path

from oracle_hook.store.records import Record
from oracle_hook.text import one_line, plain


def describe_entry(entry: Record, root: Path) -> Iterator[str]:
    who, summary = entry.get("host", entry["source"]), one_line(entry["summary"], 300)
    if entry.get("is_late"):
        summary += " (in the background)"
    yield f"{_when(entry)}  {entry['id']}  {who}  {entry['action']:<6} {entry['duration_seconds']:6.2f} s  {summary}"
    yield from (f"    {name}: {one_line(entry[name], 400)}" for name in ("failing", "flaky", "gap") if name in entry)
    yield from (f"    {one_line(finding, 300)}" for finding in entry.get("findings", ()) if finding not in summary)
    yield from (f"    full output: {log}" for log in entry["logs"] if (root / log).exists())


def describe_decision(decision: Record) -> Iterator[str]:
    yield f"{decision['action'].capitalize()}: {one_line(decision['summary'], 1000)}"
    facts = {
        "Decision": f"{decision['id']} ({decision['why']})",
        "When": _when(decision),
        "Project": decision["path"] or decision["project"],
        "Source": " ".join(filter(None, [decision["source"], decision.get("host")])),
        "Session": decision.get("session"),
        "Turn": decision.get("turn"),
        "Took": f"{decision['duration_seconds']:.2f} s" + (", in the background" if decision.get("is_late") else ""),
    }
    yield from (f"  {name:<9} {one_line(value, 1000)}" for name, value in facts.items() if value)
    if details := decision["details"]:
        yield from _details(details, is_for_later=decision.get("is_late") or decision["why"] == "deferred")
    else:
        yield from ("", decision["no_details"])
        yield from _section("Findings", decision.get("findings", []))
    yield from _section("Logs", [line for log in decision["log_files"] for line in _log(decision["path"], log)])


def _details(details: Record, is_for_later: bool) -> Iterator[str]:
    def listed(title: str, name: str, lines: list[str]) -> Iterator[str]:
        more = details["left_out"].get(name)
        return _section(title, [*lines, f"and {more:,} more"] if more else lines)

    yield from listed("Failures", "failures", [line for each in details["failures"] for line in _failure(each)])
    yield from listed("Findings", "findings", [line for each in details["findings"] for line in _finding(each)])
    yield from listed("Flaky tests", "flaky", [f"{each['id']} (in {each['check']})" for each in details["flaky"]])
    hint = "The hint, left for the agent after its turn" if is_for_later else "The hint, as sent to the agent"
    yield from _section(hint, _lines(details["hint"]))
    yield from _section("The notice, for you", _lines(details["notice"]))
    yield from listed("Checks", "checks", [line for each in details["checks"] for line in _check(each)])
    yield from listed("Changed since the turn began", "changed", details["changed"])


def _failure(failure: Record) -> Iterator[str]:
    place = ":".join(str(part) for part in (failure["file"], failure["line"]) if part)
    yield " at ".join(filter(None, [failure["id"], place])) or failure["check"]
    yield f"  In {failure['check']}. {failure['reason']}"
    yield from (f"  | {line}" for line in _lines(failure["message"]))


def _finding(finding: Record) -> Iterator[str]:
    yield f"{'Weakening' if finding['blocks'] else 'Note'}: {finding['message']}"
    for edit in finding["edits"]:
        for side in ("before", "after"):
            yield f"  {side.capitalize()}, in {one_line(edit['path'], 300)} near line {edit['line']}:"
            yield from (f"  | {line}" for line in _lines(edit[side]) or ["(nothing)"])


def _check(check: Record) -> Iterator[str]:
    status = "not run to a verdict" if check["status"] == "missing" else check["status"]
    remarks = [status, "as it last did, with the same inputs" if check["is_reused"] else _took(check)]
    if check["is_partial"]:
        remarks.append("only its likeliest tests")
    remarks += [f"{count:,} {outcome}" for outcome, count in (check["counts"] or {}).items() if count]
    yield f"{check['name']}: {', '.join(remarks)}"
    yield from (f"  {line}" for line in (f"$ {check['command']}", check["message"]) if line)


def _took(check: Record) -> str:
    return f"{check['duration_seconds']:.2f} s"


def _log(root: str | None, log: Record) -> Iterator[str]:
    yield one_line(os.path.join(root or "", log["path"]), 1000)
    if log["problem"]:
        yield f"  {log['problem']}"


def _section(title: str, lines: list[str]) -> Iterator[str]:
    if lines:
        yield from ("", f"{title}:")
        yield from (f"  {line}".rstrip() for line in lines)


def _lines(text: str | None) -> list[str]:
    return plain(text).split("\n") if text else []


def _when(entry: Record) -> str:
    return datetime.fromisoformat(entry["time"]).astimezone().strftime("%Y-%m-%d %H:%M:%S")
