"""What the guard knows of the programs that check code, and of their options."""

import posixpath
import re
from collections.abc import Sequence
from typing import NamedTuple


class Tool(NamedTuple):
    job: str  # tools with the same job can replace each other
    narrows: str = ""  # options that leave something out; those with a trailing = take a value
    tightens: str = ""  # options whose removal does
    plain: str = ""  # other options that take a value


_JS_TESTS = (
    "-t= --testNamePattern= --testPathPattern= --testPathPatterns= --testPathIgnorePatterns= --exclude= --shard= "
    "--passWithNoTests --onlyChanged -o --changed --changedSince= --findRelatedTests --lastCommit -u --update "
    "--updateSnapshot --listTests --selectProjects= --project= --dangerouslyIgnoreUnhandledErrors --testMatch= --retry="
)
_RUFF = "--ignore= --extend-ignore= --exclude= --extend-exclude= --per-file-ignores= --exit-zero -e --isolated"
TOOLS = {
    "pytest": Tool(
        "tests",
        "-k= -m= --deselect= --ignore= --ignore-glob= --co --collect-only --collectonly --lf --last-failed --no-cov "
        "--setup-only --setup-plan --fixtures --markers --snapshot-update --suppress-no-test-exit-code "
        "--suppress-tests-failed-exit-code --reruns=",
        "--doctest-modules --runslow --run-slow --mypy --ruff --flake8",
        "-n= -p= -o= -c= -W= -r= --tb= --cov= --cov-report= --cov-config= --junitxml= --junit-xml= --maxfail= "
        "--durations= --import-mode= --timeout= --dist= --color= --basetemp= --log-level= --capture= --doctest-glob=",
    ),
    "unittest": Tool("tests", "-k= -p= --pattern=", "", "-t="),
    "jest": Tool("tests", _JS_TESTS, "", "--reporters= --maxWorkers= --outputFile= --config= -c= --env="),
    "vitest": Tool("tests", _JS_TESTS, "--typecheck", "--reporter= --outputFile= --config= -c= --environment= --pool="),
    "mocha": Tool(
        "tests", "-g= --grep= -f= --fgrep= --ignore= --exclude= --dry-run", "--recursive", "-R= -r= --require="
    ),
    "node --test": Tool(
        "tests",
        "--test-name-pattern= --test-skip-pattern= --test-only --test-shard= --test-update-snapshots",
        "",
        "--test-reporter= --test-reporter-destination= --import= --require= -r= --loader=",
    ),
    "go test": Tool("tests", "-run= -skip= -short -list= -c -n -exec=", "-race -tags=", "-timeout= -coverprofile="),
    "cargo test": Tool(
        "tests",
        "--skip= --exclude= --no-run --lib --bins --doc --test= -p= --package= --ignored --list --no-default-features",
        "--workspace --all --all-features --all-targets --include-ignored --features=",
        "--target= --profile= --color= --manifest-path=",
    ),
    "prove": Tool("tests", "--dry -D", "-r", "-I= -j="),
    "ruff": Tool("lint", _RUFF + " --fix-only", "--select= --extend-select=", "--output-format= --config="),
    "ruff format": Tool("format", "--exclude=", "--check", "--config="),
    "flake8": Tool("lint", _RUFF, "--select= --extend-select=", "--format= --config="),
    "pylint": Tool("lint", "--disable= -d= --ignore= --exit-zero --errors-only -E", "--enable=", "--rcfile="),
    "eslint": Tool("lint", "--ignore-pattern= --rule= --no-eslintrc --no-config-lookup", "--ext=", "-f= --format= -c="),
    "go vet": Tool("lint"),
    "golangci-lint": Tool("lint", "--disable= -D= --issues-exit-code= --new --skip-dirs=", "--enable= -E="),
    "cargo clippy": Tool(
        "lint", "-A= --allow= --cap-lints= --exclude=", "-D= --deny= --workspace --all-targets", "-W="
    ),
    "biome": Tool("lint"),
    "oxlint": Tool("lint"),
    "mypy": Tool(
        "types",
        "--exclude= --ignore-missing-imports --disable-error-code= --no-strict-optional --allow-untyped-defs",
        "--strict --disallow-untyped-defs --check-untyped-defs --enable-error-code=",
        "--python-version= --config-file= --cache-dir=",
    ),
    "pyright": Tool("types"),
    "tsc": Tool("types", "--noCheck --listFilesOnly --showConfig", "--strict", "-p= --project= --pretty= --outDir="),
    "black": Tool("format", "--exclude= --extend-exclude=", "--check"),
    "prettier": Tool("format"),
    "coverage report": Tool("coverage", "--omit="),
}

_LAUNCHER = re.compile(
    r"python[\d.]*|pypy3?|py|uvx?|poetry|pipenv|pdm|hatch|pipx|npx|bunx|pnpm|yarn|npm|bun|node|tsx|env|cross-env|time"
    r"|timeout|exec|command|nice|coverage|c8|nyc|xvfb-run|dotenv"
)
_NOT_A_RUN = {"install", "add", "pip", "sync", "remove", "i", "ci"}
_SUBCOMMANDS = {"check", "run", "discover", "-s", "--start-directory"}
_SYNONYMS = {"py.test": "pytest", "vue-tsc": "tsc", "cargo nextest": "cargo test"}


def program_of(word: str) -> str:
    return posixpath.basename(word).removesuffix(".js")


def is_launcher(word: str) -> bool:
    return bool(_LAUNCHER.fullmatch(program_of(word)))


def recognise(words: Sequence[str]) -> tuple[str, list[str]] | None:
    """The checking tool that a command starts, through any launcher, and its arguments."""
    for index, word in enumerate(words[:20] if is_launcher(words[0]) else words[:1]):
        if word in _NOT_A_RUN:
            return None
        if index and words[index - 1] in ("--with", "--from", "--group", "--extra"):
            continue
        name, rest = program_of(word), list(words[index + 1 :])
        if name in ("node", "tsx") and "--test" in rest:
            return "node --test", [argument for argument in rest if argument != "--test"]
        for tool, arguments in ((f"{name} {''.join(rest[:1])}", rest[1:]), (name, rest)):
            if (tool := _SYNONYMS.get(tool, tool)) in TOOLS:
                start = next(
                    (i for i, argument in enumerate(arguments) if argument not in _SUBCOMMANDS), len(arguments)
                )
                return tool, arguments[start:]
    return None
