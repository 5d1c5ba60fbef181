"""Keeps a worktree's Node to its own code.

Node looks in the `node_modules` of every folder above a file, and a workspace's packages are links in those. So a
worktree inside the main checkout gets the main checkout's packages, and one beside it gets nothing.

A worktree with no install, and the same dependencies as the main checkout, therefore gets `node_modules` folders of
links: to the main checkout's third-party packages, and to its own workspace packages. Git ignores them, and a real
install replaces them. Whoever made the install, we then look for any way by which Node still reaches another checkout.
"""

import json
import os
import re
import shutil
from collections import ChainMap
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from pathlib import Path
from threading import Lock

from oracle_hook.commands.scripts import MANIFEST
from oracle_hook.folder import Folder, Table, UnreadableFile, section
from oracle_hook.languages.base import Isolation, folders_up_to
from oracle_hook.languages.javascript import JavaScript
from oracle_hook.languages.javascript.checks import DEPENDENCY_TABLES, MANAGERS, package_manager
from oracle_hook.store.files import write_atomically
from oracle_hook.workspace.checkouts import Checkout

_MODULES = "node_modules"
_PRELOAD = "hide_worktrees.cjs"
_HOISTED = ".pnpm/node_modules"  # the scripts in pnpm's .bin put it on NODE_PATH
_MARK = b"# oracle-hook made these links, for a worktree with no install. An install replaces them.\n*\n"
_INSTALL_RECORDS = (".package-lock.json", ".modules.yaml", ".yarn-integrity", ".yarn-state.yml", ".bun")
_LOCKS = [name for names in MANAGERS.values() for name in names]
_IN_SCRIPT = re.compile(rb'\$basedir/(\.\./[^"\n]+)')
_NO_MODULE = re.compile(
    r"""(?:Cannot find (?:module|package|type definition file for)|Failed to (?:load url|resolve (?:import|entry for"""
    r""" package))) ['"]?([^'"\n(]+)"""
)
_YARN_NEEDS_INSTALL = re.compile(r"Usage Error: .*(node_modules state file|doesn't seem to have been installed)")
_INSTALLS = re.compile(r"\b(p?npm|yarn|bun) (ci|install|i)(?!\S)")
_linking = Lock()  # checks start side by side


def isolate(check: Isolation) -> str | None:
    checkout = check.checkout
    packages = [path.parent for path in checkout.files_named(MANIFEST)]
    with _linking:
        misfits = _borrow(checkout, packages)
    if not check.is_started:
        return None
    if checkout.nested:
        _hide_nested(check)
    if _INSTALLS.search(check.text):
        return None
    own, listings = _by_name(packages), cache(_installed_in)
    for home in _with_linked(checkout, _near(check, packages)[::-1]):
        found = ChainMap(*map(listings, _search_path(check, home)))
        misfit = misfits.get(_install_folder(checkout, home))
        if misfit and any(name in found for name in (*_dependencies(home), *own)):
            return f"{misfit} asks for other packages than the main checkout's; {_remedy(check, home)}"
        if stray := _stray(checkout, home, found, own):
            return f"{stray}; {_remedy(check, home)}"
        for name in found.keys() - own.keys():
            # Most often it is a package that this worktree has never had.
            if found[name].is_symlink() and checkout.twin(found[name]) and _is_imported(checkout, name):
                remedy = "install or restore it here, or stop importing it"
                return f"Node would take `{name}` from {found[name].resolve()}, in another checkout; {remedy}"
    return None


def lacking(check: Isolation, output: str, program: str | None) -> str | None:
    checkout = check.checkout
    if _YARN_NEEDS_INSTALL.search(output):
        return f"yarn has installed nothing here; run `yarn install` in {_install_folder(checkout, check.cwd)}"
    packages = [path.parent for path in checkout.files_named(MANIFEST)]
    own, wanted = _by_name(packages), [specifier.strip() for specifier in _NO_MODULE.findall(output)]
    is_bare = not any(any(_entries(home / _MODULES)) for home in packages)
    for home in _near(check, packages) if wanted or program else ():
        declared = _dependencies(home)
        for name in (*declared, *(own if is_bare else ())):
            is_wanted = any(f"{each}/".startswith(f"{name}/") for each in wanted) or name == program
            is_needed = is_wanted or (program and is_bare and name in declared)
            if is_needed and not any(os.path.exists(modules / name) for modules in _search_path(check, home)):
                return f"`{name}` is not installed; {_remedy(check, home)}"
    for specifier in wanted:
        named = [home for name, home in own.items() if f"/{name}/" in f"/{specifier}/"]
        parts = [Path(part).stem for part in Path(specifier.removeprefix(str(checkout.top))).parts]
        for path in checkout.not_generated:
            is_output = path.parent in named and path.name in ("dist", "build", "lib", "out")
            is_named = specifier.startswith((".", "/")) and path.stem in parts and path.name != _MODULES
            if is_output or is_named:
                build = f"{_manager(checkout, check.cwd)} run build"
                return f"{path} has not been built; build it in this worktree, as with `{build}`"
    return None


def _near(check: Isolation, packages: list[Path]) -> list[Path]:
    """The packages above the check's folder and in it, outermost first."""
    return [home for home in sorted(packages) if check.cwd.is_relative_to(home) or home.is_relative_to(check.cwd)]


def _by_name(packages: list[Path]) -> dict[str, Path]:
    return {name: home for home in packages if isinstance(name := _manifest(home).get("name"), str)}


def _search_path(check: Isolation, home: Path) -> list[Path]:
    node_path = [Path(folder) for folder in check.variables.get("NODE_PATH", "").split(os.pathsep) if folder]
    return [*(folder / _MODULES for folder in (home, *home.parents)), *node_path]


def _installed_in(modules: Path) -> dict[str, Path]:
    return {name: path for name, path in _entries(modules) if os.path.exists(path)}


def _is_imported(checkout: Checkout, name: str) -> bool:
    texts = [f"{quote}{name}{end}" for quote in "\"'" for end in (quote, "/")]
    return any(file.endswith((*JavaScript.suffixes, ".vue", ".svelte")) for file in checkout.files_with(texts))


def _hide_nested(check: Isolation) -> None:
    source = Path(__file__).with_name(_PRELOAD).read_text(encoding="utf-8")
    copy = check.checkout.scratch / _PRELOAD
    write_atomically(copy, f"{source}\nhide({json.dumps([*map(str, check.checkout.nested)])});\n".encode())
    option = f"--require {json.dumps(str(copy), ensure_ascii=False)}"
    check.variables["NODE_OPTIONS"] = f"{option} {check.variables.get('NODE_OPTIONS', '')}"


def _borrow(checkout: Checkout, packages: list[Path]) -> dict[Path, Path]:
    """Where the main checkout's install does not fit: by the folder to install in, a file that differs."""
    lenders = {home: lender for home in packages if (lender := checkout.in_main(home))}
    misfits = {}
    # Each lock file stands for one install, which serves the packages under it.
    installs: dict[Path, list[Path]] = {}
    for home in lenders:
        installs.setdefault(_install_folder(checkout, home), []).append(home)
    for top, homes in installs.items():
        if any(_is_installed(home / _MODULES) for home in (top, *homes)):
            continue
        differing = [top / name for name in _LOCKS if not _is_same(checkout, top / name)]
        differing += [h / MANIFEST for h in homes if not _dependencies(h).items() <= _dependencies(lenders[h]).items()]
        for home in homes:
            if differing:
                _link(home / _MODULES, {})
            else:
                _link(home / _MODULES, _entries_to_borrow(checkout, lenders[home] / _MODULES))
        if differing:
            misfits[top] = differing[0]
    return misfits


def _install_folder(checkout: Checkout, home: Path) -> Path:
    folders = folders_up_to(checkout.top, home) or [checkout.top]
    locked = (folder for folder in folders if Folder(folder).first_of(*_LOCKS) or "workspaces" in _manifest(folder))
    return next(locked, next((folder for folder in folders if Folder(folder).has(MANIFEST)), home))


def _is_same(checkout: Checkout, ours: Path) -> bool:
    theirs = checkout.in_main(ours)
    if theirs is None or not ours.is_file():  # git may ignore it
        return True
    return theirs.is_file() and ours.read_bytes() == theirs.read_bytes()


def _is_installed(modules: Path) -> bool:
    """By someone else than us. A runner may have left only its cache there."""
    if modules.is_symlink() or any(os.path.exists(modules / name) for name in _INSTALL_RECORDS):
        return True
    return not _is_ours(modules) and any(_entries(modules))


def _is_ours(modules: Path) -> bool:
    return Folder(modules).glance(".gitignore") == _MARK.decode()


def _entries_to_borrow(checkout: Checkout, modules: Path) -> dict[str, Path | bytes]:
    """By name, where each link leads, or the text of a script."""

    def destination(path: Path) -> Path:
        return checkout.twin(path) or path

    entries: dict[str, Path | bytes] = {}
    for name, path in _entries(modules / _HOISTED):
        if twin := checkout.twin(path):
            entries[name] = twin
    for name, path in _entries(modules):
        entries[name] = destination(path)
    for program in modules.glob(".bin/*"):
        name = f".bin/{program.name}"
        entries[name] = destination(program)
        if not program.is_symlink() and _IN_SCRIPT.search(script := program.read_bytes()):
            entries[name] = _IN_SCRIPT.sub(
                lambda path: os.fsencode(destination(modules / ".bin" / os.fsdecode(path[1]))), script
            )
    return {name: entry for name, entry in entries.items() if isinstance(entry, bytes) or os.path.exists(entry)}


def _link(modules: Path, entries: dict[str, Path | bytes]) -> None:
    """Leaves alone what is right already, since another check may be running."""
    if not entries:
        if _is_ours(modules):
            shutil.rmtree(modules)
        return
    if not _is_ours(modules):
        write_atomically(modules / ".gitignore", _MARK)
    for path in [*(path for _, path in _entries(modules)), *modules.glob(".bin/*")]:
        entry = entries.get(str(path.relative_to(modules)))
        if path.is_symlink() and path.readlink() != entry:
            path.unlink()
    for name, entry in entries.items():
        if isinstance(entry, bytes):
            write_atomically(modules / name, entry, mode=0o755)
            continue
        (modules / name).parent.mkdir(exist_ok=True)
        with suppress(FileExistsError):
            (modules / name).symlink_to(entry)


def _with_linked(checkout: Checkout, homes: list[Path]) -> list[Path]:
    homes = list(homes)
    for home in homes:
        for _, path in _entries(home / _MODULES):
            real = Path(os.path.realpath(path)) if path.is_symlink() else path
            if _MODULES not in real.parts and real not in homes and checkout.owner(real) == checkout.top:
                homes.append(real)
    return homes


def _stray(checkout: Checkout, home: Path, found: Mapping[str, Path], own: dict[str, Path]) -> str | None:
    """How a file of this package would get one of our packages from another checkout."""
    declared = _dependencies(home)
    for name in sorted(filter(found.__contains__, own), key=lambda name: name not in declared):
        path = found[name]
        if checkout.twin(path):
            return f"Node would take `{name}` from {path.resolve()}"
        if _is_copy(checkout, name, path, declared.get(name, "")):
            return f"Node would take `{name}` from a copy, {path.resolve()}"
    # A third party's package finds its own dependencies from where it is installed, even those that are ours.
    for name in filter(found.__contains__, declared):
        real = found[name].resolve()
        if checkout.owner(real) not in checkout.others:
            continue
        manifest = _manifest(real)
        for needed in own.keys() & {*section(manifest, "dependencies"), *section(manifest, "peerDependencies")}:
            places = (folder / _MODULES / needed for folder in (real, *real.parents))
            if (place := next(filter(os.path.exists, places), None)) and checkout.twin(place):
                return f"`{name}` would take `{needed}` from {place.resolve()}"
    return None


def _is_copy(checkout: Checkout, name: str, path: Path, version: str) -> bool:
    """Of one of our packages. A registry's release of it is none, and nor is what an install here has made."""
    if _MODULES not in path.resolve().parts:
        return False
    if checkout.owner(path) != checkout.top:
        return version.startswith(("file:", "link:", "workspace:", "portal:"))
    if path.is_symlink():
        return False
    # Whoever copies an install and follows its links gets a folder where the original has a link.
    return any((other / path.relative_to(checkout.top)).is_symlink() for other in checkout.others if checkout.is_linked)


def _entries(modules: Path) -> Iterator[tuple[str, Path]]:
    for path in modules.glob("[!.]*"):
        if path.name.startswith("@"):
            yield from ((f"{path.name}/{inner.name}", inner) for inner in path.glob("[!.]*"))
        else:
            yield path.name, path


def _manifest(home: Path) -> Table:
    with suppress(UnreadableFile):  # the check will say so
        return Folder(home).json(MANIFEST)
    return {}


def _dependencies(home: Path) -> dict[str, str]:
    manifest = _manifest(home)
    return {name: str(version) for table in DEPENDENCY_TABLES for name, version in section(manifest, table).items()}


def _manager(checkout: Checkout, home: Path) -> str:
    with suppress(UnreadableFile):
        return package_manager([Folder(_install_folder(checkout, home))])
    return "npm"


def _remedy(check: Isolation, home: Path) -> str:
    folder = _install_folder(check.checkout, home)
    # An install through a link would change the other checkout's.
    clear = f"rm -r {_MODULES} && " if _is_installed(folder / _MODULES) else ""
    return f"run `{clear}{_manager(check.checkout, home)} install` in {folder}"
