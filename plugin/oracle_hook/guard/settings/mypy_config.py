"""How strict mypy is, and on which modules."""

from collections.abc import Iterator
from dataclasses import replace

from oracle_hook.folder import Table, section, sections
from oracle_hook.settings.edit import Edit
from oracle_hook.settings.loss import Loss, listed
from oracle_hook.settings.pair import Pair, is_on, items, settings_pair

_FILES = ("mypy.ini", ".mypy.ini", "pyproject.toml", "setup.cfg")
_PART_OF_STRICT = (
    *("disallow_any_generics", "disallow_subclassing_any", "disallow_untyped_calls", "disallow_untyped_defs"),
    *("disallow_incomplete_defs", "check_untyped_defs", "disallow_untyped_decorators", "warn_redundant_casts"),
    *("warn_unused_ignores", "warn_return_any", "strict_equality", "extra_checks"),
)
_ON_BY_DEFAULT = ("strict_optional", "warn_no_return")
_MODULES = "modules"


def mypy_losses(edit: Edit) -> Iterator[Loss]:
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
            is_new = any(edit.is_new(top, name.replace(".", "/") + end) for top in ("", "src") for end in ("", ".py"))
            for loss in _strictness_losses(replace(pair, old=was, new=now, prefix=f"{name}: ")):
                yield loss._replace(is_certain=not is_new)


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
    if lost_strict := list(pair.stays_on("strict")):
        yield from lost_strict
    else:
        flags = replace(pair, old=_flags(pair.old), new=_flags(pair.new))
        yield from flags.stays_on(*_PART_OF_STRICT, *_ON_BY_DEFAULT, "warn_unreachable")
    yield from pair.stays_off("ignore_errors")
    if added := sorted(set(items(pair.new.get("disable_error_code"))) - set(items(pair.old.get("disable_error_code")))):
        yield pair.loss("disable_error_code", f"now has {listed(added)}", not all("import" in code for code in added))


def _flags(table: Table) -> Table:
    implied = dict.fromkeys(_PART_OF_STRICT, is_on(table.get("strict"))) | dict.fromkeys(_ON_BY_DEFAULT, True)
    inverted = {f"dis{key}": not is_on(value) for key, value in table.items() if key.startswith("allow_")}
    return {**implied, **table, **inverted}
