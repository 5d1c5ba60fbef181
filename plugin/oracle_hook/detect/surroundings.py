"""What a job of CI gives its suites besides the code, and whether one suite seems to use that.

A job often serves several suites, so a service or a browser in it is a caution only for those that have no sign of
doing without.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

from oracle_hook.detect.calls import Call
from oracle_hook.detect.cautions import (
    BROWSER,
    LEFT_OUT,
    SERVERS,
    STARTS_CONTAINERS,
    STARTS_SERVER,
    SUITE_APART,
    files_with,
    language_run_by,
    targets_of,
)
from oracle_hook.detect.sources.base import SECRET, Job, Step
from oracle_hook.folder import join
from oracle_hook.languages.paths import is_test_code
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, Project, is_within
from oracle_hook.text import regex

BESIDE_A_SERVER = "CI starts a server for it first"

_STORES_RECORDS = regex(r"postg|pgvector|timescale|mysql|maria|percona|mssql|oracle|cockroach")
_IS_ONLY_A_CACHE = regex(r"redis|valkey|memcached")
_CHOOSES_DATABASE = regex(r"(?:^|_)(?:DB|DATABASE)(?:_(?:UR[LI]|ENGINE|TYPE|CONNECTION|ADAPTER|DRIVER|BACKEND))?$")
_NAMES_A_SERVICE = regex(rf"(?i){SERVERS}|(?:^|_)(?:DB|DATABASE|DSN|PG\w*)(?:_|$)")
_CLIENT = regex(rf'"[^"\s]{{0,50}}(?:{SERVERS}|prisma|knex|sequelize|typeorm|-orm\b|kysely|amqp|bull|aws-sdk|\bpg\b)')
_OPENS_A_CONNECTION = regex(
    rf"(?i)(?:{SERVERS})\w*(?:://|\.[a-z]+\()|sql\.Open|database/sql|\bdb\b|pgx|localhost|127\.0\.0\.1|getenv"
    rf"|env::var|test_?util"
)
_UNIT_SUITE = regex(r"(?<![a-z])unit(?:[_-]?tests?(?<!unittest))?(?![a-z])| -short\b", re.IGNORECASE)
_INSTALLS_A_BROWSER = regex(
    r"playwright\S* install|puppeteer browsers install|^uses \S*(?:setup-(?:chrome|firefox)|playwright)", re.M
)
_NAMES_A_BROWSER = r"playwright|puppeteer|selenium|chromium|webdriver|capybara"
_MAY_BE_IN_A_BROWSER = regex(rf"{_NAMES_A_BROWSER}|browser|e2e|ui\b|integ|functional|system|feature|slow")
_GIVES_A_DISPLAY = regex(r"(?i)xvfb")
_OPENS_WINDOWS = regex(r'"@vscode/test-(?:electron|cli|web)"|"vscode-test"|"(?:spectron|electron-mocha)"')
_IN_THE_BACKGROUND = regex(r"(?m)^(?!.*(?:Xvfb|dbus|emulator|openbox|weston)).*(?:(?<![&|>\\])&[ \t]*$|/etc/hosts)")
_STARTS_A_WEB_SERVER = regex(
    r"\b(?:systemctl|service)\b.{0,20} (?:apache2|httpd|nginx|caddy)\b|\bdocker run (?=.{0,300}(?:-d"
    r"|--detach) ).{0,300}-p "
)
_SERVES = regex(r"serve|start|listen|[: ]\d{4,5}\b|:80\b|corn\b|:run\b|/etc/hosts")
# These let CI report or download, or only sign a framework's cookies.
_SECRET_OF_CI = regex(
    r"GITHUB|^GH_|COV|SONAR|TURBO|^NX_|GRADLE|DEVELOCITY|NPM|NODE_AUTH|NUGET|MAVEN|COMPOSER|BUNDLE|CACH[EI]|DOCKER"
    r"|SLACK"
    r"|CODACY|CC_TEST|BUILDKITE|^DD_|SENTRY|SIGN|GPG|KEYSTORE|SONATYPE|OSSRH|REGISTRY|PYPI"
    r"|^(?:DJANGO_|APP_|JWT_|SESSION_|AUTH_)?SECRET(?:_KEY(?:_BASE)?)?$|^APP_KEY$|MASTER_KEY"
)
_MAY_GO_LIVE = regex(rf"(?i){SUITE_APART.pattern}|live|online|remote|fetcher|api")
_STAYS_OFFLINE = regex(r"\bnot (?:online|live|network|remote|integration)|--(?:disable-socket|block-network)\b")
_SKIPS_WITHOUT = r"(?s:{name}.{{0,200}}\b\w*[sS]kip)|[sS]kip.{{0,200}}(?:{name}|not set|unset|environment variable)"
_SKIPS_UNLESS_THERE = regex(r"(?i)(?:available|installed|found)\w*_?or_?skip|skip\w*_?(?:if_?no|without)")
_ASKS_FOR_THE_SYSTEM = regex(r"""(?:GOOS|platform|os\.name)\b.{0,20}["'](?:win|darwin|nt\b)""")
_TESTS = ("*test*", "*Test*", "*spec*", "*vite*", ":!.*", ":!*.md", ":!*.json", ":!*.lock")
_MOST_FILES = 40


@dataclass(frozen=True)
class Surroundings:
    services: Sequence[str] = ()  # the names of the containers beside the job
    started: str | None = None  # the caution for a database or containers that a step has started
    has_server: bool = False  # a step has left one running
    has_browser: bool = False
    has_display: bool = False
    is_explained: bool = False  # the job has a suite that the browser or the server is plainly for
    builds: Sequence[Call] = ()

    @classmethod
    def of(cls, job: Job, calls: Sequence[Call]) -> "Surroundings":
        names = dict.fromkeys(image.partition("@")[0].rpartition("/")[2].partition(":")[0] for image in job.services)
        suites = (call for call in calls if call.inner or not _INSTALLS_A_BROWSER.search(call.text))
        is_explained = any(BROWSER.search(call.all_text[:2000]) or SUITE_APART.search(call.text) for call in suites)
        has_display = any(_GIVES_A_DISPLAY.search(step.text) for step in job.steps)
        return cls(list(names), has_display=has_display, is_explained=is_explained)

    def after(self, text: str) -> "Surroundings":
        """Once these commands have run. An action is given as `uses NAME`."""
        started = self.started
        if STARTS_SERVER.search(text) or re.match(rf"uses \S*(?:{SERVERS})", text, re.IGNORECASE):
            started = started or DATABASE_CAUTION
        elif STARTS_CONTAINERS.search(text):
            started = started or "CI starts containers for it; here it could change the data of a service that you use"
        has_browser = self.has_browser or bool(_INSTALLS_A_BROWSER.search(text))
        return replace(self, started=started, has_browser=has_browser)

    def with_servers_of(self, text: str) -> "Surroundings":
        starts = any(map(_SERVES.search, _IN_THE_BACKGROUND.findall(text))) or _STARTS_A_WEB_SERVER.search(text)
        return replace(self, has_server=True) if starts else self

    @property
    def service_caution(self) -> str | None:
        if self.services:
            return (
                f"CI runs it beside {', '.join(self.services)}; here it could change the data of a service that you use"
            )
        return self.started

    @property
    def has_only_side_services(self) -> bool:
        """Any test may use the application's database, but only a few will use another service."""
        has_database = self.started == DATABASE_CAUTION or any(map(_STORES_RECORDS.search, self.services))
        return bool(self.service_caution) and not has_database

    def without_services(self) -> "Surroundings":
        return replace(self, services=(), started=None)

    def caution_for(self, project: Project, call: Call) -> str | None:
        if _UNIT_SUITE.search(LEFT_OUT.sub("", call.text)) and not SUITE_APART.search(call.all_text):
            return None
        if self.service_caution and self._may_use_services(project, call):
            return self.service_caution
        if self.has_display and _OPENS_WINDOWS.search(project.folder("").glance(join(call.folder, "package.json"))):
            return END_TO_END
        if self.is_explained and not SUITE_APART.search(LEFT_OUT.sub("", call.text)):
            return None
        if self.has_browser:
            does_without = any(map(_MAY_BE_IN_A_BROWSER.search, LEFT_OUT.findall(call.all_text)))
            if not does_without and _tests_name(project, call, _NAMES_A_BROWSER):
                return END_TO_END
        return BESIDE_A_SERVER if self.has_server else None

    def _may_use_services(self, project: Project, call: Call) -> bool:
        databases = [value for name, value in call.env.items() if _CHOOSES_DATABASE.search(name)]
        if databases and all("sqlite" in value.lower() for value in databases):
            return False
        given = " ".join([call.text, *call.env.values()]).lower()
        if not databases and "sqlite" in given and not _STORES_RECORDS.search(given):
            return False
        language = language_run_by(call)
        if language and language.name == "javascript":
            manifests = [path for path in project.all_files if f"/{path}".endswith("/package.json")]
            return any(_CLIENT.search(project.folder("").glance(path)) for path in manifests)
        if self.services and all(map(_IS_ONLY_A_CACHE.search, self.services)):
            is_given = _IS_ONLY_A_CACHE.search(f"{given} {' '.join(call.env).lower()}")
            return bool(is_given) or _tests_name(project, call, _IS_ONLY_A_CACHE.pattern)
        if language and language.name == "go" and (folders := targets_of(project, call)):
            # Elsewhere a framework connects, and the tests need not say a word of it.
            tests = [path for folder in folders for path in _tests_in(project, folder)][:_MOST_FILES]
            return not tests or any(_OPENS_A_CONNECTION.search(project.folder("").glance(path)) for path in tests)
        return True


def caution_in_job(project: Project, job: Job, step: Step, call: Call) -> str | None:
    """For a suite that the job runs, by its name and its secrets."""
    if BROWSER.search(job.name) and not re.search(r"unit|and", job.name):
        return END_TO_END
    secrets = [name for name, value in call.env.items() if SECRET in value and not _SECRET_OF_CI.search(name.upper())]
    if not _MAY_GO_LIVE.search(f"{job.name} {call.text}"):
        secrets = [name for name in secrets if name not in step.shared_variables]
    if not secrets or _STAYS_OFFLINE.search(call.all_text):
        return None
    for name in secrets:
        # A library for settings may drop a prefix, or change the case.
        ending = name.partition("_")[2] if name.count("_") > 1 else name
        if files_with(project, re.sub(r"[\W_]+", ".?", ending), ":!.github", ":!.gitlab*", ":!*.md") != []:
            return f"CI gives it the secret {name}, so it seems to use a live service"
    return None


def without_services(project: Project, call: Call) -> Call | None:
    """The call less the variables that point it at CI's services, if its tests then skip those that need one."""
    names = [name for name, value in call.env.items() if _NAMES_A_SERVICE.search(f"{name} {value}")]
    names = [name for name in names if re.fullmatch(r"\w+", name)]
    if not names or _NAMES_A_SERVICE.search(call.text) or SUITE_APART.search(call.all_text):
        return None
    pattern = "|".join(names)
    tests = list(filter(is_test_code, files_with(project, pattern, ":!.*") or []))[:_MOST_FILES]
    skips = re.compile(_SKIPS_WITHOUT.format(name=f"(?:{pattern})"))
    if not tests or not all(skips.search(project.folder("").glance(path)) for path in tests):
        return None
    return replace(call, env={name: value for name, value in call.env.items() if name not in names})


def skips_by_system(project: Project) -> bool:
    """Whether a test that names a server asks which system it is on, as one does that only leaves Linux's out."""
    tests = list(filter(is_test_code, files_with(project, SERVERS, *_TESTS) or []))[:_MOST_FILES]
    return any(_ASKS_FOR_THE_SYSTEM.search(project.folder("").glance(path)) for path in tests)


def _tests_in(project: Project, folder: str) -> list[str]:
    return [path for name in project.files_in(project.folder(folder)) if is_test_code(path := join(folder, name))]


def _tests_name(project: Project, call: Call, pattern: str) -> bool:
    """Whether the call's tests or their settings do, and do not skip without it. True also where git cannot tell."""
    found = files_with(project, pattern, *_TESTS)
    folders = targets_of(project, call) or [call.folder]
    own = [path for path in found or [] if any(is_within(path, folder) for folder in folders)][:_MOST_FILES]
    # A helper that skips what cannot run is most often there for all of them.
    return found is None or (
        bool(own) and not any(_SKIPS_UNLESS_THERE.search(project.folder("").glance(path)) for path in own)
    )
