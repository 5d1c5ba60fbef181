"""What solutions and project files say: which projects hold tests, and what those need beyond the SDK."""

import posixpath
import re
from functools import lru_cache

from oracle_hook.folder import Folder, join
from oracle_hook.languages.dotnet import Dotnet
from oracle_hook.languages.project import END_TO_END, Project, reachable
from oracle_hook.text import regex

SOLUTIONS = (".sln", ".slnx")
PROJECTS = (".csproj", ".fsproj", ".vbproj")
NEEDS_WINDOWS = "it runs only on Windows"

_NAMED_PROJECT = regex(r'"([^"\n]{1,500}\.(?:cs|fs|vb)proj)"')
_FILTERED_SOLUTION = regex(r'"path":\s*"([^"\n]{1,500})"')
_TEST_FRAMEWORK = regex(r'(?i)"(?:Microsoft\.NET\.Test\.Sdk|xunit|nunit|mstest|tunit)\b|<IsTestProject>\s*true')
_TEST_NAME = regex(r"(?:Test|Spec)s?\.\w+$")  # its packages may come from a file that it imports
_ONLY_HELPS = regex(r"(?i)<IsTestProject>\s*false|<TargetFramework>\s*netstandard")
_FRAMEWORKS = regex(r"<TargetFramework(?:s|Version)?\b[^>]{0,300}>([^<]*)")
_OF_WINDOWS = regex(r"net[234]\d\d?|v[234]\.[\d.]+|.*-windows.*")
_END_TO_END_NAME = regex(r"(?i:e2e|EndToEnd|Playwright|Selenium)")
# A library, the sign that a source file uses it, and the caution.
_LIBRARIES = (
    (
        regex(r"(?i)Testcontainers|Aspire\.(?:Hosting|AppHost)|FluentDocker"),
        regex(r"\b(?:using|open) [\w. ]*(?:Testcontainers|FluentDocker)|\bDistributedApplication|Builder\(.*WithImage"),
        "it seems to need containers",
    ),
    (
        regex(r"Playwright|Selenium|PuppeteerSharp"),
        regex(r"\b(?:using|open) [\w. ]*(?:Playwright|Selenium|PuppeteerSharp)|: PageTest\b|\bPlaywright\.CreateAsync"),
        END_TO_END,
    ),
)
_STANDS_ASIDE = regex(r"\bSkip|\[(?:Explicit|Ignore)")
_MOST_SOURCES = 1500


def projects_in(root: Folder, name: str) -> list[str]:
    """Those that a solution, a solution filter or a project names."""
    text, folder = re.sub(r"\\+", "/", root.glance(name)), posixpath.dirname(name)
    if name.endswith(".slnf") and (solution := _FILTERED_SOLUTION.search(text)):
        folder = posixpath.dirname(join(folder, solution[1]))
    paths = (join(folder, path) for path in _NAMED_PROJECT.findall(text))
    return [path for path in paths if root.resolve(path) is not None]


def is_test_project(root: Folder, name: str) -> bool:
    text = root.glance(name)
    return bool(_TEST_NAME.search(name) or _TEST_FRAMEWORK.search(text)) and not _ONLY_HELPS.search(text)


@lru_cache(maxsize=500)
def need_of(project: Project, name: str) -> str | None:
    """Why a test project is unfit for a stop. A library counts only where a source uses it."""
    root = project.folder("")
    frameworks = ";".join(_FRAMEWORKS.findall(root.glance(name))).replace(";", " ").split()
    if frameworks and all(map(_OF_WINDOWS.fullmatch, frameworks)):
        return NEEDS_WINDOWS
    if _END_TO_END_NAME.search(posixpath.basename(name)):
        return END_TO_END
    helpers = reachable([name], lambda each: [path for path in projects_in(root, each) if "test" in path.lower()])
    return next(filter(None, (_need_in_sources(project, each) for each in helpers)), None)


def sources_of(project: Project, name: str) -> list[str]:
    folder = project.folder(posixpath.dirname(name))
    names = [file for file in project.files_in(folder) if file.endswith(Dotnet.suffixes)]
    return [join(folder.path, file) for file in names[:_MOST_SOURCES]]


@lru_cache(maxsize=500)
def _need_in_sources(project: Project, name: str) -> str | None:
    root = project.folder("")
    around = project.at_and_above(project.folder(posixpath.dirname(name)))
    manifests = root.glance(name) + "".join(folder.glance("Directory.Build.props") for folder in around)
    for library, use, caution in _LIBRARIES:
        if not library.search(manifests):
            continue
        if any(map(library.search, re.findall(r"<Using [^>]*", manifests))):
            return caution
        for path in sources_of(project, name):
            text = root.glance(path)
            if use.search(text) and not _STANDS_ASIDE.search(text):
                return f"{caution} ({path})"
    return None
