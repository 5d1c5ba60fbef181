"""Which packages `go test ./...` reaches."""

import posixpath
import re
from collections.abc import Iterator

from oracle_hook.guard.settings.edit import Edit
from oracle_hook.guard.settings.loss import Loss
from oracle_hook.guard.settings.pair import Pair
from oracle_hook.guard.settings.tree import folders_up, join


def go_losses(edit: Edit) -> Iterator[Loss]:
    paths = edit.changed(r"go\.(mod|work)")
    if not paths or not edit.may_run("go test", "go vet"):
        return
    for path in paths:
        folder = posixpath.dirname(path)
        if path.endswith("go.work") and edit.old.has(path) and edit.new.has(path):
            old, new = ({"use": _used_modules(tree.text(path))} for tree in (edit.old, edit.new))
            yield from edit.unless_all_tests_ran(Pair(edit, path, old, new).includes("use", ()))
        elif path.endswith("go.mod") and not edit.old.has(path):
            is_nested = any(edit.old.has(join(above, "go.mod")) for above in folders_up(folder)[1:])
            if is_nested and edit.lost_tests:
                yield Loss(path, "module", f"this new module takes `{folder}` out of `./...`")


def _used_modules(text: str) -> list[str]:
    modules, is_in_block = [], False
    for line in text.split("\n"):
        words = line.partition("//")[0].replace("(", " ( ").replace('"', "").split()
        if words[:1] == ["use"] or is_in_block:
            is_in_block = ("(" in words or is_in_block) and ")" not in words
            # The module's own file, because `.` does not stand for the modules below it.
            modules += [join(word, "go.mod") for word in words if re.match(r"[./]", word)]
    return modules
