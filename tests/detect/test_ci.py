"""The checks that CI and the hooks run, and what is left out of them."""

import json

import pytest

from oracle_hook.detect.cautions import LIVE_SERVICE
from oracle_hook.detect.guides import NOT_IN_CI
from oracle_hook.detect.registry import detect_checks
from oracle_hook.detect.stated import RUN_APART
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END

WORKFLOW = ".github/workflows/ci.yml"
PYTHON = {"pyproject.toml": "[project]\nname = 'shop'\n", "tests/test_a.py": "def test_a(): pass\n"}
RUFF = PYTHON | {"ruff.toml": ""}
GO = {"go.mod": "module shop\n", "shop.go": "package shop\n"}
RUBY = {"Gemfile": "gem 'rubocop'\n", ".rubocop.yml": "", "spec/a_spec.rb": ""}
POSTGRES = {"db": {"image": "postgres:16"}}
PROGRAMS = (
    "go gofmt golangci-lint cargo mvn gradle dotnet npm tsc biome eslint pyright bundle ruby make clang-format yarn"
)


@pytest.fixture(autouse=True)
def programs(layout, only_programs):
    only_programs(*PROGRAMS.split())
    layout.add_venv("pytest", "mypy", "ruff", "black").write(".gitignore", ".venv\n")


def job(*steps, **keys):
    return {"runs-on": "ubuntu-latest", "steps": [{"run": s} if isinstance(s, str) else s for s in steps], **keys}


def workflow(*jobs, on="pull_request"):
    """JSON is YAML too."""
    return {WORKFLOW: {"on": on, "jobs": {f"job{number}": each for number, each in enumerate(jobs, 1)}}}


def scripts(**commands):
    return {"package.json": {"scripts": {name.replace("_", ":"): text for name, text in commands.items()}}}


def commands(layout):
    return list(layout.commands().values())


def comments(layout):
    return {check.command: why for check, why in detect_checks(layout.root).left_out}


def test_the_flags_of_ci_are_taken_and_each_check_says_where_it_came_from(layout):
    layout.add(RUFF | workflow(job("pytest -W error"), job("mypy --strict app", "pyright", "ruff format --check")))
    detection = detect_checks(layout.root)
    assert {check.command: detection.origins[check.name] for check in detection.checks} == {
        "python -m pytest -W error": f"{WORKFLOW}, job job1",
        "python -m mypy --strict app": f"{WORKFLOW}, job job2",
        "pyright": f"{WORKFLOW}, job job2",
        "python -m ruff format --check": f"{WORKFLOW}, job job2",
    }
    assert comments(layout) == {"python -m ruff check .": NOT_IN_CI}


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("coverage run -m pytest --cov=shop --junitxml report.xml -x", ["python -m pytest -x"]),
        ("xvfb-run -a uv run --group test pytest", ["python -m pytest"]),
        ("nix develop .#ci --command go test ./...", ["go test ./..."]),
        ("go test ./... ${JOBS:+-p=$JOBS}\ngo test -bench=. ./fast", ["go test ./..."]),
        ("$(go env GOPATH)/bin/golangci-lint run", ["golangci-lint run"]),
        ('test -z "$(gofmt -l .)"', ["! gofmt -l . 2>&1 | grep ."]),
        ("cargo +stable test --target x86_64-unknown-linux-musl", ["cargo test --no-fail-fast"]),
        ("mvn -B clean install spotless:check -Pnative sonar:sonar", ["mvn verify spotless:check -B"]),
        ("dotnet test --no-build -c Release '--collect:XPlat Code Coverage'", ["dotnet test -c Release"]),
        ("bin/rails db:test:prepare test test:system", ["bin/rails test"]),
        ("black . && git diff --exit-code", ["python -m black --check ."]),
        ("npx eslint --fix src", ["eslint src"]),
        ("ruff check ${{ steps.changed.outputs.files }}", ["python -m ruff check ."]),
        ("git ls-files -z '*.c' | xargs -0 clang-format -i", ["clang-format --dry-run --Werror $(git ls-files '*.c')"]),
        (
            "find src -name '*.c' -exec clang-format -i {} +",
            ["clang-format --dry-run --Werror $(find src -name '*.c')"],
        ),
        ("for pytest in a b; do echo $pytest; done\ncase $X in\n mypy) echo;;\nesac\nall=(\n pyright\n)", []),
        ("composer bin phpstan install\npip install mypy\nruff --version", []),
        ("mypy app || true\nflake8 --exit-zero", []),
        ({"run": "mypy app", "continue-on-error": True}, []),
        ({"run": "mypy app", "if": "runner.os == 'Windows'"}, []),
        ({"uses": "golangci/golangci-lint-action@v8", "with": {"args": "--fix -v"}}, ["golangci-lint run -v"]),
        (
            {"uses": "astral-sh/ruff-action@v3", "with": {"args": "format", "src": "./app"}},
            ["python -m ruff format --check app"],
        ),
        (
            {"uses": "a/cargo-action@v1", "with": {"command": "test", "args": "--lib"}},
            ["cargo test --no-fail-fast --lib"],
        ),
        ({"uses": "a/cargo-deny-action@v2", "with": {"command": "check bans"}}, []),
        ("mypy --install-types --non-interactive app", ["python -m mypy app"]),
        ("go test -c -o /tmp/a .\ngo test -run TestOne ./...\npytest tools/one_test.py", []),
        ("go test -tags=integration ./...", []),
        ({"uses": "a/retry@v3", "with": {"command": "go test ./..."}}, ["go test ./..."]),
        ({"uses": "vmactions/freebsd-vm@v1", "with": {"run": "go test ./..."}}, []),
    ],
)
def test_a_step_gives_the_form_that_is_fit_for_a_stop(layout, step, expected):
    assert commands(layout.add({"a.c": ""} | workflow(job(step)))) == expected


@pytest.mark.parametrize(
    ("step", "settings", "expected"),
    [
        ("flake8 --max-line-length 99 .", "", "flake8 --max-line-length 99 setup.py shop tests"),
        ("flake8", "", "flake8 setup.py shop tests"),
        ("bandit -r .", "", "bandit -r setup.py shop tests"),
        ("flake8 shop", "", "flake8 shop"),
        ("flake8 .", "[flake8]\nextend-exclude = .venv\n", "flake8 ."),
        ("isort --check --profile black shop", "", "isort --check --profile black shop"),
    ],
)
def test_a_linter_of_ci_checks_only_the_projects_own_files(layout, step, settings, expected):
    files = {"shop/cart.py": "", "setup.py": "", ".flake8": settings}
    layout.add_venv("flake8", "bandit", "isort").add(PYTHON | files | workflow(job(step)))
    assert f"python -m {expected}" in layout.commands().values()


@pytest.mark.parametrize("ci", [{}, workflow(job("gradle test --continue"))])
@pytest.mark.parametrize(
    ("wiring", "options"),
    [
        ('withType<KotlinCompile> { dependsOn("ktlintFormat") }', " -x ktlintFormat"),
        ("compileJava.finalizedBy tasks.spotlessApply", " -x spotlessApply"),
        ('// dependsOn("ktlintFormat")', ""),
    ],
)
def test_a_formatter_that_gradle_runs_on_the_way_to_the_tests_is_left_out(layout, ci, wiring, options):
    layout.add({"build.gradle.kts": wiring, "src/test/kotlin/CartTest.kt": ""} | ci)
    assert layout.commands() == {"tests": f"gradle test --continue{options}"}


@pytest.mark.parametrize("ci", [{}, workflow(job("mvn test -B"))])
@pytest.mark.parametrize(("around", "options"), [("{}", " -DskipTests=false"), ("<profiles>{}</profiles>", "")])
def test_tests_that_the_pom_skips_by_default_are_asked_for(layout, ci, around, options):
    properties = around.format("<properties><skipTests>true</skipTests></properties>")
    layout.add({"pom.xml": f"<project>{properties}</project>", "src/test/java/CartTest.java": ""} | ci)
    assert layout.commands() == {"tests": f"mvn test -B{options}"}


def test_a_script_that_chooses_the_files_for_its_linters_stays_whole(layout):
    script = "for file in $(ls own | sort); do\n  eslint $file\ndone\n"
    assert commands(layout.add({"ci/style.sh": script} | workflow(job("./ci/style.sh")))) == ["./ci/style.sh"]


def test_what_run_p_starts_is_taken_without_it(layout):
    layout.add(scripts(build="run-p types && vite build", types="tsc --noEmit") | workflow(job("npm run build")))
    assert commands(layout) == ["tsc --noEmit"]


def test_a_subshell_gives_back_only_the_folder_that_it_entered(layout):
    layout.add(
        {"a/x": "", "b/x": ""} | workflow(job("(cd a && true)\ncd b\nmypy x"), job("cd a\n(true && true)\neslint x"))
    )
    assert sorted(check.cwd for check in detect_checks(layout.root).checks) == ["a", "b"]


def test_a_wrapper_for_reports_gives_way_to_its_runner(layout):
    steps = job("gotestsum --junitfile a.xml -- -race", "cargo llvm-cov --all-features --lcov -- --skip slow")
    assert commands(layout.add(GO | {"Cargo.toml": "[package]"} | workflow(steps))) == [
        "go test -race ./...",
        "cargo test --no-fail-fast --all-features -- --skip slow",
    ]


@pytest.mark.parametrize(
    ("jobs", "expected"),
    [
        (
            [job("go test ${{ matrix.flags }} ./...", strategy={"matrix": {"flags": ["-short", "-race", ""]}})],
            ["go test -race ./..."],
        ),
        (
            [job("go test ./..."), job("go test -run Registry ./win", **{"runs-on": "windows-latest"})],
            ["go test ./..."],
        ),
        ([job("dotnet test `\n .\\tests\\Unit", **{"runs-on": "windows-latest"})], ["dotnet test ./tests/Unit"]),
        ([job("mvn verify"), job("mvn spotless:check")], ["mvn verify", "mvn spotless:check"]),
        ([job("gradle check lintAll"), job("gradle testOnJdk17")], ["gradle check lintAll"]),
        ([job("mvn verify", {"uses": "github/codeql-action/analyze@v3"})], []),
        ([job("go test ./a"), job("go test ./b")], ["go test ./a", "go test ./b"]),
        ([job("go test ./...", **{"if": "startsWith(github.event_name, 'schedule')"})], []),
    ],
)
def test_of_the_jobs_that_run_one_tool_the_widest_is_taken(layout, jobs, expected):
    assert commands(layout.add(workflow(*jobs))) == expected


@pytest.mark.parametrize("on", ["schedule", "workflow_dispatch", {"push": {"tags": ["v*"]}}])
def test_a_workflow_that_no_change_starts_is_not_read(layout, on):
    assert commands(layout.add(workflow(job("mypy app"), on=on))) == []


@pytest.mark.parametrize("name", ["./.github/workflows/shared.yml", "us/shop/.github/workflows/shared.yml@main"])
def test_a_projects_own_workflows_and_actions_are_followed_with_their_inputs(layout, name):
    action = {"run": "pytest ${{ inputs.flags }}", "working-directory": "api", "env": {"MODE": "test", "CI_JOB": "1"}}
    inner = job({"uses": "./.github/actions/test", "with": {"flags": "${{ inputs.flags }}"}})
    layout.add(workflow({"uses": name, "with": {"flags": "-W error"}}) | {"api/a.py": ""})
    layout.add({".github/workflows/shared.yml": {"on": "workflow_call", "jobs": {"unit": inner}}})
    check = layout.add({".github/actions/test/action.yml": {"runs": {"steps": [action]}}}).checks()["api:tests"]
    assert (check.command, check.cwd, check.env) == ("python -m pytest -W error", "api", {"MODE": "test"})


def test_gitlab_with_includes_and_references(layout):
    pipeline = """\
include: [{local: ci/base.yml}]
unit:
  extends: .go
  script: [!reference [.enter, script], go test $FLAGS ./...]
database: {services: [postgres], script: go test -tags db ./...}
release: {when: manual, script: mypy app}
"""
    base = ".go: {variables: {FLAGS: -race}}\n.enter: {script: [cd api]}\n"
    layout.add({".gitlab-ci.yml": pipeline, "ci/base.yml": base, "api/a.go": ""})
    assert layout.commands() == {"api:tests": "go test -race ./..."}
    assert "beside postgres" in comments(layout)["go test -tags db ./..."]


def test_hooks_give_their_tools_in_the_form_that_reads(layout):
    hooks = [
        {"id": "ruff", "args": ["--fix", "--preview"]},
        {"id": "black", "files": "^app/"},
        {"id": "mypy", "stages": ["manual"]},
        {"id": "trailing-whitespace"},
    ]
    lefthook = {"pre-commit": {"commands": {"js": {"run": "biome check --write {staged_files}"}}}}
    layout.add({".pre-commit-config.yaml": {"repos": [{"hooks": hooks}]}, "lefthook.yml": lefthook, "app/a.py": ""})
    assert commands(layout) == ["python -m ruff check --preview .", "biome check .", "python -m black --check app"]


@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (
            scripts(test="npm run a && npm run b && npm run c", a="jest", b="npm install x", c="node --test"),
            ["npm run a", "npm run c"],
        ),
        (scripts(test="npm ci && npm run build && jest", build="rollup -c"), ["npm run build && jest"]),
        (scripts(build="tsc && vite build", lint="biome check --write"), ["tsc --noEmit", "biome check"]),
        (
            scripts(build="tsc && vite build", types="tsc --noEmit -p a.json")
            | workflow(job("npm run build", "npm run types")),
            ["npm run types"],
        ),
    ],
)
def test_the_harmless_steps_of_a_chain_are_kept(layout, files, expected):
    assert commands(layout.add(files)) == expected


@pytest.mark.parametrize(
    ("files", "why"),
    [
        (scripts(test="playwright test"), END_TO_END),
        (scripts(test="vitest run --browser"), END_TO_END),
        (workflow(job({"uses": "cypress-io/github-action@v6"})), END_TO_END),
        (
            PYTHON | {"tests/conftest.py": "def db():\n    yield\n    Base.metadata.drop_all(engine)\n"},
            DATABASE_CAUTION,
        ),
        (PYTHON | workflow(job("pytest", services=POSTGRES)), "beside postgres"),
        (scripts(test="prisma migrate reset --force && vitest run"), "database"),
        (scripts(test="dotenv -- vitest run") | {".env": "URL=postgres://db/shop"}, DATABASE_CAUTION),
        ({"src/test/java/BaseTest.java": "import org.testcontainers;"} | workflow(job("mvn verify")), "containers"),
        (PYTHON | workflow(job("pytest ${{ needs.a.outputs.files }}", services=POSTGRES)), "beside postgres"),
        (PYTHON | workflow(job("docker compose up -d", "pytest")), "starts containers"),
        (PYTHON | workflow(job("docker compose run app test")), "containers"),
        (GO | workflow(job("sudo systemctl start mysql", "go test ./...")), DATABASE_CAUTION),
        (
            PYTHON | {"app.py": "environ['PAY_KEY']"} | workflow(job("pytest", env={"PAY_KEY": "${{ secrets.K }}"})),
            "the secret PAY_KEY",
        ),
        ({"go.mod": "require a/testcontainers-go v1"} | workflow(job("go test -tags integration ./...")), "containers"),
        (
            {"package.json": {"scripts": {"test": "jest"}, "dependencies": {"pg": "8"}}}
            | workflow(job("npm test", services=POSTGRES)),
            "beside postgres",
        ),
    ],
)
def test_a_suite_that_needs_more_than_the_code_is_a_comment_with_a_caution(layout, files, why):
    assert commands(layout.add(files)) == []
    assert comments(layout)
    assert all(why in reason for reason in comments(layout).values())


@pytest.mark.parametrize(
    "files",
    [
        PYTHON | workflow(job("pytest", services=POSTGRES, env={"DATABASE_URL": "sqlite://"})),
        PYTHON | workflow(job("pytest tests/unit", services=POSTGRES)),
        PYTHON | workflow(job("pytest", "docker compose up -d")),
        PYTHON | workflow(job("pytest", env={"CHAT_HOOK": "${{ secrets.HOOK }}"})),
        PYTHON | workflow(job("docker run image test")),
        PYTHON | {"a.py": "PAY_KEY"} | workflow(job("pytest -m 'not online'", env={"PAY_KEY": "${{ secrets.K }}"})),
        PYTHON | {"tests/conftest.py": "engine = create_engine('sqlite://')\nBase.metadata.drop_all(engine)\n"},
        scripts(test="jest") | workflow(job("npm test", services=POSTGRES)),
    ],
)
def test_a_suite_that_does_not_use_what_ci_has_is_on(layout, files):
    assert detect_checks(layout.add(files).root).has_suite


@pytest.mark.parametrize(
    ("files", "is_on"),
    [
        (workflow(job("bundle exec rspec")), False),
        (workflow(job("bundle exec rspec", "bundle exec rake lint")), True),
        (workflow(job("bundle exec rspec", "bundle exec rake")) | {"Rakefile": "RuboCop::RakeTask.new"}, True),
        (workflow(job("bundle exec rspec", "bundle exec rake")) | {"Rakefile": "task :default"}, False),
        (workflow(job("bundle exec rspec"), {"uses": "them/ci/.github/workflows/lint.yml@v1"}), True),
        (workflow(job("bundle exec rspec")) | {"AGENTS.md": "Run `bundle exec rubocop` first."}, True),
        (workflow(job("bundle exec rspec")) | {"CLAUDE.md": "```sh\nbundle exec rubocop\n```"}, True),
    ],
)
def test_a_linter_that_ci_does_not_show_needs_something_to_confirm_it(layout, files, is_on):
    assert ("bundle exec rubocop" in commands(layout.add(RUBY | files))) == is_on


def test_a_guide_ranks_but_never_adds_a_command_or_lifts_a_caution(layout):
    guide = "Run `go test -v ./...`, `mypy app`, `./wipe.sh` and `npm run test`."
    layout.add(workflow(job("go test ./..."), job("go test -v ./...")) | scripts(test="playwright test"))
    assert commands(layout.add({"AGENTS.md": guide, "wipe.sh": "#!/bin/sh\n"})) == ["go test -v ./..."]


def test_the_tests_stay_when_ci_runs_none_or_only_those_in_a_browser(layout):
    layout.add(scripts(test="jest") | workflow(job("npx eslint .", "npx playwright test")))
    assert commands(layout) == ["npm run test", "eslint ."]


def test_sample_tests_of_another_language_are_no_suite(layout):
    samples = {"test/fixtures/py/test_a.py": "def test_a(): assert 0\n", "src/samples/a/go.mod": "module a\n"}
    assert commands(layout.add(scripts(test="jest") | samples)) == ["npm run test"]


def test_what_ci_runs_besides_is_listed_with_the_reason(layout):
    steps = ["go test ./...", "go test -short ./...", "mypy app || true", "spellcheck", {"uses": "a/typos@v1"}]
    layout.add(GO | workflow(job(*steps, "docker build -t shop:latest .", "go mod download")))
    printed = layout.tool("init", "--dry-run").stdout
    listed = [line.replace(f" ({WORKFLOW}, job job1)", "") for line in printed.splitlines() if line.startswith("# - ")]
    assert listed == [
        "# - mypy app: its failure is ignored there",
        "# - spellcheck: what it does is not known",
        "# - a/typos: it is defined outside the project",
        "# - go test -short ./...: another check runs the same tool",
    ]
    assert "`spellcheck`" in layout.tool("init", "--no-run").stdout


ALIASES = "a0: &a0 [x, x]\n" + "".join(f"a{n}: &a{n} [*a{n - 1}, *a{n - 1}]\n" for n in range(1, 40))


@pytest.mark.parametrize(
    "name", [WORKFLOW, ".gitlab-ci.yml", ".circleci/config.yml", ".pre-commit-config.yaml", "lefthook.yml"]
)
@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("jobs: [", "is not valid YAML"),
        ("- a list", "is not a YAML object"),
        ("#" * 300_000, "256 KiB"),
        (ALIASES, "200,000 values"),
        ("a: " + "[" * 100, "50 levels"),
        ("a: !!python/object/apply:os.mkdir [ran]", "is not valid YAML"),
    ],
    ids=range(6),
)
def test_a_file_that_cannot_be_read_is_skipped_with_a_message(layout, name, text, cause):
    detection = detect_checks(layout.add(GO | {name: text}).root)
    assert [check.command for check in detection.checks] == ["go test ./..."]
    [note] = detection.notes
    assert note.startswith(name)
    assert cause in note


@pytest.mark.parametrize("odd", [None, 1, "x", [], [[None]], {"a": None}, [{"a": [1]}], "${{ (", "\0"])
def test_any_value_in_any_place_is_borne(layout, odd):
    step = dict.fromkeys(("run", "uses", "with", "env", "if", "shell", "name", "working-directory"), odd)
    keys = dict.fromkeys(("runs-on", "services", "env", "defaults", "uses", "with", "steps", "if"), odd)
    matrices = [odd, {"a": odd}, {"a": ["b"], "include": odd, "exclude": odd}]
    jobs = [job(*({"run": "ls", key: odd} for key in step)), *(job("ls", **{key: odd}) for key in keys)]
    jobs += [job("ls", strategy={"matrix": matrix}) for matrix in matrices]
    keys = dict.fromkeys(("extends", "variables", "services", "rules", "only", "parallel", "before_script"), odd)
    pipeline = {"include": odd, "default": odd, **{f"a{key}": {"script": "ls", key: odd} for key in keys}}
    hooks = [{"id": "trim", key: odd} for key in ("id", "entry", "args", "files", "types", "stages", "language")]
    layout.add(GO | workflow(*jobs) | {".gitlab-ci.yml": pipeline, "lefthook.yml": {"pre-commit": {"jobs": odd}}})
    run = dict.fromkeys(("command", "environment", "working_directory"), odd)
    keys = dict.fromkeys(("executor", "docker", "parameters"), odd) | {"steps": [odd, {"run": odd}, {"run": run}]}
    layout.add({".circleci/config.yml": {"workflows": {"a": odd, "b": {"jobs": [odd, "c"]}}, "jobs": {"c": keys}}})
    assert commands(layout.add({".pre-commit-config.yaml": {"repos": [odd, {"hooks": hooks}]}})) == ["go test ./..."]


def test_nothing_in_a_ci_file_is_run_to_read_it(layout):
    layout.add(workflow(job("go test -tags $(echo a > ran) ./...", "echo a > ran")))
    assert commands(layout.add(GO)) == ["go test ./..."]
    assert not (layout.root / "ran").exists()


def test_workflows_that_call_each_other_end(layout):
    calls = {"on": ["push", "workflow_call"], "jobs": {f"a{n}": {"uses": f"./{WORKFLOW}"} for n in range(30)}}
    other = json.dumps(calls)
    detection = detect_checks(
        layout.add(GO | {".github/workflows/b.yml": other, WORKFLOW: other.replace("ci.", "b.")}).root
    )
    assert [check.command for check in detection.checks] == ["go test ./..."]
    assert "over 5,000 steps" in detection.notes[0]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_workflow_as_windows_saves_it(layout, encoding):
    text = "on: push\njobs:\n  a:\n    steps:\n    - run: |\n        go test \\\n          -race ./...\n"
    assert commands(layout.add({WORKFLOW: text.replace("\n", "\r\n").encode(encoding)})) == ["go test -race ./..."]


SORTS_IMPORTS = {"pom.xml": "<plugin><artifactId>impsort-maven-plugin</artifactId><goal>sort</goal></plugin>"}
NODE_RUN = scripts(prestyle="npm install", style="eslint .", test="jest")
IN_A_BROWSER = "import puppeteer from 'puppeteer'\n"
SPLIT_SUITE = {"test": "vitest run", "test:unit": "vitest run tests/unit", "test:e2e": "vitest run tests/e2e"}
HATCH = "[tool.hatch.envs.lint.scripts]\ntypes = 'mypy app'\n"
PREK = "[[repos]]\n[[repos.hooks]]\nid = 'types'\nentry = 'mypy app'\npass_filenames = false\n"


@pytest.mark.parametrize(
    ("files", "steps", "expected"),
    [
        (SORTS_IMPORTS, ["mvn verify -U"], ["mvn verify -Dimpsort.skip=true"]),
        (
            SORTS_IMPORTS,
            ["mvn compile impsort:check javadoc:javadoc", "mvn compile checkstyle:check"],
            [
                "mvn test -B -Dimpsort.skip=true",
                "mvn compile checkstyle:check -Dimpsort.skip=true",
                "mvn impsort:check",
            ],
        ),
        (SORTS_IMPORTS | {"Makefile": "test:\n\tmvn verify -Pall\n"}, ["make test"], []),
        ({}, ["mvn verify --update-snapshots"], ["mvn verify"]),
        (NODE_RUN, ["node --run style", "node --run test -- --ci"], ["node --run test -- --ci", "node --run style"]),
        (scripts(style="dotenv -c test -- npm run a", a="eslint ."), ["npm run style"], ["npm run style"]),
        (scripts(test="jest"), [{"uses": "a/actions-yarn@v5", "with": {"cmd": "test"}}], ["yarn test"]),
        ({"pyproject.toml": HATCH}, ["uv run hatch run +py=3.12 lint:types"], ["python -m mypy app"]),
        ({"pyproject.toml": "[tool.pdm.scripts]\ntest = 'pytest -x'\n"}, ["pdm run test"], ["pdm run test"]),
        ({"prek.toml": PREK}, ["prek run"], ["python -m mypy app"]),
        (
            {"Makefile": "ci:\n\tgo install a\n\tgo test $(shell go list ./... | grep -vE '/(a|b)')\n"},
            ["make ci"],
            ["go test $(go list ./... | grep -vE '/(a|b)')"],
        ),
        ({}, ["go test ./a", "go test ./a ./b"], ["go test ./a ./b"]),
        (PYTHON, ["pytest tests/test_a.py"], ["python -m pytest tests/test_a.py"]),
        ({"go.mod": "module a\n\ntool b\n"}, ["shellcheck $SCRIPTS", "shfmt -d $SCRIPTS"], []),
        (
            {"package.json": {"scripts": SPLIT_SUITE, "devDependencies": {"playwright": "1"}}},
            ["npm test"],
            ["npm run test:unit"],
        ),
        ({"package.json": {"scripts": SPLIT_SUITE}}, ["npm test"], ["npm test"]),
        (scripts(test="jest") | {"a.test.js": IN_A_BROWSER}, ["npm test"], []),
        (scripts(test="jest") | {"a.test.js": IN_A_BROWSER, "b.test.js": ""}, ["npm test"], []),
        (scripts(test="jest") | {"a.test.js": f"{IN_A_BROWSER}it.skip()", "b.test.js": ""}, ["npm test"], ["npm test"]),
        ({}, ["command -v gofmt", "command -v golangci-lint"], []),
        (
            {"package.json": {"scripts": {"style": "npm run style --workspace=a"}, "workspaces": ["a"]}}
            | {"a/package.json": {"name": "a", "scripts": {"style": "eslint ."}}},
            ["npm run style"],
            ["npm run style"],
        ),
        (
            scripts(ci="concurrently -n a,b 'npm:style:*' 'tsc --noEmit'", style_js="eslint ."),
            ["npm run ci"],
            ["npm run ci"],
        ),
        ({}, ["conda run -n a pytest --splits 4 --group 1 -x"], ["python -m pytest -x"]),
        (GO, ["go tool gotestsum -- -race", "go fmt ./..."], ["go test -race ./...", "! gofmt -l . 2>&1 | grep ."]),
        ({}, ["yarn workspace a tsc --noEmit"], ["yarn workspace a tsc --noEmit"]),
        ({}, ["cargo test -- --ignored", "pytest --base-url https://shop.example"], []),
        (GO, ["gotestsum --raw-command -- go test -json ./... -race"], ["go test ./... -race"]),
        (GO, ['sudo -E env "PATH=$PATH" go test -race ./...'], ["go test -race ./..."]),
        (RUFF, ["pytest", "hatch fmt --check"], ["python -m pytest", "python -m ruff check ."]),
        (GO, ["vault server -dev &", "go test ./..."], []),
    ],
)
def test_steps_are_read_with_the_projects_files(layout, files, steps, expected):
    assert sorted(commands(layout.add(files | workflow(job(*steps))))) == sorted(expected)


@pytest.mark.parametrize(
    ("main", "apart", "why"),
    [
        ("pytest --ignore=tests/test_a.py", "pytest tests/test_a.py", RUN_APART),
        ("pytest --ignore tests/integration/", "pytest tests/integration", RUN_APART),
        ("pytest -x", "pytest --disable-recording", LIVE_SERVICE),
        ("pytest -m 'not network'", "pytest -m network", LIVE_SERVICE),
        ("pytest tests", "pytest ui", END_TO_END),
        ("pytest", "./gradlew connectedCheck", END_TO_END),
    ],
)
def test_a_suite_apart_is_a_comment_beside_the_main_one(layout, main, apart, why):
    layout.add(PYTHON | {"ui/test_b.py": "from selenium import webdriver\n@pytest.mark.ui\n", "gradlew": ""})
    layout.add(workflow(job(main), job(apart)) | {"pytest.ini": "[pytest]\naddopts = -m 'not ui'\n"})
    assert commands(layout) == [f"python -m {main}"]
    assert list(comments(layout).values()) == [why]


def test_a_suite_that_another_system_runs_without_the_services_is_on(layout):
    layout.add(
        GO | workflow(job("go test -race ./...", services=POSTGRES), job("go test ./...", **{"runs-on": "macos"}))
    )
    assert commands(layout) == ["go test ./..."]


def test_circleci_with_commands_and_parameters(layout):
    config = """\
commands:
  suite:
    parameters: {flags: {default: -short}}
    steps: [run: {command: go test << parameters.flags >> ./..., working_directory: ~/project/api}]
jobs:
  unit: {steps: [checkout, suite: {flags: -race}, run: mypy app]}
  database: {docker: [image: go, image: postgres], steps: [run: go test -tags db ./...]}
  nightly: {steps: [run: pyright]}
workflows:
  change: {jobs: [unit, database: {requires: [unit]}]}
  night: {triggers: [], jobs: [nightly]}
"""
    layout.add({".circleci/config.yml": config, "api/a.go": ""})
    assert layout.commands() == {"api:tests": "go test -race ./...", "types": "python -m mypy app"}
    assert "beside postgres" in comments(layout)["go test -tags db ./..."]


def test_a_job_for_linters_counts_on_any_system(layout):
    jobs = {"test": job("go test ./..."), "lint": job("mypy app", **{"runs-on": "macos-latest"})}
    assert commands(layout.add({WORKFLOW: {"on": "push", "jobs": jobs}})) == ["go test ./...", "python -m mypy app"]


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("nix-shell -A ci --run 'npm run style'", ["npm run style"]),
        ("nix-shell -p mypy --run 'MODE=a go test ./...'", ["go test ./..."]),
        ("nix shell nixpkgs#mypy", []),
        ("nix develop --command -- mypy app", ["python -m mypy app"]),
        ("pixi run -e test pytest -x", ["python -m pytest -x"]),
        ("dbus-run-session -- xvfb-run -s '-screen 0' pytest", ["python -m pytest"]),
        ("rustup run nightly cargo fmt --check", ["cargo fmt --check"]),
        ("npx reporter run --name a -- gradle test", ["gradle test"]),
        ("time -p echo pytest\ntimeout 5m pip install mypy\ntimeout 60 ssh host mypy", []),
        ("doppler run -- pytest\nssh host -- pytest\ncargo run -- mypy app", []),
        ("nr style", ["npm run style"]),
        ("npx @biomejs/biome@2 ci .\npnpm dlx eslint src", ["biome ci .", "eslint src"]),
    ],
)
def test_a_wrapper_that_only_gives_an_environment_is_looked_through(layout, step, expected):
    assert commands(layout.add(scripts(style="eslint .") | workflow(job(step)))) == expected


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("novelfmt --check src", ["novelfmt --check src"]),
        ("novel format --check", ["novel format --check"]),
        ("novelfmt src", []),
        ("novelfmt --check --write src", []),
        ("novelfmt --check -i src", []),
        ("novel --check", []),
        ("tools/format --check", []),
        ("rake format --check", []),
        ({"uses": "a/biome-ci-action@v1"}, ["biome ci"]),
        ({"uses": "a/action-black@v1", "with": {"black_args": "app"}}, ["python -m black --check app"]),
        ({"uses": "a/golangci-lint-action@v1"}, ["golangci-lint run"]),
        ({"uses": "a/black-action@v1", "with": {"args": "false"}}, []),
        ({"uses": "a/setup-mypy@v1"}, []),
        ({"uses": "a/eslint-suggestion-action@v1"}, []),
    ],
)
def test_a_program_or_an_action_that_is_not_listed_needs_plain_signs(layout, step, expected):
    for program in ("novelfmt", "novel", "rake", "format"):
        layout.write(f".venv/bin/{program}", "", executable=True)
    layout.write("tools/format", "", executable=True)
    assert commands(layout.add(workflow(job(step)))) == expected


TOX = {"tox.ini": "[testenv]\ncommands = pytest\n[testenv:style]\ncommands = black --check app\n"}
NEXT = scripts(build="next build && tsc -p api", both="tsc --noEmit && tsc --noEmit -p api")


@pytest.mark.parametrize(
    ("files", "step", "expected"),
    [
        ({}, "go test -run . ./...", ["go test -run . ./..."]),
        ({}, "go -C . test ./...", ["go test ./..."]),
        ({}, "mvn -DskipTests spotless:check\nmvn -DskipTests verify", ["mvn -DskipTests spotless:check"]),
        ({}, "gradle test checkFormat assemble", ["gradle test checkFormat"]),
        ({}, "for a in *; do\npushd $a\nif [ -f b ]; then\npopd\ncontinue\nfi\ngo test\npopd\ndone", []),
        (TOX, {"run": "tox", "env": {"TOXENV": "style"}}, ["python -m pytest -q", "python -m black --check app"]),
        (NEXT, "npm run build", ["tsc --noEmit", "tsc --noEmit -p api"]),
        (NEXT | {"next.config.js": "ignoreBuildErrors: true"}, "npm run build", ["tsc --noEmit -p api"]),
    ],
)
def test_a_step_checks_what_it_would_in_ci(layout, files, step, expected):
    assert commands(layout.add(files | workflow(job(step)))) == expected


@pytest.mark.parametrize(
    ("line", "is_on"), [("# - run: pytest", False), ("# pytest would need a display here", True), ("", True)]
)
def test_a_suite_that_ci_has_commented_out_stays_off(layout, line, is_on):
    text = f"on: push\njobs:\n  a:\n    steps:\n    - run: mypy app\n    {line}\n"
    assert detect_checks(layout.add(PYTHON | {WORKFLOW: text}).root).has_suite == is_on


@pytest.mark.parametrize(
    "step", ["php artisan dusk", "npx wdio run", "gradle e2eTest", "docker compose run app pytest", "robot tests/e2e"]
)
def test_a_suite_with_a_caution_is_a_comment_whatever_starts_it(layout, step):
    assert commands(layout.add(workflow(job(step)))) == []
    assert list(comments(layout)) == [step]


def test_an_unknown_runner_beside_a_service_passes_its_caution_on(layout):
    layout.add(RUBY | workflow(job("pg_isready -d shop_test", "bundle exec sharded_rspec", services=POSTGRES)))
    suites = [command for command, why in comments(layout).items() if "beside postgres" in why]
    assert suites == ["bundle exec sharded_rspec", "bundle exec rspec"]


def test_a_workflow_that_no_change_starts_gives_only_its_suites_with_a_caution(layout):
    nightly = {"on": "schedule", "jobs": {"a": job("mypy app", "npx playwright test", "spellcheck")}}
    detection = detect_checks(layout.add({".github/workflows/e2e.yml": nightly}).root)
    assert (detection.checks, detection.passed_over) == ([], [])
    assert comments(layout) == {"playwright test": END_TO_END}


@pytest.mark.parametrize(
    ("settings", "step", "options"),
    [
        ("markers =\n  slow: takes long\n  web: needs internet access", "pytest", " -m 'not web'"),
        ("addopts = -m 'not slow'\nmarkers =\n  online\n  slow", "pytest", " -m 'not online and (not slow)'"),
        ("addopts = -m 'not online'\nmarkers =\n  online", "pytest", ""),
        ("markers =\n  online", "pytest -m fast", ""),
        ("markers =\n  slow: builds a neural network", "pytest", ""),
    ],
)
def test_tests_that_are_marked_as_online_are_left_out(layout, settings, step, options):
    layout.add(PYTHON | {"pytest.ini": f"[pytest]\n{settings}\n"} | workflow(job(step)))
    assert commands(layout) == [f"python -m {step}{options}"]
    assert list(comments(layout)) == (["python -m pytest"] if options else [])


def test_the_tests_of_playwrights_own_runner_do_not_count_against_another(layout):
    browser = "import Axe from '@axe-core/playwright'\nimport { test } from '@playwright/test'\n"
    layout.add(scripts(test="vitest run") | {"a.spec.ts": browser, "b.test.ts": ""})
    assert commands(layout) == ["npm run test"]
