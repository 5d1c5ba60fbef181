"""When a run must stop spending: a table, read from the top. No I/O."""

from oracle_hook.loop.engine import Ending
from oracle_hook.loop.state import RunState
from oracle_hook.text import counted

_DIGITS = 9  # hides the error of adding up floats


def brake(state: RunState) -> Ending | None:
    fill, most_fill = state.last_context_fill_ratio or 0, state.context_fill_threshold
    rows = (
        (is_on_a_plateau(state), "oracle_plateau", f"{counted(state.plateau_window, 'iteration')} made no progress."),
        (
            state.iteration_count >= state.max_iterations,
            "max_iterations_reached",
            f"The checks did not pass in {counted(state.iteration_count, 'iteration')}.",
        ),
        (0 < most_fill <= fill, "context_full", f"The agent's context is {fill:.0%} full."),
    )
    return ceiling(state) or next((Ending(reason, message) for applies, reason, message in rows if applies), None)


def ceiling(state: RunState) -> Ending | None:
    if (left := budget_left(state)) is not None and left <= 0:
        return over_budget(state)
    if state.max_tokens and state.tokens >= state.max_tokens:
        message = f"{state.tokens:,} tokens were used, and the ceiling is {state.max_tokens:,}."
        return Ending("cost_ceiling_reached", message, cause="tokens")
    return None


def over_budget(state: RunState) -> Ending:
    message = f"${state.cumulative_cost_usd:.2f} was spent, and the ceiling is ${state.cost_ceiling_usd:.2f}."
    return Ending("cost_ceiling_reached", message)


def budget_left(state: RunState) -> float | None:
    return round(state.cost_ceiling_usd - state.cumulative_cost_usd, _DIGITS) if state.cost_ceiling_usd else None


def is_on_a_plateau(state: RunState) -> bool:
    """None of the last iterations beat the best before them, in score or in the number of failures."""
    history, window = state.oracle_score_history[state.plateau_from :], state.plateau_window
    if not 0 < window < len(history):
        return False
    earlier, recent = history[:-window], history[-window:]
    best_before, best_now = (max(each["composite"] or 0 for each in part) for part in (earlier, recent))
    gain = round(best_now - best_before, _DIGITS)
    before, now = ([each["failing"] for each in part if "failing" in each] for part in (earlier, recent))
    return not ((gain > 0 and gain >= state.plateau_noise_floor) or (before and now and min(now) < min(before)))
