import pytest

from oracle_hook.commands.hazards import hazard_of
from oracle_hook.folder import UnreadableFile

GO = {"go.mod": "module shop\n", "shop.go": "package shop\n"}


@pytest.fixture(autouse=True)
def programs(only_programs):
    only_programs("go", "run", "make")


@pytest.mark.parametrize(
    ("makefile", "targets"),
    [
        ("test:\n\trun a\nlint:\n\trun b\ntypecheck: ; run c\ndeploy:\n\trun d\n", ["test", "typecheck", "lint"]),
        ("check: lint test\ntest:\n\trun a\nlint:\n\trun b\n", ["test", "lint"]),
        ("check:\n\t$(MAKE) test\n\trun b\ntest:\n\trun a\n", ["check"]),
        ("test: lint\n\trun a\nlint:\n\trun b\n", ["test"]),
        ("test check:\n\trun a\n", ["test"]),
        ("PIP := pip\ntest: deps\n\trun a\ndeps:\n\t$(PIP) install .\n", []),
        ("lint:\n\trun a \\\n\t  --fix\n", []),
        ("define tidy\nblack .\nendef\nlint:\n\t$(call tidy)\n", []),
        ("test:\n\t@echo 'pip install it first'\n\trun a\n", ["test"]),
        ("test:\n\t@echo none yet\ncheck := 1\n# lint:\n", []),
        ("%: all-% ;\nall-test:\n\trun a\n", ["test"]),
        ("check-%:\n\trun $*\n%:\n\trun $@\n", []),
        ("lint: tidy-a\n\trun\ntidy-%:\n\trun $* --fix\n", []),
        ("A = $(A)$(A)$(call A,$(A))\ntest:\n\trun $(if $(\n\trun $(A)\n", ["test"]),
        ("test: a\na: test\n\trun a\n", ["test"]),
    ],
)
def test_which_targets_become_checks(layout, makefile, targets):
    commands = layout.add({"Makefile": makefile.encode()}).commands()
    assert list(commands.values()) == [f"make {target}" for target in targets]


@pytest.mark.parametrize(
    ("recipe", "command"),
    [
        ("go test -v ./...", "go test ./..."),
        ("go test -tags sqlite ./...", "make test"),
        ("DB=memory go test ./...", "make test"),
        ("./ci.sh", "make test"),
        ("gotestsum --junitfile out.xml", "go test ./..."),
        ("go install tool\n\tgo test -race ./...", "go test ./..."),
    ],
)
def test_a_suite_runs_through_make_only_when_make_adds_something(layout, recipe, command):
    layout.add(GO | {"Makefile": f"test:\n\t{recipe}\n".encode(), "ci.sh": "go test ./..."})
    assert layout.commands() == {"tests": command}


@pytest.mark.parametrize("recipe", ["cd api && go test ./...", "$(MAKE) -C api test"])
def test_a_target_that_only_enters_a_package_is_dropped(layout, recipe):
    layout.add({f"api/{name}": text for name, text in GO.items()})
    layout.add({"Makefile": f"test:\n\t{recipe}\n".encode(), "api/Makefile": b"test:\n\tgo test ./...\n"})
    assert layout.commands() == {"api:tests": "go test ./..."}


def test_hazards_are_seen_through_includes_and_scripts(layout):
    layout.add({"Makefile": "include rules.mk", "rules.mk": b"lint:\n\t./lint.sh\n", "lint.sh": "run --fix"})
    assert layout.left_out() == {"lint": "it rewrites files"}


@pytest.mark.parametrize("recipe", ["npm run tidy", "run ./tidy.sh", "$(MAKE) -f tidy.mk", "sh -c 'cd . && ./tidy.sh'"])
def test_hazards_are_seen_wherever_a_recipe_leads(layout, recipe):
    layout.add({"Makefile": f"lint:\n\t{recipe}\n".encode(), "package.json": {"scripts": {"tidy": "run --fix"}}})
    layout.add({"tidy.sh": "run --fix", "tidy.mk": b"all:\n\trun --fix\n"})
    assert layout.left_out() == {"lint": "it rewrites files"}


def test_a_hazard_in_either_branch_of_a_condition_counts(layout):
    layout.add({"Makefile": b"ifndef CI\nlint:\n\trun --fix\nelse\nlint:\n\trun\nendif\n"})
    assert layout.left_out() == {"lint": "it rewrites files"}


def test_a_target_named_like_a_folder_is_forced_to_run(layout):
    assert layout.add({"Makefile": b"test:\n\trun\n", "test/a.c": ""}).commands() == {"tests": "make -B test"}
    assert layout.add({"Makefile": b".PHONY: test\ntest:\n\trun\n"}).commands() == {"tests": "make test"}


@pytest.mark.parametrize(
    "command", ["black .", "ruff format src", "cargo fmt", "jest -u", "npm ci", "uv sync", "git push", "./deploy.sh"]
)
def test_hazardous_commands(command):
    assert hazard_of(command)


@pytest.mark.parametrize(
    "command",
    [
        "black --check .",
        "isort --profile black --check-only .",
        "cargo fmt --all -- --check",
        "eslint --fix-dry-run .",
        "pytest --fixtures tests/deploy",
        "npm run test:ci",
        "npm test -w api",
    ],
)
def test_harmless_commands(command):
    assert hazard_of(command) is None


def test_a_makefile_that_expands_without_end_is_refused(layout):
    layout.add({"Makefile": b"A = " + b"$(A)" * 900 + b"\n" + b"B := $(A)\n" * 1000})
    with pytest.raises(UnreadableFile, match="Makefile expands over 500,000 values"):
        layout.commands()


@pytest.mark.parametrize(
    ("command", "makefile", "checks"),
    [
        ("make", "all: vet fast\nfast: data\n\tgo test ./...\n", ["go vet ./...", "make fast"]),
        ("make all", "all: vet fast\n\t@echo done\nfast:\n\tgo test ./...\n", ["go vet ./...", "go test ./..."]),
        ("make fast", "fast: data\n\tgo test ./...\n", ["make fast"]),
        ("make fast", "fast: $(shell find src)\n\tgo test ./...\n\trun a\n", ["go test ./..."]),
        ("make ship", "ship: fast\n\trun a\nfast:\n\tgo test ./...\n", ["go test ./..."]),
    ],
)
def test_a_suite_keeps_its_prerequisites(layout, command, makefile, checks):
    others = "vet:\n\tgo vet ./...\n\trun --fix\ndata:\n\trun unpack\n"
    workflow = {"on": "push", "jobs": {"a": {"steps": [{"run": command}]}}}
    layout.add({**GO, "Makefile": (makefile + others).encode(), ".github/workflows/ci.yml": workflow})
    assert sorted(layout.commands().values()) == sorted(checks)
