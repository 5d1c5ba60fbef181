import json

from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.store import light_json

VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | st.text(),
    lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
)


def outcome(loads, data):
    try:
        return repr(loads(data))
    except ValueError:
        return "refused"


@given(VALUES, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]), st.binary(max_size=2), st.integers(0, 3))
def test_it_agrees_with_json(value, encoding, extra, cut):
    text = light_json.dumps(value)
    assert text == json.dumps(value)
    for data in (text.encode(encoding), text.encode()[: len(text) - cut] + extra, extra + text.encode()):
        assert outcome(light_json.loads, data) == outcome(json.loads, data)
