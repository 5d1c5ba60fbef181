"""RSpec, minitest and the linters, for each Gemfile. A Gemfile and a Rakefile are code, and are only read as text."""

import re
from collections.abc import Iterator
from dataclasses import replace
from posixpath import basename

from oracle_hook.commands.hazards import REWRITES
from oracle_hook.folder import Folder
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, CheckKind, FoundCheck, Project
from oracle_hook.languages.ruby import Ruby
from oracle_hook.text import regex

_MARKERS = ("Gemfile", "gems.rb", "Rakefile", ".rspec")
_RUN_PATTERNS = {
    "rspec": r"\b((parallel_)?rspec|turbo_tests|rake (parallel:)?spec)\b",
    "minitest": r"\b(rake|rails) (parallel:)?test\b|\bparallel_test\b|\bbin/test\b",
    "rubocop": r"\brubocop\b",
    "standardrb": r"\bstandardrb\b",
}
_LINTERS = (("standardrb", ".standard.yml", "standard"), ("rubocop", ".rubocop.yml", "rubocop"))
_COMMENT = regex(r"(?m)^[ \t]*#.*")
_TEST_TASK = regex(r"""\bTestTask\.(?:new|create)\b[ (]*+(?:[:"']([\w:]*\w)|(?!do\b)(\w+))?""")
_COMPOSE_FILE = regex(r"(docker-)?compose[\w.-]*\.ya?ml")
_BROWSER_SPECS = ("system", "features")
_BROWSER_DRIVER = regex(r"selenium|cuprite|playwright|poltergeist|apparition")
_DATABASE = regex(r"""(?m)^[ \t]+(?:adapter|url): *["']?([\w<]+)""")
_TEST_DATABASE = regex(r"(?m)^test:.*\n((?:[ \t].*\n|\n)*)")

_DATABASE_TEMPLATE = regex(r"config/database\b(?!.*\b(?:ci|github|travis|docker)\b)[\w.-]*")
_USES_RSPEC = regex(r"(?i)\brspec")
_USES_MINITEST = regex(r"(?i)\bminitest|Rake::TestTask")
_USES_CONTAINERS = regex(r"(?i)\b(?:docker|vagrant|testcontainers)")
_CONTAINERS = "it seems to start containers"


def find_checks(project: Project) -> list[FoundCheck]:
    found: list[FoundCheck] = []
    for folder in project.packages(_MARKERS):
        with project.skipping_if_broken(folder):
            found += _Package(project, folder).checks()
    return found


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    """Cucumber with its caution, and any suite after the build of a native extension."""
    folder = project.folder(check.folder)
    if check.kind not in ("tests", "check") or not folder.first_of(*_MARKERS):
        return None
    if re.search(r"(?m)\bcucumber(?!\S)", text):
        return replace(check, obstacle=_Package(project, folder).caution_of_features())
    if check.tool in ("rspec", "minitest") and _compiles_apart(folder.glance("Rakefile"), check.command):
        return replace(check, before=["bundle exec rake compile" if folder.has("Gemfile") else "rake compile"])
    return None


def _compiles_apart(rakefile: str, command: str) -> bool:
    is_prerequisite = "rake " in command and re.search(r"\btask\W+(?:test|spec)\b.*compile", rakefile)
    return "ExtensionTask.new" in rakefile and not is_prerequisite


class _Package:
    def __init__(self, project: Project, folder: Folder) -> None:
        self._project, self._folder = project, folder
        self._files = project.files_in(folder)
        bundles = (each for each in project.at_and_above(folder) if each.first_of("Gemfile", "gems.rb"))
        self._bundle = next(bundles, None)
        self._gems = ""
        if self._bundle:
            manifests = ["Gemfile", "gems.rb", *self._bundle.glob("*.gemspec")]
            self._gems = _COMMENT.sub("", "\n".join(map(self._bundle.text, manifests)))

    def checks(self) -> Iterator[FoundCheck]:
        specs = [name for name in self._files if name.startswith("spec/") and name.endswith("_spec.rb")]
        tests = [name for name in self._files if name.startswith("test/") and _is_test(name)]
        if specs and self._specs_are_minitest(specs[0]):
            tests = tests or specs
        elif specs:
            yield from self._rspec(specs)
        if tests:
            yield self._check("tests", "minitest", self._minitest_command(tests), self._caution(tests[0][:5]))
        for program, settings, gem in _LINTERS:
            is_bundled = bool(re.search(rf"""["']{gem}[\w-]*["']""", self._gems))
            if self._folder.has(settings) or (is_bundled and gem == "standard" and self._bundle is self._folder):
                words = self._bundled(program) if is_bundled else [program]
                # The settings of these two may ask for corrections.
                if program == "standardrb" and re.search(r"(?m)^fix: *true", self._folder.glance(settings)):
                    words.append("--no-fix")
                corrects = re.search(r"(?<!\S)(-[aAx]|--auto-?correct\S*)(?!\S)", self._folder.glance(".rubocop"))
                yield self._check("lint", program, words, REWRITES if corrects else None)
                break  # Standard is RuboCop with settings of its own

    def _specs_are_minitest(self, sample: str) -> bool:
        names = ("Rakefile", "spec/spec_helper.rb", "spec/helper.rb", sample)
        text = _COMMENT.sub("", "\n".join([self._gems, *map(self._folder.glance, names)]))
        return not self._folder.has(".rspec") and not _USES_RSPEC.search(text) and bool(_USES_MINITEST.search(text))

    def _rspec(self, specs: list[str]) -> Iterator[FoundCheck]:
        words = self._bundled("rspec")
        in_browser = [name for name in _BROWSER_SPECS if any(spec.startswith(f"spec/{name}/") for spec in specs)]
        if in_browser and _BROWSER_DRIVER.search(self._gems):
            folders = [f"spec/{name}" for name in in_browser]
            yield self._check("tests", "rspec-system", [*words, *folders], END_TO_END)
            words = [*words, "--exclude-pattern", ",".join(f"{folder}/**/*_spec.rb" for folder in folders)]
        yield self._check("tests", "rspec", words, self._caution("spec/"))

    def _minitest_command(self, tests: list[str]) -> list[str]:
        if self._folder.has("bin/rails") and self._folder.has("config/application.rb"):
            return ["bin/rails", "test"]
        if "rails/plugin/test" in self._folder.glance("bin/test"):
            return ["bin/test"]
        rakefile = _COMMENT.sub("", self._folder.text("Rakefile"))
        # A task whose name is computed is passed over.
        if tasks := [name or "test" for name, computed in _TEST_TASK.findall(rakefile) if not computed]:
            spaced = re.search(r"(?m)^[ \t]+\S*TestTask\.", rakefile) and re.search(r"\bnamespace\b", rakefile)
            if "test" in tasks or not spaced:
                return self._bundled("rake", "test" if "test" in tasks else tasks[0])
        folder = tests[0].partition("/")[0]
        pattern = f"*_{folder}.rb" if any(name.endswith(f"_{folder}.rb") for name in tests) else "test_*.rb"
        load = f'Dir["./{folder}/**/{pattern}"].sort.each {{ |file| require file }}'
        return self._bundled("ruby", "-Ilib", f"-I{folder}", "-e", load)

    def _bundled(self, *words: str) -> list[str]:
        return ["bundle", "exec", *words] if self._bundle else list(words)

    def caution_of_features(self) -> str | None:
        names = (name for name in self._files if name.startswith("features/support/"))
        support = _COMMENT.sub("", "\n".join(map(self._folder.glance, names)))
        if _BROWSER_DRIVER.search(support.lower()) or ("cucumber/rails" in support and "selenium" in self._gems):
            return END_TO_END
        return _CONTAINERS if _USES_CONTAINERS.search(support) else self._caution("features/")

    def _caution(self, tests: str) -> str | None:
        if any(name.startswith(tests) and _COMPOSE_FILE.fullmatch(basename(name)) for name in self._files):
            return _CONTAINERS
        names = ["config/database.yml"]
        if not self._folder.has(names[0]):  # each developer makes it from a template
            names = list(filter(_DATABASE_TEMPLATE.fullmatch, self._files))
        has_server = names and all(map(_names_a_server, map(self._folder.glance, names)))
        if has_server or self._folder.has("config/mongoid.yml"):
            return DATABASE_CAUTION
        return None

    def _check(self, kind: CheckKind, tool: str, words: list[str], caution: str | None) -> FoundCheck:
        program = "ruby" if "/" in words[0] else words[0]
        obstacle = caution or self._project.missing_program(self._folder, program)
        return FoundCheck(kind, tool, self._folder.path, words, obstacle=obstacle, run_pattern=_RUN_PATTERNS.get(tool))


def _names_a_server(settings: str) -> bool:
    own = _TEST_DATABASE.search(settings + "\n")
    # What the test environment does not say, it takes from the defaults at the top.
    database = (own and _DATABASE.search(own[1])) or _DATABASE.search(settings)
    return bool(database and not database[1].startswith("sqlite"))


def _is_test(path: str) -> bool:
    return path.endswith(".rb") and Ruby().is_test_file(path)
