"""Works out a package's `paths`. A pass is reused while they are unchanged, so too many is safer than too few."""

import os
import posixpath
import re

from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.base import Language
from oracle_hook.languages.project import FoundCheck, Project, is_within, outermost, reachable

_MAY_POINT_OUTSIDE = re.compile("|".join(["Makefile", *filter(None, (each.referring_manifests for each in LANGUAGES))]))
# A Makefile's target may run the tools of any language.
_SHARED_WITH_MAKE = "|".join([r"(GNUm|M|m)akefile|.*\.mk", *filter(None, (each.shared_inputs for each in LANGUAGES))])
_UPWARD_PATH = re.compile(r"""(?<=["':])\.\.(?:/[^"'\n*]*)?(?=["'*])|(?<![\w./])\.\.(?:/[^\s"'*,;:)\]]*)?(?![\w.])""")


class Inputs:
    def __init__(self, project: Project) -> None:
        self._project = project
        self._references: dict[str, list[str]] = {}

    def patterns(self, check: FoundCheck, language: Language | None) -> list[str]:
        """Relative to the project. Empty when the check depends on all of it. A target of make has no language."""
        reached = reachable([check.folder, *check.depends_on], self._referenced_by)
        if "" in reached:
            return []
        inputs = outermost(reached)
        shared = language.shared_inputs if language else _SHARED_WITH_MAKE
        for outer in reversed(self._project.at_and_above(self._project.folder(check.folder))[1:]):
            for name in sorted(os.listdir(outer.location)):
                if shared and re.fullmatch(shared, name) and name.isprintable():
                    inputs.append(posixpath.join(outer.path, name))
        return [self._pattern(path) for path in dict.fromkeys(inputs)]

    def _referenced_by(self, path: str) -> list[str]:
        """What the manifests under `path` name with `../`: path dependencies, replaced modules, shared settings."""
        if not path:
            return []
        if path not in self._references:
            folder, targets = self._project.folder(path), set()
            for name in self._project.files_in(folder):
                if not _MAY_POINT_OUTSIDE.fullmatch(posixpath.basename(name)):
                    continue
                for relative in _UPWARD_PATH.findall(folder.glance(name)):
                    target = folder.resolve(posixpath.join(posixpath.dirname(name), relative))
                    if target is not None and not is_within(target, path) and "node_modules" not in target:
                        targets.add(target)
            self._references[path] = sorted(
                target for target in targets if target.isprintable() and os.path.exists(self._project.root / target)
            )
        return self._references[path]

    def _pattern(self, path: str) -> str:
        literal = re.sub(r"[\\*?\[\]]|^[!#]", r"\\\g<0>", path)
        if os.path.isdir(self._project.root / path):
            return f"{literal}/**"
        return literal if "/" in path else f"/{literal}"
