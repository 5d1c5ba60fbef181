"""JavaScript and TypeScript: the scripts of each package.json, run by the project's package manager."""

import re

from oracle_hook.commands.scripts import MANIFEST, read_scripts
from oracle_hook.commands.shell import split_at
from oracle_hook.detect.found import Found, Kind
from oracle_hook.detect.node_scripts import Script, choose_scripts
from oracle_hook.detect.tree import Tree, is_within
from oracle_hook.folder import Folder, section

_MANAGERS = {
    "pnpm": ("pnpm-lock.yaml", "pnpm-workspace.yaml"),
    "yarn": ("yarn.lock", ".yarnrc.yml"),
    "bun": ("bun.lock", "bun.lockb"),
    "npm": ("package-lock.json", "npm-shrinkwrap.json"),
}
_DEPENDENCY_TABLES = ("dependencies", "devDependencies", "peerDependencies", "optionalDependencies")
_FANS_OUT = re.compile(
    r"\b(turbo|lerna|nx|wsrun)\s|\byarn workspaces?\b|^\s*\(?cd\s"
    r"|\b(npm|pnpm|yarn|bun)\b.{0,200}\s(--workspaces?|-ws|-r|--recursive|--filter|-F|--prefix|--cwd|-C|--dir)\b"
    r"|\bnpm\b.{0,200}\s-w\b"
)
_STARTS_SCRIPT = re.compile(r"\s*(npm|pnpm|yarn|bun|run-s|run-p|npm-run-all)\s")
_WATCHES_OUTSIDE_CI = re.compile(r"\bvitest\b(?! (run|--run))|\b(react-scripts|react-app-rewired|craco|rescripts) test")
_LINTS_WHOLE_TREE = re.compile(r"\b(eslint|biome|oxlint)\b[^;&|\n]{0,200} \.(?!\S)")


def detect(tree: Tree, found: list[Found]) -> list[Found]:
    scripts: dict[Folder, dict[Kind, Script]] = {}
    for folder in tree.packages([MANIFEST]):
        with tree.skipping_if_broken(folder):
            scripts[folder] = choose_scripts(read_scripts(folder))
    for folder in scripts:
        _run_each_suite_once(folder, scripts)
    by_name = {str(folder.json(MANIFEST).get("name")): folder for folder in scripts}
    found = list(found)
    for folder, chosen in scripts.items():
        manager = _package_manager([outer for outer in tree.at_and_above(folder) if outer in scripts])
        depends_on = _workspace_dependencies(folder, by_name)
        for kind, script in chosen.items():
            words = [manager, "run", script.name]
            if re.fullmatch(r"ng test[^;&|\n]*", script.text) and "watch" not in script.text:
                words += ["--", "--watch=false"] if manager == "npm" else ["--watch=false"]
            env = {"CI": "true"} if _WATCHES_OUTSIDE_CI.search(script.text) else {}
            found.append(Found(kind, "node", folder.path, words, env, depends_on, script.obstacle))
    return found


def _run_each_suite_once(outer: Folder, scripts: dict[Folder, dict[Kind, Script]]) -> None:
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
            scripts[outer][kind] = Script(script.name, script.reaches, script.text, f"{hazard} in a package")
            covered = []
        elif _builds_first(outer, script) or not all(_FANS_OUT.search(s) or _STARTS_SCRIPT.match(s) for s in steps):
            covered = [folder for folder in inner if _reaches(script, outer, folder)]
        else:
            del scripts[outer][kind]
            covered = []
        for folder in covered:
            del scripts[folder][kind]


def _reaches(script: Script, outer: Folder, package: Folder) -> bool:
    """False for a script that names some packages and not this one."""
    if not re.search(r"\bcd\s|--(prefix|cwd|dir|filter|workspace)\b|\s-[CFw]\s|\bworkspace\s", script.text):
        return True
    names = (package.path[len(outer.path) :].lstrip("/"), str(package.json(MANIFEST).get("name")))
    return "*" in script.text or any(name in script.text for name in names)


def _builds_first(outer: Folder, script: Script) -> bool:
    """A task runner that builds a package's dependencies before its script cannot be bypassed."""
    if "turbo" in script.text:
        tasks = outer.glance("turbo.json") + outer.glance("turbo.jsonc")
        return bool(re.search(rf'"{re.escape(script.name)}"\s*:\s*\{{[^}}]*"dependsOn"[^\]]*build', tasks))
    return bool(re.search(r"\bnx\s|\bbuild\b", script.text))


def _whole_tree_tool(outer: Folder, script: Script) -> str | None:
    """The program with which a root script covers every package by itself."""
    if linter := _LINTS_WHOLE_TREE.search(script.text):
        return linter[1]
    for runner in ("vitest", "jest"):
        configs = [path.name for path in outer.location.glob(f"{runner}.*")]
        has_projects = any("workspace" in name or "projects" in outer.glance(name) for name in configs)
        if runner in script.text and (has_projects or "projects" in section(outer.json(MANIFEST), runner)):
            return runner
    return None


def _package_manager(nearest_first: list[Folder]) -> str:
    for folder in nearest_first:
        declared = str(folder.json(MANIFEST).get("packageManager")).partition("@")[0].strip()
        if declared in _MANAGERS:
            return declared
        if by_lock := next((name for name, files in _MANAGERS.items() if folder.first_of(*files)), None):
            return by_lock
    # The target may be one package of a workspace whose root lies above it, in the same repository.
    for above in (root := nearest_first[0].root, *root.parents):
        if by_lock := next((name for name, files in _MANAGERS.items() if Folder(above, "").first_of(*files)), None):
            return by_lock
        if (above / ".git").exists():
            break
    return "npm"


def _workspace_dependencies(package: Folder, by_name: dict[str, Folder]) -> list[str]:
    reached = [package]
    for folder in reached:
        names = {name for key in _DEPENDENCY_TABLES for name in section(folder.json(MANIFEST), key)}
        reached += [by_name[name] for name in sorted(names & by_name.keys()) if by_name[name] not in reached]
    return [folder.path for folder in reached[1:]]
