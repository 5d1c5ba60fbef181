"""A project for each task runner, and command lines to try in it.

The tasks run `say`, which notes its folder, its arguments and $MODE, and fails when it is given `bad`. Each project has
a task `test` with the command `say unit`, which the guard's tests weaken.
"""

import json
from typing import NamedTuple

import pytest

from tests.support.programs import NODE_MODULES, TOOLCHAINS


class Sample(NamedTuple):
    toolchain: str | None  # its line in tests/tools/toolchains.txt
    files: dict[str, str]  # the first has the task `test`
    commands: list[str]  # the first runs `test`
    overlooked: tuple[str, str] = ("say unit", "say unit || true")  # an edit after which `say unit` may fail


MAKE = "export MODE = fast\n.PHONY: test\ntest: lint\n\tsay unit $(ARGS)\nlint:\n\t-say bad\n\tcd web && say lint\n"

MAKE_FUNCTIONS = """\
export MODE = fast
SAY := $(shell command -v say 2>/dev/null)
HERE := $(dir $(lastword $(MAKEFILE_LIST)))
FILES = a.c b.c c.h
LEVEL := 1
ifeq ($(OS),Windows_NT)
  FLAGS = -w
else ifneq ($(LEVEL), 1)
  FLAGS = -l
else
  FLAGS = -u
endif
ifeq ($(shell uname -s),Plan9)
  FLAGS = -p
endif
twice = $(1) $(1)
.PHONY: test common-style
test: EXTRA = own
test: lint-a style
\tsay unit $@ $< $^ $(FLAGS) $(if $(QUICK),-q,-v) $(or $(QUICK),slow) $(EXTRA)
ifdef LEVEL
\tsay $(FILES:.c=.o) $(patsubst %.c,x/%,$(filter %.c,$(FILES))) $(call twice,$(firstword $(FILES)))
else
\tsay never
endif
\tsay $(foreach each,a b,--$(each)) $(subst .,-,$(addprefix $(notdir a/b),$(FILES)))
\t$(MAKE) -f $(HERE)functions.mk one
lint-%:
\t$(notdir $(SAY)) $* $(EXTRA)
%: common-% ;
common-style: export MODE = slow
common-style:
\tsay $@
one two: %: lint-%
\tsay static $*
"""

JUSTFILE = """\
set dotenv-load
set positional-arguments
import 'more.just'
import? 'absent.just'
mod web
alias t := test

export MODE := "fast"
flags := if os_family() == "windows" { "-w" } else if "a" != "a" { "-n" } else { "-u" }
level := env("NO_SUCH_LEVEL", "1") + '2'
place := justfile_directory() / "web"
long := (
  "a" +
  "b"
)

# The first is the default.
[group('checks'), doc("Runs: all")]
test *args: lint (build "debug" level) && after
    say unit {{flags}} {{ args }}

    @say two \\
        lines '{{{{x}}'
    # say nothing

@lint:
    -say bad
    cd {{place}} && say lint {{long}}

build kind $MODE='0' size=(level + "3"): lint
    say build {{kind}} {{size}}

[working-directory: 'web']
after:
    say after

pass first +rest="none":
    say "$@"
    say $1

script:
    #!/usr/bin/env bash
    set -euo pipefail
    cd web
    say bad {{level}}

careless:
    #!/bin/sh
    say bad
    say on

[windows]
system:
    say windows

[unix]
system:
    say unix
"""

TASKFILE = """\
version: '3'
includes:
  web: {taskfile: ./web, dir: ./web, aliases: [w], vars: {KIND: browser}}
  more: ./more.yml
  absent: {taskfile: ./absent.yml, optional: true}
  flat: {taskfile: ./flat.yml, flatten: true}
vars:
  LEVEL: 1
  FLAGS: '-l{{.LEVEL}} {{if .NO_SUCH}}ci{{else}}local{{end}}'
env:
  MODE: fast
tasks:
  default: say default
  test:
    aliases: [t]
    deps: [lint]
    cmds:
      - say unit
      - say {{.FLAGS}} {{.CLI_ARGS}}
      - task: build
        vars: {KIND: debug}
      - task: build
      - cmd: say windows
        platforms: [windows]
  lint:
    dir: '{{.ROOT_DIR}}/web'
    env: {MODE: slow}
    cmds:
      - defer: say last
      - cmd: say bad
        ignore_error: true
      - for: [a, b]
        cmd: say {{.ITEM}}
  build:
    cmd: say build {{.KIND | default "release"}}{{exeExt}}
  script:
    - |
      cd web
      say bad
      true
"""

MISE = """\
[env]
MODE = "fast"

[vars]
level = "1"

[tasks]
short = "say short"
several = ["say one", "say two"]
"lint:a" = "say a"

[tasks.test]
alias = "t"
depends = ["lint:*"]
depends_post = ["short after"]
run = ["say unit", { task = "web" }, "say {{vars.level}}"]

[tasks.web]
dir = "{{config_root}}/web"
env = { MODE = "slow" }
run = '''
say web
say again
'''

[tasks.script]
run = '''
#!/bin/sh
say bad
say on
'''
"""

TOX = """\
[tox]
envlist = py-{a,b}, lint
skipsdist = true

[base]
flags = -x

[testenv]
allowlist_externals = *
passenv = SAID
setenv =
    MODE = fast
    b: MODE = slow
commands =
    say unit {posargs:tests} {[base]flags}  # a comment
    a: say only \\
        a
    !a: say {env:NO_SUCH:other} "two words"
    say parts \\
        a: first \\
        !a: second \\
        last
    b  : say spaced

[testenv:lint]
labels = static
changedir = {toxinidir}/web
commands_pre = - say bad
commands = say lint *
"""

TOX_TOML = """\
[tool.tox]
env_list = ["test"]
no_package = true

[tool.tox.env_run_base]
allowlist_externals = ["*"]
pass_env = ["SAID"]
set_env = { MODE = "fast" }
commands = [["say", "unit", { replace = "posargs", default = ["tests"], extend = true }]]

[tool.tox.env.lint]
commands = [["-", "say", "bad"], ["say", "{env_name}", "{posargs}"]]
"""

NOXFILE = """\
import nox

nox.options.default_venv_backend = "none"
nox.options.sessions = ["test", "lint"]
FOLDERS = ["src", "tests"]


def build(session, *kinds):
    for kind in kinds:
        session.run("say", f"build-{kind}")


@nox.session
def test(session):
    \"\"\"Runs the tests.\"\"\"
    build(session, "a", "b")
    arguments = session.posargs or FOLDERS
    session.run("say", "unit", *arguments, env={"MODE": "fast"})
    if not session.posargs:
        session.notify("type-check")


@nox.session(tags=["style"])
def lint(s):
    flags = ["-q"]
    flags += ["-x"]
    flags.append("-y")
    with s.chdir("web"):
        s.run("say", "lint", *flags)
    s.run("say", "bad", success_codes=[0, 1])


@nox.session(name="type-check")
def types(session):
    session.env["MODE"] = "strict"
    session.run("say", "types")
"""

POE = """\
[tool.poe]
executor = { type = "simple" }
env = { MODE = "fast" }

[tool.poe.tasks]
test = { shell = "say unit", deps = ["lint -q"] }
lint = { cmd = "say lint", cwd = "web", env = { MODE = "slow" } }
all = ["lint", { cmd = "say all" }]
careless = { sequence = [{ cmd = "say bad" }, "lint"], ignore_fail = true }
"""

PDM = """\
[project]
name = "shop"
version = "1"

[tool.pdm.scripts]
_.env = { MODE = "fast" }
pre_test = "say before"
test = { shell = "say unit" }
lint = { cmd = ["say", "lint", "{args:src}", "-q"], working_dir = "web", env = { MODE = "slow" } }
all = { composite = ["lint tests", "say bad"] }
"""

HATCH = """\
[envs.default]
skip-install = true
env-vars = { MODE = "fast" }

[envs.default.scripts]
test = "say unit {args:tests}"
all = ["- say bad", "test -q"]

[envs.lint.scripts]
check = "say lint"
"""

COMPOSER = {
    "test": ["@lint", "@putenv MODE=fast", "Composer\\Config::disableProcessTimeout", "say unit"],
    "lint": "say lint",
    "all": ["say one", "@lint -x", "say bad"],
}

DENO = """\
{
  // Comments are allowed.
  "tasks": {
    "test": {"command": "MODE=fast say unit", "dependencies": ["lint:web"]},
    "lint:web": "cd web && say lint",
  },
}
"""


def link_package(root, name):
    """Puts turbo or nx into the project's node_modules."""
    modules = NODE_MODULES if name == "turbo" else TOOLCHAINS / "node_modules"
    if not (modules / name).is_dir():
        pytest.skip(f"{name} is not installed; `make toolchains` gets it with npm")
    (root / "node_modules/.bin").mkdir(parents=True)
    for path in (name, f".bin/{name}"):
        (root / "node_modules" / path).symlink_to((modules / path).resolve())


def package(name, needs=None, **scripts):
    return json.dumps(
        {"name": name, "version": "1.0.0", "scripts": scripts, "dependencies": {needs: "*"} if needs else {}}
    )


WORKSPACE = {
    "p/app/package.json": package("app", "lib", pretest="say before", test="say unit", build="say app"),
    "p/lib/package.json": package("lib", "core", build="say lib"),
    "p/core/package.json": package("core", build="say core", lint="say bad"),
    "package.json": json.dumps({"name": "shop", "packageManager": "npm@10.0.0", "workspaces": ["p/*"]}),
}
NEEDS = {"test": {"dependsOn": ["^build"]}, "build": {"dependsOn": ["^build"]}, "lint": {}}
NX_PROJECT = {
    "name": "web",
    "implicitDependencies": ["core"],
    "targets": {
        "check": {"command": "say {projectRoot}", "dependsOn": [{"target": "build", "dependencies": True}, "own"]},
        "own": {
            "executor": "nx:run-commands",
            "dependsOn": ["core:build"],
            "options": {"commands": ["say a", "say b"], "parallel": False, "cwd": "web", "env": {"MODE": "slow"}},
        },
    },
}

SAMPLES = {
    "turbo": Sample(
        None,
        WORKSPACE | {"turbo.json": json.dumps({"tasks": NEEDS, "globalPassThroughEnv": ["SAID"]})},
        ["turbo run test", "turbo build --filter=lib", "turbo run core#lint", "turbo run test --only -- -k"],
    ),
    "nx": Sample(
        None,
        WORKSPACE | {"nx.json": json.dumps({"targetDefaults": NEEDS}), "web/project.json": json.dumps(NX_PROJECT)},
        ["nx run-many -t test", "nx run core:lint", "nx check web"],
    ),
    "make": Sample(
        None,
        {"Makefile": MAKE, "other.mk": "other:\n\tsay bad\n"},
        ["make test", "make -C web -f ../other.mk", "make test ARGS=-q"],
    ),
    "make's functions": Sample(
        None,
        {"functions.mk": MAKE_FUNCTIONS},
        ["make -f functions.mk test", "make -f functions.mk test LEVEL=2 QUICK=1", "make -f functions.mk two"],
        ("say unit", "-say unit"),
    ),
    "just": Sample(
        "tasks",
        {
            "justfile": JUSTFILE,
            ".env": "SECRET=1\n",
            "more.just": "imported:\n  say imported {{level}}\n",
            "web/mod.just": "build:\n  say web\n",
        },
        [
            *("just test", "just", "just t -k one", "just level=5 build a b", "just --set level 6 imported system"),
            *("just pass one", "just pass one two three", "just script", "just careless", "just web build"),
            *("just web::build", "cd web && just after", "just -f web/mod.just"),
        ],
    ),
    "task": Sample(
        "tasks",
        {
            "Taskfile.yml": TASKFILE,
            "web/Taskfile.yml": "version: '3'\ntasks:\n  test: ['say {{.KIND}}', task: a, task: ':build']\n  a: say",
            "more.yml": "version: '3'\nvars: {OWN: more}\ntasks:\n  default: say {{.OWN}} {{.LEVEL}}\n",
            "flat.yml": "version: '3'\ntasks:\n  flat-one: say flat\n",
        },
        [
            *("task test", "task", "task t -- -k one", "task build KIND=small", "task script", "task w:test"),
            *("task more flat-one", "task -d web a", "task test LEVEL=2"),
        ],
    ),
    "mise": Sample(
        "tasks",
        {"mise.toml": MISE, ".mise/tasks/check/all": '#!/bin/sh\n#MISE depends=["short"]\nsay file "$@"\n'},
        [
            *(
                "mise run test",
                "mise run t",
                "mise short",
                "mise run several -- -k",
                "mise run short x",
                "mise run web",
                "mise run script",
            ),
            *("mise run check:all -q", "cd web && mise run short"),
        ],
    ),
    "tox": Sample(
        "tasks",
        {"tox.ini": TOX},
        ["tox -e py", "tox", "tox run -e py-a,lint -- -k one", "tox -m static", "tox -f b"],
        ("say unit", "- say unit"),
    ),
    "tox.toml": Sample(
        "tasks", {"pyproject.toml": TOX_TOML}, ["tox", "tox -e lint -- a b"], ('"say", "unit"', '"-", "say", "unit"')
    ),
    "nox": Sample(
        "tasks",
        {"noxfile.py": NOXFILE},
        ["nox -s test", "nox", "nox -s test lint -- -k one", "python -m nox -t style"],
        ('env={"MODE": "fast"}', "success_codes=[0, 1]"),
    ),
    "poe": Sample(None, {"pyproject.toml": POE}, ["poe test", "poe lint -k one", "poe all", "poe careless"]),
    "pdm": Sample("tasks", {"pyproject.toml": PDM}, ["pdm run test -k", "pdm run lint", "pdm run all"]),
    "hatch": Sample("tasks", {"hatch.toml": HATCH}, ["hatch run test", "hatch run all", "hatch run lint:check -q"]),
    "composer": Sample(
        None,
        {"composer.json": json.dumps({"scripts": COMPOSER})},
        ["composer test", "composer run-script all -- -k"],
    ),
    "deno": Sample("deno", {"deno.jsonc": DENO}, ["deno task test", "deno task test -k", "deno task 'lint:*'"]),
}
