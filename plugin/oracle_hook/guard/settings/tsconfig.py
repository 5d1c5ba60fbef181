"""How strict the TypeScript compiler is, and which files it reads."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from oracle_hook.folder import Table, join, section
from oracle_hook.settings.edit import Edit, EditSide
from oracle_hook.settings.loss import Loss, doubted
from oracle_hook.settings.pair import Pair, is_on, items

_PART_OF_STRICT = (
    *("noImplicitAny", "noImplicitThis", "strictNullChecks", "strictFunctionTypes", "strictBindCallApply"),
    *("strictPropertyInitialization", "useUnknownInCatchVariables"),
)
_OTHER_CHECKS = (
    *("noUnusedLocals", "noUnusedParameters", "noImplicitReturns", "noFallthroughCasesInSwitch", "checkJs"),
    *("noUncheckedIndexedAccess", "noImplicitOverride", "exactOptionalPropertyTypes"),
)
_MAX_BASES = 20


def tsconfig_losses(edit: Edit) -> Iterator[Loss]:
    paths = [path for path in edit.changed(r"tsconfig[\w.-]*\.json") if edit.old.has(path) and edit.new.has(path)]
    if not paths or not edit.may_run("tsc"):
        return
    for path in paths:
        pair = Pair(edit, path, _with_bases(edit.old, path), _with_bases(edit.new, path))
        losses = list(_strictness_losses(pair.inside("compilerOptions")))
        yield from doubted(losses) if pair.new["packages"] != pair.old["packages"] else losses
        # A config for the build, or one that hands its files to others, leaves out what is checked elsewhere.
        is_the_checks = posixpath.basename(path) == "tsconfig.json" or path in edit.named_files
        if is_the_checks:
            losses = [*pair.excludes("exclude"), *pair.includes("include")]
            yield from doubted(losses) if pair.new.get("references") != pair.old.get("references") else losses


def _with_bases(tree: EditSide, path: str) -> Table:
    """`packages` names the bases that are not files of the project, and so were not read."""
    merged: Table = {}
    options: Table = {}
    packages, waiting = [], [path]
    for _ in range(_MAX_BASES):
        if not waiting:
            break
        document = tree.json(current := waiting.pop())
        merged, options = {**document, **merged}, {**section(document, "compilerOptions"), **options}
        for base in items(document.get("extends")):
            if base.startswith("."):
                waiting.append(join(posixpath.dirname(current), base.removesuffix(".json") + ".json"))
            else:
                packages.append(base)
    files = items(merged.get("include")) + items(merged.get("files"))
    return {**merged, "compilerOptions": options, "packages": packages} | ({"include": files} if files else {})


def _strictness_losses(pair: Pair) -> Iterator[Loss]:
    if lost_strict := list(pair.stays_on("strict")):
        yield from lost_strict
    else:
        old, new = ({**dict.fromkeys(_PART_OF_STRICT, is_on(s.get("strict"))), **s} for s in (pair.old, pair.new))
        yield from replace(pair, old=old, new=new).stays_on(*_PART_OF_STRICT)
    yield from pair.stays_on(*_OTHER_CHECKS)
    yield from pair.stays_off("noCheck", "suppressImplicitAnyIndexErrors", "suppressExcessPropertyErrors")
