"""Recognises commands that must not run at every stop: those that never end, or that change something."""

import re
from collections.abc import Sequence
from functools import lru_cache

from oracle_hook.text import regex

_REST = r"[^\n;&|]{0,300}"  # more of the same command
_JVM_BUILD = rf"\b(mvn[wd]?|gradlew?)(?= ){_REST}"
INSTALLS = "it installs packages"
REWRITES = "it rewrites files"
CHANGES_A_DATABASE = "it changes a database"
GRADLE_REWRITERS = r"spotless\w*Apply|ktlintFormat|ktfmtFormat|formatKotlin|apiDump|rewriteRun"
_HAZARDS = {
    "waits for changes": (
        rf"--watch(All)?(?![\w-]|[= ]false|{_REST} --(no-watch|watch(All)?=false))|--ui\b(?![= ](bdd|tdd|qunit"
        rf"|exports))|--looponfail"
        r"|\b(nodemon|watchexec|ptw|pytest-watch\w*|cargo watch|cypress open|vitest (watch|dev))(?!\S)"
        rf"|\b(tsc|mocha|vitest|ava)\b{_REST} -w(?!\S)"
    ),
    "rewrites files": (
        r"--(fix|fix-only|write|apply|apply-unsafe|in-place|updateSnapshot|snapshot-update)(?![\w-]|=false)"
        rf"|\b(prettier|gofmt|gofumpt|goimports|shfmt)\b{_REST} -w(?!\S)|\b(jest|vitest)\b{_REST} (-u|--update)(?!\S)"
        rf"|\b(sed|clang-format|yapf|autopep8)\b{_REST} -i(?!\w)|\bgo (fmt|generate|mod tidy(?! --?diff))\b"
        r"|\bgit (checkout|restore|reset|clean|stash|add)\b|\b(cp|mv) [^\n;&|]{0,100} \S*\.env(?!\S)"
        r"|--(update-snapshots?|inline-snapshot=(fix|create|update)|bless|accept)\b|\bgo test\b[^\n;&|]* -update\b"
        r"|\b(pre-commit|prek|lefthook) (run|install)\b|\bgit config (?!--get|--list|-l\b)(-\S+ )*[\w.-]+ [^\s)|&;]"
        rf"|\bgit (--no-pager )?diff\b{_REST} --(exit-code|quiet)\b"  # so something before it has written
        r"|\.git/hooks|\brm (-\w+ )*(~|\$HOME|/[a-z])"
        rf"|(?<![\w=.-])(?<!--profile )(black|isort|ruff format|cargo( \+\S+)? fmt|deno fmt|terraform fmt)(?!\S)"
        rf"(?!{_REST} (--?check|--diff|-c\b))|\bvue-cli-service lint\b(?!{_REST}--no-fix)"
        rf"|{_JVM_BUILD}[ :]({GRADLE_REWRITERS})(?!\S)"
        rf"|{_JVM_BUILD} (\S+:(apply|format)|rewrite:run|versions:(set|use-|update-)\S*)(?!\S)"
    ),
    "installs packages": (
        r"\b(pip3?|pipx|pipenv|poetry|pdm|conda|npm|pnpm|yarn|bun|go|cargo|gem|bundle|composer|brew|apt|apt-get)"
        r"( -\S+){0,5} (install|ci|i|add|get|sync)(?!\S)|\buv (sync|add|lock(?! --check)|tool install)\b"
        rf"|\b(curl|wget)\b{_REST}\| *(ba)?sh\b|\bsudo\b|\b(playwright|cypress) install|\bcomposer (update|require)\b"
        rf"|{_JVM_BUILD}[ :]install(Debug|Release)?(?!\S)|\bdotnet (tool|workload) (install|update)\b|\bmake install\b"
    ),
    "changes a database": (
        r"\bdb:(drop|reset|setup|create|prepare|migrate|seed|push|schema:load|test:prepare)\b|\b(dropdb|createdb)\b"
        r"|\b(prisma|drizzle-kit) (migrate|push|db (push|seed))\b|\balembic (up|down)grade\b"
        r"|\b(manage\.py|artisan) (migrate|flush)\b|(?i:\bdrop (database|schema|table)\b)"
    ),
    "publishes or deploys": (
        r"\b(git (push|commit)|docker push|twine upload|(npm|pnpm|yarn|cargo|poetry|uv|flit) publish(?! --dry-run)"
        r"|kubectl (apply|delete)|helm (install|upgrade)|terraform (apply|destroy))\b"
        r"|(?<!\S)(\./)?deploy(?!\S)|/deploy\.sh\b"
        rf"|{_JVM_BUILD}[ :](publish\w*|release:\w+|sonar(qube)?|jib(:build)?|--scan)(?!\S)|\bdotnet nuget push\b"
    ),
}
_PATTERNS = {f"it {effect}": regex(pattern) for effect, pattern in _HAZARDS.items()}
_ONLY_TALK = regex(r"""\b(echo|printf) +("[^"\n$`]*"|'[^'\n]*')|^[ \t]*#.*""", re.MULTILINE)
_ONLY_READS = regex(
    r"((npx|bunx|(pnpm|yarn)( exec)?|(uv|poetry) run|python[\d.]* -m) )*(\S*/)?"
    r"(echo|true|eslint|oxlint|biome|prettier|standard|xo|stylelint|jshint|tslint|tsd|knip|publint|cspell|markdownlint"
    r"|(vue-)?tsc( .*)? --noEmit|ruff|flake8|pylint|mypy|pyright|black|isort|go vet|cargo (clippy|fmt))( |$)"
)


def only_reads(words: Sequence[str]) -> bool:
    """Whether the program is known to make nothing that a later step could need."""
    command = " ".join(words)
    return bool(_ONLY_READS.match(command)) and hazard_of(command) is None


@lru_cache(maxsize=1000)  # the jobs of CI repeat each other
def hazard_of(commands: str, but: str | None = None) -> str | None:
    """Why these commands are unfit for a check, or None."""
    commands = _ONLY_TALK.sub("", commands)
    return next((why for why, pattern in _PATTERNS.items() if why != but and pattern.search(commands)), None)
