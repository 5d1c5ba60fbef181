"""A closing event whose spend cannot be true is no ending, so the call fails."""

import json

import pytest

from oracle_hook.agents import load_agent
from oracle_hook.agents.base import Request
from oracle_hook.agents.call import _EventStream
from oracle_hook.process.runner import Cancel


def answer_to(folder, cost, tokens):
    stream = _EventStream(load_agent("claude")(Request("", folder)), Cancel())
    stream.write(json.dumps({"type": "result", "total_cost_usd": cost, "usage": {"output_tokens": tokens}}).encode())
    return stream.finish()


@pytest.mark.parametrize("odd", [-1, float("nan"), float("inf"), 10**400, "many"], ids=lambda odd: str(odd)[:5])
def test_an_impossible_spend_is_not_believed(tmp_path, odd):
    assert answer_to(tmp_path, 0.5, 5).cost_usd == 0.5
    assert answer_to(tmp_path, odd, 5) is None
    assert answer_to(tmp_path, 0.5, odd) is None
