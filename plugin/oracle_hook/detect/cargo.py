"""Rust: each crate, and a workspace once, at its root."""

from oracle_hook.detect.found import Found
from oracle_hook.detect.tree import Tree, is_within
from oracle_hook.folder import Folder, section, strings

MANIFEST = "Cargo.toml"


def detect(tree: Tree, found: list[Found]) -> list[Found]:
    found = list(found)
    for folder in tree.packages([MANIFEST]):
        with tree.skipping_if_broken(folder):
            is_workspace = "workspace" in folder.toml(MANIFEST)
            if is_workspace or not _is_member(tree, folder):
                # Without --no-fail-fast, and with -q, tests vanish from the output and look deleted.
                words = ["cargo", "test", *(["--workspace"] if is_workspace else []), "--no-fail-fast"]
                found.append(Found("tests", "cargo", folder.path, words))
    return found


def _is_member(tree: Tree, crate: Folder) -> bool:
    for outer in tree.at_and_above(crate)[1:]:
        if "workspace" in outer.toml(MANIFEST):
            excluded = map(outer.resolve, strings(section(outer.toml(MANIFEST), "workspace").get("exclude")))
            return not any(path and is_within(crate.path, path) for path in excluded)
    return False
