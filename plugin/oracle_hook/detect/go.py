"""Go: each module, since `./...` stops at a module's edge, in a workspace too."""

import re

from oracle_hook.detect.found import Found
from oracle_hook.detect.tree import Tree
from oracle_hook.folder import Folder

_USED = re.compile(r'^[ \t]*(?:use[ \t(]+)?(?:"([^"\n]+)"|([\w.][^\s)]*))[ \t)]*(?://.*)?$', re.MULTILINE)


def detect(tree: Tree, found: list[Found]) -> list[Found]:
    found = list(found)
    for folder in tree.packages(["go.mod"]):
        with tree.skipping_if_broken(folder):
            if folder.path and not _has_code(tree, folder):
                continue
            used = _workspace_modules(tree, folder)
            # Go refuses to test a module that lies under a go.work and is not listed in it.
            is_stranger = bool(used) and folder.path not in used
            env, depends_on = ({"GOWORK": "off"}, []) if is_stranger else ({}, used)
            found.append(Found("tests", "go", folder.path, ["go", "test", "./..."], env, depends_on))
    return found


def _has_code(tree: Tree, module: Folder) -> bool:
    """False for a module that only pins tools, where `go test` fails for want of packages."""
    return any(name.endswith(".go") and name != "tools.go" for name in tree.files_in(module))


def _workspace_modules(tree: Tree, module: Folder) -> list[str]:
    for outer in tree.at_and_above(module):
        if outer.has("go.work"):
            paths = (outer.resolve(quoted or bare) for quoted, bare in _USED.findall(outer.text("go.work")))
            return [path for path in paths if path is not None]
    return []
