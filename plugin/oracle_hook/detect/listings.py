"""The lists of files that a command asks git for."""

from fnmatch import filter as matching

from oracle_hook.commands.shell import simple_words
from oracle_hook.languages.project import FoundCheck, Project


def lists_no_file(project: Project, check: FoundCheck) -> bool:
    """Given none, a linter fails or waits for its input."""
    for word in check.words:
        if word.startswith("$(git ls-files ") and (words := simple_words(word[2:-1])):
            patterns = [each for each in words[2:] if not each.startswith(("-", ":"))]
            if patterns and all("*." in pattern for pattern in patterns):
                return not any(matching(project.all_files, f"*{pattern}") for pattern in patterns)
    return False
