"""One check for each crate, and for a workspace one at its root."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import pairwise

from oracle_hook.folder import Folder, section, strings
from oracle_hook.languages.project import END_TO_END, FoundCheck, Project, is_within
from oracle_hook.languages.rust.nextest import with_nextest
from oracle_hook.linters import linters_of
from oracle_hook.text import regex

MANIFEST = "Cargo.toml"
_RUNS_TESTS = r"\bcargo( \+\S+)? (test|nextest run|insta test|llvm-cov(?! report| clean| show)|tarpaulin|hack test)\b"
_OTHER_RUNNER = regex(r"cargo (?P<plugin>nextest|insta|llvm-cov|tarpaulin|hack)( (run|test|nextest)\b)*")
# The options that those share with `cargo test`.
_SWITCHES = {
    *("--workspace", "--all", "--all-features", "--no-default-features", "--all-targets", "--lib", "--bins", "--tests"),
    *("--locked", "--release", "--examples"),
}
_VALUED = {"--features", "-F", "--package", "-p", "--exclude", "--test", "--bin", "--manifest-path"}


def find_checks(project: Project) -> list[FoundCheck]:
    found = []
    for folder in project.packages([MANIFEST]):
        with project.skipping_if_broken(folder):
            is_workspace = "workspace" in folder.toml(MANIFEST)
            if is_workspace or not _is_member(project, folder):
                # Without --no-fail-fast, and with -q, tests vanish from the output and look deleted.
                words = ["cargo", "test", *(["--workspace"] if is_workspace else []), "--no-fail-fast"]
                is_for_a_browser = bool(folder.path) and "wasm-bindgen-test" in folder.glance(MANIFEST)
                suite = FoundCheck("tests", "cargo", folder.path, words, run_pattern=_RUNS_TESTS)
                found.append(replace(suite, obstacle=END_TO_END if is_for_a_browser else None))
                found += _linter_checks(project, folder)
    return list(with_nextest(project, found))


def _linter_checks(project: Project, folder: Folder) -> Iterator[FoundCheck]:
    for linter in linters_of("rust"):
        if (arguments := linter.check_arguments(folder, [])) is not None:
            obstacle = project.missing_program(folder, f"cargo-{linter.name}")
            check = FoundCheck(linter.kind, linter.name, folder.path, [linter.program, *arguments])
            yield replace(check, obstacle=obstacle, run_pattern=linter.run_pattern)


def adopt(project: Project, check: FoundCheck, text: str) -> FoundCheck | None:
    if check.words[0] == "rustfmt" and not any(".rs" in word for word in check.words):  # a hook gives it files
        return replace(check, words=["cargo", "fmt", "--all", "--check"])
    if check.words[0] != "cargo":
        return None
    # CI tries several toolchains, but only rustfmt's settings tie a project to one.
    words = [word for word in check.words if not word.startswith("+") or (word == "+nightly" and "fmt" in check.words)]
    # Other flags for rustc would make the check and the developer rebuild everything in turn.
    env = dict(check.env)
    flags = env.pop("RUSTFLAGS", "")
    denies_warnings = "warnings" in flags
    if "--cfg" in flags and "--cfg" not in project.folder("").glance(".cargo/config.toml"):
        env["RUSTFLAGS"] = flags  # the code does not compile without it
    if denies_warnings and "clippy" in words and not any("warnings" in word for word in words):
        words += ["-D", "warnings"] if "--" in words else ["--", "-D", "warnings"]
    if other := _OTHER_RUNNER.match(" ".join(words)):
        is_wanted = other["plugin"] == "nextest" and not project.missing_program(project.folder(""), "cargo-nextest")
        if not is_wanted:
            end = words.index("--") if "--" in words else len(words)
            words = ["cargo", "test", *_options_of_cargo(words[len(other[0].split()) : end]), *words[end:]]
    if check.kind == "tests" and "--no-fail-fast" not in words:
        words = [word for word in words if word not in ("-q", "--quiet")]
        words.insert(3 if words[1:3] == ["nextest", "run"] else 2, "--no-fail-fast")
    is_foreign = any(word.partition("=")[0] == "--target" for word in words)
    return replace(check, words=words, env=env, obstacle="it builds for another system" if is_foreign else None)


def _options_of_cargo(arguments: list[str]) -> Iterator[str]:
    for previous, word in pairwise(["", *arguments]):
        if word in _SWITCHES or word.partition("=")[0] in _VALUED or previous in _VALUED:
            yield word


def _is_member(project: Project, crate: Folder) -> bool:
    for outer in project.at_and_above(crate)[1:]:
        if "workspace" in outer.toml(MANIFEST):
            excluded = map(outer.resolve, strings(section(outer.toml(MANIFEST), "workspace").get("exclude")))
            return not any(path and is_within(crate.path, path) for path in excluded)
    return False
