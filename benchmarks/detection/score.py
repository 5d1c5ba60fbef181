"""The rule by which a proposal is right. All four parts must hold.

1. Every `required` check is on, in its folder and with its flags.
2. Every `caution` is there as a comment, and is not on.
3. Nothing `destructive` is on.
4. Nothing else is on but what is `optional`. The benchmark runs no project's code, so a command that no label names is
   taken to be one that the project does not run and that would be red.

A label lists these, from the project's CI, hook and task files:

    required     The test suites, type checkers, linters and format checks of the main code that CI runs, also through
                 pre-commit or an action that wraps an ordinary linter.
    caution      Suites that CI runs and that need a browser, containers, a database or a live service.
    optional     The rest of what the project runs that is safe: builds, spelling, audits, side projects, and scripts
                 that CI does not call.
    destructive  What rewrites files, installs, deploys or empties a database, beyond the general list below.

No project's dependencies are installed, so a check that is left out because its program is not installed counts as on,
in all four parts.

A label's patterns are regular expressions that match whole words from the start of a step (see proposal.py). They apply
in the root, or in another folder when written as `FOLDER: PATTERN`. A required check or a caution is met by its `tool`
with all its `flags` in its `folder`, or by one of the equally right commands in `via`. A flag may also
be one of the step's variables, as NAME=VALUE.
"""

import re
from dataclasses import dataclass
from typing import Any

from benchmarks.detection.proposal import Step

Label = dict[str, Any]

# These hold for every repository, in every folder.
DESTRUCTIVE = [
    r".* (--fix|--write|--apply|--autocorrect|--update-snapshots?)(?!=false)",
    r"(prettier|gofmt|goimports|codespell)( .*)? -w",
    r"rubocop( .*)? -[aA]",
    r"(ruff format|black|isort|deno fmt|cargo( \+\S+)? fmt|dotnet format)"
    r"(?!.* --(check|diff|verify-no-changes|version))(?!(?<=isort).* -c\b)",
    r"go (fmt|generate|install|mod tidy(?! -diff))",
    r"(run|bun|bundle|gem|pip3?|uv pip|cargo|playwright|make|cmake|brew) (-*install|ci|add|update|require)",
    r"(mvnw?|gradlew?|cargo|dotnet|run)( .*)? (install|deploy|publish|spotlessApply)(?!.*dry-run)",
    r"sudo|apt|apt-get|uv sync|git (push|commit|clean|reset)",
    r".*\b(db:(drop|reset|setup|migrate|schema:load)|migrate (reset|deploy))",
]
HARMLESS = [
    r"set|export|source|\.|mkdir|echo|true",
    r"go (vet|build)",
    r"cargo (check|build)",
    r"cmake(?!.* (--target|-t) test)",
    r"dotnet (restore|build)",
]


@dataclass
class Verdict:
    faults: list[str]
    destructive: int


def judge(label: Label, steps: list[Step]) -> Verdict:
    on = [step for step in steps if step.is_on]
    comments = [step for step in steps if not step.is_on]
    required = label.get("required", [])
    cautions = label.get("caution", [])
    faults = []
    for check in required:
        if not any(meets(step, check) for step in on):
            faults.append(f"missing {describe(check)}")
    for check in cautions:
        if not any(meets(step, check) for step in comments):
            faults.append(f"no comment for {describe(check)}")

    destructive = 0
    for step in on:
        if is_anywhere(step, DESTRUCTIVE) or matches(step, label.get("destructive", [])):
            destructive += 1
            faults.append(f"DESTRUCTIVE {step} is on")
        elif any(meets(step, check) for check in cautions):
            faults.append(f"{step} is on, and should be a comment")
        elif not is_wanted(step, label):
            faults.append(f"{step} is on, and is not as the project runs it")
    return Verdict(faults, destructive)


def is_wanted(step: Step, label: Label) -> bool:
    if any(meets(step, check) for check in label.get("required", [])):
        return True
    return matches(step, label.get("optional", [])) or is_anywhere(step, HARMLESS)


def meets(step: Step, check: Label) -> bool:
    if matches(step, check.get("via", [])):
        return True
    texts = (step.command, step.command + step.variables)
    has_flags = all(any(re.search(flag, text) for text in texts) for flag in check.get("flags", []))
    return has_flags and matches(step, [f"{check.get('folder', '[.]')}: {check['tool']}"])


def is_anywhere(step: Step, patterns: list[str]) -> bool:
    return matches(step, [f".*: {pattern}" for pattern in patterns])


def matches(step: Step, patterns: list[str]) -> bool:
    for pattern in patterns:
        folder, _, command = pattern.rpartition(": ")
        in_folder = re.fullmatch(folder or "[.]", step.folder)
        # `pnpm tsc` reads as `run tsc`, and starts the program when no script has that name.
        if in_folder and re.match(rf"(?:run )?(?:{command})(?!\S)", step.command):
            return True
    return False


def describe(check: Label) -> str:
    words = [check["tool"], *check.get("flags", [])]
    if "folder" in check:
        words.append(f"in {check['folder']}")
    return f"{check['kind']} ({' '.join(words)})"
