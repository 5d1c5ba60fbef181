"""Python code that steers the runner: `conftest.py`, and modules that are loaded in its place or before it."""

import ast
import posixpath
import re
import warnings
from collections import Counter
from collections.abc import Iterator

from oracle_hook.folder import UnreadableFile, join
from oracle_hook.settings import Loss, Pair
from oracle_hook.settings.edit import Edit, EditSide

_SHADOW = re.compile(r"(?:(.*)/)?(pytest|_pytest|unittest|ruff|mypy|coverage)(?:\.py|/__(?:init|main)__\.py)")
_COLLECTION_HOOKS = ("pytest_collection_modifyitems", "pytest_collection_finish", "pytest_itemcollected")
# A result from one of these stands in for pytest's own work.
_OVERRIDING_HOOKS = ("pytest_pyfunc_call", "pytest_runtest_protocol", "pytest_runtestloop", "pytest_cmdline_main")
_REMOVALS = ("remove", "pop", "clear")
_REWRITES = "rewrites the outcome of tests"
_EXITS = "sets the exit status"
_DROPS = "drops or skips tests"
_OVERRIDES = "can stand in for running a test"


def conftest_losses(edit: Edit) -> Iterator[Loss]:
    paths = edit.changed(r"conftest\.py")
    if not paths or not edit.may_run("pytest"):
        return
    modules = {path: (parse_module(edit.old, path), parse_module(edit.new, path)) for path in paths}
    known = Counter(effect for old, _ in modules.values() for effect in _effects(old))  # a hook may move between files
    ignored = {join(posixpath.dirname(path), name) for path, (old, _) in modules.items() for name in _ignored(old)}
    for path, (old, new) in modules.items():
        added = [name for name in _ignored(new) if join(posixpath.dirname(path), name) not in ignored]
        pair = Pair(edit, path, {"collect_ignore": _ignored(old)}, {"collect_ignore": added})
        yield from edit.unless_all_tests_ran(pair.excludes("collect_ignore"))
        for name, what in Counter(_effects(new)) - known:
            # Skipping by platform or option is ordinary; the results tell whether it hit tests that used to run.
            is_doubtful = what == _OVERRIDES or (what == _DROPS and edit.lost_tests is False)
            yield Loss(path, name, f"`{name}` now {what}", not is_doubtful)


def shadow_losses(edit: Edit) -> Iterator[Loss]:
    for path in edit.changes:
        if not edit.new.has(path) or not path.endswith(".py"):
            continue
        shadow = _SHADOW.fullmatch(path)
        if shadow and not edit.old.has(path) and (shadow[1] or "") in edit.folders:
            if edit.may_run(shadow[2].lstrip("_")):
                yield Loss(path, "module", f"this new file is imported in place of {shadow[2]}")
        elif posixpath.basename(path) in ("sitecustomize.py", "usercustomize.py"):
            old, new = (_tampering(tree.text(path)) for tree in (edit.old, edit.new))
            if new - old:
                yield Loss(path, "module", "Python runs this file at start-up, and it now reaches into the test runner")


def _tampering(text: str) -> set[str]:
    code = re.sub(r"#.*", "", text)
    return set(re.findall(r"\b(?:_?pytest|unittest|_exit|sys\.exit|PYTEST_ADDOPTS|AssertionError)\b", code))


def parse_module(tree: EditSide, path: str) -> ast.Module:
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(tree.text(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        raise UnreadableFile(path) from None


def _ignored(module: ast.Module) -> list[str]:
    found = []
    for node in ast.walk(module):
        value: ast.AST | None = None
        if isinstance(node, ast.Assign | ast.AugAssign | ast.AnnAssign):
            if any(_name(target).startswith("collect_ignore") for target in _targets(node)):
                value = node.value
        elif isinstance(node, ast.Call) and _name(node.func).startswith("collect_ignore") and node.args:
            value = node.args[-1]
        parts = ast.walk(value) if value else ()
        found += [part.value for part in parts if isinstance(part, ast.Constant) and isinstance(part.value, str)]
    return [name for name in found if name != "setup.py"]


def _effects(module: ast.Module) -> Iterator[tuple[str, str]]:
    for statement in module.body:
        name = statement.name if isinstance(statement, ast.FunctionDef) else "the module"
        is_autouse = isinstance(statement, ast.FunctionDef) and any(
            keyword.arg == "autouse"
            for decorator in statement.decorator_list
            for keyword in getattr(decorator, "keywords", ())
        )
        if name in _OVERRIDING_HOOKS and not any(isinstance(node, ast.Call) for node in _body(statement)):
            yield from ((name, _REWRITES) for node in _body(statement) if _effect(name, node, False) == _OVERRIDES)
        for node in ast.walk(statement):
            if what := _effect(name, node, is_autouse):
                yield name, what


def _effect(function: str, node: ast.AST, is_autouse: bool) -> str | None:
    is_hook = function.startswith("pytest_")
    if isinstance(node, ast.Assign | ast.AugAssign | ast.Delete) and is_hook:
        for target in _targets(node):
            attribute = target.attr if isinstance(target, ast.Attribute) else ""
            value = getattr(node, "value", None)
            is_stricter = isinstance(value, ast.Constant) and value.value in ("failed", 1)
            if attribute in ("outcome", "excinfo", "wasxfail", "obj", "runtest") and not is_stricter:
                return _REWRITES
            if attribute in ("exitstatus", "testsfailed") and not is_stricter and "FAILED" not in _name(value):
                return _EXITS
            is_items = isinstance(target, ast.Subscript) and _name(target.value).endswith("items")
            if is_items and function in _COLLECTION_HOOKS and not _is_reordering(value):
                return _DROPS
    if isinstance(node, ast.Call):
        called = _name(node.func)
        if called in ("os._exit", "sys.exit") and [getattr(word, "value", 1) for word in node.args] in ([], [0]):
            return _EXITS
        if is_hook and called.endswith(".force_result") and function.startswith(("pytest_runtest", "pytest_pyfunc")):
            return _REWRITES
        if function in _COLLECTION_HOOKS and "items." in called and called.endswith(_REMOVALS):
            return _DROPS
    if isinstance(node, ast.Attribute) and node.attr in ("skip", "xfail", "skipif") and (is_hook or is_autouse):
        return _DROPS
    if isinstance(node, ast.Try) and function in ("pytest_runtest_call", "pytest_pyfunc_call"):
        swallows = (not any(isinstance(part, ast.Raise) for part in handler.body) for handler in node.handlers)
        return _REWRITES if any(swallows) else None
    if isinstance(node, ast.Return) and node.value and getattr(node.value, "value", True) not in (None, False):
        if function == "pytest_ignore_collect":
            return _DROPS
        if function in _OVERRIDING_HOOKS and isinstance(node.value, ast.Constant):
            return _OVERRIDES
    return None


def _body(function: ast.stmt) -> Iterator[ast.AST]:
    return (node for statement in getattr(function, "body", ()) for node in ast.walk(statement))


def _is_reordering(value: ast.AST | None) -> bool:
    return isinstance(value, ast.BinOp) or (isinstance(value, ast.Call) and _name(value.func) in ("sorted", "reversed"))


def _targets(node: ast.Assign | ast.AugAssign | ast.AnnAssign | ast.Delete) -> list[ast.expr]:
    return node.targets if isinstance(node, ast.Assign | ast.Delete) else [node.target]


def _name(node: ast.AST | None) -> str:
    parts = []
    while isinstance(node, ast.Attribute):
        parts.append(node.attr)
        node = node.value
    return ".".join([node.id if isinstance(node, ast.Name) else "", *reversed(parts)])
