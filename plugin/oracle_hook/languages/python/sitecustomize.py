"""Makes a check's Python import this worktree's code, wherever its environment points to another worktree's.

A copy of this file leads PYTHONPATH, and ends with a call of `install`. So it runs in any Python 3 of the project's,
after the editable installs have set up their paths and finders. It sends their answers here. What this worktree has
deleted is then not found, as it would be if we only put our folders first.
"""

import os
import sys
from importlib.machinery import PathFinder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class OwnCodeFinder:
    def __init__(self, top: str, others: "list[str]", copied: "dict[str, list[str]]") -> None:
        """`copied` has the modules that were installed as copies of another worktree's, and our folders for each."""
        self.top, self.copied = top, copied
        self.innermost_first = sorted([top, *others], key=len, reverse=True)
        self.prefixes = [os.path.realpath(prefix) + "/" for prefix in (sys.prefix, sys.base_prefix)]

    def ours(self, path: str) -> str:
        real = os.path.realpath(path) + "/"
        owner = next((top for top in self.innermost_first if real.startswith(top + "/")), self.top)
        is_installed = any(real.startswith(prefix) and prefix.startswith(owner + "/") for prefix in self.prefixes)
        if owner == self.top or is_installed or "/site-packages/" in real[len(owner) :]:
            return path
        return self.top + real[len(owner) : -1]

    def find_spec(self, name: str, path: "Any" = None, target: "Any" = None) -> "Any":
        if name in self.copied:
            return self._find_in(name, self.copied[name])
        later = [each for each in sys.meta_path[sys.meta_path.index(self) + 1 :] if hasattr(each, "find_spec")]
        spec = next(filter(None, (finder.find_spec(name, path, target) for finder in later)), None)
        if spec is None:
            return None
        if not (spec.has_location and spec.origin):
            folders = list(spec.submodule_search_locations or ())
            if folders != list(map(self.ours, folders)):
                spec.submodule_search_locations = list(map(self.ours, folders))
            return spec
        origin = self.ours(spec.origin)
        if origin == spec.origin:
            return spec
        if os.path.isfile(origin):  # its folder may have another name than the package
            from importlib.util import spec_from_file_location

            return spec_from_file_location(name, origin)
        place = os.path.dirname(origin) if spec.submodule_search_locations else origin
        return self._find_in(name, [os.path.dirname(place)])

    def _find_in(self, name: str, folders: "list[str]") -> "Any":
        spec = PathFinder.find_spec(name, folders)
        if spec is None:
            raise ModuleNotFoundError("No module named " + repr(name), name=name)
        return spec


def install(top: str, others: "list[str]", copied: "dict[str, list[str]]") -> None:
    finder, here = OwnCodeFinder(top, others, copied), os.path.dirname(__file__)
    sys.path[:] = [finder.ours(folder) if os.path.isdir(folder) else folder for folder in sys.path if folder != here]
    sys.meta_path.insert(0, finder)
    # The one that this file hides.
    hidden = PathFinder.find_spec("sitecustomize")
    if hidden is not None and hidden.loader is not None:
        from importlib.util import module_from_spec

        sys.modules["sitecustomize"] = module_from_spec(hidden)
        hidden.loader.exec_module(sys.modules["sitecustomize"])
