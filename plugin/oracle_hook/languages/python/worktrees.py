"""Keeps a worktree's Python to its own code, in an environment that it may share with the others."""

import json
import os
import re
import shlex
import shutil
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from urllib.parse import unquote, urlsplit

from oracle_hook.folder import Folder, dig
from oracle_hook.languages.base import Isolation, folders_up_to, prepend_paths
from oracle_hook.languages.python import find_venv
from oracle_hook.store.files import write_atomically
from oracle_hook.workspace.checkouts import Checkout

_MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_REQUIREMENTS = ("requirements.txt", "requirements-dev.txt")
_INSTALLERS = {"uv.lock": "uv sync --all-packages", "poetry.lock": "poetry install", "pdm.lock": "pdm install"}
_DROPS_OUR_PATH = re.compile(r"\bPYTHONPATH\s*:?=(?!\s*\S*\$[({]?PYTHONPATH)|\bpython[\d.]* -[a-zA-Z]*[IE]\b")
_DECLARES = re.compile(r"""(dependencies|install_requires) *= *\[\s*["']""")
# In the words of Python, mypy, pyright and pylint.
_NO_MODULE = re.compile(
    r"""(?:module named |Import (?=\S+ could not be resolved)|Unable to import )["']\.*(\w[\w.]*)["']"""
)
_NO_NAME = re.compile(
    r"""(?:cannot import name|No name) '(?P<name>\w+)' [a-z ]*'(?P<package>[\w.]+)'"""
    r'|Module "(?P<owner>[\w.]+)" has no attribute "(?P<attribute>\w+)"'
)


def isolate(check: Isolation) -> str | None:
    checkout, variables = check.checkout, check.variables
    # pytest stays out of hidden folders by itself. In any other, a second copy of a test stops its whole run.
    if seen := [top for top in checkout.nested if "/." not in f"/{top.relative_to(checkout.top)}"]:
        options = shlex.join(f"--ignore={top}" for top in seen)
        variables["PYTEST_ADDOPTS"] = f"{options} {variables.get('PYTEST_ADDOPTS', '')}"
    sites = list(_site_folders(check))
    editable = [folder for site in sites for folder in _editable_folders(site) if checkout.twin(folder)]
    copied = {name: folders for site in sites for name, folders in _copied_modules(checkout, site)}
    venv = find_venv(check.root, check.cwd)
    is_shared = checkout.is_linked and not (venv and checkout.owner(venv) == checkout.top)
    is_package = any(map(checkout.files_named, _MANIFESTS))
    if not (editable or copied or (is_shared and is_package)):
        return None
    source = Path(__file__).with_name("sitecustomize.py").read_text(encoding="utf-8")
    call = f"install({str(checkout.top)!a}, {[*map(str, checkout.others)]!a}, {copied!a})"
    write_atomically(checkout.scratch / "sitecustomize.py", f"{source}\n\n{call}\n".encode())
    # Type checkers and pytest's loader of plugins search the path by themselves.
    sources = {Path(folders[0]) for name, folders in copied.items() if folders and "." not in name}
    prepend_paths(variables, "PYTHONPATH", [checkout.scratch, *sorted(sources)])
    if (editable or copied) and _DROPS_OUR_PATH.search(check.text):
        what = editable[0] if editable else f"a copy of `{next(iter(copied))}`"
        return f"it sets its own import path, so Python would import {what} from another checkout; {_remedy(check)}"
    return None


def lacking(check: Isolation, output: str, program: str | None) -> str | None:
    checkout = check.checkout
    missed = _NO_MODULE.findall(output)
    missed += [
        f"{package or owner}.{name or attribute}" for name, package, owner, attribute in _NO_NAME.findall(output)
    ]
    for module in missed:
        for path in checkout.not_generated:
            name = re.sub(r"(\.py|(\.[\w-]+)?\.so)$", "", str(path))
            if name.endswith("/" + module.replace(".", "/")):
                return f"{path} has not been generated or built; {_remedy(check)}"
    venv = find_venv(check.root, check.cwd)
    if venv and checkout.owner(venv) == checkout.top:
        return None
    folders = [Folder(folder) for folder in folders_up_to(checkout.top, check.cwd)]
    declared = "\n".join(folder.glance(name) for folder in folders for name in (*_MANIFESTS, *_REQUIREMENTS))
    # Many a package has another name than its module. In a working environment, only the same name tells.
    has_needs = any(folder.first_of(*_REQUIREMENTS, *_INSTALLERS) for folder in folders) or _DECLARES.search(declared)
    is_bare = has_needs and "VIRTUAL_ENV" not in check.variables
    if program and (_is_declared(program, declared) or (is_bare and program in ("python", "pytest"))):
        return f"{program} is not installed; {_remedy(check)}"
    for module in (each for each in missed if "." not in each):
        is_ours = any(os.path.isdir(home / inner / module) for home in _packages(checkout) for inner in ("", "src"))
        if is_ours or (not _is_own(checkout, module) and (is_bare or _is_declared(module, declared))):
            return f"`{module}` is not installed; {_remedy(check)}"
    return None


def _is_declared(name: str, manifests: str) -> bool:
    pattern = re.escape(name).replace("_", "[-_]")
    return bool(re.search(rf"""(?im)(^[ \t]*|["'])(py|python-)?{pattern}(?![\w.-])""", manifests))


def _is_own(checkout: Checkout, module: str) -> bool:
    """Also one that the turn has deleted."""
    packages = [checkout.top, *_packages(checkout)]
    folders = [folder for package in packages for folder in (package, checkout.in_main(package)) if folder]
    places = [f"{inner}{module}{suffix}" for inner in ("", "src/", "lib/") for suffix in ("", ".py")]
    return any(os.path.exists(folder / place) for folder in folders for place in places)


def _packages(checkout: Checkout) -> list[Path]:
    return sorted({path.parent for name in _MANIFESTS for path in checkout.files_named(name)})


def _remedy(check: Isolation) -> str:
    folders = [Folder(folder) for folder in folders_up_to(check.checkout.top, check.cwd)]
    for folder in folders:
        if lock := folder.first_of(*_INSTALLERS):
            return f"run `{_unlink(folder)}{_INSTALLERS[lock]}` in {folder.location}"
    folder = next((each for each in folders if each.first_of(*_MANIFESTS, *_REQUIREMENTS)), Folder(check.cwd))
    arguments = [f"-r {name}" for name in _REQUIREMENTS if folder.has(name)]
    for package in _packages(check.checkout):
        manifest = Folder(package)
        is_installable = manifest.has("setup.py") or re.search(r"(?m)^\[project\]", manifest.glance("pyproject.toml"))
        if is_installable and package.is_relative_to(folder.location) and len(arguments) < 8:
            arguments.append(f"-e {os.path.join('.', package.relative_to(folder.location)).removesuffix('/.')}")
    install = f".venv/bin/pip install {' '.join(arguments) or '.'}"
    return f"run `{_unlink(folder)}python3 -m venv --clear .venv && {install}` in {folder.location}"


def _unlink(folder: Folder) -> str:
    """An install through a link would change the other checkout's environment."""
    return "rm .venv && " if (folder.location / ".venv").is_symlink() else ""


def _site_folders(check: Isolation) -> Iterator[Path]:
    """Of every environment that the check may use. The scripts in a copied one still start the original's Python."""
    programs = [shutil.which(name, path=check.variables.get("PATH")) for name in ("python", "python3", "pytest")]
    prefixes = [Path(program).parent.parent for program in programs if program]
    if main := check.checkout.in_main(check.cwd):
        original = find_venv(check.checkout.main or main, main)
        scripts = Folder(prefixes[0] / "bin") if prefixes else None
        if original and scripts and str(original) in scripts.glance("activate"):
            prefixes.append(original)
    for prefix in dict.fromkeys(prefixes):
        yield from prefix.glob("lib/python*/*-packages")


def _editable_folders(site: Path) -> Iterator[Path]:
    """The paths in its `.pth` files and egg-links, and in the finders that build tools write."""
    for pattern in ("*.pth", "*.egg-link", "_*editable*.py"):
        for file in site.glob(pattern):
            for line, quoted in re.findall(r"""(?m)^([/.].*)|["'](/[^"'\n]+)["']""", Folder(site).glance(file.name)):
                yield site / (line.strip() or quoted)


def _copied_modules(checkout: Checkout, site: Path) -> Iterator[tuple[str, list[str]]]:
    """What pip installed from another checkout without `-e`, and the folders where we may have it."""
    for record in site.glob("*.dist-info/direct_url.json"):
        with suppress(OSError, ValueError):
            origin = json.loads(record.read_bytes())
            url = urlsplit(str(dig(origin, "url")))
            source = checkout.twin(Path(unquote(url.path))) if url.scheme == "file" else None
            if source is None or dig(origin, "dir_info", "editable"):
                continue
            is_folder = "dir_info" in origin  # else a wheel, which may as well be a third party's
            homes = [source] if is_folder else _packages(checkout)
            folders = [folder for home in homes for folder in (home / "src", home, home / "lib", home / "python")]
            files = re.findall(r"(?m)^(\w[\w/]*)\.py,", Folder(record.parent).glance("RECORD"))
            for module in _outermost_modules(files):
                places = [folder / module for folder in folders]
                found = [str(each.parent) for each in places if each.is_dir() or each.with_suffix(".py").is_file()]
                if found or is_folder:
                    yield module.replace("/", "."), found


def _outermost_modules(files: list[str]) -> set[str]:
    """A folder with no `__init__` is a namespace, which other packages may share."""
    packages = {os.path.dirname(file) for file in files if file.endswith("/__init__")}
    modules = packages | {file for file in files if not file.endswith("/__init__")}
    return {module for module in modules if packages.isdisjoint(map(str, Path(module).parents))}
