"""The checks that come from a linter's own settings."""

import pytest

WEB = {"devDependencies": {"@biomejs/biome": "2", "oxlint": "1", "prettier": "3"}}
CRATE = '[package]\nname = "app"\n'


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        ({"pyrightconfig.json": '{"include": ["src"], // all of it\n}'}, ["pyright"]),
        ({"pyproject.toml": '[tool.pyright]\nvenv = ".venv"'}, []),
        ({"pyproject.toml": "[tool.ty.rules]"}, ["ty check"]),
        ({"ruff.toml": "[format]"}, ["ruff check .", "ruff format --check ."]),
        ({"package.json": WEB, "biome.jsonc": "{}"}, ["biome check ."]),
        ({"package.json": {}, "biome.json": "{}"}, []),
        ({"package.json": {**WEB, "scripts": {"lint": "biome ci"}}, "biome.json": "{}"}, ["npm run lint"]),
        ({"package.json": {**WEB, "scripts": {"lint": "oxlint --fix"}}, ".oxlintrc.json": "{}"}, ["oxlint"]),
        ({"package.json": WEB, "biome.json": "{}", "a/package.json": {}, "a/biome.json": "{}"}, ["biome check ."]),
        ({"package.json": {**WEB, "scripts": {"tidy": "prettier . --write"}}}, ["prettier --check ."]),
        ({"package.json": {**WEB, "scripts": {"tidy": "prettier --write src"}}}, []),
        ({"package.json": WEB, ".prettierrc": "{}"}, []),
        (
            {"Cargo.toml": CRATE, "clippy.toml": ""},
            ["cargo test --no-fail-fast", "cargo clippy --all-targets -- -D warnings"],
        ),
    ],
)
def test_settings_give_a_check(layout, only_programs, files, commands):
    only_programs("pyright", "ty", "ruff", "biome", "oxlint", "prettier", "cargo", "cargo-clippy", "npm")
    assert list(layout.add(files).commands().values()) == commands


def test_a_linter_that_is_not_installed_is_left_out(layout, only_programs):
    only_programs()
    assert layout.add({"package.json": WEB, "biome.json": "{}"}).left_out() == {"lint": "biome is not installed"}


def hook(name, *arguments):
    return {".pre-commit-config.yaml": {"repos": [{"repo": "r", "hooks": [{"id": name, "args": arguments}]}]}}


def step(**written):
    return {".github/workflows/ci.yml": {"on": "push", "jobs": {"main": {"steps": [written]}}}}


MORE = ("stubtest", "nose2", "tsc", "msgfmt", "shellcheck", "mypy")
C_FILES = "git ls-files '*.c' '*.cc' '*.cpp' '*.h' '*.hpp'"


@pytest.mark.parametrize(
    ("files", "commands"),
    [
        (hook("bandit", "-c", "pyproject.toml"), ["bandit -r -c pyproject.toml ."]),
        (hook("isort", "--settings-path", "setup.cfg"), ["isort --check-only --settings-path setup.cfg ."]),
        (hook("go-staticcheck-repo-mod"), ["staticcheck ./..."]),
        (hook("go-vet-mod"), ["go vet ./..."]),
        (step(run="vermin --no-tips app"), ["vermin --no-tips app"]),
        (step(run="stubtest app"), ["stubtest app"]),
        (step(run="nose2 -s tests"), ["nose2 -s tests"]),
        (step(run="tsc --noCheck"), []),
        (step(run="msgfmt --check -o a.mo a.po"), []),
        (hook("shellcheck"), []),
        ({**hook("shellcheck"), "a/b.sh": ""}, ["shellcheck $(git ls-files '*.sh')"]),
        (
            {**hook("mypy"), "pyproject.toml": '[tool.mypy]\nexclude = "^src/"', "src/a/__init__.py": ""},
            ["mypy $(git ls-files 'src/*.py')"],
        ),
        (step(run="mago fmt"), ["mago fmt --check"]),
        (step(run="ruff ."), ["ruff check ."]),
        (step(run="echo a | ruff"), []),
        (
            {**step(uses="cpp-linter/cpp-linter-action@v2"), "src/contrib/md5.c": ""},
            [f"clang-format --dry-run --Werror $({C_FILES} ':!src/contrib')"],
        ),
    ],
)
def test_a_linter_of_the_tables_only_reads_and_has_a_target(layout, only_programs, files, commands):
    only_programs("bandit", "isort", "staticcheck", "go", "vermin", "mago", "ruff", "clang-format", *MORE)
    assert list(layout.add(files).commands().values()) == commands
