"""Suites of which some tests need more than the code, and commands of CI that are spelt in another way."""

import pytest

from oracle_hook.detect.cautions import CONTAINERS
from oracle_hook.detect.registry import detect_checks
from oracle_hook.languages.project import END_TO_END, INTEGRATION_TESTS
from tests.detect.test_ci import GO, PYTHON, commands, comments, job, programs, scripts, workflow  # noqa: F401

GO_TEST = 'package shop\n\nimport (\n\t"github.com/testcontainers/testcontainers-go"\n)\n'
BROWSER_TEST = "from selenium import webdriver\n\ndef test_page(): pass\n"
MAVEN = {"pom.xml": "<project><artifactId>maven-failsafe-plugin</artifactId></project>", "src/test/java/ATest.java": ""}


def test_one_test_that_starts_a_container_makes_the_suite_a_comment(layout):
    layout.add(GO | {"store/db_test.go": GO_TEST} | workflow(job("go test ./...")))
    assert commands(layout) == []
    assert comments(layout) == {"go test ./...": f"{CONTAINERS} (store/db_test.go)"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"store/db_test.go": f"//go:build integration\n\n{GO_TEST}"}, "go test ./..."),
        ({"store/db_test.go": f"{GO_TEST}func TestA(t *testing.T) {{ t.Skip() }}\n"}, "go test ./..."),
        ({"store/db_test.go": GO_TEST}, "go test -short ./..."),
        ({"store/db_test.go": GO_TEST, "cart/cart.go": ""}, "go test ./cart/..."),
        ({"store/db_test.go": GO_TEST, "store/go.mod": "module store\n"}, "go test ./..."),
    ],
)
def test_a_test_that_the_command_may_not_reach_is_no_caution(layout, files, command):
    layout.add(GO | files | workflow(job(command)))
    assert layout.commands()["tests"] == command


def test_one_test_that_drives_a_browser_counts_unless_it_is_left_out(layout):
    layout.add(PYTHON | {"tests/test_b.py": "", "tests/test_page.py": BROWSER_TEST} | workflow(job("pytest")))
    assert comments(layout) == {"python -m pytest": f"{END_TO_END} (tests/test_page.py)"}
    layout.add(workflow(job("pytest --ignore tests/test_page.py")))
    assert commands(layout) == ["python -m pytest --ignore tests/test_page.py"]


def test_maven_stops_before_the_tests_of_failsafe(layout):
    layout.add(MAVEN | workflow(job("mvn verify -B")))
    assert commands(layout) == ["mvn verify -B"]
    layout.write("src/test/java/ShopIT.java")
    assert commands(layout) == ["mvn test -B"]
    assert comments(layout) == {"mvn verify -B": INTEGRATION_TESTS}


@pytest.mark.parametrize(
    "command",
    [
        "go run gotest.tools/gotestsum@latest --format pkgname -- -race ./...",
        "gotestsum --packages=./... -- -race",
        "richgo test -race ./...",
    ],
)
def test_other_spellings_of_go_test(layout, command):
    layout.add(GO | workflow(job(command)))
    assert commands(layout) == ["go test -race ./..."]


def test_a_recipe_that_make_itself_empties_gives_way(layout):
    layout.add(GO | {"Makefile": "test:\n\tgo test $(go list ./... | grep -v slow)\n"})
    assert commands(layout) == ["go test ./..."]


def test_each_task_of_turbo_is_one_check_for_all_packages(layout):
    package = {"scripts": {"lint": "eslint .", "typecheck": "tsc --noEmit", "build": "vite build"}}
    layout.add({"package.json": {"workspaces": ["packages/*"]}, "turbo.json": {"tasks": {"lint": {}, "typecheck": {}}}})
    layout.add({f"packages/{name}/package.json": package | {"name": name} for name in "ab"})
    layout.add(workflow(job("npx turbo run lint typecheck build")))
    assert commands(layout) == ["npx turbo run typecheck", "npx turbo run lint"]


def test_a_formatter_without_files_does_not_beat_one_with_files(layout):
    layout.add(PYTHON | workflow(job("black --check", "black --check --color tests", "pytest")))
    assert commands(layout) == ["python -m pytest", "python -m black --check tests"]


def test_a_script_with_a_few_tests_does_not_stand_for_the_suite(layout):
    layout.add(scripts(test="jest", smoke="jest src/a.test.js") | {"scripts/run-tests.js": "", "src/a.test.js": ""})
    layout.add(workflow(job("npm run smoke", "node scripts/run-tests.js")))
    assert "npm run test" in commands(layout)


def test_a_scheduled_chore_is_no_source_of_checks(layout):
    triggers = {"schedule": [{"cron": "0 0 1 * *"}], "push": {"paths": [".github/workflows/ci.yml"]}}
    layout.add(PYTHON | workflow(job("black --check data"), on=triggers))
    assert commands(layout) == ["python -m pytest -q"]


def test_an_unknown_suite_of_the_interface_is_a_comment(layout):
    layout.add(scripts(test="jest") | workflow(job("npm test", "npx grunt testui")))
    assert comments(layout) == {"npx grunt testui": END_TO_END}


def test_a_check_that_a_guide_confirms_still_says_where_it_came_from(layout):
    layout.add(PYTHON | {f"tool/{name}": text for name, text in GO.items()} | {"AGENTS.md": "Run `go test ./...`.\n"})
    layout.add(workflow(job("pytest")))
    assert detect_checks(layout.root).origins["tool:tests"] == "the files in tool, and AGENTS.md names it"
