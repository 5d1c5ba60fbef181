"""An answer of `workflow`, for a person at a terminal."""

from collections.abc import Iterator, Sequence

from oracle_hook.text import one_line
from oracle_hook.workflow.runs import JsonAnswer

_MOST_LISTED = 10
_WIDTH = 300


def readable_lines(answer: JsonAnswer) -> Iterator[str]:
    yield from map(_run, answer.get("runs", ()))
    yield from map(_step, answer.get("steps", ()))
    guarded = answer.get("guard_findings", ())
    yield from _section("Failures", [_failure(each) for each in answer.get("failures", ())])
    yield from _section("Review", [_finding(each) for each in answer.get("findings", ())])
    yield from _section("Weakened checks", [each["message"] for each in guarded if each["blocks"]])
    yield from _section("Worth a look", [each["message"] for each in guarded if not each["blocks"]])
    yield from _section("Changed, but not reviewed", answer.get("unreviewed", ()))
    warnings = answer.get("earlier_warnings", ())
    yield from _section("Warnings on this same tree", [f"{_finding(each)} (run {each['run_id']})" for each in warnings])
    reused = " The run is an earlier one of this tree; --rerun runs it again." if answer.get("reused") else ""
    cause = f"Not qualified ({answer['reason']}). " if answer["exit_code"] else ""
    yield one_line(cause + answer["message"] + reused, 1000)
    if "next_action" in answer:
        yield one_line(answer["next_action"], 1000)


def _section(title: str, entries: Sequence[str]) -> Iterator[str]:
    if entries:
        yield f"{title}:"
    yield from (f"  {one_line(entry, _WIDTH)}" for entry in entries[:_MOST_LISTED])
    if entries[_MOST_LISTED:]:
        yield f"  and {len(entries) - _MOST_LISTED:,} more; --json has them"


def _run(run: JsonAnswer) -> str:
    facts = {
        "receipt": run["receipt_id"],
        "weakened checks": any(each["blocks"] for each in run["guard_findings"]),
    }
    said = ", ".join(filter(None, [run["reason"], *(fact for fact, holds in facts.items() if holds)]))
    return (
        f"{run['run_id']}  {run['outcome']:13}  {run['revision'][:12]}  {one_line(run['branch'], 60)}  {said}".rstrip()
    )


def _step(step: JsonAnswer) -> str:
    seconds = f"  ({step['duration_seconds']:.1f} s)" if "duration_seconds" in step else ""
    counts = ", ".join(f"{number:,} {outcome}" for outcome, number in (step.get("counts") or {}).items() if number)
    return f"{step['status']:7}  {step['id']}{seconds}  {counts}".rstrip()


def _failure(failure: JsonAnswer) -> str:
    if failure.get("kind") == "finding":  # its id is made of its file and its message
        return f"{_place(failure['file'], failure['line']) or failure['step']}: {failure['message']}"
    if failure["id"]:
        return f"{failure['id']}: {failure['message']}"
    return f"{failure['step']}: {failure['message'][-_WIDTH + 70 :]}"  # a tool says the cause last


def _finding(finding: JsonAnswer) -> str:
    return f"{finding['severity']} at {_place(finding['path'], finding.get('line'))}: {finding['message']}"


def _place(path: str | None, line: int | None) -> str | None:
    return f"{path}:{line}" if line else path
