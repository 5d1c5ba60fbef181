"""Gemini CLI allows comments in its settings, so an edit keeps them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.hosts import load_host
from oracle_hook.install.entries import Origin, origin_of, script_entries, script_filter, with_entries, without_entries
from oracle_hook.json_text import blank_comments
from tests.install.helpers import succeeded
from tests.support.project import assert_refused

GEMINI = load_host("gemini")
FILTER, ENTRIES = script_filter(GEMINI), script_entries(GEMINI, 60)
SETTINGS = ".gemini/settings.json"
COMMENTED = [
    '// Top.\n{\n  // Why.\n  "url": "http://a/*b*/" // Beside.\n  // "old": 1\n}\n/* End. */',
    '{\r\n  /* Nothing\r\n     "yet" */\r\n}',
    '{\n  "hooks": {\n    "AfterAgent": [ // None.\n    ]\n  } /* Two\n  lines. */\n}\n',
    '{"a": 1 /* One line. */}',
    '{\n  "hooks": {\n    "BeforeTool": [] // Both our events follow this.\n  }\n}\n',
]


@pytest.mark.parametrize("text", COMMENTED)
def test_a_round_trip_keeps_the_bytes(cli, project, text):
    path = project.write(SETTINGS, text.encode())
    succeeded(cli("install", "--host", "gemini"))
    assert "oracle-hook: installed" in cli("status", "--host", "gemini").stdout
    succeeded(cli("uninstall", "--host", "gemini"))
    assert path.read_bytes() == text.encode()


def test_a_comment_stays_beside_its_item():
    assert b'*b*/", // Beside.\n  "hooks"' in with_entries(COMMENTED[0].encode(), FILTER, ENTRIES)


@given(data=st.data(), original=st.sampled_from([b"{}", b'{\n  "a": 1\n}', b'{"hooks": {"AfterAgent": [{}]}}']))
def test_no_comment_is_lost_wherever_it_was_added(data, original):
    installed = json.loads(with_entries(original, FILTER, ENTRIES))
    lines = json.dumps(installed, indent=2).split("\n")
    places = data.draw(st.sets(st.integers(0, len(lines) - 1), min_size=1, max_size=6))
    for place in places:
        lines[place] += data.draw(st.sampled_from([" // <{}>", " /* <{}> */", "\n// <{}>"])).format(place)
    origin = data.draw(st.sampled_from([Origin(), origin_of(original, FILTER)]))
    left = without_entries("\n".join(lines).encode(), FILTER, origin).decode()
    assert all(f"<{place}>" in left for place in places)
    assert json.loads(blank_comments(left)) == json.loads(original)


@pytest.mark.parametrize(("host", "text"), [("gemini", "{} /* open"), ("gemini", "{} # no"), ("codex", "{} // no")])
def test_other_comments_are_refused(cli, project, host, text):
    project.write(load_host(host).settings_files["project"], text)
    assert "line 1, column 4" in assert_refused(cli("install", "--host", host), "settings_malformed")
