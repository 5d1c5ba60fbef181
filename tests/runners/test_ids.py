"""The one parser of test ids."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.results import TestId

PARAMETERS = ["a > b", "a::b", "a #2", "a/b", "1.5", "m.TestX/y", "a[0] > b", "f(x) > 1", "]", "(", "", "a.js > b"]


def parts(text, notation=None):
    test = TestId.parse(text, notation)
    return test.file, test.suites, test.name, test.case


@pytest.mark.parametrize("repeat", ["", " #2"])
@pytest.mark.parametrize("parameter", PARAMETERS)
def test_a_parameter_may_hold_any_separator(parameter, repeat):
    case = f"[{parameter}]"
    assert parts(f"t/test_a.py::A::test_compare{case}{repeat}") == ("t/test_a.py", ("A",), "test_compare", case)
    assert parts(f"t.test_a.test_compare{case}{repeat}") == ("", ("t", "test_a"), "test_compare", case)


@pytest.mark.parametrize("title", ["A::b", "adds [1, 2]", "opens [", "reads a/b.c", "is #2 (of 3)", "m.TestX/y"])
def test_a_title_is_kept_whole(title):
    assert parts(f"a.test.js > cart > {title}") == ("a.test.js", ("cart",), title, "")


@pytest.mark.parametrize("subtest", ["a", "a/b", "std::vec", "a[0]", "1.5", "x.TestY", "a_>_b", "a#01"])
def test_a_subtest_belongs_to_its_parent(subtest):
    assert parts(f"example.com/m.TestX/{subtest}") == ("example.com/m", (), "TestX", f"/{subtest}")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("app/[id]/(shop)/a.test.js > renders", ("app/[id]/(shop)/a.test.js", (), "renders", "")),
        ("t/[id]/test_a.py::test_x[1]", ("t/[id]/test_a.py", (), "test_x", "[1]")),
        ("My.Tests/test_a.py::test_x", ("My.Tests/test_a.py", (), "test_x", "")),
        ("src/lib.rs::tests::adds", ("src/lib.rs", ("tests",), "adds", "")),
        ("src/lib.rs::Cart::add (doc)", ("src/lib.rs", ("Cart",), "add", " (doc)")),
        ("calc.py::calc.divide", ("calc.py", ("calc",), "divide", "")),
        ("test_a.TestCart.test_x", ("", ("test_a", "TestCart"), "test_x", "")),
        ("shop.CartTest.adds(int)[1]", ("", ("shop", "CartTest"), "adds", "(int)[1]")),
        ("cart > total #3", ("cart", (), "total", "")),
        ("total", ("", (), "total", "")),
    ],
)
def test_the_shape_decides_the_notation(text, expected):
    assert parts(text) == expected


@pytest.mark.parametrize("notation", ["::", " > "])
def test_a_runners_own_notation_tells_a_whole_file(notation):
    assert parts("tests/a.b.py", notation) == ("tests/a.b.py", (), "", "")


@given(
    st.lists(st.sampled_from(["a", ".TestX", "::", " > ", "/", ".", "[", "]", " (", ")", "\n"])).map("".join),
    st.sampled_from([None, "::", " > ", "/", "."]),
)
def test_no_text_is_lost(text, notation):
    assert str(TestId.parse(text, notation)) == text
