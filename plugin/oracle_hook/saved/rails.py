"""The rails, checked before each iteration: a table, read from the top. No I/O."""

from oracle_hook.loop.engine import Ending
from oracle_hook.saved.model import Run

IN_A_ROW = 3
PAUSES = ("paused", "consecutive_errors", "no_progress")
LIMITS = ("max_iterations", "max_tokens", "max_duration_minutes")
_LARGEST_SHARE = 100_000


def shares_used(run: Run) -> dict[str, float]:
    used = (run.iteration_count, run.tokens_used, run.elapsed_seconds / 60)
    return {limit: amount / run.definition["budget"][limit] for limit, amount in zip(LIMITS, used, strict=True)}


def rail(run: Run, is_pause_asked: bool) -> Ending | None:
    budget = run.definition["budget"]
    rows = (
        *(
            (share >= 1, limit, f"It reached `{limit}` ({budget[limit]:,}), and the goal is not met.")
            for limit, share in shares_used(run).items()
        ),
        (
            run.consecutive_errors >= IN_A_ROW,
            "consecutive_errors",
            f"{IN_A_ROW} iterations in a row failed; mend the cause, and resume.",
        ),
        (
            len(run.focuses) >= IN_A_ROW and len(set(run.focuses[-IN_A_ROW:])) == 1,
            "no_progress",
            f"The loop may be stuck: {IN_A_ROW} iterations in a row ended with the same focus. Resume it, or stop it.",
        ),
        (is_pause_asked, "paused", "A person paused it."),
    )
    return next((Ending(reason, message) for applies, reason, message in rows if applies), None)


def new_warnings(run: Run) -> list[str]:
    threshold = run.definition["budget"]["warning_threshold_pct"] / 100
    return [limit for limit, share in shares_used(run).items() if share >= threshold and limit not in run.warnings]


def token_share(run: Run) -> int:
    budget = run.definition["budget"]
    return int(
        min(
            (budget["max_tokens"] - run.tokens_used) // (budget["max_iterations"] - run.iteration_count), _LARGEST_SHARE
        )
    )
