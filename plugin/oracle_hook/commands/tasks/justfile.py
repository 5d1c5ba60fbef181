"""The parser of justfiles: settings, variables, recipes, imports and modules, and the expressions in them."""

import posixpath
import re
import shlex
import textwrap
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

from oracle_hook.commands.tasks.base import MAX_TEXT, SYSTEM, UNKNOWN, Plan, output_of, way_to
from oracle_hook.folder import ProjectFiles, UnreadableFile, is_inside, join
from oracle_hook.text import regex

NAMES = ("justfile", "Justfile", ".justfile", "JUSTFILE")
_TOKEN = regex(
    r"""(?:[ \t]|\\\n|\#[^\n]*)*+
    ( [xf]?(?:'''.*?(?:'''|\Z) | \"\"\".*?(?:\"\"\"|\Z) | '[^']*+'? | "(?:[^"\\]|\\.)*+"?)
    | ```.*?(?:```|\Z) | `[^`]*+`?
    | [A-Za-z_][\w-]*+(?:::[\w-]++)*+ | :=|&&|\|\||[=!][=~] | . | \Z )""",
    re.VERBOSE | re.DOTALL,
)
_BODY = regex(r"(?:[ \t][^\n]*+\n|\n)*+")
_NAME = regex(r"[A-Za-z_][\w:-]*")
_SYSTEMS = {"linux", "macos", "unix", "windows", "openbsd", "freebsd", "netbsd", "dragonfly", "android"}
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "\n": ""}
_NESTING = {"(": 1, "[": 1, "{": 1, ")": -1, "]": -1, "}": -1}

Tokens = Sequence[str]


class Parameter(NamedTuple):
    name: str
    marks: str  # `$` exports it, and `*` or `+` takes all that is left
    default: Tokens


class Recipe(NamedTuple):
    path: str
    attributes: Mapping[str, list[str]]
    parameters: list[Parameter]
    before: list[Tokens]  # each dependency's name, and its arguments
    after: list[Tokens]
    body: str


class Justfile:
    """One module, with the files that it imports."""

    def __init__(self, files: ProjectFiles, path: str, plan: Plan) -> None:
        self.folder = posixpath.dirname(path)
        self.settings: dict[str, list[str]] = {}
        self.variables: dict[str, Tokens] = {}
        self.exported: list[str] = []
        self.recipes: dict[str, Recipe] = {}
        self.aliases: dict[str, str] = {}
        self.modules: dict[str, str] = {}  # the file of each
        self._files, self._plan, self._read_paths = files, plan, {path}
        self._read(path)

    def is_set(self, setting: str) -> bool:
        return self.settings.get(setting, ["false"]) != ["false"]

    def default_recipe(self) -> str:
        marked = [name for name, recipe in self.recipes.items() if "default" in recipe.attributes]
        own = [name for name, recipe in self.recipes.items() if recipe.path == self._path]
        return next(iter(marked or own), "")

    def _read(self, path: str) -> None:
        """What a file defines wins over what it imports."""
        self._plan.include(path)
        items = list(_items(self._files.text(path), path))
        for tokens, _ in items:
            if tokens[0] == "import" and _is_string(tokens[-1]) and ":" not in tokens:
                imported = join(posixpath.dirname(path), _unquoted(tokens[-1]))
                if not is_inside(imported) or not self._files.has(imported):
                    self._plan.is_partial |= "?" not in tokens
                elif imported not in self._read_paths:
                    self._read_paths.add(imported)
                    self._read(imported)
        self._path = path
        attributes: dict[str, list[str]] = {}
        for tokens, body in items:
            if tokens[0] == "[":
                attributes.update(_attributes(tokens))
                continue
            systems = _SYSTEMS & attributes.keys()
            if not systems or systems & {SYSTEM, "unix"}:
                self._define(tokens, body, attributes, path)
            attributes = {}

    def _define(self, tokens: Tokens, body: str, attributes: Mapping[str, list[str]], path: str) -> None:
        match tokens:
            case ["alias", name, ":=", target]:
                self.aliases[name] = target
            case ["set", name, ":=", *value]:
                self.settings[name] = [_unquoted(token) for token in value if token not in "[],"]
            case ["set", name] if name != ":":
                self.settings[name] = ["true"]
            case [name, ":=", *value] | ["export" | "eager", name, ":=", *value]:
                self.variables[name] = value
                if tokens[0] == "export" or "export" in attributes:
                    self.exported.append(name)
            case _ if ":" in tokens:
                header = deque(tokens[1:] if tokens[0] == "@" else tokens)
                name = header.popleft()
                self.recipes[name] = Recipe(path, attributes, _parameters(header), *_dependencies(header), body)
            case ["mod", "?", name, *given] | ["mod", name, *given]:
                self._add_module(name, given, posixpath.dirname(path))
            case ["import" | "unexport", *_]:
                pass
            case _ if ":=" in tokens:  # a function, whose calls are unknown
                pass
            case _:
                raise UnreadableFile(path, f"is not a valid justfile (at {' '.join(tokens)[:40]!r})")

    def _add_module(self, name: str, given: Tokens, folder: str) -> None:
        place = join(folder, _unquoted(given[0]) if given else name)
        paths = [place if given else f"{place}.just", *(join(place, each) for each in ("mod.just", *NAMES))]
        if path := self._files.first_of(*filter(is_inside, paths)):
            self.modules[name] = path


class Scope:
    """Evaluates expressions. A variable of the environment is taken to be unset."""

    def __init__(self, justfile: Justfile, cwd: str, values: Mapping[str, str], outer: "Scope | None" = None) -> None:
        self.values = dict(values)
        self._justfile, self._cwd, self._outer = justfile, cwd, outer

    def variable(self, name: str) -> str:
        if name not in self.values:
            if self._outer:
                return self._outer.variable(name)
            self.values[name] = UNKNOWN  # ends a cycle
            self.values[name] = self.evaluate(deque(self._justfile.variables.get(name, ["`"])))
        return self.values[name]

    def interpolate(self, text: str) -> str:
        def value(found: re.Match[str]) -> str:
            return "{{" if found[1] is None else self.evaluate(deque(filter(None, _TOKEN.findall(found[1]))))

        return re.sub(r"\{\{\{\{|\{\{(.{0,500}?)\}\}(?!\})", value, text[:MAX_TEXT])[:MAX_TEXT]

    def evaluate(self, tokens: deque[str]) -> str:
        """Takes one expression from the tokens."""
        if _take(tokens, "if"):
            return self._conditional(tokens)
        value = "" if tokens and tokens[0] == "/" else self._value(tokens)
        if _take(tokens, "+"):
            return (value + self.evaluate(tokens))[:MAX_TEXT]
        if _take(tokens, "/"):
            return f"{value}/{self.evaluate(tokens)}"[:MAX_TEXT]
        if _take(tokens, "||"):
            other = self.evaluate(tokens)
            return value or other
        return value

    def _conditional(self, tokens: deque[str]) -> str:
        left, operator, right = self.evaluate(tokens), _next(tokens), self.evaluate(tokens)
        then = self._value(tokens)
        _take(tokens, "else")
        otherwise = self.evaluate(tokens)
        if UNKNOWN in left + right or operator not in ("==", "!="):
            return UNKNOWN
        return then if (left == right) == (operator == "==") else otherwise

    def _value(self, tokens: deque[str]) -> str:
        token = _next(tokens)
        if token in ("(", "{"):
            value = self.evaluate(tokens)
            return value if _next(tokens) in (")", "}") else UNKNOWN
        if _is_string(token):
            return self.interpolate(_unquoted(token)) if token[0] == "f" else _unquoted(token)
        if not _NAME.fullmatch(token):
            return output_of(token.strip("`"))
        if not _take(tokens, "("):
            return self.variable(token)
        arguments = []
        while tokens and not _take(tokens, ")"):
            arguments.append(self.evaluate(tokens))
            _take(tokens, ",")
        return self._call(token, arguments)

    def _call(self, function: str, arguments: list[str]) -> str:
        if function in ("justfile_directory", "justfile_dir"):
            return way_to(self._justfile.folder, self._cwd)
        if compute := _FUNCTIONS.get((function, len(arguments))):
            return compute(*arguments)
        return UNKNOWN


_FUNCTIONS: dict[tuple[str, int], Callable[..., str]] = {
    ("env", 2): lambda _, default: default,
    ("env_var_or_default", 2): lambda _, default: default,
    ("env", 1): "${}".format,
    ("env_var", 1): "${}".format,
    ("os", 0): lambda: SYSTEM,
    ("os_family", 0): lambda: "unix",
    ("just_executable", 0): lambda: "just",
    ("require", 1): str,
    ("quote", 1): shlex.quote,
    ("trim", 1): str.strip,
    ("join", 2): posixpath.join,
}


def _items(text: str, path: str) -> Iterator[tuple[Tokens, str]]:
    """The tokens of each item, and the indented text under it."""
    text, position, depth = text + "\n", 0, 0
    tokens: list[str] = []
    while (found := _TOKEN.match(text, position)) and found[1]:
        position = found.end()
        depth += _NESTING.get(found[1], 0)
        if found[1] != "\n":
            tokens.append(found[1])
        elif tokens and depth <= 0:
            body = _BODY.match(text, position) if ":" in tokens and tokens[0] != "[" else None
            position = body.end() if body else position
            yield tokens, textwrap.dedent(body[0]).strip("\n") if body else ""
            tokens = []
    if tokens:
        raise UnreadableFile(path, "is not a valid justfile (a quote or a bracket is never closed)")


def _attributes(tokens: Tokens) -> dict[str, list[str]]:
    attributes: dict[str, list[str]] = {}
    values: list[str] = []
    for token in tokens:
        if _is_string(token):
            values.append(_unquoted(token))
        elif _NAME.fullmatch(token):
            values = attributes.setdefault(token, [])
    return attributes


def _parameters(header: deque[str]) -> list[Parameter]:
    parameters, marks = [], ""
    while header and (token := header.popleft()) != ":":
        if token in ("$", "*", "+"):
            marks += token
            continue
        default: list[str] = []
        if _take(header, "="):
            default = _group(header)
            if header and header[0] == "(":  # a call
                default += _group(header)
        parameters.append(Parameter(token, marks, default))
        marks = ""
    return parameters


def _dependencies(header: deque[str]) -> tuple[list[Tokens], list[Tokens]]:
    before: list[Tokens] = []
    after: list[Tokens] = []
    side = before
    while header:
        if _take(header, "&&"):
            side = after
        elif group := _group(header):
            side.append(group[1:-1] or group)
    return before, after


def _group(tokens: deque[str]) -> list[str]:
    """Takes one token, or all up to the bracket that closes it."""
    group, depth = [], 0
    while tokens:
        group.append(tokens.popleft())
        depth += _NESTING.get(group[-1], 0)
        if depth <= 0:
            break
    return group


def _next(tokens: deque[str]) -> str:
    return tokens.popleft() if tokens else ""


def _take(tokens: deque[str], token: str) -> bool:
    return bool(tokens and tokens[0] == token and tokens.popleft())


def _is_string(token: str) -> bool:
    return token.lstrip("xf").startswith(("'", '"'))


def _unquoted(token: str) -> str:
    if not _is_string(token):
        return token
    token = token.lstrip("xf")
    text = textwrap.dedent(token[3:-3]).lstrip("\n") if token[:3] in ("'''", '"""') else token[1:-1]
    if token[0] == '"':
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), text, flags=re.DOTALL)
    return text
