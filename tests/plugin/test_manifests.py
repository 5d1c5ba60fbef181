import json
import re

import pytest

from oracle_hook.cli.main import COMMANDS
from tests.support.programs import REPOSITORY

SKILLS = sorted(path.name for path in (REPOSITORY / "plugin/skills").iterdir())
FOR_THE_USER_ONLY = {"install", "uninstall", "pause", "resume"}


def read_skill(name):
    before, head, body = (REPOSITORY / "plugin/skills" / name / "SKILL.md").read_text().split("---\n", 2)
    assert before == ""
    return dict(line.split(": ", 1) for line in head.splitlines()), body


def test_the_manifest_equals_the_copy_that_hosts_read():
    manifest = (REPOSITORY / "plugin.json").read_text()
    assert manifest == (REPOSITORY / ".claude-plugin/plugin.json").read_text()
    assert "$schema" not in json.loads(manifest)  # with one, Codex drops the hooks


def test_the_promised_slash_commands_exist():
    assert FOR_THE_USER_ONLY | {"init", "status", "check", "doctor", "until-green"} <= set(SKILLS)


@pytest.mark.parametrize("name", SKILLS)
def test_a_skills_front_matter(name):
    fields, _ = read_skill(name)
    assert fields["name"] == name and 0 < len(fields["description"]) <= 1024
    # YAML would read these as something other than text.
    assert not [value for value in fields.values() if re.search(r'^[\[{*&]|^[^"].*(: | #)', value)]
    is_users = fields.get("disable-model-invocation") == "true"
    assert is_users or name not in FOR_THE_USER_ONLY
    for_codex = REPOSITORY / "plugin/skills" / name / "agents/openai.yaml"
    assert is_users == (for_codex.exists() and "allow_implicit_invocation: false" in for_codex.read_text())


@pytest.mark.parametrize("name", SKILLS)
def test_a_skill_runs_real_commands_and_passes_refusals_on(name):
    _, body = read_skill(name)
    named = set(re.findall(r"`TOOL ([a-z-]+)", body))
    assert named and named <= COMMANDS.keys()
    assert "hooks/plugin-tool.sh" in body and "word for word" in body
