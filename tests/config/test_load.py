import json

import pytest
import tomlkit

from oracle_hook.assets import asset
from oracle_hook.config.load import MAX_CONFIG_BYTES, load_config, parse_config
from oracle_hook.config.rules import TABLE_RULES, TOP_RULES
from oracle_hook.errors import Refusal
from oracle_hook.validation import schema_problem

CLEAN = 'schema_version = 1\n\n[[check]]\nname = "café"\nrun = """\necho one\necho two"""\n'
ONE = '[[check]]\nname = "a"\nrun = "x"\n'
MISTAKES = [
    "treshold = 1\n" + ONE,
    ONE + '\n[[check]]\nname = "b"\ncommand = "x"\n',
    ONE + "threshold = 0.5\n",
    ONE + '[hook]\nmode = "blok"\n',
    ONE + "[hook]\nmax_blocks = 9\n",
    ONE + '[hook]\ntimeout = "60"\n',
    ONE + "[hooks]\nmax_blocks = 2\n",
    ONE + 'cwd = "../other"\n',
    ONE + 'paths = "src/**"\n',
    ONE + "env = { CI = 1 }\n",
    ONE + "weight = 0,5\n",
    ONE + "weight = nan\n",
    ONE + "zzz = 1\n",
    ONE + 'run = "again"\n',
    ONE + ONE,
    "schema_version = 2\n" + ONE,
    '[check]\nname = "a"\nrun = "x"\n',
    '[[check]]\nname = "a"\n',
    '[[check]]\nname = “a”\nrun = "x"\n',
    '[[check]]\nname = "a"\nrun = pytest\n',
    '[[check]]\nname = "a"\nrun = "C:\\tools\\x"\n',
    "",
]


def refusal_for(data):
    with pytest.raises(Refusal) as raised:
        parse_config(data)
    assert raised.value.reason == "config_invalid"
    return raised.value.message


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it_reads_like_a_clean_one(encoding, newline):
    config = parse_config(CLEAN.replace("\n", newline).encode(encoding))
    assert [(check.name, check.run) for check in config.checks] == [("café", "echo one\necho two")]


def test_mistakes_get_their_key_line_and_remedy(snapshot):
    said = [refusal_for(text.encode()) for text in MISTAKES]
    said += [refusal_for(CLEAN.encode("cp1252")), refusal_for(ONE.encode("utf-16-le"))]
    assert "\n".join(said) == snapshot


def test_an_oversized_file_is_refused(project):
    project.write(".servo/oracle.toml", ONE + "#" * MAX_CONFIG_BYTES)
    with pytest.raises(Refusal, match="limit of 1 MiB"):
        load_config(project.root)


VALUES = [0, 1, 8, 9, 11, 101, -1, 0.5, 1.5, 86401, True, "", " ", "x", "/x", "a/../b", "block", "off", "ignore"]
VALUES += ["context", [], ["x"], [""], ["x", ""], [1], {}, {"A": "1"}, {"A": 1}]


def test_the_published_schema_and_the_rules_agree():
    properties = json.loads(asset("schemas/config.schema.json").read_text())["properties"]
    assert properties.keys() == TOP_RULES.keys()
    for table, rules in {"": TOP_RULES, **TABLE_RULES}.items():
        if table:
            assert properties[table].get("items", properties[table])["properties"].keys() == rules.keys()
        for key in rules:
            for value in VALUES:
                checks = [{"name": "a", "run": "x"}, {"name": "b", "run": "x"}]
                document = {"check": checks, "hook": {}, "loop": {}}
                checks[1]["name"] = "x" if key == "needs" else "b"  # a schema cannot tell that a name exists
                {"": document, "check": document["check"][0]}.get(table, document.get(table))[key] = value
                try:
                    accepted = bool(parse_config(tomlkit.dumps(document).encode()))
                except Refusal:
                    accepted = False
                assert accepted == (schema_problem("config", document) is None), (table, key, value)
