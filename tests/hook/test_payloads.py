"""Row 1: what is not a Stop payload gets exit 1 and one line, and never a block."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.hosts import HOST_NAMES, load_host
from oracle_hook.hosts.base import InvalidPayload
from oracle_hook.hosts.rules import load_rules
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
VALUES = [ABSENT, None, True, False, 0, 1.5, "", "Stop", "plan", [], [1], [{"type": 1}], {}]
OTHER_HOSTS_FIELDS = ("turn_id", "timestamp", "prompt_response", "sessionId", "transcriptPath")
FIELDS = sorted({*stop_payload("/"), *prompt_payload("/"), *OTHER_HOSTS_FIELDS})


def is_read(host, handler, payload):
    try:
        return bool(load_host(host).read_event(handler, payload))
    except InvalidPayload:
        return False


def valid_payload(host, handler):
    payload = stop_payload("/") if handler == "stop" else prompt_payload("/")
    sample = load_rules(load_host(host)).sample_payload(handler, "session-1", "/")
    return payload | {"hook_event_name": ABSENT} | sample


def assert_they_agree(host, handler, changes):
    payload = {key: value for key, value in (valid_payload(host, handler) | changes).items() if value is not ABSENT}
    accepted = is_read(host, handler, payload)
    assert accepted == (schema_problem(f"{host}-{handler}", payload) is None), changes
    return accepted


@pytest.mark.parametrize("host", HOST_NAMES)
@pytest.mark.parametrize("handler", ["stop", "turn-start"])
def test_the_light_reader_and_the_schema_agree(host, handler):
    assert assert_they_agree(host, handler, {})
    answers = {assert_they_agree(host, handler, {field: value}) for field in FIELDS for value in VALUES}
    assert answers == {True, False}


@pytest.mark.parametrize("handler", ["stop", "turn-start"])
@given(st.sampled_from(HOST_NAMES), st.dictionaries(st.sampled_from(FIELDS), st.sampled_from(VALUES), max_size=3))
def test_they_agree_on_several_changes_at_once(handler, host, changes):
    assert_they_agree(host, handler, changes)
