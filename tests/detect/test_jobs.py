"""What the rest of a job says about a step: its services and browser, its builds, and the scripts that it calls."""

import pytest

from oracle_hook.detect.cautions import CONTAINERS, DEVICE, LOAD_TEST
from oracle_hook.detect.jobs import NEEDS_UNKNOWN
from oracle_hook.detect.registry import detect_checks
from oracle_hook.detect.stated import RUN_APART
from oracle_hook.detect.suggested import TOLERATED
from oracle_hook.detect.surroundings import BESIDE_A_SERVER
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END
from tests.detect.test_ci import (  # noqa: F401
    GO,
    POSTGRES,
    PYTHON,
    RUBY,
    RUFF,
    WORKFLOW,
    commands,
    comments,
    job,
    programs,
    scripts,
    workflow,
)

REDIS = {"cache": {"image": "redis"}}
USES_A_BROWSER = {"tests/helper.js": "puppeteer.launch()\n"}
VITEST_PROJECTS = "projects: [{test: {name: 'server'}}, {test: {name: 'client', browser: {enabled: true}}}]"
STARTS_CONTAINERS = "import pytest\nfrom testcontainers.redis import RedisContainer\n"
SKIPS_WITHOUT_HOST = 'package shop\nfunc TestA() { if os.Getenv("SHOP_POSTGRES_HOST") == "" { t.Skip() } }\n'


def package(dependencies, **commands):
    return {"package.json": {"scripts": commands, "devDependencies": dict.fromkeys(dependencies, "1")}}


@pytest.mark.parametrize(
    ("files", "steps", "why"),
    [
        (scripts(test="karma start"), ["npm test"], END_TO_END),
        (package(["karma"], test="ng test"), ["npm test"], END_TO_END),
        (package(["@vscode/test-electron"], test="node run.js"), ["xvfb-run -a npm test"], END_TO_END),
        (scripts(test="jest") | USES_A_BROWSER, ["npx puppeteer browsers install", "npm test"], END_TO_END),
        (scripts(test="jest"), ["gunicorn -b 0.0.0.0:8000 app &", "npm test"], BESIDE_A_SERVER),
        (PYTHON, ["pytest --port /dev/ttyUSB0"], DEVICE),
        ({"Makefile": "stress-test:\n\tgo test ./stress\n"}, ["make stress-test"], LOAD_TEST),
        (GO | {"a_test.go": 'run(t, "docker", "run", image)'}, ["go test ./..."], CONTAINERS),
        ({"web/Cargo.toml": "[dev-dependencies]\nwasm-bindgen-test = '1'\n"}, [], END_TO_END),
        (
            GO | {"db_test.go": 'import (\n\t"github.com/dhui/dktest"\n)\n'},
            ["go test -race -bench=. ./..."],
            CONTAINERS,
        ),
        (PYTHON | {"tests/conftest.py": "import tempfile\nredis.Redis().flushdb()\n"}, [], DATABASE_CAUTION),
    ],
)
def test_a_suite_with_a_need_is_a_comment(layout, files, steps, why):
    assert commands(layout.add(files | workflow(job(*steps)))) == []
    assert [reason[: len(why)] for reason in comments(layout).values()] == [why]


@pytest.mark.parametrize(
    ("files", "ci", "expected"),
    [
        (scripts(test="jest"), job("npx playwright install", "npm test"), "npm test"),
        (
            scripts(test="jest", e2e="playwright test") | USES_A_BROWSER,
            job("npx playwright install", "npm start -- --port 3000 &", "npm test", "npm run e2e"),
            "npm test",
        ),
        (PYTHON, job("pytest", services=POSTGRES, env={"SETTINGS": "ci_sqlite.cfg"}), "python -m pytest"),
        (RUBY, job("bundle exec rspec", services=REDIS), "bundle exec rspec"),
        (GO | {"text/a_test.go": "package text\n"}, job("go test ./text", services=POSTGRES), "go test ./text"),
        (PYTHON | {"app.py": "SECRET_KEY"}, job("pytest", env={"SECRET_KEY": "${{ secrets.K }}"}), "python -m pytest"),
    ],
)
def test_a_suite_that_does_without_what_its_job_has_is_on(layout, files, ci, expected):
    assert commands(layout.add(files | workflow(ci))) == [expected]


@pytest.mark.parametrize(
    ("files", "ci"),
    [
        (RUBY | {"spec/a_spec.rb": "Redis.new"}, job("bundle exec rspec", services=REDIS)),
        (GO | {"store/a_test.go": "sql.Open()"}, job("go test ./store", services=POSTGRES)),
        (
            GO | {"a_test.go": "SHOP_POSTGRES_HOST"},
            job("go test ./...", services=POSTGRES, env={"SHOP_POSTGRES_HOST": "a"}),
        ),
    ],
)
def test_a_suite_that_names_the_service_keeps_its_caution(layout, files, ci):
    assert commands(layout.add(files | workflow(ci))) == []


def test_tests_that_skip_without_a_variable_run_without_it(layout):
    ci = job("go test ./...", services=POSTGRES, env={"SHOP_POSTGRES_HOST": "localhost", "MODE": "test"})
    layout.add(GO | {"shop_test.go": SKIPS_WITHOUT_HOST} | workflow(ci))
    assert [check.env for check in layout.checks().values()] == [{"MODE": "test"}]
    assert "beside postgres" in comments(layout)["go test ./..."]


@pytest.mark.parametrize(
    ("files", "whole", "part"),
    [
        (scripts(test="vitest run") | {"vite.config.ts": VITEST_PROJECTS}, "npm test", "vitest run --project server"),
        (
            PYTHON | {"tests/test_cache.py": f"{STARTS_CONTAINERS}pytestmark = pytest.mark.heavy\n"},
            "python -m pytest",
            "python -m pytest -m 'not heavy'",
        ),
        (
            PYTHON | {"tests/integration/test_cache.py": STARTS_CONTAINERS},
            "python -m pytest",
            "python -m pytest --ignore=tests/integration",
        ),
    ],
)
def test_the_tests_without_needs_run_alone_where_the_others_have_a_name(layout, files, whole, part):
    assert commands(layout.add(files | workflow(job(whole)))) == [part]
    assert list(comments(layout)) == [whole]


@pytest.mark.parametrize(
    ("step", "why"),
    [("./tests/run", NEEDS_UNKNOWN), ("pytest tests/functional", RUN_APART), ("./tests/run --help", None)],
)
def test_a_suite_that_is_not_taken_is_offered_as_a_comment(layout, step, why):
    layout.add(PYTHON | {"tests/run": "#!/usr/bin/perl\n"} | workflow(job("pytest"), job(step)))
    assert commands(layout) == ["python -m pytest"]
    assert list(comments(layout).values()) == ([why] if why else [])


BUILT = {"build": "rollup -c", "test": "jest"}
WORKSPACE = {
    "packages/core/package.json": {"name": "core", "main": "dist/index.js"},
    "packages/app/package.json": {"name": "app", "dependencies": {"core": "*"}},
    "packages/app/a.test.js": "",
}


@pytest.mark.parametrize(
    ("files", "is_needed"),
    [
        ({"a.test.js": "import a from './dist/a.js'"}, True),
        (WORKSPACE, True),
        ({"a.test.js": "import a from './lib/a.js'", "lib/a.js": ""}, False),
    ],
)
def test_a_suite_that_reads_a_build_needs_it(layout, files, is_needed):
    checks = layout.add(scripts(**BUILT) | files | workflow(job("npm run build", "npm test"))).checks()
    needs = [checks[name].command for name in checks["tests"].needs]
    assert needs == (["npm run build"] if is_needed else [])
    assert len(checks) == 1 + is_needed


def test_checks_share_a_build_and_do_not_repeat_its_compilers(layout):
    root = {"package.json": {"workspaces": ["packages/*"], "scripts": {"build": "npm run build --workspaces"}}}
    own = {"scripts": {"build": "tsc", "test": "jest", "typecheck": "tsc --noEmit -p all.json"}}
    layout.add(root | {name: each | own if each else each for name, each in WORKSPACE.items()})
    layout.add(workflow(job("npm run build", "npm test -w app", "npm run typecheck -w app")))
    assert {check.command: list(check.needs) for check in layout.checks().values()} == {
        "npm run build": [],
        "npm test -w app": ["build"],
        "npm run typecheck -w app": ["build"],
    }


def test_a_build_that_ci_runs_twice_does_not_need_itself(layout):
    steps = job("npm run build", "MODE=test npm run build", "npm test")
    layout.add(scripts(**BUILT) | {"a.test.js": "import a from './dist/a.js'"} | workflow(steps))
    assert {name: list(check.needs) for name, check in layout.checks().items()} == {"build": [], "tests": ["build"]}


def test_a_script_that_ci_runs_before_its_namesake_is_needed(layout):
    layout.add(scripts(pretest="node gen.js", test_jest="jest") | workflow(job("yarn pretest", "yarn test:jest")))
    assert commands(layout) == ["yarn pretest", "yarn test:jest"]


def test_a_check_of_what_only_ci_can_make_is_not_on(layout):
    layout.add(scripts(test="node out/run.js") | workflow(job("./build-all --release", "npm test", "eslint dist/a.js")))
    assert commands(layout) == []
    assert comments(layout) == {"npm test": "it needs out, which CI makes first"}


DISPATCH = """#!/bin/sh
set -e
cd "$(dirname "$0")/.."
style() {
  mypy app
}
release() {
  twine upload dist/*
  pyright
}
case "$1" in
  types|ruff) style ;;
  *) release ;;
esac
"""


@pytest.mark.parametrize(
    ("files", "step", "expected"),
    [
        ({"ci/run.sh": DISPATCH}, "ci/run.sh types", ["ci/run.sh types"]),
        ({"ci/run.sh": DISPATCH}, "ci/run.sh other", ["pyright"]),
        ({}, "for a in app lib; do mypy $a; done", ["python -m mypy app", "python -m mypy lib"]),
        ({}, "tap() {\n  brew tap a\n}", []),
        ({}, 'cd "$(git rev-parse --show-toplevel)"\nmypy app', ["python -m mypy app"]),
        ({}, "mypy app || (echo 'Mend the types' && exit 1)", ["python -m mypy app"]),
        ({}, "docker compose run --rm -e A=b dev mypy app", ["python -m mypy app"]),
        ({}, "docker run image mypy /src", []),
        ({"b.py": ""}, "for a in a.py b.py; do mypy $a; done", ["python -m mypy b.py"]),
        ({}, "go fmt && git diff --exit-code", ["! gofmt -l . 2>&1 | grep ."]),
        ({"base.sh": "wget https://shop.example/a.zip\nunzip a.zip\n"}, "./base.sh check", []),
        (scripts(bench="vitest run"), "npm run bench", []),
        ({"manage.py": ""}, "python -m coverage run manage.py test", ["python manage.py test --noinput"]),
        ({"fmt.sh": "case $1 in\n--check) a;;\n*) b --write;;\nesac\n"}, "./fmt.sh --check", ["./fmt.sh --check"]),
        ({"fmt.sh": "b --write\n"}, "./fmt.sh --check", []),
        (GO, 'go test -ldflags "-X a=$(date)" ./...', ["go test ./..."]),
        (GO | {"a/a.go": ""}, "go test .\ngo test ./a", ["go test .", "go test ./a"]),
        ({"Makefile": "lint:\n\tgit config core.hooksPath a\n\tmypy app\n"}, "make lint", ["python -m mypy app"]),
        ({"Makefile": "lint:\n\tmypy app\n\ttidy-up\n\tgit diff --exit-code\n"}, "make lint", ["python -m mypy app"]),
        (scripts(ci="pnpm '/^check:(a|b)$/'", check_a="eslint .", check_c="npm i"), "npm run ci", ["npm run ci"]),
    ],
)
def test_a_script_is_read_as_it_is_called(layout, files, step, expected):
    assert commands(layout.add(files | workflow(job(step)))) == expected


def test_a_suite_in_a_folder_that_only_ci_has_is_moved_to_one_that_exists(layout):
    layout.add(workflow(job({"run": "npx playwright test", "working-directory": "copy/web"})))
    assert comments(layout) == {"npx playwright test": END_TO_END}


def test_a_linter_that_ci_lets_fail_does_not_come_back_from_its_settings(layout):
    layout.add(RUFF | workflow(job("pytest", "ruff check . || true", "./lint-all")) | {"lint-all": ""})
    assert comments(layout) == {"python -m ruff check .": TOLERATED}


@pytest.mark.parametrize(("step", "is_on"), [("pre-commit run --all-files", True), ("true", False)])
def test_a_hook_that_ci_runs_is_not_replaced_by_a_run_on_other_code(layout, step, is_on):
    hooks = {".pre-commit-config.yaml": {"repos": [{"hooks": [{"id": "black"}]}]}}
    layout.add(hooks | workflow(job("black --check scripts", step)))
    assert ("python -m black --check ." in commands(layout)) == is_on


def test_a_check_script_of_its_own_is_kept(layout):
    assert commands(layout.add(scripts(check="svelte-check"))) == ["npm run check"]


def test_the_projects_own_script_for_tests_replaces_a_guess(layout):
    layout.add(PYTHON | {"runtests.py": ""} | workflow(job("coverage run runtests.py")))
    assert commands(layout) == ["python runtests.py"]


def test_the_unit_tests_of_a_package_are_on_where_its_whole_suite_has_a_caution(layout):
    files = {"db.int.test.js": "import { A } from 'testcontainers'\n", "a.test.js": ""}
    layout.add(scripts(test="vitest run", test_unit="vitest run --exclude '**/*.int.test.js'") | files)
    assert commands(layout) == ["npm run test:unit"]
    assert list(comments(layout)) == ["npm run test"]


@pytest.mark.parametrize(("services", "expected"), [({"tika": {"image": "tika"}}, ["not live"]), (POSTGRES, [])])
def test_a_mark_for_tests_that_need_a_service_is_left_out_unless_any_test_may_use_it(layout, services, expected):
    layout.add(PYTHON | {"pytest.ini": "[pytest]\nmarkers =\n  live: requires external services\n"})
    layout.add(workflow(job("pytest", services=services)))
    assert commands(layout) == [f"python -m pytest -m '{marks}'" for marks in expected]


@pytest.mark.parametrize(("options", "is_on"), [("--rm", True), ("--network shop", False)])
def test_a_suite_in_a_lone_container_runs_here_as_it_does_there(layout, options, is_on):
    layout.add(PYTHON | workflow(job(f"docker run {options} image sh -c 'pytest -x tests'")))
    assert ("python -m pytest -x tests" in commands(layout)) == is_on


@pytest.mark.parametrize(("step", "is_on"), [("ruff check .", False), ("ruff check .\npre-commit run -a", True)])
def test_a_hooks_formatter_that_ci_passes_by_is_a_comment(layout, step, is_on):
    layout.add({".pre-commit-config.yaml": {"repos": [{"hooks": [{"id": "black"}]}]}} | workflow(job(step)))
    assert ("python -m black --check ." in commands(layout)) == is_on


def test_a_run_of_one_corner_does_not_stand_for_a_module_that_an_unknown_program_tests(layout):
    layout.add(GO | {f"{name}/a_test.go": "" for name in "abc"} | workflow(job("go test ./a", "go run build.go test")))
    assert commands(layout) == ["go test ./a", "go test ./..."]


def test_a_secret_of_the_whole_workflow_is_no_caution(layout):
    ci = workflow(job("pytest"), job("mypy app"))
    ci[WORKFLOW]["env"] = {"PAY_KEY": "${{ secrets.K }}"}
    assert "python -m pytest" in commands(layout.add(PYTHON | {"app.py": "environ['PAY_KEY']"} | ci))


@pytest.mark.parametrize(
    ("files", "steps"),
    [
        (scripts(lint="node tables.js"), ["npm run lint", "git diff --exit-code"]),
        (scripts(lint="node update-readme.js") | {"update-readme.js": "fs.writeFileSync(a)"}, []),
        (scripts(test="rm -rf build && node a.js") | {"build/index.js": ""}, []),
    ],
)
def test_a_script_that_is_seen_to_rewrite_files_is_a_comment_whatever_its_name(layout, files, steps):
    assert commands(layout.add(files | workflow(job(*steps)))) == []
    assert list(comments(layout).values()) == ["it rewrites files"]


def test_a_guide_confirms_only_the_package_that_it_names(layout):
    layout.add({f"{name}/package.json": {"scripts": {"test": "jest"}} for name in ("shop", "admin")})
    layout.add(PYTHON | workflow(job("pytest")) | {"AGENTS.md": "```\ncd shop\nnpm test\n```\n"})
    assert list(layout.checks()) == ["tests", "shop:tests"]


def test_a_browser_suite_is_known_by_its_program(layout):
    layout.add(scripts(cy="cypress run") | workflow(job("npm run cy")))
    assert comments(layout) == {"npm run cy": END_TO_END}


def test_each_folder_of_a_hook_is_checked(layout):
    hooks = [{"id": "black", "args": [name]} for name in ("app", "tests")]
    layout.add({".pre-commit-config.yaml": {"repos": [{"hooks": hooks}]}})
    assert commands(layout) == ["python -m black --check app", "python -m black --check tests"]


@pytest.mark.parametrize(
    ("steps", "expected"),
    [
        (["mypy ${{ steps.changed.outputs.files }}", "mypy app"], ["python -m mypy app"]),
        (["jest --watchAll --watchAll=false"], ["jest --watchAll --watchAll=false"]),
        (["cargo check --target wasm32-unknown-unknown"], []),
        (
            [{"run": "cargo test --all-features", "env": {"RUSTFLAGS": "--cfg unstable"}}, "cargo test"],
            ["cargo test --no-fail-fast"],
        ),
    ],
)
def test_the_form_that_can_pass_here_is_taken(layout, steps, expected):
    assert commands(layout.add(workflow(*map(job, steps)))) == expected


def test_only_exported_variables_reach_a_check(layout):
    layout.add(workflow(job("A=1\nB=2\nexport B\nexport C=3\nD=4 pytest")))
    assert layout.checks()["tests"].env == {"B": "2", "C": "3", "D": "4"}


def test_the_tests_of_a_compiled_module_that_ci_does_not_run_are_a_comment(layout):
    files = {"pyproject.toml": "[build-system]\nbuild-backend = 'maturin'\n", "Cargo.toml": "[package]"}
    layout.add(
        PYTHON
        | files
        | {"conftest.py": ""}
        | workflow(job("cargo test", "./test-all"))
        | {"test-all": "#!/usr/bin/perl\n# pytest\n"}
    )
    assert commands(layout) == ["cargo test --no-fail-fast"]


def test_a_run_on_another_system_proves_nothing_if_the_tests_skip_the_server_there(layout):
    test = 'package shop\nfunc TestPostgres() { if runtime.GOOS == "windows" { return } }\n'
    jobs = job("go test ./...", services=POSTGRES), job("go test -v ./...", **{"runs-on": "windows-latest"})
    assert commands(layout.add(GO | {"a_test.go": test} | workflow(*jobs))) == []


def test_each_test_task_of_a_rakefile_is_a_suite(layout):
    steps = ["bundle exec rake test", "bundle exec rake test:index"]
    assert commands(layout.add({"Gemfile": "", "test/a_test.rb": ""} | workflow(job(*steps)))) == steps


@pytest.mark.parametrize(("name", "is_on"), [("security", False), ("analysis", True)])
def test_a_scan_for_security_confirms_no_linter(layout, name, is_on):
    layout.add(RUFF | workflow(job("pytest")))
    foreign = {"on": "push", "jobs": {"a": {"uses": "them/ci/.github/workflows/static-analysis.yml@v1"}}}
    assert ("python -m ruff check ." in commands(layout.add({f".github/workflows/{name}.yml": foreign}))) == is_on


@pytest.mark.parametrize("ci", [{}, workflow(job("bundle exec rake"))])
@pytest.mark.parametrize(("command", "is_on"), [("git clean -fdx", False), ("touch marker", True)])
def test_what_a_rakefile_runs_before_its_tests_is_judged_too(layout, ci, command, is_on):
    wipe = f'task :wipe do\n  sh "{command}"\nend\n'
    rakefile = f"Rake::TestTask.new(:test)\n{wipe}task test: :wipe\ntask default: :test\n"
    layout.add({"Gemfile": "", "Rakefile": rakefile, "test/a_test.rb": ""} | ci)
    assert commands(layout) == (["bundle exec rake test"] if is_on else [])


@pytest.mark.parametrize(
    ("files", "step", "expected"),
    [
        ({"test.sh": "#!/bin/sh\ngo test -race ./...\necho done\n"}, "./test.sh", "go test -race ./..."),
        ({"test.sh": "#!/bin/sh\nset -e\ngo test -race ./...\necho done\n"}, "./test.sh", "./test.sh"),
        ({"Makefile": "test:\n\t-go test -race ./...\n"}, "make test", "go test -race ./..."),
        ({"Makefile": "test:\n\t-go test -race ./...\n"}, None, "go test -race ./..."),
    ],
)
def test_a_script_that_hides_the_failure_of_its_tests_gives_way_to_them(layout, files, step, expected):
    assert commands(layout.add(GO | files | (workflow(job(step)) if step else {}))) == [expected]


def test_without_ci_a_suite_that_reads_another_packages_build_needs_the_roots(layout):
    app = {"name": "app", "dependencies": {"core": "*"}, "scripts": {"test": "jest"}}
    layout.add(scripts(build="rollup -c") | WORKSPACE | {"packages/app/package.json": app})
    needs = {check.command: list(check.needs) for check in layout.checks().values()}
    assert needs == {"npm run build": [], "npm run test": ["build"]}


def test_a_workflow_of_another_repository_is_listed(layout):
    layout.add(GO | workflow({"uses": "them/ci/.github/workflows/run.yml@v1"}))
    assert [each.command for each in detect_checks(layout.root).passed_over] == ["them/ci/.github/workflows/run.yml"]
