"""The test runners, and the linters that have settings, for each Composer package."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import lru_cache
from typing import NamedTuple

from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.shell import simple_words
from oracle_hook.folder import Folder, as_list, dig, join, section, sections, strings
from oracle_hook.languages.php import databases
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, CheckKind, FoundCheck, Project
from oracle_hook.text import regex

MANIFEST = "composer.json"
_HOLD_SCRIPTS = (MANIFEST, "package.json")
_PHPUNIT_SETTINGS = ("phpunit.xml", "phpunit.dist.xml", "phpunit.xml.dist")
_RUNS_TESTS = r"\b(phpunit|pest|paratest|artisan test)\b"
_XML_COMMENT = regex(r"<!--.*?(?:-->|\Z)", re.DOTALL)
_SUITE = regex(r"<testsuite\b.*?(?:</testsuite>|\Z)", re.DOTALL)
_DIRECTORY = regex(r"<directory\b[^<>]*>([^<]+)")
_MOST_SETTINGS = 200
_NAMED_SETTINGS = regex(r""" (?:-c|--configuration)[ =]["']?([^\s"']+)""")
_NAMES_A_SERVER = regex(r"""name=["'](?:BASE|API)_UR[LI]["']\s+value=["']http://(?:localhost|127\.)""")
_SET_IN_A_SCRIPT = regex(r"""\b(DB_\w+|DATABASE_URL)=["']?([\w:][^\s"']*)""")
_BOOTSTRAP = regex(r"""\bbootstrap=["']([^"']+)""")
# What the script that starts the tests may load, and the caution.
_HOSTS = (
    (regex(r"WP_TESTS_DIR|WP_PHPUNIT__DIR|wordpress-tests-lib"), DATABASE_CAUTION),
    (
        regex(r"(?m)^(?:require|include).*(?:\.\./){3}(?:lib/base|tests/bootstrap)\.php"),
        "it runs only inside the application that it extends",
    ),
)

_CODECEPTION_SETTINGS = ("codeception.yml", "codeception.dist.yml")
_CODECEPTION_SUITE = regex(r"(tests?/(\w+))\.suite(?:\.dist)?\.yml")
_YAML_COMMENT = regex(r"(?m)^[ \t]*#.*")
_NEEDS_AN_APPLICATION = regex(r"WebDriver|PhpBrowser|WPBrowser|(?i:selenium|panther|chrome|base_url)")
_NEEDS_A_DATABASE = regex(r"\b(?:Db|WPDb|WPLoader|MongoDb|Redis|Doctrine2?)\b")
_BEHAT_SETTINGS = ("behat.yml", "behat.yaml", "behat.yml.dist", "behat.dist.yml", "behat.php", "behat.dist.php")


class _Linter(NamedTuple):
    kind: CheckKind
    words: tuple[str, ...]  # in its form that only reads
    package: str
    settings: tuple[str, ...]
    needs_settings: bool = True


_LINTERS = (
    _Linter("types", ("phpstan", "analyse"), "stan", ("phpstan.neon", "phpstan.neon.dist", "phpstan.dist.neon")),
    _Linter("types", ("psalm",), "psalm", ("psalm.xml", "psalm.xml.dist")),
    _Linter("lint", ("phpcs",), "codesniffer", (".phpcs.xml", "phpcs.xml", ".phpcs.xml.dist", "phpcs.xml.dist")),
    _Linter("lint", ("php-cs-fixer", "fix", "--dry-run"), "cs-fixer", (".php-cs-fixer.php", ".php-cs-fixer.dist.php")),
    _Linter("lint", ("pint", "--test"), "laravel/pint", ("pint.json",), needs_settings=False),
)


def find_checks(project: Project) -> list[FoundCheck]:
    found: list[FoundCheck] = []
    for folder in project.packages([MANIFEST, *_PHPUNIT_SETTINGS]):
        has_tests = any(name.endswith("Test.php") for name in project.files_in(folder))
        if folder.has(MANIFEST) or has_tests or not folder.path:  # any other only holds the settings of a package
            with project.skipping_if_broken(folder):
                found += _Package(project, folder).checks()
    return found


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    """With the caution that the settings of its runner give."""
    if check.kind not in ("tests", "check"):
        return replace(check, obstacle="the project does not depend on it") if _is_left_over(project, check) else None
    run = re.search(r"\b(?:behat|codecept run)\b(.*)", text)
    if not run and not re.search(_RUNS_TESTS, text):
        return None
    package = _Package(project, project.folder(check.folder))
    if not run:
        return package.judged(check, text)
    if run[0].startswith("behat"):
        return replace(check, obstacle=package.caution_in(*_BEHAT_SETTINGS) or package.caution())
    suites, words = package.codeception_suites(), re.split(r"[\s,/]+", run[1].lower())
    named = [name for name in suites if name.lower() in words] or suites
    if "--skip" in words:
        named = [name for name in suites if name not in named]
    return replace(check, obstacle=next(filter(None, map(suites.get, named)), None))


def _is_left_over(project: Project, check: FoundCheck) -> bool:
    """Whether a Composer script or a task names a program that no locked package has. CI may install more."""
    folder, program = project.folder(check.folder), join("", check.words[0])
    if not program.startswith("vendor/bin/") or folder.has(program) or re.search(r"\.ya?ml", check.origin or ""):
        return False
    lock = folder.json("composer.lock")
    packages = [*sections(lock.get("packages")), *sections(lock.get("packages-dev"))]
    if not packages or any(package.get("name") == "bamarni/composer-bin-plugin" for package in packages):
        return False
    programs = {posixpath.basename(path) for package in packages for path in strings(as_list(package.get("bin")))}
    return posixpath.basename(program) not in programs


@lru_cache(maxsize=1)
def _folders_of_suites(project: Project) -> list[str]:
    """The patterns for folders in all of the project's settings for PHPUnit."""
    paths = [path for path in project.all_files if posixpath.basename(path) in _PHPUNIT_SETTINGS]
    return [
        join(posixpath.dirname(path), name.strip())
        for path in paths[:_MOST_SETTINGS]
        for suite in _SUITE.findall(_XML_COMMENT.sub("", project.folder("").glance(path)))
        for name in _DIRECTORY.findall(suite)
    ]


class _Package:
    def __init__(self, project: Project, folder: Folder) -> None:
        self._project, self._folder = project, folder
        self._manifest = folder.json(MANIFEST)
        self._required = " ".join([*section(self._manifest, "require"), *section(self._manifest, "require-dev")])

    def checks(self) -> Iterator[FoundCheck]:
        if words := self._test_command():
            check = self.judged(self._check("tests", "phpunit", words, _RUNS_TESTS), shlex.join(words))
            yield replace(check, obstacle=self._caution_in_bootstrap() or check.obstacle)
        yield from self._codeception()
        if "phpspec/phpspec" in self._required and self._has_files("spec/", "Spec.php"):
            yield self._check("tests", "phpspec", [self._program("phpspec", True), "run"], r"\bphpspec\b")
        for linter in _LINTERS:
            is_required = linter.package in self._required
            if self._folder.first_of(*linter.settings) or (is_required and not linter.needs_settings):
                name, *arguments = linter.words
                is_scripted = any(f"vendor/bin/{name}" in self._folder.glance(each) for each in _HOLD_SCRIPTS)
                words = self._as_scripted([self._program(name, is_required or is_scripted), *arguments])
                check = self._check(linter.kind, name, words, rf"\b{name}\b")
                if is_required or not _is_left_over(self._project, check):
                    yield check

    def codeception_suites(self) -> dict[str, str | None]:
        """Those that have tests, each with its caution."""
        files = filter(None, map(_CODECEPTION_SUITE.fullmatch, self._project.files_in(self._folder)))
        used = (file for file in files if self._has_files(f"{file[1]}/", "Test.php", "Cest.php", "Cept.php"))
        return {file[2]: self.caution_in(file[0]) for file in used}

    def caution_in(self, *settings: str) -> str | None:
        text = _YAML_COMMENT.sub("", "\n".join(map(self._folder.glance, settings)))
        if _NEEDS_AN_APPLICATION.search(text):
            return END_TO_END
        return DATABASE_CAUTION if _NEEDS_A_DATABASE.search(text) and "sqlite" not in text else None

    def _codeception(self) -> Iterator[FoundCheck]:
        if not self._folder.first_of(*_CODECEPTION_SETTINGS) or not (suites := self.codeception_suites()):
            return
        words = [self._program("codecept", "codeception/" in self._required), "run"]
        for caution in dict.fromkeys(suites.values()):
            names = [name for name in suites if suites[name] == caution]
            chosen = [",".join(names)] if len(names) < len(suites) else []
            yield self._check("tests", "codecept", [*words, *chosen], r"\bcodecept run\b", caution or self.caution())

    def _has_files(self, folder: str, *endings: str) -> bool:
        return any(name.startswith(folder) and name.endswith(endings) for name in self._project.files_in(self._folder))

    def _test_command(self) -> list[str]:
        folder, arguments = self._folder, []
        if not folder.first_of(*_PHPUNIT_SETTINGS):
            if folder.first_of(*_CODECEPTION_SETTINGS):  # its tests need its own set-up
                return []
            tests = (name for name in self._project.files_in(folder) if name.endswith("Test.php"))
            arguments = sorted({name.partition("/")[0] for name in tests} & {"tests", "test"})[-1:]
            if not arguments or (folder.path and self._is_in_a_suite(join(folder.path, arguments[0]))):
                return []
        if folder.has("artisan") and "nunomaduro/collision" in self._required:
            return ["php", "artisan", "test", *arguments]
        if "pestphp/pest" in self._required:
            return self._as_scripted([self._program("pest", True), *arguments])
        if folder.has("bin/phpunit"):
            return ["php", "bin/phpunit", *arguments]
        is_required = bool(re.search("phpunit|testbench|paratest", self._required))
        name = "phpunit"
        if "symfony/phpunit-bridge" in self._required and "phpunit/phpunit" not in self._required:
            name = "simple-phpunit"
        return self._as_scripted([self._program(name, is_required), *arguments])

    def _is_in_a_suite(self, path: str) -> bool:
        """Whether settings outside the package already run the tests in there."""
        is_own = any(self._project.folder(path).has(name) for name in _PHPUNIT_SETTINGS)
        return not is_own and any(fnmatchcase(path, pattern) for pattern in _folders_of_suites(self._project))

    def _program(self, name: str, is_required: bool) -> str:
        vendor = dig(self._manifest, "config", "vendor-dir") or "vendor"
        path = f"{dig(self._manifest, 'config', 'bin-dir') or f'{vendor}/bin'}/{name}"
        return path if is_required or self._folder.has(path) else name

    def _as_scripted(self, words: list[str]) -> list[str]:
        """With the arguments that the first Composer script for this program gives it, if they only read."""
        program, *needed = words
        for script in section(self._manifest, "scripts").values():
            lines = [line for line in strings(as_list(script)) if "disableProcessTimeout" not in line]
            scripted = (simple_words(lines[0]) or []) if len(lines) == 1 else []
            if not scripted or scripted[0].rpartition("/")[2] != program.rpartition("/")[2]:
                continue
            text = shlex.join(scripted)
            has_safeguards = all(word in scripted for word in needed if word.startswith("-"))
            if has_safeguards and not hazard_of(text) and not re.search("baseline|coverage|--alter|clear|init", text):
                return [program, *scripted[1:]]
        return words

    def judged(self, check: FoundCheck, text: str) -> FoundCheck:
        """A run of PHPUnit, by the settings that it names and the variables that it is given."""
        runs = [line for line in text.splitlines() if re.search(_RUNS_TESTS, line)]
        names = [named[1] if (named := _NAMED_SETTINGS.search(line)) else "" for line in runs]
        files, env = [self._settings(name) for name in dict.fromkeys(names or [""])], check.env
        if self.caution(files[0], env) and databases.is_tested_in_memory(self._folder, files[0], env):
            env = {**env, **databases.IN_MEMORY}
        inline = dict(_SET_IN_A_SCRIPT.findall(text))
        caution = next(filter(None, (self.caution(settings, {**env, **inline}) for settings in files)), None)
        # Settings in a folder of tests are for the package around it.
        around = [each.path for each in self._project.at_and_above(self._folder) if each.has(MANIFEST)]
        has_kernel = self._folder.has("bin/console")  # its cache and its database are files
        check = replace(check, env=env, obstacle=caution or check.obstacle, depends_on=around[:1])
        return replace(check, is_judged=True, shares_files=has_kernel)

    def caution(self, settings: str | None = None, env: Mapping[str, str] | None = None) -> str | None:
        settings = self._settings() if settings is None else settings
        if _NAMES_A_SERVER.search(settings):
            return END_TO_END
        return DATABASE_CAUTION if databases.is_configured(self._project, self._folder, settings, env or {}) else None

    def _settings(self, named: str = "") -> str:
        """An option may name the file or its folder."""
        name = self._folder.first_of(*(join(named, each) for each in _PHPUNIT_SETTINGS)) or named
        return _XML_COMMENT.sub("", self._folder.glance(name)) if name else ""

    def _caution_in_bootstrap(self) -> str | None:
        named = _BOOTSTRAP.search(self._settings())
        script = self._folder.glance(named[1]) if named else ""
        return next((caution for sign, caution in _HOSTS if sign.search(script)), None)

    def _check(
        self, kind: CheckKind, tool: str, words: list[str], run_pattern: str, caution: str | None = None
    ) -> FoundCheck:
        obstacle = caution or self._project.missing_program(self._folder, "php" if "/" in words[0] else words[0])
        return FoundCheck(kind, tool, self._folder.path, words, obstacle=obstacle, run_pattern=run_pattern)
