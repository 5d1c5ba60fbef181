"""Row 1: what is not a Stop payload gets exit 1 and one line, and never a block."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.hosts import load_host
from oracle_hook.hosts.base import InvalidPayload
from oracle_hook.validation import schema_problem
from tests.hook.conftest import runs
from tests.support.host import prompt_payload, stop_payload

BAD_INPUTS = {
    "empty": lambda root: "",
    "cut off": lambda root: '{"stop_hook_active": fa',
    "a list": lambda root: "[]",
    "too deep": lambda root: "[" * 100_000,
    "flag as text": lambda root: json.dumps(stop_payload(root, active="false")),
    "flag as number": lambda root: json.dumps(stop_payload(root, active=0)),
    "a subagent's stop": lambda root: json.dumps(stop_payload(root, hook_event_name="SubagentStop")),
    "over 8 MiB": lambda root: json.dumps(stop_payload(root, last_assistant_message="x" * (8 << 20))),
}


@pytest.mark.parametrize("name", BAD_INPUTS)
def test_a_bad_payload_on_a_red_tree(red, name, snapshot):
    stop = red.tool("stop", stdin=BAD_INPUTS[name](red.root))
    assert (stop.returncode, stop.stdout, runs(red)) == (1, "", 0)
    assert stop.stderr == snapshot
    start = red.tool("turn-start", stdin=BAD_INPUTS[name](red.root))
    assert (start.returncode, start.stdout) == (0, "")


@pytest.mark.parametrize("words", [["--nope"], ["--host", "vim"], ["--workspace"], ["--host-timeout", "x"], ["a\nb"]])
def test_bad_arguments(red, words):
    stop = red.tool("stop", *words, stdin=json.dumps(stop_payload(red.root)))
    assert (stop.returncode, stop.stdout, len(stop.stderr.splitlines())) == (1, "", 1)
    start = red.tool("turn-start", *words, stdin=json.dumps(prompt_payload(red.root)))
    assert (start.returncode, start.stdout) == (0, "")


def test_unknown_fields_and_a_long_message_are_fine(red, session):
    assert session.stop(new_field={"a": 1}, last_assistant_message="x" * (4 << 20)).block


ABSENT = object()
ANY_VALUE = st.sampled_from([ABSENT, None, True, False, 0, 1.5, "", "Stop", "plan", [], [1], [{"type": 1}], {}])
FIELDS = sorted({*stop_payload("/"), *prompt_payload("/")})


@pytest.mark.parametrize(("handler", "valid"), [("stop", stop_payload("/")), ("turn-start", prompt_payload("/"))])
@given(changes=st.dictionaries(st.sampled_from(FIELDS), ANY_VALUE, max_size=2))
def test_the_light_reader_and_the_schema_agree(handler, valid, changes):
    payload = {key: value for key, value in (valid | changes).items() if value is not ABSENT}
    try:
        accepted = bool(load_host("claude").read_event(handler, payload))
    except InvalidPayload:
        accepted = False
    assert accepted == (schema_problem(f"claude-{handler}", payload) is None)
