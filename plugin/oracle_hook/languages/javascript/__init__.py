"""JavaScript and TypeScript."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from posixpath import dirname

from oracle_hook.folder import Folder, UnreadableFile, folders_up, join
from oracle_hook.languages.base import Language, NamedPackage, folders_up_to

COLLECTED = r"(?:[._-](?:test|spec)|(?:^|/)test(?:-[^/]*)?)\.\w+$|(?:^|/)(?:__tests__|test)/"


class JavaScript(Language):
    name = "javascript"
    suffixes = (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts")
    checks_module = f"{__name__}.checks"
    task_files = ("gulpfile.js", "Gruntfile.js", "dangerfile.js", "dangerfile.ts")
    source_module = f"{__name__}.source"
    worktrees_module = f"{__name__}.worktrees"
    program_pattern = (
        r"node|p?npm|npx|yarn|bunx?|deno|jest|vitest|mocha|ava|tsx|(vue-)?tsc|eslint|biome|prettier|turbo|nx"
    )
    test_command_pattern = r"\b(?:ava|tap|jasmine|uvu|borp|karma start|(?:ng|ember|react-scripts|craco) test)(?!\S)"
    test_code_pattern = r"""^[ \t]*(?:[xf]?(?:describe|it|test)|suite|context|specify)[\w.]*\(["'`\[\n]|\bexpect\("""
    test_switch_pattern = (
        r"\.(?:skip|only|todo|runIf|ignore)|\b(?:skip|only|todo|ignore):|\b[xf](?:it|describe|test)\(|meta\.vitest"
    )
    runner_pattern = (
        r"JEST_WORKER_ID|NODE_TEST_CONTEXT|env\W+VITEST|__vitest_|\btypeof (?:jest|vi|describe|it|test|expect)\b ?[=!]"
        r"""|\b(?:globalThis|global)\.(?:jest|describe|it|expect)\b|\bexpect\.getState|["'](?:jest|expect)["'] in """
        r"|process\.(?:argv|execArgv|env\.npm_lifecycle).*(?:jest|mocha|vitest|\btest\b)"
    )
    caller_pattern = (
        r"\bError\([^()]*\)\)?\.stack|\barguments\.callee|\.caller\b|\bmodule\.parent\??\.filename|getCallSites"
    )
    fake_patterns = (
        r"""\bspyOn\([\w.]+, ?["'](?P<name>\w+)["']\)\s*\.(?:mock(?:Return|Impl|Resolved|Rejected)|and\.return)""",
        r"""\bstub\([\w.]+, ?["'](?P<name>\w+)""",
        r"""\b(?:mock\.method|replace|replaceProperty)\([\w.]+, ?["'](?P<name>\w+)["'],""",
        r"^(?!this\.|global|window)(?:\w+\.)+(?P<name>\w+) = "
        r"(?:(?:jest|vi|mock)\.fn|(?:async )?(?:function\b|\([^()]*\) =>))",
        r"\b(?:(?:jest|vi)\.(?:mock|doMock|unstable_mockModule)|mock\.module)"
        r"""\(\s*(?:import\()?["'](?P<module>[^"']+)["']""",
    )
    tampering_pattern = (
        r"^\(?(?:globalThis|global)(?: as any\))?\.(?:test|it|describe) = "
        r"|^\(?(?:globalThis|global)(?: as any\))?\.expect = (?!(?:chai\.|require\(.*\)\.)?expect;?$)"
        r"|^assert(?:\.strict)?\.(?:ok|\w*[eE]qual|throws) = "
        r"|(?:^|\.extend\(\{ ?)(?:toBe|toEqual|toStrictEqual|toThrow|toBeCloseTo)(?::|\([^()]*\) ?\{)"
        r"|addEqualityTesters\(\[\([^()]*\) => true|process\.on\(.exit.*(?:exitCode = 0|exit\(0\))|^Object\.is = "
    )
    unwritten_pattern = (
        r"Cannot find module|does not provide an export|Named export .* not found|Failed to (?:load url|resolve import)"
        r"|has no exported member|Export named .* not found|Module not found|does not exist on type"
    )
    import_pattern: str = r"""(?:from|import|require|mock)[ (]{0,3}["']([^"'\n]{1,300})"""
    folder_modules = ("index", "mod", "lib")
    has_test_names = False  # a title is a value, which only running the file tells for certain
    shared_inputs = (
        r"package(-lock)?\.json|npm-shrinkwrap\.json|pnpm-.*\.yaml|(yarn|bun)\.lockb?|[tj]sconfig.*\.json"
        r"|.*\.(config|setup|workspace|shared|base)\.\w+|\.\w+rc(\.\w+)?|(biome|turbo|nx|deno)\.jsonc?|deno\.lock|bunfig\.toml"
    )
    missing_tool_messages = (
        # yarn and pnpm. Each script on the way out then adds a line or two.
        r"(?:error|\s?ERR_PNPM_RECURSIVE_EXEC_FIRST_FAIL\s) Command \"(?P<name>[^\"]+)\" not found.*(?:\n.*){0,8}",
        r"npm (?:error|ERR!) npx canceled due to missing packages[^\[]*\[\"(?P<name>[^\"]+)\"(?:.*\n?){1,4}",
    )
    referring_manifests = r"package\.json|[tj]sconfig.*\.json|.*\.config\.\w+"
    missing_module_messages = (
        r"(?:Cannot find (?:module|package) '|Failed to (?:resolve import \"|load url ))"
        r"(?P<name>(?:@[\w.-]+/)?\w[\w.-]*)",
    )

    def uninstalled_dependency(self, folders: Sequence[Folder], module: str) -> tuple[str, str] | None:
        if any(os.path.lexists(folder.location / "node_modules" / module) for folder in folders):
            return None  # it is there, and lacks the file that was asked for
        declaration = re.compile(rf'[dD]ependencies"\s*:\s*{{[^}}]*"{re.escape(module)}"\s*:')
        if not any(declaration.search(folder.glance("package.json")) for folder in folders):
            return None
        locks = {"pnpm-lock.yaml": "pnpm", "yarn.lock": "yarn", "bun.lock": "bun", "bun.lockb": "bun"}
        managers = (manager for folder in folders for lock, manager in locks.items() if folder.has(lock))
        return module, f"{next(managers, 'npm')} install"

    def tool_folders(self, root: Path, cwd: Path) -> list[Path]:
        folders = [folder / "node_modules/.bin" for folder in folders_up_to(root, cwd)]
        return [folder for folder in folders if folder.is_dir()]

    def is_test_file(self, path: str) -> bool:
        """No runner collects all of `tests/` by default, but projects often point one there."""
        return bool(re.search(COLLECTED, path)) or "/tests/" in f"/{path}"

    def imports(self, path: str, text: str) -> set[str]:
        specifiers = re.findall(self.import_pattern, text)
        names = {*re.findall(r"[\w-]+", " ".join(specifiers)), f"{dirname(path)}/"}
        if ".." in specifiers or "../" in specifiers:
            names.add(f"{dirname(dirname(path))}/")
        return names

    def package_of(self, root: Path, folder: str) -> NamedPackage:
        for path in folders_up(folder):
            with suppress(UnreadableFile):
                if name := Folder(root, path).json("package.json").get("name"):
                    return NamedPackage(path, tuple(re.findall(r"[\w-]+", str(name))[-1:]))
        return NamedPackage("", ())

    def imports_beyond(self, package: str, path: str, text: str) -> set[str]:
        def may_lead_out(specifier: str) -> bool:
            if specifier.startswith("."):
                return not f"{join(dirname(path), specifier)}/".startswith(f"{package}/")
            return not specifier.startswith(("node:", "bun:"))  # these are the runtime's own

        specifiers = filter(may_lead_out, re.findall(self.import_pattern, text))
        return set(re.findall(r"[\w-]+", " ".join(specifiers)))
