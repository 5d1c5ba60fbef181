"""Takes prose out of each check's `paths`, where nothing shows that the check reads it.

Prose is left out by where it lies: at the top of the project, in a folder of documents, or under a name such as README.
Anywhere else it may be a package's data. So a file of a new kind, or in a new place, is covered.
"""

import os
import posixpath
import re
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from oracle_hook.config.model import Check
from oracle_hook.detect.mentions import SUFFIXES, Mentions, mentions_in_words
from oracle_hook.detect.reach import MANIFEST, MayReadAnything, Reach
from oracle_hook.detect.registry import Detection, escaped, list_project
from oracle_hook.errors import Refusal
from oracle_hook.gate.memory import inputs_among
from oracle_hook.languages.paths import has_document_name, is_prose
from oracle_hook.languages.project import Project, foreign_part
from oracle_hook.settings import EVERYTHING
from oracle_hook.text import regex
from oracle_hook.workspace.kinds import is_code

_DOCS = ("doc", "docs")
_USUAL_FILES = ("new.md", "docs/new.md")  # stand-ins, so that these places are left out before they hold anything
_DATA_FOLDER = regex(r"(?:^|/)_*(?:fixtures?|templates?|data|assets|resources|static|snapshots|golden)_*/")
_INCLUSION = regex(r"^.{0,20}(?:include|--8<--|import ).*", re.MULTILINE)
_MOST_EXCEPTIONS = 10
_MOST_PLACES = 40


def without_prose(root: Path, detection: Detection) -> Detection:
    try:
        prose = _Prose(detection.project or list_project(root))
    except Refusal:  # too large to list
        return detection
    checks, reasons = [], {}
    for check in detection.checks:
        try:
            checks.append(replace(check, paths=prose.paths_of(check)))
        except MayReadAnything as reason:
            checks.append(check)
            reasons[check.name] = str(reason)
    return replace(detection, checks=checks, covers_prose=reasons)


class _Prose:
    def __init__(self, project: Project) -> None:
        self._project, self._reach = project, Reach(project)
        files = sorted(project.all_files)
        places = [path.rpartition("/") for path in files]
        folders = {folder for folder, _, _ in places if folder}
        self._folder_names = {name for folder in folders for name in folder.lower().split("/")}
        code = set(filter(is_code, files))
        self._tops_with_code = {path.partition("/")[0] for path in code}
        self._packages = {folder for folder, _, name in places if MANIFEST.fullmatch(name)}
        self._texts = [path for path in files if path not in code and (_suffix(path) in SUFFIXES or is_prose(path))]

    def paths_of(self, check: Check) -> list[str]:
        folders = tuple(re.sub(r"\\(.)", r"\1", path[:-2]) for path in check.paths if path.endswith("/**")) or ("",)
        found = self._reach.of(check, folders)
        texts = [path for path in self._texts if path.startswith(folders)]
        kept = self._kept(texts, found)
        by_place = defaultdict(list)
        for path in [*texts, *(path for path in _USUAL_FILES if not check.paths)]:
            if place := self._place_of(path):
                by_place[place].append(path)
        places = [place for place, files in by_place.items() if self._is_worth_leaving_out(files, kept, found)]
        if not places:
            return list(check.paths)
        places.sort(key=lambda place: (place.count("/"), place))
        paths = [*(check.paths or EVERYTHING), *(f"!{place}" for place in places[:_MOST_PLACES])]
        lost = kept.difference(inputs_among(replace(check, paths=paths), kept))
        if not all(map(str.isprintable, lost)):
            return list(check.paths)
        return [*paths, *(f"/{escaped(path)}" for path in sorted(lost))]

    def _kept(self, texts: list[str], found: Mentions) -> set[str]:
        """The files that stay inputs. What they include or link to is added to `found`, and stays too."""
        kept = {path for path in texts if not is_prose(path) or _DATA_FOLDER.search(path)}
        followed: set[str] = set()
        while read := {path for path in texts if path not in followed and self._is_named(path, found)}:
            followed |= read
            for path in filter(self._place_of, read):
                found.add(mentions_in_words(_INCLUSION.findall(self._project.folder("").glance(path))))
        for path in kept | followed:
            if os.path.islink(self._project.root / path):
                target = os.path.relpath(os.path.realpath(self._project.root / path), self._project.root)
                kept.update({target}.intersection(texts))
        return kept | followed

    def _is_named(self, path: str, found: Mentions) -> bool:
        *folders, name = path.lower().split("/")
        if name in found.names:
            return True
        # Code names its own packages all the time, which says nothing of their READMEs.
        if not has_document_name(path) or self._documents_folder(path):
            own = posixpath.dirname(self._documents_folder(path) or "").split("/")
            if not found.names.isdisjoint(set(folders).difference(own)):
                return True
        for folder, suffix in found.globs:
            if suffix == _suffix(name) and (folder in folders or folder not in self._folder_names):
                return True
        return False

    def _is_worth_leaving_out(self, files: list[str], kept: set[str], found: Mentions) -> bool:
        free = [path for path in files if path not in kept and not self._is_named(path, found)]
        return bool(free) and len(files) - len(free) <= _MOST_EXCEPTIONS

    def _place_of(self, path: str) -> str | None:
        """The pattern that would leave the file out, with others like it."""
        folder, name = posixpath.split(path)
        suffix = posixpath.splitext(name)[1]
        if not path.isprintable():
            return None
        is_markup = suffix not in ("", ".txt")
        if documents := self._documents_folder(path):
            if is_markup or (suffix and posixpath.basename(documents) in _DOCS and is_prose(path)):
                return f"/{escaped(documents)}/**/*{suffix}"
        elif is_markup and not folder:
            return f"/*{suffix}"
        if not (has_document_name(path) and is_prose(path)) or foreign_part(path):
            return None
        if "/" in folder and folder in self._packages:
            return f"/{escaped(posixpath.dirname(folder))}/*/{name}"
        return f"/{escaped(path)}"

    def _documents_folder(self, path: str) -> str | None:
        """The `docs` of the project or of a package, or a folder at the top that holds no code."""
        folders = path.split("/")[:-1]
        for depth, name in enumerate(folders):
            if name in _DOCS and (depth == 0 or "/".join(folders[:depth]) in self._packages):
                return "/".join(folders[: depth + 1])
        if folders and folders[0] not in self._tops_with_code:
            return folders[0]
        return None


def _suffix(path: str) -> str:
    stem, _, suffix = path.rpartition("/")[2].rpartition(".")
    return suffix.lower() if stem.strip(".") else ""
