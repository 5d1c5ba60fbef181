import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.evidence.excerpt import OutputEnd, excerpt
from tests.support.programs import system_program

NOISE = "".join(f"compiling module {number}\n" for number in range(5000))


def summary(output, chunk_size=4096):
    end = OutputEnd()
    data = output.encode() if isinstance(output, str) else output
    for start in range(0, len(data), chunk_size):
        end.write(data[start : start + chunk_size])
    return end.summary


def test_short_output_is_kept_whole():
    assert summary("one\n\nerror: two\n======\nthree") == "one\nerror: two\nthree"


@pytest.mark.parametrize("chunk_size", [61, 4096, 1 << 20])
def test_early_errors_come_before_the_end(chunk_size):
    harmless = "0 errors\ncc -Werror error.c\ntest fails_early ... ok\nb.c:1:1: warning: unused\nfailures: 0\n"
    output = f"{harmless}{NOISE}\x1b[1;31merror\x1b[0m: no such type\n --> src/a.zig:3:1\n{NOISE}make: stopped"
    found = summary(output, chunk_size)
    assert found.startswith("error: no such type\n --> src/a.zig:3:1\n…\ncompiling")
    assert found.endswith("module 4999\nmake: stopped")
    assert 1100 < len(found) <= 1200


def test_repeats_do_not_crowd_out_a_later_error():
    assert summary("ERROR retrying\n" * 300 + "KeyError: 'a'\n" + NOISE).startswith("ERROR retrying\nKeyError: 'a'\n…")


@pytest.mark.slow
def test_real_compiler_in_a_long_build(tmp_path):
    (tmp_path / "a.c").write_text("int main(void) {\n  return missing;\n}\n")
    output = subprocess.run([system_program("cc"), "-c", "a.c"], cwd=tmp_path, capture_output=True, text=True).stderr
    assert "a.c:2:10: error:" in summary(NOISE + output + NOISE)


@given(
    st.lists(st.binary(max_size=30) | st.sampled_from([b"error: ", b"a.c:1", b"\n", b"\r", b"x" * 300, b"y\n" * 400]))
)
def test_summary_is_short_and_plain(pieces):
    found = summary(b"".join(pieces), 97)
    assert len(found) <= 1200
    assert not any(char < " " for char in found.replace("\n", ""))


def test_excerpt_is_the_last_lines_that_fit():
    assert excerpt("one\n....F [100%]\ntwo\nthree", limit=10) == "two\nthree"
