"""nox: the commands of its sessions, read from the syntax tree of a noxfile, which is never executed."""

import ast
import posixpath
import shlex
import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from oracle_hook.commands.tasks.base import (
    MAX_TEXT,
    UNKNOWN,
    Arguments,
    Line,
    NoSuchTask,
    Plan,
    TaskRunner,
    existing,
    scalar,
    variables,
)
from oracle_hook.folder import ProjectFiles, UnreadableFile, as_list, join
from oracle_hook.text import regex

_SESSIONS = ("-s", "-e", "--session", "--sessions")
_TAGS = ("-t", "--tags")
_VALUED = ("-f", "--noxfile", "-p", "--python", "-P", "--force-python", "-db", "-fb", "-k", "--keywords")
_RUNS_NOTHING = ("-l", "--list", "--list-sessions", "--install-only", "--version", "-h", "--help")
_ONLY_SET_UP = {"install", "conda_install", "run_install", "run_always", "log", "warn", "debug"}
_MAX_ITEMS = 200
_TAKES_ITS_OWN_OPTIONS = regex(r"\bposargs\.(?:index|remove|pop)\(")  # so they may never reach the tool
_SESSION = object()  # the value of a session's first parameter

# Values are strings, lists, dictionaries and constants. What cannot be told is UNKNOWN.
Names = dict[str, Any]


class Nox(TaskRunner):
    files = ("noxfile.py",)
    owns_files = True
    words = ("nox", "-s")
    scope = "environments"

    def plan(self, files: ProjectFiles, cwd: str, arguments: Sequence[str]) -> Plan:
        call = Arguments(arguments, (*_SESSIONS, *_TAGS, *_VALUED))
        if call.has(*_RUNS_NOTHING):
            raise NoSuchTask
        run = _Run(files, existing(files, join(cwd, call.value("-f", "--noxfile") or "noxfile.py")))
        run.plan.is_partial = call.has("-k", "--keywords")
        if call.has(*_SESSIONS):
            names = [*call.values(*_SESSIONS), *(name for name in call.names if not name[:1].isdigit())]
        elif call.has(*_TAGS):
            names = run.tagged([*call.values(*_TAGS), *call.names])
        else:
            names = run.defaults()
        run.queue = names
        for name in run.queue:
            run.session(name, call.passed)
        return run.plan


class _Run:
    def __init__(self, files: ProjectFiles, path: str) -> None:
        self.plan = Plan(path)
        self._start = self._line = Line("", path, posixpath.dirname(path))
        self._globals: Names = {}
        self._functions: dict[str, ast.FunctionDef] = {}
        self._sessions: dict[str, tuple[ast.FunctionDef, Names]] = {}  # with the decorator's options
        self.queue: list[str] = []  # the sessions to run, to which a session may add
        try:
            with warnings.catch_warnings(action="ignore"):
                tree = ast.parse(files.text(path))
        except (SyntaxError, ValueError, MemoryError) as error:
            raise UnreadableFile(path, f"is not valid Python ({error})") from None
        for node in tree.body:
            if isinstance(node, ast.FunctionDef):
                self._define(node)
            else:
                _assign(node, self._globals)

    def _define(self, function: ast.FunctionDef) -> None:
        self._functions[function.name] = function
        for decorator in function.decorator_list:
            call = decorator if isinstance(decorator, ast.Call) else ast.Call(decorator, [], [])
            if _dotted(call.func).rpartition(".")[2] == "session":
                options = _keywords(call, self._globals)
                self._sessions[scalar(options.get("name")) or function.name] = function, options

    def defaults(self) -> list[str]:
        if listed := self._globals.get("nox.options.sessions"):
            return list(map(scalar, as_list(listed)))
        return [name for name, (_, options) in self._sessions.items() if options.get("default", True)]

    def tagged(self, tags: Sequence[str]) -> list[str]:
        return [name for name, (_, each) in self._sessions.items() if any(t in as_list(each.get("tags")) for t in tags)]

    def session(self, written: str, passed: Sequence[str]) -> None:
        name = written.partition("(")[0]
        if name not in self._sessions:
            name = name.rpartition("-")[0]  # the rest is a version of Python
        if name not in self._sessions:
            raise NoSuchTask
        if not self.plan.start(name):
            return
        function, options = self._sessions[name]
        for required in as_list(options.get("requires", [])):
            self.session(scalar(required), passed)
        self._line = self._start
        self._enter(function, [_SESSION], {}, passed, is_conditional=False)

    def _enter(
        self, function: ast.FunctionDef, values: list[Any], keywords: Names, passed: Sequence[str], is_conditional: bool
    ) -> None:
        self.plan.start(function)
        parameters = [each.arg for each in function.args.args]
        names = self._globals | dict.fromkeys(parameters, UNKNOWN) | dict(zip(parameters, values, strict=False))
        names |= keywords
        if function.args.vararg:
            names[function.args.vararg.arg] = values[len(parameters) :]
        if passed and _TAKES_ITS_OWN_OPTIONS.search(ast.unparse(function)):
            passed = ()
        names |= {f"{name}.posargs": list(passed) for name, value in names.items() if value is _SESSION}
        self._block(function.body, names, passed, is_conditional)

    def _block(self, body: Sequence[ast.stmt], names: Names, passed: Sequence[str], is_conditional: bool) -> bool:
        """Whether the function goes on after it."""
        for node in body:
            if isinstance(node, ast.Return | ast.Raise):
                return False
            if isinstance(node, ast.If):
                test = _value(node.test, names)
                if test != UNKNOWN:
                    if not self._block(node.body if test else node.orelse, names, passed, is_conditional):
                        return False
                    continue
                for branch in (node.body, node.orelse):
                    own = dict(names)
                    is_conditional |= not self._block(branch, own, passed, True)
                    names |= {name: UNKNOWN for name, value in own.items() if names.get(name) != value}
            elif isinstance(node, ast.For):
                for item in as_list(_value(node.iter, names)):
                    self.plan.start(node)
                    names[_dotted(node.target)] = item
                    self._block(node.body, names, passed, is_conditional)
            elif isinstance(node, ast.With | ast.Try):
                if not self._guarded(node, names, passed, is_conditional):
                    return False
            elif isinstance(node, ast.Expr) and isinstance(node.value, ast.Call):
                if not self._call(node.value, names, passed, is_conditional):
                    return False
            elif not _assign(node, names):
                self.plan.is_partial |= not isinstance(node, ast.Expr | ast.Pass | ast.Import | ast.ImportFrom)
        return True

    def _guarded(self, node: ast.With | ast.Try, names: Names, passed: Sequence[str], is_conditional: bool) -> bool:
        outer, last = self._line, []
        if isinstance(node, ast.Try):
            last = [*node.orelse, *node.finalbody]
            catches = any(not any(isinstance(each, ast.Raise) for each in ast.walk(h)) for h in node.handlers)
            self._line = outer._replace(is_overlooked=outer.is_overlooked or catches)
        else:
            for item in node.items:
                if isinstance(item.context_expr, ast.Call):
                    self._call(item.context_expr, names, passed, is_conditional)
        goes_on = self._block(node.body, names, passed, is_conditional)
        self._line = outer
        return self._block(last, names, passed, is_conditional) and goes_on

    def _call(self, call: ast.Call, names: Names, passed: Sequence[str], is_conditional: bool) -> bool:
        """Whether the session goes on after it."""
        owner, _, method = _dotted(call.func).rpartition(".")
        values, keywords = _items(call.args, names), _keywords(call, names)
        if not owner and method in self._functions:
            self._enter(self._functions[method], values, keywords, passed, is_conditional)
        elif isinstance(names.get(owner), list) and method in ("append", "extend") and values:
            names[owner] = [*names[owner], *as_list(values[0])][:_MAX_ITEMS]
        elif names.get(owner) is not _SESSION:
            self.plan.is_partial |= method != "print"
        elif method == "run":
            env = variables(names.get(f"{owner}.env")) | variables(keywords.get("env"))
            self.plan.is_partial |= keywords.get("env") == UNKNOWN
            line = self._line._replace(text=shlex.join(map(scalar, values)), env=env, is_conditional=is_conditional)
            may_fail = 1 in as_list(keywords.get("success_codes"))
            self.plan.add(line._replace(is_overlooked=line.is_overlooked or may_fail))
        elif method in ("chdir", "cd") and values:
            self._line = self._line._replace(cwd=join(self._line.cwd, scalar(values[0])))
        elif method == "notify" and values:
            self.queue.append(scalar(values[0]))
        elif method in ("skip", "error"):
            return False
        else:
            self.plan.is_partial |= method not in _ONLY_SET_UP
        return True


def _assign(node: ast.stmt, names: Names) -> bool:
    match node:
        case ast.Assign(targets=[ast.Subscript(value=table, slice=key)], value=value):
            old = names.get(_dotted(table))
            names[_dotted(table)] = {**variables(old), scalar(_value(key, names)): scalar(_value(value, names))}
        case ast.Assign(targets=[target], value=value) | ast.AnnAssign(target=target, value=ast.expr() as value):
            names[_dotted(target)] = _value(value, names)
        case ast.AugAssign(target=target, op=operator, value=value):
            names[_dotted(target)] = _value(ast.BinOp(target, operator, value), names)
        case _:
            return False
    return True


def _value(node: ast.expr, names: Mapping[str, Any]) -> Any:
    match node:
        case ast.Constant(value=value):
            return value
        case ast.Name() | ast.Attribute():
            return names.get(_dotted(node), UNKNOWN)
        case ast.List(elts=items) | ast.Tuple(elts=items):
            return _items(items, names)
        case ast.Dict(keys=keys, values=values) if all(keys):
            pairs = zip(filter(None, keys), values, strict=True)
            return {scalar(_value(key, names)): scalar(_value(value, names)) for key, value in pairs}
        case ast.JoinedStr(values=parts):
            return "".join(scalar(_value(part, names)) for part in parts)[:MAX_TEXT]
        case ast.FormattedValue(value=inner) | ast.Call(func=ast.Name(id="str" | "list" | "tuple"), args=[inner]):
            return _value(inner, names)
        case ast.BoolOp(op=ast.Or(), values=options):
            return next(filter(None, (_value(option, names) for option in options)), [])
        case ast.UnaryOp(op=ast.Not(), operand=operand) if (value := _value(operand, names)) != UNKNOWN:
            return not value
        case ast.IfExp(test=test, body=then, orelse=otherwise) if (value := _value(test, names)) != UNKNOWN:
            return _value(then if value else otherwise, names)
        case ast.BinOp(left=left, op=ast.Add(), right=right):
            first, second = _value(left, names), _value(right, names)
            if isinstance(first, list) or isinstance(second, list):
                return [*as_list(first), *as_list(second)][:_MAX_ITEMS]
            return (scalar(first) + scalar(second))[:MAX_TEXT]
    return UNKNOWN


def _items(nodes: Sequence[ast.expr], names: Mapping[str, Any]) -> list[Any]:
    items = []
    for node in nodes[:_MAX_ITEMS]:
        if isinstance(node, ast.Starred):
            items += as_list(_value(node.value, names))
        else:
            items.append(_value(node, names))
    return items[:_MAX_ITEMS]


def _keywords(call: ast.Call, names: Mapping[str, Any]) -> Names:
    return {each.arg: _value(each.value, names) for each in call.keywords if each.arg}


def _dotted(node: ast.expr) -> str:
    if isinstance(node, ast.Attribute):
        return f"{_dotted(node.value)}.{node.attr}"
    return node.id if isinstance(node, ast.Name) else ""


RUNNER = Nox()
