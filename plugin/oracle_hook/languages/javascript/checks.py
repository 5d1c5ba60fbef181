"""The scripts of each package.json that make good checks, run by the project's package manager.

Each package gets at most one script of each kind. In a workspace, a root script often starts the packages' own, or
covers them by itself, and then one side is dropped, so that no suite runs twice.
"""

import re
from dataclasses import dataclass, replace

from oracle_hook.commands.hazards import hazard_of
from oracle_hook.commands.launchers import split_launcher
from oracle_hook.commands.resolve import Resolver, StepContext
from oracle_hook.commands.scripts import MANIFEST, is_placeholder, reached_scripts, read_scripts
from oracle_hook.commands.shell import split_at
from oracle_hook.folder import Folder, section
from oracle_hook.languages.javascript.runtimes import runtime_checks
from oracle_hook.languages.project import (
    END_TO_END,
    CheckKind,
    FoundCheck,
    Project,
    is_within,
    relative_to,
    required_packages,
)
from oracle_hook.linters import linters_of
from oracle_hook.text import regex

# Best first: a project that has a script for CI made it to run once and change nothing.
_CANDIDATES: dict[CheckKind, tuple[str, ...]] = {
    "tests": ("test:ci", "test-ci", "test:run", "test:once", "test", "test:unit", "tests"),
    "lint": ("lint:ci", "lint:check", "lint", "check:lint", "test:lint", "lint:js", "eslint"),
    "types": (
        *("typecheck", "type-check", "check-types", "check:types", "types:check", "test:types", "test:typecheck"),
        *("lint:types", "tsc"),
    ),
    "format": ("format:check", "fmt:check", "check:format", "format-check", "prettier:check"),
    "check": ("check",),
}
# Type checks go by too many names to list, and `types` may as well write declarations, so the command decides.
_ONLY_CHECKS_TYPES = regex(r"(vue-)?tsc\b[^;&|\n]{0,200} --noEmit(?! false)[^;&|\n]*")
_BUILD_CHECKS_TYPES = regex(r"(vue-)?tsc\b[^;&|\n]{0,200}&& *(vite|next|astro|webpack|rsbuild|electron-vite)\b")
MANAGERS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock", ".yarnrc.yml"),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
DEPENDENCY_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_FANS_OUT = regex(
    r"\b(turbo|lerna|nx|wsrun)\s|\byarn workspaces?\b|^\s*\(?cd\s"
    r"|\b(npm|pnpm|yarn|bun)\b.{0,200}\s(--workspaces?|-ws|-r|--recursive|--filter|-F|--prefix|--cwd|-C|--dir)\b"
    r"|\bnpm\b.{0,200}\s-w\b"
)
_STARTS_SCRIPT = regex(r"\s*(npm|pnpm|yarn|bun|run-s|run-p|npm-run-all|node --run)\s")
_STARTS_PROGRAM = regex(r"(npx|bunx|(npm|pnpm|yarn|bun)( exec| run| dlx| x)?)( --?(y|yes|no|no-install|s|silent)?)*")
_AROUND_A_PROGRAM = regex(r"^@[^/]+/|(?<=.)@.*")  # its package's scope and version
_WATCHES_OUTSIDE_CI = regex(r"\bvitest\b(?! (run|--run))|\b(react-scripts|react-app-rewired|craco|rescripts) test")
_NARROWED_SUITE = regex(r"(vitest|jest)(?: run| --run)?(?: --(?:project|selectProjects))?[ =][\w./-]+")
_BROWSER_DRIVER = regex(r"puppeteer|playwright|selenium|webdriver")
_LINTS_WHOLE_TREE = regex(r"\b(eslint|biome|oxlint)\b[^;&|\n]{0,200} \.(?!\S)")


@dataclass(frozen=True)
class PackageScript:
    name: str
    reaches: frozenset[str]  # itself, and every script that it starts
    text: str  # the commands of all those
    obstacle: str | None


def find_checks(project: Project) -> list[FoundCheck]:
    scripts: dict[Folder, dict[CheckKind, PackageScript]] = {}
    for folder in project.packages([MANIFEST]):
        with project.skipping_if_broken(folder):
            scripts[folder] = _choose_scripts(folder)
    for folder in scripts:
        _run_each_suite_once(folder, scripts)
    by_name = {str(folder.json(MANIFEST).get("name")): folder.path for folder in scripts}
    requires = {folder.path: _declared_dependencies(folder) for folder in scripts}
    found, unit_suites = [], []
    for folder, chosen in scripts.items():
        manager = package_manager([outer for outer in project.at_and_above(folder) if outer in scripts])
        depends_on = required_packages(folder.path, by_name, requires)
        for kind, script in chosen.items():
            words = [manager, "run", script.name]
            if re.fullmatch(r"ng test[^;&|\n]*", script.text) and "watch" not in script.text:
                words += ["--", "--watch=false"] if manager == "npm" else ["--watch=false"]
            env = {"CI": "true"} if _WATCHES_OUTSIDE_CI.search(script.text) else {}
            run_pattern = rf"\b(npm|pnpm|yarn|bun)( run)? {re.escape(script.name)}(?!\S)"
            obstacle = script.obstacle or (END_TO_END if _runs_browser_tests(folder, script.text) else None)
            found.append(FoundCheck(kind, "node", folder.path, words, env, depends_on, obstacle, run_pattern))
        written = read_scripts(folder)
        if "test:unit" in written.keys() - {script.name for script in chosen.values()}:
            words = [manager, "run", "test:unit"]
            env = {"CI": "true"} if _WATCHES_OUTSIDE_CI.search(written["test:unit"]) else {}
            unit_suites.append(FoundCheck("tests", "unit", folder.path, words, env, depends_on, is_last_resort=True))
        with project.skipping_if_broken(folder):
            found += _linters_without_a_script(project, folder, scripts, found)
    return [*found, *runtime_checks(project, found), *unit_suites]


def _linters_without_a_script(
    project: Project, folder: Folder, scripts: dict[Folder, dict[CheckKind, PackageScript]], earlier: list[FoundCheck]
) -> list[FoundCheck]:
    above = [outer for outer in project.at_and_above(folder) if outer in scripts]
    related = [*above, *(inner for inner in scripts if is_within(inner.path, folder.path))]
    usable = [(kind, each.text) for other in related for kind, each in scripts[other].items() if not each.obstacle]
    declared = {name for outer in above for name in _declared_dependencies(outer)}
    found = []
    for linter in linters_of("javascript"):
        is_run = any(kind == linter.kind or linter.program in text for kind, text in usable)
        is_covered = any(check.tool == linter.name and is_within(folder.path, check.folder) for check in earlier)
        if linter.package not in declared or is_run or is_covered:
            continue
        if (arguments := linter.check_arguments(folder, [])) is not None:
            check = FoundCheck(linter.kind, linter.name, folder.path, [linter.program, *arguments])
            obstacle = project.missing_program(folder, linter.program)
            found.append(replace(check, obstacle=obstacle, run_pattern=linter.run_pattern))
    return found


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    words = list(check.words)
    if words[0] == "nr":  # CI installs it, to start scripts with whichever manager the project has
        manager = package_manager(project.at_and_above(project.folder(check.folder)))
        arguments = ["--", *words[2:]] if manager == "npm" and words[2:] else words[2:]
        words = [manager, "run", *words[1:2], *arguments]
    launch, program = split_launcher(words)
    is_script = len(text.splitlines()) > 1
    # The programs of node_modules are on a check's PATH, and npx would download one that is missing.
    has_programs = not any(each.has(".pnp.cjs") for each in project.at_and_above(project.folder(check.folder)))
    if _STARTS_PROGRAM.fullmatch(" ".join(launch)) and has_programs and not is_script and program[0] != "test":
        words = [_AROUND_A_PROGRAM.sub("", program[0]), *program[1:]]
    if re.search(r"(?m)^ng test(?!.*watch)[^;&|\n]*\Z", text.strip()):
        words += ["--", "--watch=false"] if words[0] == "npm" and "--" not in words else ["--watch=false"]
    env = {"CI": "true"} if _WATCHES_OUTSIDE_CI.search(text) else {}
    if check.kind == "tests" and _runs_browser_tests(project.folder(check.folder), text):
        return replace(check, words=words, obstacle=END_TO_END)
    if words == list(check.words) and not env:
        return None
    return replace(check, words=words, env={**check.env, **env})


def _with_browser_tests(package: Folder) -> str | None:
    """The command that runs all the tests, where scripts narrow it both to the unit tests and to those in a browser."""
    scripts = read_scripts(package)
    unit, browser = (_NARROWED_SUITE.fullmatch(scripts.get(name, "")) for name in ("test:unit", "test:e2e"))
    if unit and browser and unit[1] == browser[1] and any(map(_BROWSER_DRIVER.search, _declared_dependencies(package))):
        return unit[1]
    return None


def _runs_browser_tests(package: Folder, text: str) -> bool:
    if re.search(r"\bng test\b", text) and "karma" in _declared_dependencies(package):
        return True
    whole = _with_browser_tests(package)
    return bool(whole and re.search(rf"(?m)^{whole}(?: run| --(?:run|coverage|ci|silent|verbose))* *$", text))


def _choose_scripts(package: Folder) -> dict[CheckKind, PackageScript]:
    scripts = read_scripts(package)
    chosen: dict[CheckKind, PackageScript] = {}
    for kind, names in _CANDIDATES.items():
        real = [name for name in names if name in scripts and not is_placeholder(scripts[name])]
        real = [name for name in real if not _runs_browser_tests(package, scripts[name])] or real
        if kind == "types":
            real += [name for name, command in scripts.items() if _ONLY_CHECKS_TYPES.fullmatch(command)]
        if options := [_follow(name, scripts) for name in real]:
            chosen[kind] = next((script for script in options if not script.obstacle), options[0])
    if "types" not in chosen and _BUILD_CHECKS_TYPES.match(scripts.get("build", "")):
        chosen["types"] = replace(_follow("build", scripts), obstacle="it builds")  # its first step is kept
    usable = {kind: script for kind, script in chosen.items() if not script.obstacle and kind != "check"}
    if "check" in chosen and any(script.name in chosen["check"].reaches for script in usable.values()):
        del chosen["check"]  # a bundle of the others, which say more apart
    for kind, script in list(chosen.items()):
        others = (other for key, other in chosen.items() if key != kind and not other.obstacle)
        if any(script.name in other.reaches or script.text == other.text for other in others):
            del chosen[kind]
    return chosen


def _follow(name: str, scripts: dict[str, str]) -> PackageScript:
    reached = reached_scripts(name, scripts)
    text = "\n".join(reached.values())
    return PackageScript(name, frozenset(reached), text, hazard_of(text))


def _run_each_suite_once(outer: Folder, scripts: dict[Folder, dict[CheckKind, PackageScript]]) -> None:
    """Where a script of `outer` overlaps those of the packages inside it, drops one side."""
    for kind, script in list(scripts[outer].items()):
        inner = [f for f in scripts if f is not outer and is_within(f.path, outer.path) and kind in scripts[f]]
        if not inner or script.obstacle:
            continue
        steps = [step for step in split_at(script.text, "&&", ";", "\n") if step]
        if not any(map(_FANS_OUT.search, steps)):
            tool = _whole_tree_tool(outer, script)
            covered = [folder for folder in inner if tool and tool in scripts[folder][kind].text]
        elif hazard := next(filter(None, (scripts[folder][kind].obstacle for folder in inner)), None):
            # The root's script would start that one too.
            scripts[outer][kind] = replace(script, obstacle=f"{hazard} in a package")
            covered = []
        elif _builds_first(outer, script) or not all(_FANS_OUT.search(s) or _STARTS_SCRIPT.match(s) for s in steps):
            covered = [folder for folder in inner if _reaches(script, outer, folder)]
        else:
            del scripts[outer][kind]
            covered = []
        for folder in covered:
            del scripts[folder][kind]


def _reaches(script: PackageScript, outer: Folder, package: Folder) -> bool:
    """False for a script that names some packages and not this one."""
    if not re.search(r"\bcd\s|--(prefix|cwd|dir|filter|workspace)\b|\s-[CFw]\s|\bworkspace\s", script.text):
        return True
    names = (relative_to(package.path, outer.path), str(package.json(MANIFEST).get("name")))
    return "*" in script.text or any(name in script.text for name in names)


def _builds_first(outer: Folder, script: PackageScript) -> bool:
    """A task runner that builds a package's dependencies before its script cannot be bypassed."""
    if "turbo" in script.text:
        resolver = Resolver(Folder(outer.root), into_packages=True)
        resolver.follow(script.text, StepContext(cwd=outer.path))
        return any(plan.builds_first for plan in resolver.plans)
    return bool(re.search(r"\bnx\s|\bbuild\b", script.text))


def _whole_tree_tool(outer: Folder, script: PackageScript) -> str | None:
    """The program with which a root script covers every package by itself."""
    if linter := _LINTS_WHOLE_TREE.search(script.text):
        return linter[1]
    for runner in ("vitest", "jest"):
        configs = [path.name for path in outer.location.glob(f"{runner}.*")]
        has_projects = any("workspace" in name or "projects" in outer.glance(name) for name in configs)
        if runner in script.text and (has_projects or "projects" in section(outer.json(MANIFEST), runner)):
            return runner
    return None


def package_manager(nearest_first: list[Folder]) -> str:
    for folder in nearest_first:
        declared = str(folder.json(MANIFEST).get("packageManager")).partition("@")[0].strip()
        if declared in MANAGERS:
            return declared
        if manager := _manager_by_files(folder):
            return manager
    # The target may be one package of a workspace whose root lies above it, in the same repository.
    root = nearest_first[0].root
    for above in (root, *root.parents):
        if manager := _manager_by_files(Folder(above)):
            return manager
        if (above / ".git").exists():
            break
    return "npm"


def _manager_by_files(folder: Folder) -> str | None:
    return next((name for name, files in MANAGERS.items() if folder.first_of(*files)), None)


def _declared_dependencies(package: Folder) -> set[str]:
    return {name for key in DEPENDENCY_TABLES for name in section(package.json(MANIFEST), key)}
