"""Playwright Test. A reporter of ours is added to the project's own; its output is read where that cannot reach it."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from oracle_hook.evidence.model import MAX_FAILURES, Details, Evidence, Places, RunReader, Tally, Where, tidy_name
from oracle_hook.folder import Table
from oracle_hook.runners import _javascript as js
from oracle_hook.runners._reports import ReportingRunner
from oracle_hook.runners.base import Launch, Preparation, Selection, any_of
from oracle_hook.settings import Loss, Pair, Tool
from oracle_hook.text import plain, regex

_TEST = r"(?:\[(.+?)\] \u203a )?(\S.*?):(\d{1,9}):\d+ \u203a (.+?)(?: ─*)?"
_START = regex(r"Running \d+ tests? using \d+ workers?")
_SECTION = regex(rf"  \d+\) {_TEST}")
_LISTED = regex(rf"    {_TEST}")
_COUNT = regex(r"  (\d{1,9}) (passed|failed|flaky|skipped|interrupted|did not run)(?: \(.*\))?")
_TAGS = regex(r"(?: @\S+)+$")
_ANY_TAGS = r"( @\S+)*"
_REPORTER = Path(__file__).with_name("playwright_reporter.cjs")
# After a failure the HTML reporter would serve its report, and wait. The second is the older name.
_NEVER_SERVE = {"PLAYWRIGHT_HTML_OPEN": "never", "PW_TEST_HTML_REPORT_OPEN": "never"}


def _id(file: str, project: str | None, titles: Sequence[str]) -> str:
    """Without tags, since the output does not tell those in a title from those that Playwright adds to it."""
    names = [_TAGS.sub("", title) for title in titles if title]
    return tidy_name(" > ".join([file, *([f"[{project}]"] if project else []), *names]))


def _read_detail(details: Details, line: str) -> None:
    text = line.strip()
    if text.startswith("at "):
        js.read_frame(details, text[3:])
    elif not details.frames and not js.is_source_line(line) and not text.startswith(("╔", "║", "╚")):
        details.add_line(line)


class PlaywrightReader(RunReader):
    """Each test that failed at any attempt has a section. The summary says which of them failed in the end."""

    def __init__(self, where: Where) -> None:
        super().__init__("playwright", where)
        self._is_running = False
        self._sections: dict[tuple[str, ...], list[tuple[str, Details]]] = {}  # by project, file and line
        self._details: Details | None = None
        self._listing = ""

    def read_line(self, line: str) -> None:
        if _START.match(line):
            self._is_running, self._sections, self._details, self._listing = True, {}, None, ""
        elif not self._is_running:
            return
        elif (section := _SECTION.fullmatch(line)) and len(self._sections) <= MAX_FAILURES:
            self._details = Details()
            self._sections.setdefault(section.groups()[:3], []).append((section[4], self._details))
        elif count := _COUNT.fullmatch(line):
            self._details, self._listing, number = None, count[2], int(count[1])
            passed, skipped = count[2] in ("passed", "flaky"), count[2] == "skipped"
            self.add_summary(number * passed, number * (count[2] == "failed"), number * skipped)
            self.is_cut_short |= count[2] in ("interrupted", "did not run")
        elif self._listing == "failed" and (test := _LISTED.fullmatch(line)):
            self._fail(test)
        elif line.startswith("Testing stopped early after "):
            self.bailed = True
        elif line[:1].strip():
            self._details = None
            self._is_running = not self._listing
        elif self._details:
            _read_detail(self._details, line[4:])

    def _fail(self, test: re.Match[str]) -> None:
        project, file, line, title = test.groups()
        # A section's title goes on with the step that failed.
        sections = self._sections.get((project, file, line), [])
        details = next((each for name, each in sections if f"{name} \u203a".startswith(f"{title} \u203a")), Details())
        id = _id(self.places.file(file) or file, project, title.split(" \u203a "))
        self.fail(id, details.message, [*details.frames, (file, int(line))])

    def finish(self) -> Evidence | None:
        return self.summed_up(names_all_tests=False)


class Playwright(ReportingRunner, js.ConfiguredRunner):
    name = "playwright"
    reader = PlaywrightReader
    wake_words = (" test using ", " tests using ")
    program = r"playwright(@[\w.^~-]+)?"
    subcommand = "test"
    switches = ("--(headed|forbid-only|fully-parallel|fail-on-flaky-tests|pass-with-no-tests|ignore-snapshots)",)
    valued_options = (
        "-c",
        "--config",
        "--reporter",
        "--project",
        "--browser",
        "--trace",
        "--output",
        "--workers",
        "-j",
    )
    filter_options = ("-g", "--grep", "--shard", "--only-changed", "--last-failed", "--test-list")
    no_tests_pattern = "Error: No tests found"
    choosing_options = r"--only-changed(=.*| [^-].*)?|--last-failed"
    bail_options = r"-x|--max-failures[= ]\d+"
    no_bail = ("--max-failures=0",)
    report_pattern = "*.jsonl"
    tools = (
        Tool(
            "playwright test",
            "tests",
            "-g= --grep= -G= --grep-invert= --project= --shard= --only-changed --last-failed --list --retries= "
            "--pass-with-no-tests --ignore-snapshots -u --update-snapshots --test-list= --test-list-invert=",
            "--forbid-only --fail-on-flaky-tests",
            "--reporter= --workers= -j= --timeout= --trace= --output= --browser=",
        ),
    )
    config_files = tuple(f"playwright.config.{ending}" for ending in js.CONFIG_ENDINGS)
    config_pattern = r"playwright\.config\.\w+"

    def prepare(self, launch: Launch) -> Preparation:
        """For every command, since one that cannot be followed may start it too."""
        preparation = super().prepare(launch) or Preparation()
        preparation.env = {**preparation.env, **_NEVER_SERVE}
        return preparation

    def report_variables(self, folder: Path, env: Mapping[str, str]) -> dict[str, str]:
        if env.get("PW_TEST_REPORTER"):
            return {}
        return {"PW_TEST_REPORTER": str(_REPORTER), "ORACLE_HOOK_PLAYWRIGHT_REPORT": str(folder / "results.jsonl")}

    def read_report(self, path: Path, where: Where, tally: Tally) -> None:
        from oracle_hook.evidence.reports import open_report

        report, tests = _Report(where, tally), {}
        with open_report(path) as file:
            for line in file:
                try:
                    record = json.loads(line)
                except ValueError:  # it was stopped while it wrote
                    continue
                if "key" in record:
                    tests[record["key"]] = record
                elif "error" in record:
                    report.add_error(record["error"])
                else:
                    report.add_tests(tests)
                    tally.is_cut_short |= record["isCutShort"]
                    tally.bailed |= record["bailed"]
        tally.is_cut_short |= bool(tests)
        report.add_tests(tests)

    def select(self, words: list[str], selection: Selection) -> list[str] | None:
        """The files come first, since `--project` takes every word after it. They are regular expressions."""
        words = self.without(words, "(-g|--grep|--reporter)[= ].*")
        start = self.arguments_start(words)
        files = [re.sub(r"[\\^$*+?()\[\]{}|]", r"\\\g<0>", file.removeprefix("./")) for file in js.files_of(selection)]
        # In the agent's shell, too, no reporter may serve a page.
        command = [*words[:start], *files, *words[start:], "--reporter=line"]
        projects, titles = zip(*map(_split_project, js.titles_of(selection) or [()]), strict=True)
        if all(projects) and not any(word.startswith("--project") for word in words):
            command += [f"--project={project}" for project in dict.fromkeys(projects)]
        if all(titles):
            names = any_of("\0".join(title) for title in titles).replace("\0", f"{_ANY_TAGS} (> )?")
            command += ["-g", rf"\.\w+{_ANY_TAGS} {names}{_ANY_TAGS}$"]
        return command

    def survives_a_kill(self, words: Sequence[str], cwd: Path) -> bool:
        return False  # its web server runs in a process group of its own, and would keep the port

    def own_table(self, name: str, config: Table) -> Table | None:
        return config

    def config_losses(self, pair: Pair) -> Iterator[Loss]:
        chosen = [*pair.excludes("testIgnore"), *pair.includes("testMatch"), *pair.includes("testDir")]
        for key in ("grep", "grepInvert"):
            if pair.new.get(key) not in (None, pair.old.get(key)):
                chosen.append(pair.loss(key, f"is now `{pair.new[key]}`"))
        yield from pair.edit.unless_all_tests_ran(chosen)
        yield from pair.stays_on("failOnFlakyTests")
        yield from pair.stays_off("ignoreSnapshots")
        yield from pair.ceiling("retries", 0, is_certain=False)


def _split_project(titles: tuple[str, ...]) -> tuple[str, tuple[str, ...]]:
    if titles[1:] and titles[0].startswith("[") and titles[0].endswith("]"):
        return titles[0][1:-1], titles[1:]
    return "", titles


class _Report:
    """Adds the records of our reporter to a tally."""

    def __init__(self, where: Where, tally: Tally) -> None:
        self._places, self._tally = Places(where), tally

    def add_tests(self, tests: dict[str, Any]) -> None:
        """Those of one run, which it takes out of `tests`."""
        for test in tests.values():
            id = _id(self._places.file(test["file"]) or test["file"], test["project"], test["titles"])
            if test["outcome"] == "unexpected":
                details = _details(test["errors"] or [{"message": "Expected to fail, but passed."}])
                frames = [*details.frames, (test["location"]["file"], test["location"]["line"])]
                self._tally.add(id, "failed", self._places.failure(id, details.message, frames))
            else:
                self._tally.add(id, "skipped" if test["outcome"] == "skipped" else "passed")
        tests.clear()

    def add_error(self, error: Mapping[str, Any]) -> None:
        details = _details([error])
        failure = self._places.failure(None, details.message, details.frames, is_test=False)
        self._tally.add_error(replace(failure, id=failure.trace[-1] if failure.trace else None))
        self._tally.is_cut_short = True


def _details(errors: Sequence[Mapping[str, Any]]) -> Details:
    details = Details()
    for error in errors:
        for line in plain(error.get("message") or "").splitlines():
            _read_detail(details, line)
    for error in errors:
        if location := error.get("location"):
            details.add_frame(location["file"], location["line"])
        for line in (error.get("stack") or "").splitlines():
            if line.startswith("    at "):
                js.read_frame(details, line[7:])
    return details
