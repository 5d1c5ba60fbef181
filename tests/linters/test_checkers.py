"""Which checker a command runs, and its form that only reads."""

import shlex
import subprocess

import pytest

from oracle_hook.linters import checker_of, command_of_action, command_of_hook, linter_tools

REWRITING = {
    "ruff format .": "ruff format --check .",
    "uv run ruff check --fix --unsafe-fixes src": "uv run ruff check src",
    "npx @biomejs/biome@2.1.0 check --write .": "npx @biomejs/biome@2.1.0 check .",
    "pnpm exec prettier --write .": "pnpm exec prettier --check .",
    "prettier -lw .": "prettier -l .",
    "eslint --fix --fix-type layout src": "eslint src",
    "oxlint --fix": "oxlint",
    "bundle exec rubocop -A": "bundle exec rubocop",
    "python -m black --diff .": "python -m black --check --diff .",
    "isort .": "isort --check-only .",
    "cargo +nightly fmt --all": "cargo +nightly fmt --check --all",
    "cargo clippy --fix --allow-dirty -- -D warnings": "cargo clippy -- -D warnings",
    "gofmt -s -w .": "gofmt -l -s .",
    "go run mvdan.cc/gofumpt@latest -l -w .": "go run mvdan.cc/gofumpt@latest -l .",
    "deno fmt": "deno fmt --check",
    "dotnet format style App.sln": "dotnet format style --verify-no-changes App.sln",
    "php vendor/bin/pint": "php vendor/bin/pint --test",
    "php-cs-fixer.phar fix -v": "php-cs-fixer.phar fix --dry-run -v",
    "vendor/bin/phpcbf src": "vendor/bin/phpcs src",
    "clang-format-18 -i a.c": "clang-format-18 --dry-run --Werror a.c",
    "clang-format --dry-run a.c": "clang-format --Werror --dry-run a.c",
    "vue-tsc -p app": "vue-tsc --noEmit -p app",
}
READING = {
    "cargo fmt --all -- --check": "format",
    "tsc -b": "types",
    "bin/brakeman --no-pager": "lint",
    "bundle exec srb tc": "types",
    "uvx --from black mypy .": "types",
    "biome ci .": "lint",
    "go vet ./...": "lint",
}


@pytest.mark.parametrize(("given", "expected"), REWRITING.items())
def test_a_command_that_rewrites_has_a_form_that_reads(given, expected):
    checker = checker_of(shlex.split(given))
    assert (shlex.join(checker.read_only), checker.may_write) == (expected, True)
    assert not checker_of(checker.read_only).may_write


@pytest.mark.parametrize(("given", "kind"), READING.items())
def test_a_command_that_reads_is_kept(given, kind):
    checker = checker_of(shlex.split(given))
    assert (checker.kind, shlex.join(checker.read_only), checker.may_write) == (kind, given, False)


@pytest.mark.parametrize(
    "command",
    [
        "",
        "pip install ruff",
        "go install x/staticcheck@latest",
        "ruff --version",
        "biome migrate",
        "echo black",
        "prove",
    ],
)
def test_other_commands_run_no_checker(command):
    assert checker_of(shlex.split(command)) is None


def test_a_tool_that_only_prints_is_made_to_fail():
    failing = checker_of(["gofmt", "-l", "."]).failing
    done = subprocess.run(failing("echo a.go"), shell=True, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stdout) == (1, "a.go\n")
    assert subprocess.run(failing("true"), shell=True, check=False).returncode == 0


def test_hooks_and_actions_stand_for_their_tools():
    assert [command_of_hook(name) for name in ("ruff-format", "mypy", "check-yaml")] == ["ruff format", "mypy", None]
    assert command_of_action("golangci/golangci-lint-action@v8") == "golangci-lint run"
    assert command_of_action("actions/checkout@v4") is None
    for tool in linter_tools():
        for command in (*tool.hooks.values(), *tool.actions.values()):
            assert checker_of(command.split()).tool == tool


@pytest.mark.parametrize(("command", "checks"), [("tsc -v", False), ("mypy -V", False), ("flake8 -v", True)])
def test_a_short_option_may_ask_for_the_version(command, checks):
    assert bool(checker_of(command.split())) == checks


def test_mypy_writes_no_reports():
    assert checker_of(["mypy", "--html-report", "out", "--txt-report=out", "src"]).read_only == ("mypy", "src")
