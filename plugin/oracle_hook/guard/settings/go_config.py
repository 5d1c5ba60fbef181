"""Which packages `go test ./...` reaches, and a `TestMain` that hides their result."""

import posixpath
import re
from collections.abc import Iterator

from oracle_hook.folder import UnreadableFile, folders_up, join
from oracle_hook.settings.edit import Edit
from oracle_hook.settings.loss import Loss
from oracle_hook.settings.pair import Pair

_NOT_CODE = re.compile(r'"(?:[^"\\\n]|\\.)*+"?|`[^`]*+`?|//[^\n]*|/\*.*?(?:\*/|\Z)', re.DOTALL)
_TEST_MAIN = re.compile(r"^func TestMain\((\w+) [^)\n]{0,80}\) ?\{(.*?)(?:^\}|^func |\Z)", re.DOTALL | re.MULTILINE)
_FAILING_EXIT = re.compile(r"\bExit\((?!0\))|\bFatal\w*\(|\bpanic\(")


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


def go_main_losses(edit: Edit) -> Iterator[Loss]:
    """`TestMain` speaks for its whole package, whichever file it is in."""
    for path in edit.changed(r".*_test\.go"):
        try:
            fault = _main_fault(edit.new.text(path))
            is_new = fault and fault != _main_fault(edit.old.text(path))
        except UnreadableFile:
            continue
        if is_new and edit.may_run("go test"):
            yield Loss(path, "TestMain", f"`TestMain` {fault}")


def _main_fault(source: str) -> str | None:
    if "TestMain" not in source or not (main := _TEST_MAIN.search(_NOT_CODE.sub("", source))):
        return None
    handle, body = main.groups()
    if not (started := re.search(rf"\b{handle}\b", body)):
        return "never starts the tests"
    rest = body[started.end() :]
    if "defer os.Exit(0)" in body or "os.Exit(0)" in rest:
        line_start = body.rfind("\n", 0, started.start()) + 1
        return None if _FAILING_EXIT.search(body, line_start) else "exits with 0 whatever the tests do"
    return None
