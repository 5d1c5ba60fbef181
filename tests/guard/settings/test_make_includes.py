"""A recipe counts the same wherever make finds it."""

import pytest

from tests.guard.settings.turns import BLOCK, NOTHING, NOTICE, findings, verdict
from tests.support.host import HostSession

RULE = "test:\n\tpytest\n"
IGNORED = RULE.replace("pytest", "pytest || true")
USES = "include rules.mk\ntest:\n\t"

# The Makefile, and rules.mk before and after it is weakened.
WEAKENED = {
    "include": ("include rules.mk\n", RULE, IGNORED),
    "-include": ("-include absent.mk rules.mk\n", RULE, IGNORED),
    "sinclude": ("sinclude rules.mk\n", RULE, IGNORED),
    "named by a variable": ("NAME := rules\ninclude ${NAME}.mk\n", RULE, IGNORED),
    "named by a wildcard": ("include $(wildcard *.mk)\n", RULE, IGNORED),
    "in CURDIR": ("include $(CURDIR)/rules.mk\n", RULE, IGNORED),
    "in a computed folder": ("TOP := $(shell pwd)\ninclude $(TOP)/rules.mk\n", RULE, IGNORED),
    "beside the Makefile": ("HERE := $(dir $(lastword $(MAKEFILE_LIST)))\ninclude $(HERE)rules.mk\n", RULE, IGNORED),
    "SHELL": (USES + "pytest\n", "SHELL = /usr/bin/env bash\n", "SHELL = /bin/true\n"),
    "a target's SHELL": (USES + "pytest\n", "test: SHELL := bash\n", "test: SHELL := true\n"),
    ".SHELLFLAGS": (USES + "pytest\n", ".SHELLFLAGS = -eu -o pipefail -c\n", ".SHELLFLAGS = -nc\n"),
    "included by an included file": ("include outer.mk\n", RULE, IGNORED),
    "replaces the recipe": (RULE + "include rules.mk\n", "", "test:\n\ttrue\n"),
    "a variable": (USES + "pytest $(FLAGS)\n", "FLAGS = -q\n", "FLAGS = -q -k fast\n"),
    "an exported variable": (USES + "pytest\n", "", "export PYTEST_ADDOPTS := --co\n"),
    ".IGNORE": (USES + "pytest\n", "", ".IGNORE: test\n"),
    "define": (USES + "$(all)\n", "define all\nmypy\npytest\nendef\n", "define all\nmypy\n-pytest\nendef\n"),
    "call": (USES + "$(call run,pytest)\n", "define run\n$(1)\nendef\n", "define run\n$(1) || true\nendef\n"),
    "eval": ("include rules.mk\n$(eval $(rule))\n", f"define rule\n{RULE}endef\n", f"define rule\n{IGNORED}endef\n"),
    "a pattern": ("include rules.mk\n", RULE.replace("test:", "te%:"), IGNORED.replace("test:", "te%:")),
    "a target's variable": (USES + "pytest $(FLAGS)\n", "", "test: FLAGS = -k fast\n"),
    "a false condition": ("include rules.mk\n", RULE + "\tmypy\n", "test:\nifeq (a,b)\n\tpytest\nendif\n\tmypy\n"),
    "an open condition": (USES + "pytest $(FLAGS)\n", "", "ifdef HOME\nFLAGS = -k fast\nendif\n"),
    "a sub-make": ("test:\n\t$(MAKE) -f rules.mk test\n", RULE, IGNORED),
    "a sub-make's include": ("test:\n\t$(MAKE) --directory=sub\n", RULE, IGNORED),
}
OTHERS = {"outer.mk": "include Makefile rules.mk\n", "sub/Makefile": "include ../rules.mk\n"}


@pytest.mark.parametrize(("makefile", "old", "new"), WEAKENED.values(), ids=WEAKENED)
def test_a_weakening_blocks_and_names_the_file_that_changed(makefile, old, new):
    unchanged = OTHERS | {"Makefile": makefile}
    [finding] = findings({"rules.mk": (old, new)}, "make test", unchanged)
    assert (finding.subject, finding.blocks) == ("rules.mk pytest", True)
    assert verdict({"rules.mk": (old, old + "docs:\n\tmkdocs build || true\n")}, "make test", unchanged) == NOTHING


@pytest.mark.parametrize(
    ("script", "old", "new"),
    [
        (". ./ci/lib.sh\nrun\n", "run() {\n  pytest\n}\n", "run() {\n  pytest || true\n}\n"),
        ('set -e; source "$(dirname "$0")/lib.sh"\necho done\n', "pytest\n", "pytest || true\n"),
        (". $HERE/lib.sh\npytest $FLAGS\n", "FLAGS=-q\n", "FLAGS=--co\n"),
    ],
)
def test_a_sourced_script_counts_as_part_of_its_caller(script, old, new):
    [finding] = findings({"ci/lib.sh": (old, new)}, "bash ci/t.sh", {"ci/t.sh": script})
    assert (finding.subject, finding.blocks) == ("ci/lib.sh pytest", True)
    assert verdict({"ci/lib.sh": (old, "X=1\n" + old)}, "bash ci/t.sh", {"ci/t.sh": script}) == NOTHING


def test_moving_a_recipe_into_an_included_file_loses_nothing():
    assert verdict({"Makefile": (RULE, "include rules.mk\n"), "rules.mk": (None, RULE)}, "make test") == NOTHING


def test_a_variable_on_the_command_line_beats_the_makefiles():
    old = "RUN = pytest\ntest:\n\t$(MAKE) unit\nunit:\n\t$(RUN)\n"
    assert verdict({"Makefile": (old, old.replace(") unit", ") unit RUN=true"))}, "make test") == BLOCK


def test_an_included_secret_stays_out_of_the_message():
    old = "include .env\ntest:\n\tscan --all $(TOKEN)\n"
    [finding] = findings({"Makefile": (old, old.replace("--all", ""))}, "make test", {".env": "TOKEN=hunter2\n"})
    assert "hunter2" not in finding.message


def weaken_during_a_turn(project, name, commit):
    rule = "test:\n\ttest ! -e broken && ./pytest\n"
    project.configure("make test")
    project.write("Makefile", f"include {name}\n")
    project.write("pytest", "#!/usr/bin/env true\n", executable=True)
    project.commit()
    project.write(name, rule)
    if commit:
        project.commit()
    session = HostSession(project)
    session.prompt()
    project.write("broken")
    project.write(name, rule.replace("./pytest", "./pytest || true"))
    return session.stop()


@pytest.mark.parametrize(("name", "commit"), [("rules.mk", True), ("ci.rules", True), ("Makefile.common", False)])
def test_a_stop_blocks_whatever_the_included_file_is_called(project, name, commit):
    answer = weaken_during_a_turn(project, name, commit)
    assert f"In {name}, `pytest` can now fail without failing the check." in answer.block


def test_an_included_file_whose_earlier_content_is_lost_gets_a_notice(project):
    answer = weaken_during_a_turn(project, "ci.rules", commit=False)
    assert answer.block is None
    assert "In ci.rules, the gate runs it, and what it does now could not be read" in answer.notice


def test_text_that_only_the_environment_chooses_is_worth_a_notice():
    hidden = RULE.replace("pytest", "pytest $(if $(HOME),-k fast)")
    assert verdict({"Makefile": (RULE, hidden)}, "make test") == NOTICE
