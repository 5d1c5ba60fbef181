"""Works out a package's `paths`. A pass is reused while they are unchanged, so too many is safer than too few."""

import os
import posixpath
import re

from oracle_hook.detect.found import Found
from oracle_hook.detect.tree import Tree, is_within

# Files in the folders above a package that its tools also read.
_PYTHON = (
    r"pyproject\.toml|(uv|poetry)\.(lock|toml)|setup\.cfg|.*\.ini|\.?(ruff|pytest)\.toml|conftest\.py|.*requirements.*"
)
_SHARED = {
    **dict.fromkeys(("pytest", "unittest", "django", "ruff", "mypy"), _PYTHON + r"|\.python-version"),
    "node": r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-.*\.yaml|(yarn|bun)\.lockb?|[tj]sconfig.*\.json"
    r"|.*\.(config|setup|workspace|shared|base)\.\w+|\.\w+rc(\.\w+)?|(biome|turbo|nx)\.jsonc?",
    "cargo": r"Cargo\.(toml|lock)|rust-toolchain(\.toml)?",
    "go": r"go\.work(\.sum)?",
}
_SHARED["make"] = "|".join([*dict.fromkeys(_SHARED.values()), r"(GNUm|M|m)akefile|.*\.mk"])
_MAY_POINT_OUTSIDE = re.compile(
    r"(^|/)(package\.json|[tj]sconfig[^/]*\.json|[^/]*\.config\.\w+|pyproject\.toml|[^/]*requirements[^/]*\.txt"
    r"|pytest\.ini|Cargo\.toml|go\.mod|Makefile)$"
)
_UPWARD_PATH = re.compile(r"""(?<=["':])\.\.(?:/[^"'\n*]*)?(?=["'*])|(?<![\w./])\.\.(?:/[^\s"'*,;:)\]]*)?(?![\w.])""")


class Inputs:
    def __init__(self, tree: Tree) -> None:
        self._tree = tree
        self._references: dict[str, list[str]] = {}

    def patterns(self, check: Found) -> list[str]:
        """Relative to the project. Empty when the check depends on all of it."""
        reached = list(dict.fromkeys([check.folder, *check.depends_on]))
        for path in reached:
            if not path:
                return []
            reached += [other for other in self._referenced_by(path) if other not in reached]
        outermost = [path for path in reached if not any(path != o and is_within(path, o) for o in reached)]
        patterns = [self._pattern(path) for path in outermost]
        for outer in self._tree.at_and_above(self._tree.folder(check.folder))[:0:-1]:
            names = sorted(name for name in os.listdir(outer.location) if re.fullmatch(_SHARED[check.tool], name))
            patterns += [self._pattern(posixpath.join(outer.path, name)) for name in names if name.isprintable()]
        return list(dict.fromkeys(patterns))

    def _referenced_by(self, path: str) -> list[str]:
        """What the manifests under `path` name with `../`: path dependencies, replaced modules, shared settings."""
        if path not in self._references:
            folder, targets = self._tree.folder(path), set()
            for name in filter(_MAY_POINT_OUTSIDE.search, self._tree.files_in(folder)):
                for relative in _UPWARD_PATH.findall(folder.glance(name)):
                    target = folder.resolve(posixpath.join(posixpath.dirname(name), relative))
                    if target is not None and not is_within(target, path) and "node_modules" not in target:
                        targets.add(target)
            self._references[path] = sorted(
                target for target in targets if target.isprintable() and os.path.exists(self._tree.root / target)
            )
        return self._references[path]

    def _pattern(self, path: str) -> str:
        literal = re.sub(r"[\\*?\[\]]|^[!#]", r"\\\g<0>", path)
        if os.path.isdir(self._tree.root / path):
            return f"{literal}/**"
        return literal if "/" in path else f"/{literal}"
