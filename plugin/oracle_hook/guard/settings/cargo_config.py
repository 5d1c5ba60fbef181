"""Which of a Rust project's targets `cargo test` runs."""

import posixpath
from collections.abc import Iterator
from dataclasses import replace

from oracle_hook.folder import Table, join, section, sections
from oracle_hook.settings.edit import Edit
from oracle_hook.settings.loss import Loss, listed
from oracle_hook.settings.pair import Pair, items


def cargo_losses(edit: Edit) -> Iterator[Loss]:
    paths = [path for path in edit.changed(r"Cargo\.toml") if edit.old.has(path) and edit.new.has(path)]
    configs = [path for path in edit.changed(r"config(\.toml)?") if posixpath.dirname(path).endswith(".cargo")]
    if not (paths or configs) or not edit.may_run("cargo test", "cargo clippy"):
        return
    for path in paths:
        pair = Pair(edit, path, edit.old.toml(path), edit.new.toml(path))
        yield from edit.unless_all_tests_ran(_target_losses(pair))
        yield from _workspace_losses(pair.inside("workspace"))
    for path in configs:
        targets = Pair(edit, path, edit.old.toml(path), edit.new.toml(path)).inside("target")
        for name in targets.new:
            target = targets.inside(name)
            if target.new.get("runner") not in (None, target.old.get("runner")):
                runner = items(target.new["runner"])[:1]
                yield target.loss(
                    "runner", f"now starts the tests with {listed(runner)}", runner in (["true"], ["echo"])
                )


def _target_losses(pair: Pair) -> Iterator[Loss]:
    yield from pair.inside("package").stays_on("autotests", default=True)
    yield from pair.inside("lib").stays_on("test", "doctest", "harness", default=True)
    for kind in ("test", "bin"):
        old, new = (_by_name(side, kind) for side in (pair.old, pair.new))
        for name, table in new.items():
            source = table.get("path") or (f"tests/{name}.rs" if kind == "test" else "src/main.rs")
            if name in old or pair.edit.old.has(join(posixpath.dirname(pair.path), str(source))):
                target = replace(pair, old=old.get(name, {}), new=table, prefix=f"{kind}.{name}.")
                yield from target.stays_on("test", "harness", default=True)
                needs = set(items(table.get("required-features"))) - set(items(target.old.get("required-features")))
                if needs and kind == "test":
                    yield target.loss(
                        "required-features", f"now has {listed(sorted(needs))}", bool(pair.edit.lost_tests)
                    )


def _workspace_losses(pair: Pair) -> Iterator[Loss]:
    if not pair.old:
        return
    yield from pair.includes("members", ())
    yield from pair.excludes("exclude")
    if "default-members" in pair.new:
        yield from replace(pair, old={"default-members": pair.old.get("members"), **pair.old}).includes(
            "default-members"
        )


def _by_name(manifest: Table, kind: str) -> dict[str, Table]:
    return {str(section(target).get("name")): target for target in sections(manifest.get(kind))}
