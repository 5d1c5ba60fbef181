"""What every linter in the registry must do. A new one needs a row in EXAMPLES."""

import re
from typing import NamedTuple

import pytest

from oracle_hook.evidence.model import Where
from oracle_hook.folder import Folder
from oracle_hook.linters import LINTERS, all_suppressions, linter_tools
from oracle_hook.results import Failure
from tests.guard.settings.turns import BLOCK, CONFIG, NOTHING, findings, gate, verdict


class Example(NamedTuple):
    output: str  # a finding on line 1 of `file`; ROOT stands for the project
    file: str
    silenced: str  # the line `x = 1` with a comment that silences the finding
    settings: tuple[str, str, str]  # a file, as it is strict and as it is weaker


EXAMPLES = {
    "ruff": Example(
        "a.py:1:1: F821 Undefined name `x`",
        "a.py",
        "x = 1  # noqa: F821",
        ("ruff.toml", "[lint]\n", '[lint]\nignore = ["F821"]\n'),
    ),
    "mypy": Example(
        "a.py:1: error: Wrong  [assignment]",
        "a.py",
        "x = 1  # type: ignore",
        ("mypy.ini", "[mypy]\nstrict = true\n", "[mypy]\n"),
    ),
    "eslint": Example(
        "ROOT/a.js\n  1:1  error  Not defined  no-undef",
        "a.js",
        "x = 1 // eslint-disable-line",
        (".eslintrc.json", '{"rules": {"no-undef": "error"}}', '{"rules": {"no-undef": "off"}}'),
    ),
    "tsc": Example(
        "a.ts(1,1): error TS2304: Cannot find name 'x'.",
        "a.ts",
        "// @ts-ignore\nx = 1",
        ("tsconfig.json", '{"compilerOptions": {"strict": true}}', "{}"),
    ),
}
every_linter = pytest.mark.parametrize("linter", LINTERS, ids=lambda linter: linter.name)


def read(linter, root, output) -> list[Failure]:
    reader = linter.reader(Where(root, root))
    for line in output.replace("ROOT", str(root)).split("\n"):
        reader.read_line(line)
    evidence = reader.finish()
    return evidence.failures if evidence else []


def test_names_are_unique():
    names = [name for tool in linter_tools() for name in (tool.name, *tool.aliases)]
    assert len(names) == len(set(names))
    assert sorted(linter.name for linter in LINTERS) == sorted(EXAMPLES)


def test_no_suppression_matches_plain_code():
    assert not [kind for kind in all_suppressions() if re.search(kind.pattern, "x = 1  # one // two")]


@every_linter
def test_it_alone_reads_its_output(linter, tmp_path):
    example = EXAMPLES[linter.name]
    assert any(word in example.output for word in linter.wake_words)
    [failure] = read(linter, tmp_path, example.output)
    assert (failure.kind, failure.file, failure.line) == ("finding", example.file, 1)
    assert [other for other in LINTERS if other.wake_words and read(other, tmp_path, example.output)] == [linter]


@every_linter
def test_its_comment_may_not_hide_a_reported_finding(linter, tmp_path):
    example = EXAMPLES[linter.name]
    change = {example.file: ("x = 1\n", example.silenced + "\n")}
    assert verdict(change, reported=read(linter, tmp_path, example.output)) == BLOCK
    assert verdict(change) == NOTHING


@every_linter
def test_weaker_settings_block_and_stricter_ones_do_not(linter):
    path, strict, weak = EXAMPLES[linter.name].settings
    [finding] = findings({path: (strict, weak)}, linter.name)
    assert (finding.kind, finding.blocks) == ("linter_weakened", True)
    assert verdict({path: (weak, strict)}, linter.name) == NOTHING


@every_linter
def test_a_folder_without_its_settings_gets_no_check(linter, tmp_path):
    assert linter.check_arguments(Folder(tmp_path), []) is None


@pytest.mark.parametrize("tool", linter_tools(), ids=lambda tool: tool.name)
def test_each_option_that_narrows_or_tightens_is_guarded(tool):
    plain = f"npx {tool.name}"
    assert verdict({CONFIG: (gate(plain), gate(tool.name))}) == NOTHING
    for option in tool.narrows.replace("=", "=x").split():
        assert verdict({CONFIG: (gate(plain), gate(f"{plain} {option}"))}) == BLOCK, option
    for option in tool.tightens.replace("=", "=x").split():
        assert verdict({CONFIG: (gate(f"{plain} {option}"), gate(plain))}) == BLOCK, option
