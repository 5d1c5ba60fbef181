import subprocess

from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.install.changes import PlannedChange

# Few different lines, as in JSON, so that a change could sit in several places.
TEXT = st.lists(st.sampled_from([b"{\n", b"}\n", b"}\n", b"a\r\n", b"b"]), max_size=20).map(b"".join)


@given(TEXT, TEXT, TEXT, TEXT)
def test_git_applies_the_diff_of_any_change(tmp_path_factory, start, removed, added, end):
    path = tmp_path_factory.mktemp("diff") / "file"
    old, new = start * 2 + removed + end * 2, start * 2 + added + b"{\n" + end * 2
    path.write_bytes(old)
    if old != new:
        diff = PlannedChange(path, old, new).diff(path.parent)
        subprocess.run(["git", "apply", "--whitespace=nowarn"], input=diff, cwd=path.parent, check=True)
    assert path.read_bytes() == new
