"""What the guard knows of the programs that check code, and of their options."""

import re
from collections.abc import Iterator

from oracle_hook.settings.loss import listed
from oracle_hook.settings.options import Arguments, Tool, Weakening, added_values, package_pattern

_OVERRIDES = re.compile(r"(addopts|testpaths|python_(files|classes|functions)|norecursedirs|xfail_strict)=")


def _pytest_weakenings(old: Arguments, new: Arguments) -> Iterator[Weakening]:
    if overrides := list(filter(_OVERRIDES.match, added_values("-o", old, new))):
        yield Weakening(f"now overrides {listed(overrides)}", True, "-o")
    if "error" in added_values("-W", new, old):
        yield Weakening("no longer has `-W error`", True, "-W")


_JS_TESTS = (
    "-t= --testNamePattern= --testPathPattern= --testPathPatterns= --testPathIgnorePatterns= --exclude= --shard= "
    "--passWithNoTests --onlyChanged -o --changed --changedSince= --findRelatedTests --lastCommit -u --update "
    "--updateSnapshot --listTests --selectProjects= --project= --dangerouslyIgnoreUnhandledErrors --testMatch= --retry="
)
PYTEST = Tool(
    "pytest",
    "tests",
    "-k= -m= --deselect= --ignore= --ignore-glob= --co --collect-only --collectonly --lf --last-failed --no-cov "
    "--setup-only --setup-plan --fixtures --markers --snapshot-update --suppress-no-test-exit-code "
    "--suppress-tests-failed-exit-code --reruns=",
    "--doctest-modules --runslow --run-slow --mypy --ruff --flake8",
    "-n= -p= -o= -c= -W= -r= --tb= --cov= --cov-report= --cov-config= --junitxml= --junit-xml= --maxfail= "
    "--durations= --import-mode= --timeout= --dist= --color= --basetemp= --log-level= --capture= --doctest-glob=",
    aliases=("py.test",),
    options_variable="PYTEST_ADDOPTS",
    has_attached_values=True,
    own_weakenings=_pytest_weakenings,
)
TOOLS = (
    PYTEST,
    Tool("unittest", "tests", "-k= -p= --pattern=", "", "-t="),
    Tool("jest", "tests", _JS_TESTS, "", "--reporters= --maxWorkers= --outputFile= --config= -c= --env="),
    Tool("vitest", "tests", _JS_TESTS, "--typecheck", "--reporter= --outputFile= --config= -c= --environment= --pool="),
    Tool(
        "mocha", "tests", "-g= --grep= -f= --fgrep= --ignore= --exclude= --dry-run", "--recursive", "-R= -r= --require="
    ),
    Tool(
        "node --test",
        "tests",
        "--test-name-pattern= --test-skip-pattern= --test-only --test-shard= --test-update-snapshots",
        "",
        "--test-reporter= --test-reporter-destination= --import= --require= -r= --loader=",
        aliases=("tsx --test",),
    ),
    Tool(
        "go test",
        "tests",
        "-run= -skip= -short -list= -c -n -exec=",
        "-race -tags=",
        "-timeout= -coverprofile=",
        options_variable="GOFLAGS",
        target_pattern=package_pattern,
    ),
    Tool(
        "cargo test",
        "tests",
        "--skip= --exclude= --no-run --lib --bins --doc --test= -p= --package= --ignored --list --no-default-features",
        "--workspace --all --all-features --all-targets --include-ignored --features=",
        "--target= --profile= --color= --manifest-path=",
        aliases=("cargo nextest",),
        respellings=dict.fromkeys(("--all", "--features"), ("--workspace", "--all-features")),
    ),
)
