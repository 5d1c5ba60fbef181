import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

from oracle_hook.commands.shell import parse, simple_words, split_at, words_of

TEXTS = st.text("ab \t\n'\"\\$`#~;&|<>()=é\u00a0", max_size=12)


@given(TEXTS)
def test_a_simple_command_has_the_words_that_shlex_finds(text):
    if words := simple_words(text):
        assert words in (shlex.split(text.strip()), ["env", *shlex.split(text.strip())])


@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_quoted_words_come_back_whole(words):
    assert words_of(shlex.join(words)) == words
    assert len(split_at(shlex.join(words), "&&", ";", "|", "\n")) == 1


@pytest.mark.parametrize("text", ["a; b", "a $B", 'a "$B"', "a `b`", "a > b", "a 'b", "a # b", r"a \'; b; \'", "a\nb"])
def test_shell_syntax_makes_a_command_not_simple(text):
    assert simple_words(text) is None


def test_operators_in_quotes_redirections_and_comments_do_not_split():
    assert split_at("a 'x && y' > \"b && c\" && d 2>&1 # e && f", "&&", "&") == [
        "a 'x && y' > \"b && c\"",
        "d 2>&1 # e && f",
    ]


@given(TEXTS)
def test_any_text_parses(text):
    assert all(command.words for command in parse(text))


@pytest.mark.parametrize(
    ("text", "programs"),
    [
        ("[[ a == b || mypy == c ]] && run", ["[[", "run"]),
        ("if ! [[ ( a && b ) ||\n c =~ ^(d|e)$ ]]; then run; fi", ["[[", "run"]),
        ("echo [[ && run || echo ]]", ["echo", "run", "echo"]),
        ("[[ a\nrun || other", ["[[", "run", "other"]),
        ("eval 'mvn verify'; eval run a", ["mvn", "run"]),
        ("eval 'cd a && run'; eval \"$(agent)\"", ["sh", "eval"]),
    ],
)
def test_what_starts_a_program(text, programs):
    assert [command.words[0] for command in parse(text)] == programs


def test_a_condition_is_not_split():
    assert split_at("[[ a && b ]] && run", "&&") == ["[[ a && b ]]", "run"]
