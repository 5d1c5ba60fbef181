"""Signs that a suite needs more than the code: a browser, containers, a database or a live service.

Each function gives a clause that follows "Left out, because", or None.
"""

import os
import posixpath
import re
from collections.abc import Sequence
from functools import lru_cache

from oracle_hook.detect.calls import Call
from oracle_hook.folder import Folder, join
from oracle_hook.languages import LANGUAGES, language_named
from oracle_hook.languages.base import Language
from oracle_hook.languages.paths import is_test_code
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, Project, foreign_part, is_within
from oracle_hook.runners import runner_named
from oracle_hook.text import regex
from oracle_hook.workspace.git import Git, GitFailed

CONTAINERS = "it seems to need containers"
LIVE_SERVICE = "its options let it call a live service"
LOAD_TEST = "it is a test of load or endurance, which takes long"
DEVICE = "it is aimed at a device, which its tests may change"

SERVERS = r"postgres|postgis|mysql|mariadb|maria|mongo|redis|valkey|mssql|elasticsearch|rabbitmq|kafka|minio|supabase"
BROWSER = regex(
    r"(?<![a-z0-9])(?:e2e|end-to-end|cypress(?!\.)|playwright test|wdio|nightwatch|testcafe|dusk|detox"
    r"|karma(?: start|-single)|vscode-test|puppeteer(?! browsers)|start-server-and-test|web-test-runner|wtr|testem"
    r"|ember (?:test|exam)|jasmine-browser|teaspoon|newman run|-test gui|storybook[:_-]test|\.storybook/vitest"
    r"|(?:test|spec)s?[:/_-](?:system|playwright|selenium|browser|storybook)|-browser|system[_-]tests?"
    r"|connected\w*(?:Test|Check)|e2eTests?|(?:test|-P)e2e|(?!assemble|compile|lint)\w+DebugAndroidTest)(?![a-z])",
    re.IGNORECASE,
)
LEFT_OUT = regex(
    r"""(?:(?:ignore|exclude|deselect|skip)[\w-]*[= ]|\bnot[ (]+|\bgrep -\w*v\w* | -x |[!~])['"]?[^\s'"]+""", re.I
)
STARTS_CONTAINERS = regex(
    r"\b(?:docker|podman)[ -]compose\b.{0,200} (?:up|start)\b|\b(?:kind create|minikube start|k3d cluster)\b"
    r"|\b(?:systemctl (?:re)?start docker|service docker (?:re)?start)|compose-action|kind-action|setup-qemu-action"
    r"|\bdocker (?:pull|swarm init)\b"
    r"|=[\"'(]docker[ -]compose\b"  # kept in a variable, to be started later
)
_IN_CONTAINER = regex(r"\b(?:docker|podman)(?:[ -]compose)?\b.{0,200} (?:run|exec)\b")
STARTS_SERVER = regex(
    rf"\b(?:docker run|systemctl (?:re)?start|service)\b.{{0,300}}(?:{SERVERS})"
    r"|^(?:sudo (?:-u \w+ )?)?(?:psql|createdb|mysql|pg_ctl\w*|redis-server|mongod"
    r"|supabase start|(?:vault|minio) server)\b",
    re.MULTILINE,
)
_SERVER_ADDRESS = regex(rf"(?:{SERVERS}|amqp)[\w+]*://")
_SET_UP_FILE = regex(r"conftest|set_?up|tear_?down|helper|bootstrap|fixtures|^(?:abstract|base).*test")
_EMPTIES_DATABASE = regex(
    r"\bdrop_all\(|\b(?:DROP (?:TABLE|DATABASE|SCHEMA)|DELETE FROM|TRUNCATE) |\bdelete\([A-Z]\w*\)|\bdeleteMany\("
    r"|\bdrop_?[dD]atabase\(|\bflush(?:all|db|All|Db)\(|\bquery\(\w+\)\.delete\(|\bsync\(\{ ?force: true"
)
_OWN_DATABASE = regex(r"sqlite|memory|tmp_?(?:path|dir)|tempfile|mkdtemp|pglite|mock|fake", re.IGNORECASE)
_CONNECTS = regex(r"(?<![a-z])(?:(?:Strict)?Redis|MongoClient|(?:psycopg2?|pymysql|asyncpg)\.connect)\(")
CONTAINER_LIBRARIES = r"[tT]est[cC]ontainers|dockertest|dktest|gnomock|pytest[-_]docker"
_USES_CONTAINERS = regex(CONTAINER_LIBRARIES)
_NAMES_A_LOAD_TEST = regex(
    r" (?:(?:stress|endurance|soak|load)[:_-]?tests?|tests?[:_-](?:stress|endurance|soak|load))(?!\S)"
)
_NAMES_A_DEVICE = regex(r"[ =]/dev/(?:tty\w|serial|cu\.|sd[a-z]|nvme|bus/)")
_MANIFESTS = ("*.toml", "*.txt", "*.gradle*", "*pom.xml", "*proj", "*.props", "*go.mod", "*package.json")
_LOADS_DOTENV = regex(r"(?:dotenv|--env-file)(?!.*\.env\.)")
_BEHIND_A_TAG = regex(r" --?tags[= ]\S*(?:integration|acceptance)")
SUITE_APART = regex(r"integration|functional|acceptance", re.IGNORECASE)
_GOES_LIVE = regex(
    r""" (?:--disable-(?:recording|vcr)|--(?:vcr-)?record(?:-mode)?[= ](?:all|rewrite)|--remote-data(?!=none)"""
    r"""|(?:--(?:run-?|with-)?|-m ['"]?)(?:live|online)|(?:--run-?|--with-|-m ['"]?)network)(?![\w-])"""
)
_REMOTE_ADDRESS = regex(r" (?:-H|--host|--(?:base-)?url)[ =]https?://(?!localhost|127\.)")
_NAMES_A_TEST = regex(r"[tT]est|spec")
FOLDER_APART = regex(r"e2e|end-to-end|integ|functional|acceptance|system|browser|playwright|selenium")
_IMPORTS_DRIVER = regex(r"(?:import|from|require|using)\b.{0,30}\b(?:puppeteer|playwright|selenium|webdriverio)", re.I)
_RUNNER_SETTINGS = regex(r"(?:vite(?:st)?|jest)\.\w+\.\w+|\.mocharc.*|pytest\.ini|pyproject\.toml|tox\.ini|setup\.cfg")
_DEFAULT_OPTIONS = regex(r"""^addopts\b.*(?:\n[ \t].*)*""", re.MULTILINE)
_LONGEST_TEXT = 50_000
_MOST_SET_UP_FILES = 30
_SAMPLED_TESTS = 12


def caution_in_dependencies(project: Project, call: Call) -> str | None:
    """A library that starts containers is taken to serve only a suite that has its own name."""
    if SUITE_APART.search(LEFT_OUT.sub("", call.text)) and files_with(project, CONTAINER_LIBRARIES, *_MANIFESTS) != []:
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
def files_with(project: Project, pattern: str, *paths: str) -> list[str] | None:
    """None where git cannot tell."""
    search = ["--no-literal-pathspecs", "grep", "--untracked", "-zliIE", "-e", pattern, "--", *paths]
    try:
        return os.fsdecode(Git(str(project.root), *search).output(may_find_nothing=True)).split("\0")[:-1]
    except GitFailed:
        return None


def language_run_by(call: Call) -> Language | None:
    """Of its first known runner."""
    runners = (runner_named(leaf.roles[0].tool) for leaf in call.checks if leaf.roles)
    return next((language_named(runner.language) for runner in runners if runner), None)


def targets_of(project: Project, call: Call) -> list[str]:
    """The files and folders that its runners are aimed at, relative to the project. Empty for all of its folder."""
    targets = []
    for leaf in (leaf for leaf in call.leaves if leaf.roles or not call.checks):
        words = LEFT_OUT.sub("", " ".join(leaf.program[1:])).split()
        named = (word.removesuffix("...").partition("*")[0] for word in words if not word.startswith("-"))
        paths = {join(leaf.folder, word) for word in named} - {leaf.folder}
        targets += sorted(path for path in paths if os.path.exists(project.root / path[:200]))
    return targets


@lru_cache(maxsize=1000)
def caution_in_command(call: Call) -> str | None:
    text = "\n".join(dict.fromkeys(call.all_text.split("\n")))[:_LONGEST_TEXT]  # a build repeats its lines
    if BROWSER.search(LEFT_OUT.sub("", "\n".join([text, *(leaf.folder for leaf in call.leaves)]))):
        return END_TO_END
    if STARTS_CONTAINERS.search(text) or _IN_CONTAINER.search(text):
        return CONTAINERS
    if _NAMES_A_LOAD_TEST.search(call.text):
        return LOAD_TEST
    if any(_NAMES_A_DEVICE.search(leaf.text) for leaf in call.checks):
        return DEVICE
    if _GOES_LIVE.search(text) or any(_REMOTE_ADDRESS.search(leaf.text) for leaf in call.checks if leaf.roles):
        return LIVE_SERVICE
    return DATABASE_CAUTION if STARTS_SERVER.search(text) or _SERVER_ADDRESS.search(text) else None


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
        if not targets and (BROWSER.search(name) or (runs_in_ci and "integration" in name)):
            continue  # most often a suite apart, with its own command
        apart = FOLDER_APART.search(place)
        if apart and not any(is_within(path, place) for path in targets) and apart[0] in left_out_by(project, call):
            continue
        need = _need_in(folder, name)
        if need == CONTAINERS and not is_left_out(project, call, join(call.folder, name)):
            return f"{need} ({name})"
        if need == DATABASE_CAUTION and not runs_in_ci:
            return f"{need} ({name})"
    return None


@lru_cache(maxsize=500)  # each run of a suite asks again
def _need_in(folder: Folder, name: str) -> str | None:
    text = folder.glance(name)
    if _USES_CONTAINERS.search(text):
        return CONTAINERS
    if not _EMPTIES_DATABASE.search(text):
        return None
    connects = _CONNECTS.search(text) and "fake" not in text.lower()
    return DATABASE_CAUTION if connects or not _OWN_DATABASE.search(text) else None


def is_left_out(project: Project, call: Call, path: str) -> bool:
    return any(language.leaves_out(project, call.folder, call.words, path) for language in LANGUAGES)


def left_out_by(project: Project, call: Call) -> str:
    """The texts in which a mark or a folder is named if the run leaves its tests out."""
    return "\n".join([*LEFT_OUT.findall(call.text), _left_out_by_default(project, call.folder)])


@lru_cache(maxsize=100)
def _left_out_by_default(project: Project, path: str) -> str:
    folder = project.folder(path)
    hooks = [folder.glance(name) for name in project.files_in(folder) if name.endswith("conftest.py")]
    switching = [text for text in hooks if re.search(r"skip|deselect|collect_ignore|addoption", text)]
    options = _DEFAULT_OPTIONS.findall(settings_in(project, path))
    return "\n".join([*LEFT_OUT.findall("\n".join(options)), *switching])


@lru_cache(maxsize=100)
def settings_in(project: Project, folder: str) -> str:
    paths = (path for path in project.directly_in(folder) if _RUNNER_SETTINGS.fullmatch(posixpath.basename(path)))
    return "\n".join(map(project.folder("").glance, paths))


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
