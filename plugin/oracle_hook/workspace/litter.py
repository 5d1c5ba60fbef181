"""The files that a project's checks write, learned by watching them run. They are no change, ignored by git or not."""

import os

from oracle_hook.store.paths import project_dir
from oracle_hook.store.records import read_or_none, write_if_possible
from oracle_hook.workspace.compare import Differences, differences
from oracle_hook.workspace.kinds import is_code
from oracle_hook.workspace.tree import ABSENT, Tree

_OUTPUT_ENDINGS = (".log", ".pyc", ".tsbuildinfo", ".lcov", ".sarif", ".tap", ".coverage", ".eslintcache")
_OUTPUT_WORDS = ("coverage", "junit", "report", "result")


def changed_files(root: str, old: Tree | None, new: Tree | None, *, new_is_now: bool = True) -> Differences | None:
    """What differs between two snapshots, apart from litter."""
    changed = differences(root, old, new, new_is_now=new_is_now)
    if not changed:
        return changed
    return Litter(root).leave_out(changed)


class Litter:
    def __init__(self, root: str) -> None:
        self._path = os.path.join(project_dir(root), "litter.json")
        record = read_or_none(self._path) or {}
        self._paths: set[str] = set(record.get("paths", ()))
        self._suspects: set[str] = set(record.get("suspects", ()))

    def leave_out(self, changed: Differences | None) -> Differences | None:
        return changed and {path: old_id for path, old_id in changed.items() if path not in self._paths}

    def learn(self, during_run: Differences, before: Tree, after: Tree, *, all_checks_ran: bool) -> None:
        """Someone may have edited a file while the checks ran. So code is never litter, and a file that was there
        before is litter only if its name says so, or two runs in a row changed it."""
        candidates = {path for path in during_run if not is_code(path)}
        paths = {
            path
            for path in candidates
            if during_run[path] == ABSENT or path in self._suspects or path in self._paths or _is_named_as_output(path)
        }
        # What a whole run left untouched is the checks' no longer.
        paths |= {
            path
            for path in self._paths
            if path in after.files and (not all_checks_ran or before.stamps.get(path) != after.stamps.get(path))
        }
        if (paths, candidates - paths) != (self._paths, self._suspects):
            self._paths, self._suspects = paths, candidates - paths
            write_if_possible(self._path, {"paths": sorted(self._paths), "suspects": sorted(self._suspects)})


def _is_named_as_output(path: str) -> bool:
    return path.endswith(_OUTPUT_ENDINGS) or (path.endswith(".xml") and any(word in path for word in _OUTPUT_WORDS))
