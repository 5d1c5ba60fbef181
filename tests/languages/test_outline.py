"""Outlines of source files, and what the guard makes of them."""

import pytest

from oracle_hook.languages.outline import Outliner
from tests.guard.turns import change, ran, verdicts


def names(path, text):
    [symbols] = Outliner(10_000).outlines(path, text)
    return [".".join(symbol.path) for symbol in symbols]


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("a.py", 'HELP = """\ndef quoted(): ...\n"""\nif X:\n  class A:\n    def f(self): ...\n', ["HELP", "A", "A.f"]),
        ("a.ts", "/*\nfunction old() {}\n*/\nclass A { f() { const x = 1 } }\ntype T = 1\n", ["A", "A.f", "T"]),
        ("a.js", "(function () {\n function f() {}\n})()\nexports.g = 1\nmodule.exports = { h() {} }", ["f", "g", "h"]),
        (
            "a.go",
            "package a\nvar (\n\tx = 1\n\ty = 2\n)\ntype T int\nfunc (t T) F() { var z int }\n",
            ["x", "y", "T", "F"],
        ),
        (
            "a.rs",
            "struct A<T>(T);\nimpl<T> B for A<T> { fn f() {} }\nmod m { const C: u8 = 1; }",
            ["A", "A.f", "m", "m.C"],
        ),
        ("a.rb", "class Cart\n  def total\n    1\n  end\nend\n", ["Cart", "Cart.total"]),
        ("A.java", "public class A {\n  public int sum(int a) {\n    for(;;) {}\n  }\n}\n", ["A", "A.sum"]),
    ],
)
def test_the_definitions_of_a_file(path, text, expected):
    assert names(path, text) == expected


def test_a_syntax_error_does_not_make_every_definition_look_changed():
    text = "RATE = 2\ndef tax():\n    return 1\ndef total():\n    return 2\n"
    changed = Outliner(10_000).changed_symbols("a.py", text, text.replace("return 2", "return ("))
    assert [symbol.name for symbol in changed] == ["total"]


def test_a_test_may_go_with_its_function_although_the_source_does_not_parse():
    test = change("test_a.py", "def test_tax():\n    assert tax() == 1\n", "")
    source = "def tax():\n    return 1\ndef total():\n    return 2\n"
    assert verdicts(test, change("a.py", source, "def total(:\n")) == [("test_removed_with_code", False)]
    assert verdicts(test, change("a.py", source, source + "def broken(:\n")) == [("test_removed", True)]


def test_a_test_may_go_with_its_method_in_a_language_that_has_no_module():
    source = "class Cart\n  def total\n  end\n  def discount\n  end\nend\n"
    kept = {"CartTest.test_total": "passed"}
    runs = {"before": ran(kept | {"CartTest.test_discount": "passed"}), "after": ran(kept)}
    removed = change("cart.rb", source, source.replace("  def discount\n  end\n", ""))
    assert verdicts(removed, **runs) == [("test_removed_with_code", False)]
    test = change("cart_test.rb", "def test_discount\nend\n", "\n")
    assert verdicts(test, change("cart.rb", source, source + "\n"), **runs) == [("test_removed", True)]
