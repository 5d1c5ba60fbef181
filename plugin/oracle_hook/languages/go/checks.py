"""One check for each Go module, since `./...` stops at a module's edge, in a workspace too."""

import re

from oracle_hook.folder import Folder
from oracle_hook.languages.project import FoundCheck, Project
from oracle_hook.text import regex

_RUNS_TESTS = r"\b(go test|gotestsum|richgo test)\b"
_LINTER_SETTINGS = (".golangci.yml", ".golangci.yaml", ".golangci.toml", ".golangci.json")
_USED = regex(r'^[ \t]*(?:use[ \t(]+)?(?:"([^"\n]+)"|([\w.][^\s)]*))[ \t)]*(?://.*)?$', re.MULTILINE)


def find_checks(project: Project) -> list[FoundCheck]:
    found = []
    for folder in project.packages(["go.mod"]):
        with project.skipping_if_broken(folder):
            has_code = any(name.endswith(".go") and name != "tools.go" for name in project.files_in(folder))
            if not has_code and (folder.path or "\ntool " in folder.glance("go.mod")):
                continue  # it only pins tools, and `go test` fails for want of packages
            used = _workspace_modules(project, folder)
            env = {}
            if used and folder.path not in used:  # go refuses to test a module that its go.work does not list
                env, used = {"GOWORK": "off"}, []
            words = ["go", "test", "./..."]
            is_guess = not any(name.endswith("_test.go") for name in project.files_in(folder))
            suite = FoundCheck("tests", "go", folder.path, words, env, used, run_pattern=_RUNS_TESTS, is_guess=is_guess)
            found.append(suite)
            if folder.first_of(*_LINTER_SETTINGS):
                words, missing = ["golangci-lint", "run"], project.missing_program(folder, "golangci-lint")
                found.append(FoundCheck("lint", words[0], folder.path, words, env, used, missing, words[0]))
    return found


def _workspace_modules(project: Project, module: Folder) -> list[str]:
    for outer in project.at_and_above(module):
        if outer.has("go.work"):
            paths = (outer.resolve(quoted or bare) for quoted, bare in _USED.findall(outer.text("go.work")))
            return [path for path in paths if path is not None]
    return []
