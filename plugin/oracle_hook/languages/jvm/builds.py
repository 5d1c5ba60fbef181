"""Hands a command to the module of its build tool."""

import posixpath
import re
from collections.abc import Iterator, Sequence

from oracle_hook.folder import is_inside
from oracle_hook.languages.jvm import gradle, maven
from oracle_hook.languages.project import LighterForm, Project
from oracle_hook.text import regex

_SOURCE = regex(r"(?:^|/)src/\w*[tT]est/.*\.(?:java|kt|groovy|scala)$")
_NAMED_AS_A_TEST = regex(r"(?:Tests?|TestCase|Spec|IT)\.\w+$")
_MOST_READ = 2000


def _is_maven(words: Sequence[str]) -> bool:
    return posixpath.basename(words[0]).startswith("mvn")


def plain_form(project: Project, folder: str, words: Sequence[str]) -> Sequence[str]:
    if not is_inside(folder):
        return words
    if _is_maven(words):
        return maven.plain_form(project.folder(""), folder, words)
    return gradle.plain_form(project, folder, words)


def lighter_forms(project: Project, folder: str, words: Sequence[str]) -> Iterator[LighterForm]:
    forms = maven.lighter_forms if _is_maven(words) else gradle.lighter_forms
    return forms(project, folder, words)


def leaves_out(project: Project, folder: str, words: Sequence[str], path: str) -> bool:
    """A file that only serves other tests is left out with them."""
    skips = maven.leaves_out if _is_maven(words) else gradle.leaves_out
    if "/src/" not in f"/{path}":  # a layout of its own, of which nothing is known
        return False
    root, name = project.folder(""), posixpath.basename(path).partition(".")[0]
    is_base = f"abstract class {name}" in root.glance(path)
    if not is_base and (_NAMED_AS_A_TEST.search(path) or not _SOURCE.search(path)):
        return skips(project, folder, words, path)
    sources = [each for each in project.files_in(root) if _SOURCE.search(each) and each != path]
    if is_base:
        users = _heirs(project, name, sources) if len(sources) <= _MOST_READ else []
    else:
        module = path.partition("src/")[0]
        users = [each for each in sources if each.startswith(f"{module}src/") and _NAMED_AS_A_TEST.search(each)]
    return all(skips(project, folder, words, each) for each in users[:_MOST_READ] or [path])


def _heirs(project: Project, base: str, sources: Sequence[str]) -> list[str]:
    """The files with a class that extends it, directly or not, and is not abstract itself."""
    texts = {path: project.folder("").glance(path) for path in sources}
    names, heirs = [base], []
    for name in names:
        extends = re.compile(rf"(?:extends|:)\s+{re.escape(name)}\b")
        for path in [path for path, text in texts.items() if name in text and extends.search(text)]:
            own = posixpath.basename(path).partition(".")[0]
            if f"abstract class {own}" in texts.pop(path):
                names.append(own)
            else:
                heirs.append(path)
    return heirs
