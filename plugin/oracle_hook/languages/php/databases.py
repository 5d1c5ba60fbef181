"""Which database a run of PHPUnit would use. Laravel's and Symfony's tests use that of `.env` unless given another."""

import posixpath
from collections.abc import Mapping
from functools import lru_cache

from oracle_hook.folder import Folder
from oracle_hook.languages.project import Project
from oracle_hook.text import regex

IN_MEMORY = {"DB_CONNECTION": "sqlite", "DB_DATABASE": ":memory:"}

_CHOOSES_DATABASE = ("DB_CONNECTION", "DATABASE_URL", "DB_DRIVER")
_IN_SETTINGS = regex(r"""<(env|server)\s+name=["'](\w+)["']\s+value=["']([^"']*)([^>]*)""")
_IN_DOTENV = regex(r"""(?m)^(\w+)=["']?([^\s"']+)""")
_FILES_OF_TESTS = (".env.test", ".env.test.local", ".env.testing")
_FILES_OF_CI = (".env.ci", ".env.github", ".env.testing.example")
_NO_HOST = regex(r"(?i)no[_-]?(?:db|database)|invalid|^none$")
_EMPTIES_IT = regex(r"RefreshDatabase|DatabaseMigrations|DatabaseTruncation|migrate:(?:fresh|refresh|reset)|db:wipe")
_FIXED_SQLITE_FILE = regex(r"'sqlite'\s*=>\s*\[[^\]]{0,500}'database'\s*=>(?!.*(?:DB_DATABASE|:memory:))")
_MOST_TESTS = 3000


def is_configured(project: Project, folder: Folder, settings: str, env: Mapping[str, str]) -> bool:
    """Whether it is a server's, or a file of the application that the tests empty. `settings` is PHPUnit's XML."""
    own, given = _in_files(folder, ".env.example", ".env"), _given(folder, settings, env)
    chosen = next((each[name] for each in (given, own) for name in _CHOOSES_DATABASE if each.get(name)), "")
    names_one = chosen[:1].isalpha() or "DAMA" in settings  # that bundle wraps each test in a transaction
    if names_one and "sqlite" not in chosen and not chosen.startswith("testing"):
        return not _NO_HOST.search(given.get("DB_HOST", ""))
    if not folder.has("artisan") or (chosen not in ("", "sqlite") and chosen != own.get("DB_CONNECTION")):
        return False
    file = posixpath.basename(given.get("DB_DATABASE", ""))
    is_its_own = file not in ("", "database.sqlite", posixpath.basename(own.get("DB_DATABASE", "")))
    is_heeded = not _FIXED_SQLITE_FILE.search(folder.glance("config/database.php"))
    return not ((is_its_own or file == ":memory:") and is_heeded) and _tests_empty_it(project, folder.path)


def is_tested_in_memory(folder: Folder, settings: str, env: Mapping[str, str]) -> bool:
    """Whether the project's settings, or those that CI copies into place, show that its tests can run so."""
    known = (_given(folder, settings, {}), _in_files(folder, *_FILES_OF_CI))
    return env.get("DB_CONNECTION", "sqlite") == "sqlite" and any(IN_MEMORY.items() <= each.items() for each in known)


def _given(folder: Folder, settings: str, env: Mapping[str, str]) -> dict[str, str]:
    """PHPUnit leaves a variable as it is unless it is forced, and a `.env` file never replaces one."""
    entries = _IN_SETTINGS.findall(settings)
    forced = {name: value for tag, name, value, rest in entries if tag == "server" or "true" in rest}
    return {**_in_files(folder, *_FILES_OF_TESTS), **{name: value for _, name, value, _ in entries}, **env, **forced}


def _in_files(folder: Folder, *names: str) -> dict[str, str]:
    return dict(pair for name in names for pair in _IN_DOTENV.findall(folder.glance(name)))


@lru_cache(maxsize=50)
def _tests_empty_it(project: Project, path: str) -> bool:
    folder = project.folder(path)
    tests = [name for name in project.files_in(folder) if name.endswith(".php") and "tests/" in name.lower()]
    return len(tests) > _MOST_TESTS or any(_EMPTIES_IT.search(folder.glance(name)) for name in tests)
