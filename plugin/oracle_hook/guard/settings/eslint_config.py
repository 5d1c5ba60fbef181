"""Which eslint rules are errors, and which files are ignored."""

import posixpath
from collections.abc import Iterator

from oracle_hook.folder import Table, as_list, join, section, sections
from oracle_hook.settings.edit import Edit, EditSide
from oracle_hook.settings.js_values import exported
from oracle_hook.settings.loss import Loss, doubted, listed
from oracle_hook.settings.pair import Computed, Pair, items

_FILES = (
    *(f"eslint.config.{ending}" for ending in ("js", "mjs", "cjs", "ts", "mts", "cts")),
    *(
        ".eslintrc.js",
        ".eslintrc.cjs",
        ".eslintrc.yaml",
        ".eslintrc.yml",
        ".eslintrc.json",
        ".eslintrc",
        "package.json",
    ),
)
_LEVELS = {"off": 0, "0": 0, "0.0": 0, "warn": 1, "1": 1, "1.0": 1, "error": 2, "2": 2, "2.0": 2}


def eslint_losses(edit: Edit) -> Iterator[Loss]:
    changed = {posixpath.dirname(path): path for path in edit.changed(r"eslint\.config\.\w+|\.eslint.*|package\.json")}
    if not changed or not edit.may_run("eslint"):
        return
    for folder, changed_path in changed.items():
        (old_path, old), (path, new) = (_settings(tree, folder) for tree in (edit.old, edit.new))
        if old == new or not old_path or not (path or edit.runs("eslint")):
            continue
        pair = Pair(edit, path if path in edit.changes else changed_path, old, new)
        losses = [*pair.excludes("ignores"), *_rule_losses(pair)]
        # With another format or a new preset, rules move, and some are switched off that never were on.
        is_reworked = ("eslintrc" in path) != ("eslintrc" in old_path) or set(new["presets"]) - set(old["presets"])
        if not is_reworked and (gone := sorted(set(old["presets"]) - set(new["presets"]))):
            losses.append(Loss(pair.path, "presets", f"the rules of {listed(gone)} no longer apply"))
        yield from doubted(losses) if is_reworked else losses


def _settings(tree: EditSide, folder: str) -> tuple[str, Table]:
    path, value = "", None
    for name in _FILES:
        if tree.has(join(folder, name)):
            value = exported(tree, join(folder, name))
            value = section(value, "eslintConfig") if name == "package.json" else value
            path = join(folder, name) if value or name != "package.json" else ""
            break
    entries = [part for entry in as_list(value) for part in as_list(entry)]
    blocks = [block for top in sections(entries) for block in (top, *sections(top.get("overrides")))]
    lines = (line.strip() for line in tree.text(join(folder, ".eslintignore")).split("\n"))
    ignores = [line for line in lines if line and not line.startswith("#")]
    presets: list[str] = [entry for entry in entries if isinstance(entry, Computed)]
    rules: dict[tuple[str, str], int] = {}
    for block in blocks:
        ignores += items(block.get("ignorePatterns")) + items(block.get("ignores"))
        presets += items(block.get("extends")) + items(block.get("...")) + items(section(block, "rules").get("..."))
        scope = ", ".join(sorted(items(block.get("files"))))
        for rule, setting in section(block, "rules").items():
            level = _LEVELS.get(str(next(iter(as_list(setting)), "")))
            rules |= {} if level is None else {(scope, rule): level}
    return path, {"ignores": ignores, "presets": [name.replace('"', "'") for name in presets], "rules": rules}


def _rule_losses(pair: Pair) -> Iterator[Loss]:
    old, new = pair.old["rules"], pair.new["rules"]
    old_levels = {rule: level for (_, rule), level in sorted(old.items(), key=lambda item: item[1])}
    old_scopes, new_names = {scope for scope, _ in old}, {rule.rpartition("/")[2] for _, rule in new}
    moved = {(rule, level) for (scope, rule), level in old.items() if (scope, rule) not in new}
    raised = {
        rule.rpartition("/")[2] for key, level in new.items() if level == 2 and old.get(key) != 2 for rule in key[1:]
    }
    lowered = []
    for (scope, rule), level in new.items():
        # A rule that the file did not name may be on through a preset; a new "warn" usually switches one on.
        implied = 1 if pair.old["presets"] else 0
        was = old.get((scope, rule), old_levels.get(rule, implied))
        is_rescoped = scope not in old_scopes and (rule, level) in moved
        if level < was and not is_rescoped and rule.rpartition("/")[2] not in raised:
            lowered.append(rule)
    if lowered:
        yield Loss(pair.path, "rules", f"eslint's {listed(lowered)} no longer counts as an error")
    if gone := [rule for rule, level in old_levels.items() if level == 2 and rule.rpartition("/")[2] not in new_names]:
        yield Loss(pair.path, "rules", f"eslint's {listed(gone)} was removed", not pair.new["presets"])
