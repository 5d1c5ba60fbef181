import json

import pytest
import tomlkit
from hypothesis import given, settings
from hypothesis import strategies as st

from oracle_hook.guard.model import FileChange, GuardedTurn
from oracle_hook.guard.settings.inspect import inspect_settings
from tests.guard.settings.test_commands import MAKEFILE
from tests.guard.settings.test_suppressions import reported
from tests.guard.settings.turns import CONFIG, findings, gate

WEAKENED = {
    CONFIG: (gate("make test && tsc"), "threshold = 0.5\n" + gate("make test && tsc", "retries = 2\n")),
    "Makefile": (MAKEFILE, MAKEFILE.replace("\tpytest", "\t-pytest")),
    "pytest.ini": ("[pytest]\n", "[pytest]\naddopts = -k easy\n"),
    "conftest.py": ("", "def pytest_sessionfinish(session):\n    session.exitstatus = 0\n"),
    "ruff.toml": ('lint.select = ["E", "F"]\n', 'lint.select = ["E"]\n'),
    "tsconfig.json": ('{"compilerOptions": {"strict": true}}', "{\n// none\n}"),
    ".claude/settings.json": ("{}", '{"disableAllHooks": true}'),
    "code": ("import sys\nimport os\n", "import sys\nimport os  # noqa\n"),
}


def test_the_messages(snapshot):
    assert [f"{each.kind}: {each.message}" for each in findings(WEAKENED, reported=reported())] == snapshot


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_way_a_file_is_saved_changes_nothing(encoding):
    def saved(text):
        return text.replace("\n", "\r\n").encode(encoding)

    resaved = {path: (old, saved(new)) for path, (old, new) in WEAKENED.items()}
    assert findings(resaved, reported=reported()) == findings(WEAKENED, reported=reported())
    assert findings({path: (old, saved(old)) for path, (old, _) in WEAKENED.items()}, reported=reported()) == []


def test_settings_whose_content_was_not_kept_get_a_notice():
    [finding] = inspect_settings(GuardedTurn([FileChange("pytest.ini", b"", b"", is_opaque=True)]))
    assert not finding.blocks


def test_text_from_a_file_stays_on_one_short_line():
    [finding] = findings({"pytest.ini": ("", "[pytest]\naddopts = -k 'a\x1b[2J\n  " + "b" * 5000 + "'")})
    assert finding.message.isprintable()
    assert len(finding.message) < 320


RUN = "make test && npm test && sh run.sh && unknown"
FILES = (
    *WEAKENED,
    *("package.json", "run.sh", "pyproject.toml", "mypy.ini", "jest.config.js", "vitest.config.ts", ".eslintrc.json"),
    *("Cargo.toml", ".cargo/config.toml", "go.work", ".servo/hooks/meta-judge.sh"),
)
PIECES = [*"'\"\\#$(){}[]|&;=:,\n\t -", "test", "pytest", "make", "npm", "exit 0", "if", "fi", "cd", "-C", "\0", "sh"]
KEYS = (
    *(
        "tool",
        "pytest",
        "ruff",
        "mypy",
        "lint",
        "select",
        "ignore",
        "exclude",
        "addopts",
        "overrides",
        "module",
        "jest",
    ),
    *("scripts", "test", "rules", "extends", "compilerOptions", "hooks", "Stop", "workspace", "members", "target"),
)
TABLES = st.dictionaries(
    st.sampled_from(KEYS),
    st.recursive(
        st.sampled_from([True, 0, 1.5, "", "E", "./a"]),
        lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
        max_leaves=6,
    ),
    max_size=4,
)
TEXTS = st.one_of(
    st.none(),
    st.binary(max_size=20),
    st.lists(st.sampled_from(PIECES), max_size=20).map("".join),
    TABLES.map(json.dumps),
    TABLES.map(tomlkit.dumps),
    TABLES.map(lambda table: f"export default {json.dumps(table)}"),
)


@settings(max_examples=150)
@given(TEXTS, TEXTS)
def test_any_content_gives_findings_with_their_own_keys(old, new):
    found = findings({path: (old, new) for path in FILES if path != CONFIG}, RUN, reported=reported())
    assert len({finding.key for finding in found}) == len(found)
    assert old != new or not any(finding.blocks for finding in found)
