"""Hands a command to the module of its build tool."""

import posixpath
import re
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from oracle_hook.commands.jvm import GRADLE_VALUED, MAVEN_VALUED, grouped
from oracle_hook.folder import is_inside, join
from oracle_hook.languages.jvm import gradle, maven
from oracle_hook.languages.project import LighterForm, Project
from oracle_hook.text import regex

_SOURCE = regex(r"^((?:.*/)?src/\w*[tT]est/).*\.(?:java|kt|groovy|scala)$")
_NAMED_AS_A_TEST = regex(r"(?:Tests?|TestCase|Spec|IT)\.\w+$")
# With one of these, a class keeps out of a plain run, or skips itself where something is missing.
_STANDS_ASIDE = regex(
    r"disabledWithoutDocker *= *true|isDockerAvailable|\bassume(?:True|False|That)\b"
    r"|^[ \t]*@(?:Enabled|DisabledIf|IfProfileValue)|^@(?:Disabled|Ignore)",
    re.MULTILINE,
)
_TAGGED = regex(r"^[ \t]*@(?:Tag|Category)", re.MULTILINE)
_BUILD_LOGIC = regex(r"(?:pom\.xml|\.gradle(?:\.kts)?)$|^(?:buildSrc|build-logic)/.*\.(?:kt|java|groovy)$")
_CHOOSES_BY_TAG = regex(r"(?:ex|in)clude(?:Tags|Categories|d?Groups)|<groups>")
_COMPARISON = regex(r"(?m)^[ \t]*assert(?:Equals|ArrayEquals|IterableEquals)\(.*")
_STARTS_SOMETHING = regex(
    r"""(?i)["']docker["']|^import .*(?:testcontainers|docker|selenium|playwright)|jdbc:tc:""", re.M
)
_MOCKS_A_BROWSER = regex(r"\bmockk?[<(]\w*(?:Driver|Page|Browser)\b|@Mock\s+(?:private )?\w*(?:Driver|Page|Browser)\b")
_OTHER_FOLDER = regex(r"(?:-f|--file|-p|--project-dir)[= ](.*?)(?:/?pom\.xml)?")
_MOST_HELPERS = 30
_MOST_READ = 2000


def _is_maven(words: Sequence[str]) -> bool:
    return posixpath.basename(words[0]).startswith("mvn")


def plain_form(project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
    if not is_inside(folder):
        return folder, words
    folder, words = _in_its_own_folder(project, folder, words)
    if _is_maven(words):
        return folder, maven.plain_form(project.folder(""), folder, words)
    return folder, gradle.plain_form(project, folder, words)


def _in_its_own_folder(project: Project, folder: str, words: Sequence[str]) -> tuple[str, Sequence[str]]:
    """A command that points to another build, as it would be typed there. It stays where it needs this wrapper."""
    groups = grouped(words[1:], MAVEN_VALUED if _is_maven(words) else GRADLE_VALUED)
    program = posixpath.basename(words[0])
    for group in groups:
        other = _OTHER_FOLDER.fullmatch(" ".join(group))
        path = join(folder, other[1]) if other else folder
        rest = [word for each in groups if each is not group for word in each]
        if path == folder or not is_inside(path) or any("/" in word for word in rest):
            continue
        if not program.endswith("w") and project.files_in(project.folder(path)):
            return path, [program, *rest]
        if join(path, program) in project.all_files:
            return path, [f"./{program}", *rest]
    return folder, words


def lighter_forms(project: Project, folder: str, words: Sequence[str]) -> Iterator[LighterForm]:
    forms = maven.lighter_forms if _is_maven(words) else gradle.lighter_forms
    return forms(project, folder, words)


def leaves_out(project: Project, folder: str, words: Sequence[str], path: str) -> bool:
    """A file that only serves other tests is left out with them."""
    skips = maven.leaves_out if _is_maven(words) else gradle.leaves_out
    text = project.folder("").glance(path)
    if _stands_aside(project, words, path) or _MOCKS_A_BROWSER.search(text):
        return True
    if '"docker"' in text and not _STARTS_SOMETHING.search(_COMPARISON.sub("", text)):  # only an expected value
        return True
    if "/src/" not in f"/{path}":  # a layout of its own, of which nothing is known
        return False
    source = _SOURCE.search(path)
    if not source or _is_a_test(path, text):
        return skips(project, folder, words, path)
    if users := _tests_that_use(project, path):
        may_ask_for_them = _is_maven(words) and any(word.startswith("-P") for word in words)
        runs = (user for user in users if may_ask_for_them or not _stands_aside(project, words, user))
        return all(skips(project, folder, words, user) for user in runs)
    # A framework may find it by itself, for any test of its source set.
    tests = [each for each in _sources(project) if each.startswith(source[1]) and _NAMED_AS_A_TEST.search(each)]
    return all(skips(project, folder, words, each) for each in tests[:_MOST_READ] or [path])


def _stands_aside(project: Project, words: Sequence[str], path: str) -> bool:
    """A tag keeps a class out only where something chooses by tags."""
    text = project.folder("").glance(path)
    if _TAGGED.search(text) and (_CHOOSES_BY_TAG.search(" ".join(words)) or _chooses_by_tag(project)):
        return True
    return bool(_STANDS_ASIDE.search(text))


@lru_cache(maxsize=1)
def _chooses_by_tag(project: Project) -> bool:
    root = project.folder("")
    return any(_CHOOSES_BY_TAG.search(root.glance(name)) for name in filter(_BUILD_LOGIC.search, project.all_files))


def _class_in(path: str) -> str:
    return posixpath.basename(path).partition(".")[0]


def _is_a_test(path: str, text: str) -> bool:
    is_base = re.search(rf"(?:abstract class|interface) {re.escape(_class_in(path))}\b", text)
    return bool(_NAMED_AS_A_TEST.search(path)) and not is_base


@lru_cache(maxsize=1)
def _sources(project: Project) -> list[str]:
    return [path for path in project.files_in(project.folder("")) if "src/" in path and _SOURCE.search(path)]


@lru_cache(maxsize=1)
def _texts(project: Project) -> dict[str, str]:
    """Of the tests' sources. Empty where there are too many to read."""
    sources = _sources(project)
    return {path: project.folder("").glance(path) for path in sources} if len(sources) <= _MOST_READ else {}


@lru_cache(maxsize=100)
def _tests_that_use(project: Project, helper: str) -> list[str]:
    """Those that name its class, or that of another helper which does."""
    texts = {path: text for path, text in _texts(project).items() if path != helper}
    names, tests = [_class_in(helper)], []
    for name in islice(names, _MOST_HELPERS):
        mention = re.compile(rf"\b{re.escape(name)}\b")
        for path in [path for path, text in texts.items() if name in text and mention.search(text)]:
            if _is_a_test(path, texts.pop(path)):
                tests.append(path)
            else:
                names.append(_class_in(path))
    return tests
