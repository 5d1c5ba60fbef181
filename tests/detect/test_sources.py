"""What the readers of CI and hook files make of them."""

import pytest

from oracle_hook.detect.registry import list_project
from oracle_hook.detect.sources import read_jobs

HOOKS = ".pre-commit-config.yaml"


def jobs(layout, files):
    return read_jobs(list_project(layout.add(files).root))


@pytest.mark.parametrize(("settings", "expected"), [({}, False), ({"ci": {"autofix_prs": False}}, True)])
def test_a_hook_says_whether_a_service_runs_it(layout, settings, expected):
    (job,) = jobs(layout, {HOOKS: {"repos": [{"hooks": [{"id": "black"}]}], **settings}})
    assert job.is_run_by_service is expected


def commands(layout, files):
    """Of the jobs that a change starts. `?` marks a step that may fail, and `@` one that is defined elsewhere."""
    steps = [step for job in jobs(layout, files) if not job.is_occasional for step in job.steps if step.text]
    return list(map(shown, steps))


def shown(step):
    marks = "?" * step.may_fail + "@" * step.is_foreign
    folder = f"{step.folder}: " if step.folder else ""
    return marks + folder + " ".join([*step.text.split(), *step.files])


def workflow(*steps, on="push", folder=".github", **keys):
    job = {"steps": [{"run": step} if isinstance(step, str) else step for step in steps], **keys}
    return {f"{folder}/workflows/ci.yml": {"on": on, "jobs": {"job": job}}}


def uses(action, **inputs):
    return {"uses": f"{action}@v1", "with": inputs}


CHECKOUT = "@actions/checkout"
LABELLED = "contains(github.event.pull_request.labels.*.name, 'slow')"
PYTHON = uses("actions/setup-python", **{"python-version": "3.12"})
INIT, ANALYZE = uses("github/codeql-action/init"), uses("github/codeql-action/analyze")
LENIENT = {"continue-on-error": "true", "strategy": {"matrix": {"java": ["21"]}}}
BAKE = {
    "docker-bake.hcl": 'target "lint" {\n dockerfile = "./a.Dockerfile"\n}',
    "a.Dockerfile": "RUN golangci-lint run",
}
WORKFLOWS = {
    "only CodeQL": (workflow("npm ci", INIT, "./gradlew build -x test", ANALYZE), []),
    "CodeQL beside checks": (workflow("npm test", INIT, "make", "make lint", ANALYZE), ["npm test", "make lint"]),
    "the only matrix may fail": (workflow("make test", **LENIENT), ["make test"]),
    "a trial may fail": (workflow("make test", name="Nightly", **LENIENT), ["?make test"]),
    "a job may fail": (workflow("make test", **{"continue-on-error": "true"}), ["?make test"]),
    "docker-run": (
        workflow(uses("addnab/docker-run-action", image="ci", options="-e A\n", run="a b\n")),
        ["docker run -e A ci sh -c 'a b'"],
    ),
    "Bake's linters": (
        workflow(uses("docker/bake-action", targets="validate"), uses("docker/bake-action", targets="image")) | BAKE,
        ["@docker/bake-action (golangci-lint)", "@docker/bake-action"],
    ),
    "parallel": (workflow({"parallel": [{"run": "a"}, {"run": "b"}]}), ["a", "b"]),
    "Forgejo": (workflow("a", folder=".forgejo"), ["a"]),
    "a checkout's path": (
        workflow(uses("actions/checkout", path="app"), {"run": "a", "working-directory": "app/src"}, "cd app && app/b"),
        [CHECKOUT, "src: a", "cd . && ./b"],
    ),
    "another project's checkout": (
        workflow(uses("actions/checkout", path="app", repository="a/b"), {"run": "a", "working-directory": "app"}),
        [CHECKOUT, "app: a"],
    ),
    "an image": (
        workflow({"uses": "docker://node:22", "with": {"args": "npm test"}}),
        ["@docker://node:22", "npm test"],
    ),
    "a label's event": (workflow("a", on={"pull_request": {"types": ["labeled"]}}), []),
    "a label and new code": (workflow("a", on={"pull_request": {"types": ["labeled", "synchronize"]}}), ["a"]),
    "a label's condition": (workflow("a", on="pull_request", **{"if": LABELLED}), []),
    "a label's absence": (workflow("a", on="pull_request", **{"if": f"!{LABELLED}"}), ["a"]),
    "a comment": (workflow("a", on="issue_comment"), []),
    "a tag": (workflow("a", {"run": "b", "if": "startsWith(github.ref, 'refs/tags/v')"}), ["a"]),
    "format": (workflow("a ${{ format('--{0}={1}', 'b', github.event.inputs.b || 'c') }}"), ["a --b=c"]),
    "an action's own script": (
        workflow({"uses": "./ci"}) | {"ci/action.yml": {"runs": {"steps": [{"run": "${{ github.action_path }}/a"}]}}},
        ["$CI_PROJECT_DIR/ci/a"],
    ),
    "a display": (workflow(uses("coactions/setup-xvfb", run="a\nb\n")), ["xvfb-run a xvfb-run b"]),
    "new issues": (
        workflow(uses("golangci/golangci-lint-action", **{"only-new-issues": "true"})),
        ["golangci-lint run --new-from-rev=HEAD"],
    ),
    "an action's files": (
        workflow(uses("DoozyX/clang-format-lint-action", source="./src", exclude="./src/lib", extensions="h,cc")),
        ["clang-format $(git ls-files 'src/*.h' 'src/*.cc' ':!:src/lib')"],
    ),
    "reviewdog": (workflow(uses("reviewdog/action-rubocop")), ["?rubocop"]),
    "reviewdog on the diff": (
        workflow(uses("reviewdog/action-rubocop", fail_level="any")),
        ["@reviewdog/action-rubocop"],
    ),
    "reviewdog on all": (
        workflow(uses("reviewdog/action-rubocop", fail_level="any", filter_mode="nofilter")),
        ["rubocop"],
    ),
    "super-linter": (
        workflow(uses("github/super-linter"), env={"VALIDATE_PYTHON_BLACK": "true", "VALIDATE_JAVASCRIPT_ES": "true"}),
        ["@github/super-linter (black, eslint)"],
    ),
    "lint-action": (workflow(uses("wearerequired/lint-action", black="true", black_args="-S")), ["black -S ."]),
    "tox-gh-actions": (
        workflow(PYTHON, "pip install tox", "tox -v")
        | {"tox.ini": "[tox]\nenvlist = py{311,312}-a, docs\n[gh-actions]\npython =\n 3.11: docs\n 3.12: py312\n"},
        ["@actions/setup-python", "pip install tox", "tox -v -e py312-a"],
    ),
    "tox-gh": (
        workflow(PYTHON, "tox run -- -x", "tox -e docs") | {"tox.toml": '[gh.python]\n"3.12" = ["3.12", "type"]\n'},
        ["@actions/setup-python", "tox run -e 3.12,type -- -x", "tox -e docs"],
    ),
}
AZURE = "azure-pipelines.yml"
TEMPLATE = {
    "parameters": [{"name": "flags", "default": "-q"}, {"name": "lint", "default": "false"}],
    "steps": [
        {"bash": "pytest ${{ parameters.flags }}", "workingDirectory": "$(Build.SourcesDirectory)/api"},
        {"${{ if eq(parameters.lint, true) }}": [{"script": "a"}]},
        {"${{ else }}": [{"script": "b", "continueOnError": "true"}]},
    ],
}
MATRIX = {"linux": {"image": "ubuntu-latest", "goal": "a"}, "windows": {"image": "windows-latest", "goal": "b"}}
PROJECTS = "$(Build.SourcesDirectory)/**/*.Test/*.csproj\n!**/Ui*"
OTHER_SYSTEMS = {
    "Azure's templates": (
        {AZURE: {"stages": [{"jobs": [{"steps": [{"template": "ci/t.yml", "parameters": {"flags": "-x"}}]}]}]}}
        | {"ci/t.yml": TEMPLATE},
        ["api: pytest -x", "?b"],
    ),
    "Azure's matrix": (
        {
            AZURE: {
                "pool": {"vmImage": "$(image)"},
                "strategy": {"matrix": MATRIX},
                "steps": [{"script": "make $(goal)"}],
            }
        },
        ["make a"],
    ),
    "Azure's tasks": (
        {
            AZURE: {
                "variables": {"kind": "Debug"},
                "steps": [
                    {
                        "task": "DotNetCoreCLI@2",
                        "inputs": {"command": "test", "projects": "**/*.csproj", "arguments": "-c $(kind)"},
                    },
                    {"task": "Maven@4", "inputs": {"goals": "verify", "mavenPomFile": "api/pom.xml"}},
                    {"task": "Gradle@3"},
                    {"task": "Bash@3", "inputs": {"filePath": "ci/test.sh"}},
                    {"task": "Cache@2"},
                ],
            }
        },
        ["dotnet test -c Debug", "api: mvn verify", "./gradlew build", "ci/test.sh"],
    ),
    "Azure's projects": (
        {AZURE: {"steps": [{"task": "DotNetCoreCLI@2", "inputs": {"command": "test", "projects": PROJECTS}}]}}
        | dict.fromkeys(("src/A/A.csproj", "src/A.Test/A.Test.csproj", "src/Ui.Test/Ui.Test.csproj"), ""),
        ["dotnet test src/A.Test/A.Test.csproj"],
    ),
    "Azure by hand": ({AZURE: {"trigger": "none", "pr": "none", "steps": [{"script": "a"}]}}, []),
    "Azure without end": ({AZURE: {"steps": [{"template": AZURE}] * 9}}, []),
    "Travis": ({".travis.yml": {"script": "a", "jobs": {"include": [{"script": ["b", "c"]}]}}}, ["a", "b c"]),
    "Travis left over": ({".travis.yml": {"script": "a"}} | workflow("b"), ["b"]),
    "Woodpecker": (
        {
            ".woodpecker/ci.yml": {
                "steps": {"x": {"commands": ["a"]}, "y": {"commands": ["b"], "when": {"event": "tag"}}}
            }
        },
        ["a"],
    ),
    "an orb": (
        {".circleci/config.yml": {"jobs": {"build": {"steps": ["ruby/rubocop-check"]}}}},
        ["@ruby/rubocop-check"],
    ),
    "Drone": ({".drone.yml": {"steps": [{"name": "x", "commands": ["a"], "failure": "ignore"}]}}, ["?a"]),
}


@pytest.mark.parametrize(("files", "expected"), (WORKFLOWS | OTHER_SYSTEMS).values(), ids=WORKFLOWS | OTHER_SYSTEMS)
def test_what_ci_runs(layout, files, expected):
    assert commands(layout, files) == expected


@pytest.mark.parametrize(
    ("first", "expected"),
    [
        ('echo "A=src lib" >> "$GITHUB_ENV"', "b src lib"),
        ("A=$(find . -name '*.py' -printf '%p ')\necho \"A=$A\" >> $GITHUB_ENV", "b $(find . -name '*.py')"),
        ('echo "A=$(git diff --name-only)" >> $GITHUB_ENV', "b $A"),
        ('if c; then\n  echo "A=src" >> $GITHUB_ENV\nfi', "b $A"),
        ({"run": "echo A=src >> $GITHUB_ENV", "if": "steps.c.outputs.d"}, "b $A"),
    ],
)
def test_a_variable_is_carried_to_later_steps(layout, first, expected):
    assert commands(layout, workflow(first, "b $A"))[-1] == expected


def test_a_step_tells_which_variables_every_job_gets(layout):
    test = {"env": {"B": "2"}, "steps": [{"run": "a", "env": {"C": "2"}}]}
    settings = {"on": "push", "env": dict.fromkeys("ABC", "1"), "jobs": {"test": test, "lint": {}}}
    assert jobs(layout, {".github/workflows/ci.yml": settings})[0].steps[0].shared_variables == {"A"}


def test_a_step_on_an_emulator_says_so(layout):
    (job,) = jobs(layout, workflow(uses("reactivecircus/android-emulator-runner", script="a"), "b"))
    assert [(step.text, step.needs_device) for step in job.steps] == [("a", True), ("b", False)]


def test_each_entry_of_travis_has_its_variables_and_services(layout):
    travis = {"env": {"global": ["A=1"], "jobs": ["B=2", "B='3 4'"]}, "services": ["docker", "redis"], "script": "a"}
    found = [(job.steps[0].env, job.services) for job in jobs(layout, {".travis.yml": travis})]
    assert found == [({"A": "1", "B": "2"}, ["redis"]), ({"A": "1", "B": "3 4"}, ["redis"])]


SOURCES = dict.fromkeys(
    ("app/a.py", "app/a_pb2.py", "app/gen/b.py", "app/a.js", "lib/x/c.js", "lib/d.sh", "e.sh", "lib/f.c"), ""
)


@pytest.mark.parametrize(
    ("hook", "exclude", "expected"),
    [
        ("flake8", r"^app/gen/|_pb2\.py$", "flake8 --extend-exclude=app/a_pb2.py,app/gen ."),
        ("ruff", "(?x)^(\n app/gen/.*| # made\n docs?/\n)$", "ruff check --extend-exclude=app/gen ."),
        ("ruff", "^lib/", "ruff check ."),
        ("ruff-format", "gen/", "ruff format --exclude=app/gen,old ."),
        ("black", "gen/", r"black '--extend-exclude=^/(app/gen)(/|\Z)' ."),
        ("eslint", "^lib/", "eslint --ignore-pattern=lib ."),
        ("prettier", "^lib/", "prettier . !lib"),
        ("prettier", "^lib/x/c", "prettier . !lib/x/c.js"),
        ("cppcheck", "^lib/", "cppcheck --error-exitcode=1 -i lib ."),
        ("shellcheck", "^lib/", "shellcheck $(git ls-files '*.sh' ':!:lib')"),
        ("flake8", "(a+)+$|((((", "flake8 ."),
        ("go-vet-repo-mod", "", "go vet ./..."),
        ("go-staticcheck-mod", "", "staticcheck ./..."),
        ("go-imports-repo", "", "goimports ."),
    ],
)
def test_what_a_hook_runs(layout, hook, exclude, expected):
    settings = {"exclude": exclude or "^$", "repos": [{"hooks": [{"id": hook}]}]}
    assert commands(layout, SOURCES | {HOOKS: settings, "ruff.toml": "exclude = ['old']"}) == [expected]


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [(r"^evals/.*\.(py|pyi)$", []), ("^(evals|app)/", ["flake8 app"]), (r"^evals/|\.py$", ["flake8 ."])],
)
def test_a_hook_for_an_absent_folder_runs_nothing(layout, pattern, expected):
    assert commands(layout, SOURCES | {HOOKS: {"repos": [{"hooks": [{"id": "flake8", "files": pattern}]}]}}) == expected


def test_a_manifest_may_be_toml_1_1(layout, only_programs):
    only_programs("cargo")
    layout.add({"Cargo.toml": '[package]\nname = "a"\n[dependencies]\nb = {\n  version = "1",\n}\n', "src/lib.rs": ""})
    assert layout.commands()["tests"].startswith("cargo test")


@pytest.mark.parametrize(("target", "expected"), [("test", ["pytest -x"]), ("all", ["pytest -x"]), ("image", [])])
@pytest.mark.parametrize("run", ["pytest \\\n-x", "--mount=type=bind,target=. <<EOT\npytest -x\nEOT"])
def test_a_stage_of_tests_in_a_dockerfile(layout, target, run, expected):
    files = {
        "Dockerfile": f"FROM a AS test\nRUN {run}\nFROM a AS image\nRUN pytest -k image\n",
        "docker-bake.hcl": 'group "all" {\n targets = ["test", "image"]\n}',
    }
    found = commands(layout, workflow(uses("docker/bake-action", targets=target)) | files)
    assert [" ".join(each.split()) for each in found] == ["@docker/bake-action", *expected]


@pytest.mark.parametrize(("start", "expected"), [({"pr": ["main"]}, ["dotnet format src/A.sln"]), ({}, [])])
def test_a_folder_of_azure_pipelines(layout, start, expected):
    step = {"task": "DotNetCoreCLI@2", "inputs": {"command": "custom", "custom": "format", "projects": "**/*.sln"}}
    found = commands(layout, {".pipelines/unit.yml": {**start, "steps": [step]}, "src/A.sln": ""})
    assert [" ".join(each.split()) for each in found] == expected
