"""The endings that both drivers share, in words."""

import shlex
from collections.abc import Sequence

from oracle_hook.agents.base import Answer
from oracle_hook.guard.model import Finding
from oracle_hook.loop.engine import INTERRUPTED, Ending
from oracle_hook.results import GateResult
from oracle_hook.text import one_line

# The gate, which we deny, and the folders that Claude Code itself protects.
_NEVER_EDITED = ("/.servo/", "/oracle.sh)", "/.claude/", "/.git/")
_REMEDIES = {
    "not_started": "install it, or put it on PATH",
    "timeout": "raise SERVO_CLAUDE_TIMEOUT",
    "overloaded": "the API stayed overloaded for the whole time limit, so try later",
}


def after_trouble(host: str, answer: Answer) -> Ending | None:
    detail = one_line(answer.detail, 400).rstrip(".")
    if answer.trouble is None:
        return None
    if answer.trouble == "interrupted":
        return INTERRUPTED
    if answer.trouble == "context_full":
        return Ending("context_full", f"The agent's context is full ({detail}).")
    if answer.trouble == "usage_limit":
        return Ending("usage_limit_reached", f"`{host}` has met a usage limit ({detail}); go on once it resets.", 2)
    if answer.trouble == "authentication_failed":
        message = f"Authentication failed for `{host}` ({detail}); log in, or correct its API key."
    else:
        message = (
            f"The call of `{host}` failed: {detail}; {_REMEDIES.get(answer.trouble, 'run it by hand to see why')}."
        )
    return Ending("claude_invocation_failed", message, 2, answer.trouble)


def not_judged(result: GateResult) -> Ending:
    return Ending("gate_invocation_failed", f"The gate could not judge. {result.message}", 2, result.reason)


def denied(rules: Sequence[str]) -> Ending:
    flags = " ".join(f"--allow-tool {shlex.quote(one_line(rule, 200))}" for rule in rules[:5])
    remedy = f"to grant it, add {flags}"
    if all(rule.startswith("Edit(") and any(part in rule for part in _NEVER_EDITED) for rule in rules):
        remedy = f"no rule allows {one_line(rules[0], 200)}, so make that edit yourself if it is right."
    return Ending("permission_denied", f"The agent was denied a permission, and changed nothing; {remedy}", 2)


def weakened(findings: Sequence[Finding]) -> Ending:
    deeds = one_line(" ".join(finding.message for finding in findings[:3]), 700)
    return Ending("check_weakened", f"The checks were weakened: {deeds} Undo that, or accept it with --guard warn.", 2)
