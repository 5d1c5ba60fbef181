"""Signs that a suite needs more than the code: a browser, containers, a database or a live service.

Each function gives a clause that follows "Left out, because", or None.
"""

import posixpath
import re
from collections.abc import Mapping, Sequence
from functools import lru_cache

from oracle_hook.detect.calls import Call
from oracle_hook.detect.sources.base import SECRET, Job
from oracle_hook.folder import join
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.paths import is_test_code
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, Project, foreign_part, is_within
from oracle_hook.runners import runner_named
from oracle_hook.text import regex
from oracle_hook.workspace.git import Git, GitFailed

CONTAINERS = "it seems to need containers"
LIVE_SERVICE = "its options let it call a live service"

_SERVERS = r"postgres|postgis|mysql|maria(?:db)?|mongo|redis|valkey|mssql|elasticsearch|rabbitmq|kafka|minio|supabase"
_BROWSER = regex(
    r"(?<![a-z0-9])(?:e2e|end-to-end|cypress(?!\.)|playwright test|wdio|nightwatch|testcafe|dusk|detox"
    r"|(?:test|spec)s?[:/_-](?:system|playwright|selenium|browser|storybook)|-browser|system[_-]tests?"
    r"|connected\w*(?:Test|Check)|e2eTests?|(?:test|-P)e2e|(?!assemble|compile|lint)\w+DebugAndroidTest)(?![a-z])",
    re.IGNORECASE,
)
LEFT_OUT = regex(
    r"""(?:(?:ignore|exclude|deselect|skip)[\w-]*[= ]|\bnot[ (]+|\bgrep -\w*v\w* | -x |[!~])['"]?[^\s'"]+""", re.I
)
_STARTS_CONTAINERS = regex(
    r"\b(?:docker|podman)[ -]compose\b.{0,200} (?:up|start)\b|\b(?:kind create|minikube start|k3d cluster)\b"
    r"|\b(?:systemctl (?:re)?start docker|service docker (?:re)?start)|compose-action|kind-action|setup-qemu-action"
    r"|=[\"'(]docker[ -]compose\b"  # kept in a variable, to be started later
)
_IN_CONTAINER = regex(r"\b(?:docker|podman)(?:[ -]compose)?\b.{0,200} (?:run|exec)\b")
_STARTS_SERVER = regex(
    rf"\b(?:docker run|systemctl (?:re)?start|service)\b.{{0,300}}(?:{_SERVERS})"
    r"|^(?:sudo (?:-u \w+ )?)?(?:psql|createdb|mysql|pg_ctl\w*|redis-server|mongod"
    r"|supabase start|(?:vault|minio) server)\b",
    re.MULTILINE,
)
_CHOOSES_DATABASE = regex(r"(?:^|_)(?:DB|DATABASE)(?:_(?:UR[LI]|ENGINE|TYPE|CONNECTION|ADAPTER|DRIVER|BACKEND))?$")
_CLIENT = regex(rf'"[^"\s]{{0,50}}(?:{_SERVERS}|prisma|knex|sequelize|orm\b|kysely|amqp|bull|aws-sdk|\bpg\b)')
_SERVER_ADDRESS = regex(rf"(?:{_SERVERS}|amqp)[\w+]*://")
# These let CI report or download, and the tests do not use them.
_SECRET_OF_CI = regex(
    r"GITHUB|^GH_|COV|SONAR|TURBO|^NX_|GRADLE|DEVELOCITY|NPM|NODE_AUTH|NUGET|MAVEN|COMPOSER|BUNDLE|CACH[EI]|DOCKER|SLACK"
    r"|CODACY|CC_TEST|BUILDKITE|^DD_|SENTRY|SIGN|GPG|KEYSTORE|SONATYPE|OSSRH|REGISTRY|PYPI"
)
_SET_UP_FILE = regex(r"conftest|set_?up|tear_?down|helper|bootstrap|fixtures|^(?:abstract|base).*test")
_EMPTIES_DATABASE = regex(
    r"\bdrop_all\(|\b(?:DROP (?:TABLE|DATABASE|SCHEMA)|DELETE FROM|TRUNCATE) |\bdelete\([A-Z]\w*\)|\bdeleteMany\("
    r"|\bdrop_?[dD]atabase\(|\bflush(?:all|db|All|Db)\(|\bquery\(\w+\)\.delete\(|\bsync\(\{ ?force: true"
)
_OWN_DATABASE = regex(r"sqlite|memory|tmp_?(?:path|dir)|tempfile|mkdtemp|pglite|mock|fake", re.IGNORECASE)
_USES_CONTAINERS = regex(r"testcontainers|dockertest|pytest[-_]docker", re.IGNORECASE)
_MANIFESTS = ("*.toml", "*.txt", "*.gradle*", "*pom.xml", "*proj", "*.props", "*go.mod", "*package.json")
_LOADS_DOTENV = regex(r"(?:dotenv|--env-file)(?!.*\.env\.)")
_BEHIND_A_TAG = regex(r" --?tags[= ]\S*(?:integration|acceptance)")
SUITE_APART = regex(r"integration|functional|acceptance", re.IGNORECASE)
_UNIT_SUITE = regex(r"(?<![a-z])unit(?:[_-]?tests?(?<!unittest))?(?![a-z])| -short\b", re.IGNORECASE)
_GOES_LIVE = regex(
    r""" (?:--disable-(?:recording|vcr)|--(?:vcr-)?record(?:-mode)?[= ](?:all|rewrite)|--remote-data(?!=none)"""
    r"""|(?:--(?:run-?|with-)?|-m ['"]?)(?:live|online)|(?:--run-?|--with-|-m ['"]?)network)(?![\w-])"""
)
_REMOTE_ADDRESS = regex(r" (?:-H|--host|--(?:base-)?url)[ =]https?://(?!localhost|127\.)")
_STAYS_OFFLINE = regex(r"\bnot (?:online|live|network|remote|integration)|--(?:disable-socket|block-network)\b")
_NAMES_A_TEST = regex(r"[tT]est|spec")
FOLDER_APART = regex(r"e2e|end-to-end|integ|functional|acceptance|system|browser|playwright|selenium")
_IMPORTS_DRIVER = regex(r"(?:import|from|require|using)\b.{0,30}\b(?:puppeteer|playwright|selenium|webdriverio)", re.I)
_MOST_SET_UP_FILES = 30
_SAMPLED_TESTS = 12


def services_of(job: Job, earlier: str) -> str | None:
    """For a suite that the job runs after the commands and actions in `earlier`."""
    if job.services:
        names = dict.fromkeys(image.partition("@")[0].rpartition("/")[2].partition(":")[0] for image in job.services)
        return f"CI runs it beside {', '.join(names)}; here it could change the data of a service that you use"
    if _STARTS_SERVER.search(earlier) or re.search(rf"^uses \S*(?:{_SERVERS})", earlier, re.MULTILINE | re.IGNORECASE):
        return DATABASE_CAUTION
    if _STARTS_CONTAINERS.search(earlier):
        return "CI starts containers for it; here it could change the data of a service that you use"
    return None


def may_use_services(project: Project, call: Call) -> bool:
    """One job often serves several suites, or one suite with several databases."""
    databases = [value for name, value in call.env.items() if _CHOOSES_DATABASE.search(name)]
    if databases and all("sqlite" in value.lower() for value in databases):
        return False
    if _UNIT_SUITE.search(LEFT_OUT.sub("", call.text)) and not SUITE_APART.search(call.all_text):
        return False
    runners = [runner_named(leaf.roles[0].tool) for leaf in call.checks if leaf.roles]
    if runners and all(runner and runner.language == "javascript" for runner in runners):
        manifests = [path for path in project.all_files if f"/{path}".endswith("/package.json")]
        return any(_CLIENT.search(project.folder("").glance(path)) for path in manifests)
    return True


def caution_in_job(project: Project, job: Job, env: Mapping[str, str], call: Call) -> str | None:
    """For a suite that the job runs with these variables."""
    if _STAYS_OFFLINE.search(call.all_text):
        env = {}
    for name in (name for name, value in env.items() if SECRET in value and not _SECRET_OF_CI.search(name.upper())):
        # A library for settings may drop a prefix, or change the case.
        ending = name.partition("_")[2] if name.count("_") > 1 else name
        if _mentions(project, re.sub(r"[\W_]+", ".?", ending), ":!.github", ":!.gitlab*", ":!*.md"):
            return f"CI gives it the secret {name}, so it seems to use a live service"
    return END_TO_END if _BROWSER.search(job.name) and not re.search(r"unit|and", job.name) else None


def caution_in_dependencies(project: Project, call: Call) -> str | None:
    """A library that starts containers is taken to serve only a suite that has its own name."""
    if SUITE_APART.search(LEFT_OUT.sub("", call.text)) and _mentions(project, _USES_CONTAINERS.pattern, *_MANIFESTS):
        return CONTAINERS
    root = project.folder("")
    if _SERVER_ADDRESS.search(root.glance(join(call.folder, ".env"))):
        task_file = "" if call.file.endswith(".json") else root.glance(call.file)  # a manifest may only depend on it
        if _LOADS_DOTENV.search(f"{call.all_text}\n{task_file}"):
            return f"{DATABASE_CAUTION} (.env)"
    if _BEHIND_A_TAG.search(call.text):
        return "a build tag sets it apart, as is usual for tests that need a service"
    if call.text.startswith("cargo ") and "--ignored" in call.words:
        return "its tests are marked as ignored, as is usual for those that need a service"
    return None


@lru_cache(maxsize=100)
def _mentions(project: Project, pattern: str, *paths: str) -> bool:
    """True also where git cannot tell."""
    search = ["--no-literal-pathspecs", "grep", "--untracked", "-liIE", "-e", pattern, "--", *paths]
    try:
        return bool(Git(str(project.root), *search).output(may_find_nothing=True))
    except GitFailed:
        return True


def caution_in_command(call: Call) -> str | None:
    text = call.all_text
    if _BROWSER.search(LEFT_OUT.sub("", "\n".join([text, *(leaf.folder for leaf in call.leaves)]))):
        return END_TO_END
    if _STARTS_CONTAINERS.search(text) or _IN_CONTAINER.search(text):
        return CONTAINERS
    if _GOES_LIVE.search(text) or any(_REMOTE_ADDRESS.search(leaf.text) for leaf in call.checks if leaf.roles):
        return LIVE_SERVICE
    return DATABASE_CAUTION if _STARTS_SERVER.search(text) or _SERVER_ADDRESS.search(text) else None


def caution_in_files(project: Project, call: Call, suffixes: Sequence[str], runs_in_ci: bool) -> str | None:
    """From the files that set the tests up. A suite that CI runs with no service needs none, but CI has Docker."""
    folder = project.folder(call.folder)
    targets = [posixpath.normpath(word) for word in call.words[1:] if not word.startswith("-")]
    targets = [path for path in targets if (folder.location / path[:200]).is_dir() and path != "."]
    if _drives_a_browser(project, call.folder, tuple(suffixes), tuple(targets)):
        return END_TO_END
    for name in _set_up_files(project, call.folder, tuple(suffixes)):
        place = posixpath.dirname(name)
        if targets and not any(is_within(place, path) or is_within(path, place) for path in targets):
            continue
        if not targets and (_BROWSER.search(name) or (runs_in_ci and "integration" in name)):
            continue  # most often a suite apart, with its own command
        text = folder.glance(name)
        if _USES_CONTAINERS.search(text) and not is_left_out(project, call, join(call.folder, name)):
            return f"{CONTAINERS} ({name})"
        if not runs_in_ci and _EMPTIES_DATABASE.search(text) and not _OWN_DATABASE.search(text):
            return f"{DATABASE_CAUTION} ({name})"
    return None


def is_left_out(project: Project, call: Call, path: str) -> bool:
    return any(language.leaves_out(project, call.folder, call.words, path) for language in LANGUAGES)


@lru_cache(maxsize=100)
def _drives_a_browser(project: Project, path: str, suffixes: tuple[str, ...], targets: tuple[str, ...]) -> bool:
    """Whether most of a sample of its tests do. Tests that stand apart count only where they are asked for."""
    folder = project.folder(path)
    names = _named_as_tests(project, path, suffixes)
    if targets:
        names = [name for name in names if any(is_within(name, target) for target in targets)]
    else:
        names = [name for name in names if not FOLDER_APART.search(name)]
    texts = [folder.glance(name)[:3000] for name in names[:: len(names) // _SAMPLED_TESTS + 1]]
    texts = [text for text in texts if "@playwright/test" not in text]  # those have a runner of their own
    return 2 * sum(bool(_IMPORTS_DRIVER.search(text)) and "mock" not in text.lower() for text in texts) > len(texts)


@lru_cache(maxsize=100)
def _named_as_tests(project: Project, path: str, suffixes: tuple[str, ...]) -> list[str]:
    names = project.files_in(project.folder(path))
    return [name for name in names if name.endswith(suffixes) and _NAMES_A_TEST.search(name)]


@lru_cache(maxsize=100)
def _set_up_files(project: Project, folder: str, suffixes: tuple[str, ...]) -> list[str]:
    names = [name for name in project.files_in(project.folder(folder)) if name.endswith(suffixes)]
    names = [name for name in names if _SET_UP_FILE.search(name.rpartition("/")[2].lower()) and not foreign_part(name)]
    names = [name for name in names if is_test_code(name) or re.search("test|jest", name)]
    return sorted(names, key=len)[:_MOST_SET_UP_FILES]
