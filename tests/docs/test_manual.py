"""Holds the manual to the product."""

import argparse
import json
import re
from pathlib import Path

import pytest

from oracle_hook.assets import PACKAGE, asset
from oracle_hook.cli.main import COMMANDS, build_parser
from oracle_hook.config.load import load_config
from tests.support.programs import REPOSITORY

PAGES = [REPOSITORY / "README.md", *REPOSITORY.glob("docs/*.md"), *REPOSITORY.glob("adr/*.md")]
MANUAL = "\n".join(page.read_text() for page in PAGES)
SOURCE = "\n".join(path.read_text() for path in PACKAGE.rglob("*.py"))


def page(name):
    return (REPOSITORY / "docs" / name).read_text()


def missing(words, text):
    assert words
    return sorted({word for word in words if not re.search(rf"(?<![\w-]){re.escape(word)}(?![\w-])", text)})


def words_of(parser):
    """Its flags and sub-commands, but for the hidden ones."""
    for action in parser._actions:
        if isinstance(action, argparse._SubParsersAction):
            for name in (each.dest for each in action._choices_actions):
                yield name
                yield from words_of(action.choices[name])
        elif action.help != argparse.SUPPRESS and not isinstance(action, argparse._HelpAction):
            yield from action.option_strings


def keys_of(schema):
    for name, inner in schema.get("properties", {}).items():
        if isinstance(inner, dict) and not inner.get("readOnly"):
            yield name
            yield from keys_of(inner)
    for part in ("items", "then", "else"):
        yield from keys_of(schema.get(part, {})) if part in schema else ()


def parser_of(command):
    [commands] = [each for each in build_parser([command])._actions if isinstance(each, argparse._SubParsersAction)]
    return commands.choices[command]


@pytest.mark.parametrize("command", COMMANDS)
def test_each_command_and_flag_is_on_its_page(command):
    [row] = [line for line in page("commands.md").splitlines() if f"`{command}`" in line.partition(" | ")[0]]
    text = row + "".join(map(page, re.findall(r"\]\(([\w-]+\.md)\)", row)))
    assert missing([command, *words_of(parser_of(command))], text) == []


def test_each_flag_in_the_manual_exists():
    known = {"--help", *(word for command in COMMANDS for word in words_of(parser_of(command)))}
    calls = re.findall(r"oracle-hook (?!stop|turn-start)[a-z][^`\n#|&]*", re.sub(r"'[^'\n]*'", "", MANUAL))
    assert {flag for call in calls for flag in re.findall(r"(?<= )--[a-z-]+", call)} - known == set()


@pytest.mark.parametrize(
    ("schema", "pages"),
    [
        ("config", "config.md"),
        ("recipe", "isolation.md"),
        ("workflow-definition", "workflow.md"),
        ("loop-definition", "saved-loops.md isolation.md"),
        ("loop-settings", "saved-loops.md"),
    ],
)
def test_each_key_is_on_its_page(schema, pages):
    keys = list(keys_of(json.loads(asset(f"schemas/{schema}.schema.json").read_text())))
    assert missing(keys, "".join(map(page, pages.split()))) == []


def test_each_reason_code_is_in_the_manual():
    assert missing(re.findall(r'\b(?:Refusal|NotQualified|Ending)\(\s*"([a-z_]+)"', SOURCE), MANUAL) == []


def test_each_link_leads_somewhere():
    for each in PAGES:
        for target, _, anchor in (
            link.partition("#") for link in re.findall(r"\]\((?!http)([^)]+)\)", each.read_text())
        ):
            path = each.parent / target if target else each
            assert path.exists(), (each.name, target)
            headings = re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor else [""]
            assert anchor in [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings], (
                each.name,
                anchor,
            )


def test_the_readme_names_every_page():
    readme = (REPOSITORY / "README.md").read_text()
    assert missing([f"docs/{each.name}" for each in REPOSITORY.glob("docs/*.md")], readme) == []


def test_our_own_config_loads():
    assert [check.name for check in load_config(Path(REPOSITORY)).checks] == ["tests", "lint", "types", "layers"]
