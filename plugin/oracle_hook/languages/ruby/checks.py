"""RSpec, minitest and the linters, for each Gemfile. A Gemfile and a Rakefile are code, and are only read as text."""

import re
from collections.abc import Iterator
from posixpath import basename

from oracle_hook.folder import Folder
from oracle_hook.languages.project import DATABASE_CAUTION, END_TO_END, CheckKind, FoundCheck, Project
from oracle_hook.languages.ruby import Ruby
from oracle_hook.text import regex

_MARKERS = ("Gemfile", "gems.rb", "Rakefile", ".rspec")
_RUN_PATTERNS = {
    "rspec": r"\b(rspec|rake spec)\b",
    "minitest": r"\b(rake|rails) test\b|\bbin/test\b",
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


def find_checks(project: Project) -> list[FoundCheck]:
    found: list[FoundCheck] = []
    for folder in project.packages(_MARKERS):
        with project.skipping_if_broken(folder):
            found += _Package(project, folder).checks()
    return found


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
        yield from self._rspec()
        if tests := [name for name in self._files if name.startswith("test/") and _is_test(name)]:
            yield self._check("tests", "minitest", self._minitest_command(tests), self._caution("test/"))
        for program, settings, gem in _LINTERS:
            is_bundled = bool(re.search(rf"""["']{gem}[\w-]*["']""", self._gems))
            if self._folder.has(settings) or (is_bundled and gem == "standard" and self._bundle is self._folder):
                words = self._bundled(program) if is_bundled else [program]
                # The settings of these two may ask for corrections.
                if program == "standardrb" and re.search(r"(?m)^fix: *true", self._folder.glance(settings)):
                    words.append("--no-fix")
                corrects = re.search(r"(?<!\S)(-[aAx]|--auto-?correct\S*)(?!\S)", self._folder.glance(".rubocop"))
                yield self._check("lint", program, words, "it rewrites files" if corrects else None)
                break  # Standard is RuboCop with settings of its own

    def _rspec(self) -> Iterator[FoundCheck]:
        specs = [name for name in self._files if name.startswith("spec/") and name.endswith("_spec.rb")]
        if not specs:
            return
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
        pattern = "*_test.rb" if any(name.endswith("_test.rb") for name in tests) else "test_*.rb"
        load = f'Dir["./test/**/{pattern}"].sort.each {{ |file| require file }}'
        return self._bundled("ruby", "-Ilib", "-Itest", "-e", load)

    def _bundled(self, *words: str) -> list[str]:
        return ["bundle", "exec", *words] if self._bundle else list(words)

    def _caution(self, tests: str) -> str | None:
        if any(name.startswith(tests) and _COMPOSE_FILE.fullmatch(basename(name)) for name in self._files):
            return "it seems to start containers"
        settings = self._folder.glance("config/database.yml") + "\n"
        own = _TEST_DATABASE.search(settings)
        # What the test environment does not say, it takes from the defaults at the top.
        database = (own and _DATABASE.search(own[1])) or _DATABASE.search(settings)
        if (database and not database[1].startswith("sqlite")) or self._folder.has("config/mongoid.yml"):
            return DATABASE_CAUTION
        return None

    def _check(self, kind: CheckKind, tool: str, words: list[str], caution: str | None) -> FoundCheck:
        program = "ruby" if "/" in words[0] else words[0]
        obstacle = caution or self._project.missing_program(self._folder, program)
        return FoundCheck(kind, tool, self._folder.path, words, obstacle=obstacle, run_pattern=_RUN_PATTERNS.get(tool))


def _is_test(path: str) -> bool:
    return path.endswith(".rb") and Ruby().is_test_file(path)
