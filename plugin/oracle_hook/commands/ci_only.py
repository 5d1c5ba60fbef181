"""The parts of a command that only serve CI: coverage, report files, annotations, shards, and a fresh machine."""

from collections.abc import Mapping, Sequence

from oracle_hook.text import regex

_REPORT = r"\S*(?i:github|gitlab|junit|sarif|checkstyle|codeclimate|teamcity|trx|xml|json|html|lcov|blob|rdjson)\b.*"
# Each is matched against an option alone, and against an option and the next word with `=` between them.
_SWITCHES = regex(
    r"--no-(?:build|restore|daemon|cache)|--scan|-benchmem|--cache-clear|--(?:force-)?colou?rs?|--ansi"
    r"|--affected|--(?:only-)?changed|--staged|--if-present|--trace|--pdb|--new|--install-types|--non-interactive"
    r"|--(?:collect|logger):.*|--trace-config|-[PD](?:coverage|native)|-D(?:sonar|jacoco|coveralls)\..*"
    r"|\S*(?:jacoco|sonar|coveralls|kover\w*Report|codecov)[\w:.-]*"
)
_WITH_VALUE = regex(
    r"(?:--(?:junit-?xml|junitfile|jsonfile|log-junit|output-?[fF]ile(?:\.\w+)?|out|html|report-\w+|results-directory"
    r"|output-junit|output-path|cov-report|shard(?:-id)?|num-shards|splits|splitting-algorithm|partition|logger|collect"
    r"|output-group-\w+|new-from-\w+(?!\w|=HEAD$)|coverage-(?:clover|html|xml|cobertura|php)|coverageDirectory"
    r"|coverageReporters|test-reporter-destination|junit-path)|--?cover(?:profile|mode|pkg))=.*"
    rf"|(?:--(?:output-|out-|error-|message-|log-)?format(?:ter)?|--(?:test-)?report(?:ers?)?|-f)={_REPORT}"
    r"|--target=(?:x86_64|i686|aarch64|arm)\w*-(?:unknown|apple|pc)-\S*"
    r"|--colou?r=(?:always|never|auto|yes|no|on|off|true|false|[0-3])|--output=group|--profile=ci|--reporters?=default"
)
_COVERAGE = regex(
    r"--cov(?:=.*|-\w+(?:=.*)?)?|--(?:collect-?)?[cC]overage(?:[.=-].*)?|--code-coverage|-cover"
    r"|[-/]p:(?:CollectCoverage|Coverlet\w+)=.*|DataCollectionRunSettings\..*|RunConfiguration\..*"
)
_COVERAGE_WITH_VALUE = regex(r"--cov(?:-config|-context)?=.*|--coverage\.(?:reporter|provider)=.*")
_MAVEN = regex(r"(?:\S*/)?mvn[wd]?")
_PLACE_FOR_MAKE = regex(r"(?!SHELL)\w+=/")
_VARIABLE = regex(
    r"(?:GITHUB|GH|CI|CICD|MSRV|GIT|RUNNER|ACTIONS?|DOCKER|PIP|UV|POETRY|NPM|YARN|PNPM|BUNDLE|COMPOSER|RUSTUP|CARGO"
    r"|SCCACHE|TURBO"
    r"|NX|NEXTEST|DOTNET|GRADLE|MAVEN|SONAR|LLVM|TOX)_\w+|PATH|HOME|TERM|CC|CXX|RUSTC_WRAPPER|RUST_BACKTRACE"
    r"|PYTHONUNBUFFERED"
    r"|(?:WAYLAND_)?DISPLAY|OS|ARCH|TARGET|PLATFORM|CARGO|GO(?:OS|ARCH|ARM|MIPS)|(?:PROJECT|REQUIRE|DEFAULT|TARGET"
    r"|KNAPSACK)_\w+"
    r"|\w*(?:COLOU?R|COVER|CODECOV|CACHE|VERSION|TOOLCHAIN|REGISTRY|IMAGE|JUNIT|UPDATE|RECORD|BLESS|OVERWRITE"
    r"|NETWORK_TEST|ONLINE|LIVE_TEST|FORCE_JAVASCRIPT)\w*"
)
_PLAIN_VALUE = regex(r"(?![/~])(?!.*(?:[$`]|://(?!/)|instrument-coverage)).{0,300}")
_READ_BY_LINTERS = regex(r"(?:\w*(?:FLAGS|PATH|_OPTIONS|_OPTS|_ENV|_OFFLINE)|(?:C?GO|DJANGO|ESLINT|SKIP|PHP)\w*)")
_NAME = regex(r"[A-Z_][A-Z0-9_]*")


def without_ci_options(words: Sequence[str]) -> list[str]:
    rest = list(words)
    if _MAVEN.fullmatch(rest[0]):  # there it only fetches dependencies anew
        rest = [word for word in rest if word not in ("-U", "--update-snapshots")]
    if rest[0] == "make":  # a place on CI's machine
        rest = [word for word in rest if not _PLACE_FOR_MAKE.match(word)]
    if "--splits" in rest and "--group" in rest[1:-1]:  # there it chooses a shard
        rest[len(rest) - 1 - rest[::-1].index("--group")] = "--shard"
    has_floor = any("fail-under" in word or "threshold" in word.lower() for word in rest)
    kept, rest = rest[:1], rest[:0:-1]
    while rest:
        word = rest.pop()
        pair = f"{word}={rest[-1]}" if rest and "=" not in word and not rest[-1].startswith("-") else ""
        if _WITH_VALUE.fullmatch(pair) or (not has_floor and _COVERAGE_WITH_VALUE.fullmatch(pair)):
            rest.pop()
        elif _SWITCHES.fullmatch(word) or _WITH_VALUE.fullmatch(word) or (not has_floor and _COVERAGE.fullmatch(word)):
            continue
        else:
            kept.append(word)
    return kept[:-1] if kept[1:] and kept[-1] == "--" else kept


def without_ci_variables(env: Mapping[str, str], runs_tests: bool) -> dict[str, str]:
    """Those that can matter to a check and mean the same on any machine."""
    wanted = _NAME if runs_tests else _READ_BY_LINTERS
    return {
        name: value
        for name, value in env.items()
        if wanted.fullmatch(name) and not _VARIABLE.fullmatch(name) and _PLAIN_VALUE.fullmatch(value)
    }
