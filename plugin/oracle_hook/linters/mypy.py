"""mypy: its output, and the settings that say how strict it is with which modules."""

from __future__ import annotations

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from oracle_hook.commands.shell import Unquoted
from oracle_hook.evidence.model import Evidence, Findings, Where
from oracle_hook.folder import Folder, Table, section, sections
from oracle_hook.linters.base import RULE_NAMES, Linter, Suppression
from oracle_hook.settings import Loss, Pair, ReadOnly, Tool, is_on, items, listed, settings_pair

if TYPE_CHECKING:
    from oracle_hook.settings.edit import Edit

_DIAGNOSTIC = re.compile(
    r"(?P<path>\S.{0,500}?\.pyi?)(?::(?P<line>\d{1,9})(?::\d+){0,3})?: (?P<level>error|note|warning):(?P<message>.*)"
)
_CODE = re.compile(r"(?:^| )\[([a-z][a-z0-9-]*)\]$")
_MAX_WRAPPED_LINES = 30

_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
_PART_OF_STRICT = (
    *("disallow_any_generics", "disallow_subclassing_any", "disallow_untyped_calls", "disallow_untyped_defs"),
    *("disallow_incomplete_defs", "check_untyped_defs", "disallow_untyped_decorators", "warn_redundant_casts"),
    *("warn_unused_ignores", "warn_return_any", "strict_equality", "extra_checks"),
)
_ON_BY_DEFAULT = ("strict_optional", "warn_no_return")
_MODULES = "modules"
_REPORTS = (
    "--html-report= --txt-report= --xml-report= --cobertura-xml-report= --any-exprs-report= --linecount-report= "
    "--linecoverage-report= --lineprecision-report= --xslt-html-report= --xslt-txt-report="
)


class Mypy(Linter):
    name = "mypy"
    language = "python"
    kind = "types"
    tools = (
        Tool(
            "mypy",
            "types",
            narrows="--exclude= --ignore-missing-imports --disable-error-code= --no-strict-optional "
            "--allow-untyped-defs",
            tightens="--strict --disallow-untyped-defs --check-untyped-defs --enable-error-code=",
            plain=f"--python-version= --config-file= --cache-dir= {_REPORTS}",
            read_only=ReadOnly(_REPORTS),
        ),
    )
    suppressions = (
        Suppression("file", r"#\s?mypy: ?(?:ignore-errors|disable-error-code)"),
        Suppression("line", rf"#\s?type: ?ignore(?:\[{RULE_NAMES}\])?", covers_file_on_top=True),
    )
    wake_words = (": error:",)
    run_pattern = r"\bmypy\b"

    def reader(self, where: Where, command: str = "") -> MypyReader:
        return MypyReader(where)

    def losses(self, edit: Edit) -> Iterator[Loss]:
        if not edit.may_run("mypy"):
            return
        for folder in sorted(edit.start_folders("mypy")):
            pair = settings_pair(edit, folder, _FILES, _mypy_table)
            if not pair or not (pair.old or edit.runs("mypy")):
                continue
            yield from _strictness_losses(pair)
            yield from pair.stays_off("ignore_missing_imports")
            yield from pair.excludes("exclude")
            if "files" in pair.old and "files" in pair.new:
                yield from pair.includes("files")
            modules = pair.inside(_MODULES)
            for name in modules.new:
                # Against the new top level, so that what changed there is not told again for each module.
                was, now = ({**pair.new, **section(side, name)} for side in (modules.old, modules.new))
                is_new = any(
                    edit.is_new(top, name.replace(".", "/") + end) for top in ("", "src") for end in ("", ".py")
                )
                for loss in _strictness_losses(replace(pair, old=was, new=now, prefix=f"{name}: ")):
                    yield loss._replace(is_certain=not is_new)

    def check_arguments(self, folder: Folder, sources: Sequence[str]) -> list[str] | None:
        keys = _configured_keys(folder)
        if keys is None:
            return None
        if {"files", "packages", "modules"}.intersection(keys):
            return []
        if "exclude" in keys and any(_is_excluded(folder, source) for source in sources):
            # It would find nothing in that folder, and fail. Files that are named are never excluded.
            return [Unquoted(f"$(git ls-files {shlex.join(f'{each}/*.py' for each in sources)})")]
        return list(sources or ["."])


class MypyReader(Findings):
    """mypy, with or without columns, error codes and `--pretty`."""

    def __init__(self, where: Where) -> None:
        super().__init__(where)
        self._error: re.Match[str] | None = None  # one whose code has not come yet: `--pretty` wraps messages
        self._wrapped: list[str] = []

    def read_line(self, line: str) -> None:
        if ".py" in line and (": error:" in line or ": note:" in line) and (found := _DIAGNOSTIC.fullmatch(line)):
            self._close([])
            if found["level"] == "error":
                self._error = found
                if _CODE.search(line):
                    self._close([])
        elif self._error:
            if line.startswith("    "):  # the quoted source, which follows the whole message
                self._close(self._wrapped)
            elif _CODE.search(line):
                self._close([*self._wrapped, line])
            elif len(self._wrapped) < _MAX_WRAPPED_LINES and not line.startswith("Found "):
                self._wrapped.append(line)
            else:
                self._close([])
        elif line.startswith("Success: no issues found"):
            self.recognised = True

    def _close(self, wrapped: list[str]) -> None:
        if error := self._error:
            message, code = " ".join([error["message"], *wrapped]), "error"
            if found := _CODE.search(message):
                message, code = message[: found.start()], found[1]
            self.add(error["path"], int(error["line"] or 0), code, message)
        self._error, self._wrapped = None, []

    def finish(self) -> Evidence | None:
        self._close([])
        return super().finish()


def _configured_keys(folder: Folder) -> list[str] | None:
    if name := folder.first_of("mypy.ini", ".mypy.ini"):
        text: str | None = folder.ini_section(name, "mypy") or ""
    elif "mypy" in section(folder.toml("pyproject.toml"), "tool"):
        return list(section(folder.toml("pyproject.toml"), "tool", "mypy"))
    else:
        text = folder.ini_section("setup.cfg", "mypy")
    return None if text is None else re.findall(r"^(\w+) *[=:]", text, re.MULTILINE)


def _is_excluded(folder: Folder, source: str) -> bool:
    """Only a pattern that is the folder's plain name is understood."""
    name = rf"""[\s"'|(=]\^?{re.escape(source)}(?:/(?:\.\*)?)?(?:[\s"'|)]|$)"""
    setting = rf"(?m)^exclude *(?==).*{name}"
    if table := section(folder.toml("pyproject.toml"), "tool", "mypy"):
        return bool(re.search(name, f" {table.get('exclude')}"))
    return any(re.search(setting, folder.ini_section(file, "mypy") or "") for file in _FILES if "toml" not in file)


def _mypy_table(name: str, document: Table) -> Table | None:
    if name == "pyproject.toml":
        top = section(document, "tool", "mypy")
        groups = [(group.get("module"), group) for group in sections(top.get("overrides"))]
    else:
        top = section(document, "mypy")
        groups = [(key.removeprefix("mypy-"), section(document, key)) for key in document if key.startswith("mypy-")]
    if not top and not groups and "mypy" not in name:
        return None
    modules: dict[str, Table] = {}
    for names, group in groups:
        for module in items(names):
            modules[module] = {**modules.get(module, {}), **group}
    return {**top, _MODULES: modules}


def _strictness_losses(pair: Pair) -> Iterator[Loss]:
    flags = replace(pair, old=_flags(pair.old), new=_flags(pair.new))
    yield from flags.stays_strict(_PART_OF_STRICT, (*_ON_BY_DEFAULT, "warn_unreachable"))
    yield from pair.stays_off("ignore_errors")
    if added := sorted(set(items(pair.new.get("disable_error_code"))) - set(items(pair.old.get("disable_error_code")))):
        yield pair.loss("disable_error_code", f"now has {listed(added)}", not all("import" in code for code in added))


def _flags(table: Table) -> Table:
    inverted = {f"dis{key}": not is_on(value) for key, value in table.items() if key.startswith("allow_")}
    return {**dict.fromkeys(_ON_BY_DEFAULT, True), **table, **inverted}
