"""`oracle-hook init`: finds the project's checks, writes them down, and tries them once."""

import argparse
import gc
import math
import os
import re
import shlex
import sys
from contextlib import suppress
from pathlib import Path

from oracle_hook.cli.arguments import add_target, target_of
from oracle_hook.cli.init_dialogue import choose, print_checks
from oracle_hook.config import CONFIG_FILE, SERVO_MANIFEST, SERVO_ORACLE
from oracle_hook.config.load import parse_config
from oracle_hook.config.model import Check
from oracle_hook.config.rules import TABLE_RULES
from oracle_hook.detect.prose import without_prose
from oracle_hook.detect.registry import Detection, detect_checks
from oracle_hook.detect.writer import BACKGROUND_TIMEOUT, NO_SUITE, WAIT, render_config
from oracle_hook.errors import Refusal
from oracle_hook.gate.run import time_limit_from
from oracle_hook.install.changes import hide_from_git
from oracle_hook.results import GateResult
from oracle_hook.store.files import Busy, write_atomically
from oracle_hook.text import counted, one_line
from oracle_hook.workspace.locate import default_target

SHORTEST_TIMEOUT = 45
LONGEST_TIMEOUT = 540  # with the host's margin, still under its 600 s
BACKUP_FILE = f"{CONFIG_FILE}.servo-bak"
_EXAMPLE = '--check "tests=./run-tests.sh"'


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_target(parser)
    parser.add_argument(
        "--check",
        action="append",
        default=[],
        metavar="NAME=COMMAND",
        help="use this check and detect none; may be repeated",
    )
    parser.add_argument("--no-run", action="store_true", help="write the file without running the checks")
    parser.add_argument("--yes", action="store_true", help="on a terminal, take the checks without asking")
    parser.add_argument("--force", action="store_true", help="replace the present set-up, keeping a backup")
    parser.add_argument("--dry-run", action="store_true", help="print the file; write nothing and run no check")


def run(arguments: argparse.Namespace) -> None:
    root = target_of(arguments)
    if arguments.target is None and str(root) in (os.path.realpath(os.path.expanduser("~")), "/"):
        raise Refusal(
            "target_is_home", f"{root} is not a project; change to the project's folder, or give it as TARGET."
        )
    if not (arguments.force or arguments.dry_run):
        _refuse_if_set_up(root)
    gc.set_threshold(100_000)  # detection keeps nearly all that it makes, so collecting often only costs time
    detection = _given_checks(arguments.check) if arguments.check else detect_checks(root)
    for note in detection.notes if detection.checks else ():
        print(f"oracle-hook: skipped a file: {one_line(note, 500)}", file=sys.stderr)
    may_ask = sys.stdin.isatty() and sys.stdout.isatty() and not (arguments.yes or arguments.check or arguments.dry_run)
    if may_ask and (detection.checks or detection.left_out):
        detection = choose(detection)
    if not detection.checks:
        if arguments.dry_run and detection.left_out:
            print(render_config(detection, SHORTEST_TIMEOUT), end="")
        raise _nothing_found(root, detection)
    detection = without_prose(root, detection)
    text = render_config(detection, SHORTEST_TIMEOUT).encode()
    config = parse_config(text)
    if arguments.dry_run:
        print(text.decode(), end="")
        return
    time_limit = time_limit_from("SERVO_GATE_TIMEOUT", LONGEST_TIMEOUT)

    # Written before the run, so that an interrupt loses nothing.
    was_backed_up = _save(root, text)
    _print_file(root, detection, was_backed_up)
    if arguments.no_run:
        print(f"The checks were not run. If they take over {SHORTEST_TIMEOUT} s, raise [hook] timeout.")
        if not detection.has_suite:
            print(NO_SUITE)
    else:
        from oracle_hook.cli.first_run import print_outcome, run_first  # slow to load

        result, seconds = run_first(root, config, time_limit)
        print_outcome(root, config, result, detection.has_suite)
        print(_fit_timeout(root, detection, text, result, seconds))
    if arguments.target is None or default_target(os.getcwd()) == str(root):
        print("Next: oracle-hook install")
    else:
        print(f"Next: oracle-hook install {shlex.quote(str(root))}")


def _refuse_if_set_up(root: Path) -> None:
    if os.path.lexists(root / CONFIG_FILE):
        raise Refusal("config_exists", f"{root / CONFIG_FILE} already exists; edit it, or replace it with --force.")
    if os.path.exists(root / SERVO_MANIFEST) and os.path.exists(root / SERVO_ORACLE):
        raise Refusal(
            "config_exists",
            f"{root} is a servo project, whose {SERVO_ORACLE} works as it is; "
            f"run `oracle-hook install`, or use --force to write a {CONFIG_FILE} that takes its place.",
        )


def _given_checks(options: list[str]) -> Detection:
    checks: dict[str, Check] = {}
    for option in options:
        name, _, command = (part.strip() for part in option.partition("="))
        shown = f"--check {one_line(option, 60)!r}"
        if re.search("[\ud800-\udfff]", option):
            raise Refusal("usage", f"{shown} has bytes that are not UTF-8; retype it.")
        # In `pytest --maxfail=1`, the sign belongs to the command.
        if not command or " -" in name or not TABLE_RULES["check"]["name"].accepts(name):
            raise Refusal("usage", f"{shown} is not NAME=COMMAND with a short name; write it like {_EXAMPLE}.")
        if name in checks:
            raise Refusal("usage", f"Two checks are named {name!r}; give each --check its own name.")
        checks[name] = Check(name, command)
    suites = {name for name, check in checks.items() if re.search("test|spec", f"{name} {check.command}".lower())}
    return Detection(list(checks.values()), suites=suites)


def _nothing_found(root: Path, detection: Detection) -> Refusal:
    # What an installation mends comes first.
    left_out = sorted(detection.left_out, key=lambda each: not each[1].endswith("is not installed"))
    causes = [f"`{check.command}` was left out, because {why}" for check, why in left_out]
    causes += [note.rpartition("; ")[0] for note in detection.notes]
    if rest := causes[5:]:
        causes[5:] = [f"`init --dry-run` shows {len(rest)} more"]
    detail = f" ({', and '.join(causes)})" if causes else ""
    return Refusal(
        "no_checks_found", f"Found no check to run in {root}{detail}; name one, as in `oracle-hook init {_EXAMPLE}`."
    )


def _save(root: Path, text: bytes) -> bool:
    """Returns whether a backup was made."""
    path = root / CONFIG_FILE
    try:
        old = path.read_bytes() if path.is_file() else text
        # A second --force must not replace the backup of a hand-written file just because the timing moved.
        only_retimed = _without_timeout(old) == _without_timeout(text) and (root / BACKUP_FILE).exists()
        needs_backup = old != text and not only_retimed
        if needs_backup:
            with suppress(OSError, Busy):  # the backup matters more than hiding it
                hide_from_git(root, [root / BACKUP_FILE])
            write_atomically(root / BACKUP_FILE, old, mode=path.stat().st_mode & 0o777, durable=True)
        write_atomically(path, text, durable=True)
    except OSError as error:
        raise _unwritable(path, error) from None
    return needs_backup


def _without_timeout(text: bytes) -> bytes:
    return re.sub(rb"(?<=\n\[hook\]\ntimeout = )\d+", b"", text)


def _unwritable(path: Path, error: OSError) -> Refusal:
    cause = "a file is in the place of its folder" if path.parent.is_file() else error.strerror
    return Refusal("config_unwritable", f"{path} cannot be written ({cause}); fix that, and run `init` again.")


def _print_file(root: Path, detection: Detection, was_backed_up: bool) -> None:
    print(f"Wrote {one_line(str(root / CONFIG_FILE), 500)} with {counted(len(detection.checks), 'check')}:")
    print_checks(detection)
    if was_backed_up:
        print(f"The old file is now {BACKUP_FILE}.")
    print(flush=True)


def _fit_timeout(root: Path, detection: Detection, written: bytes, result: GateResult, seconds: float) -> str:
    """Sets `[hook] timeout` to twice what the run took, and says so."""
    if any(check.reason == "timeout" for check in result.checks):
        took = "The run was cut short"
        seconds = math.inf
        timeout = LONGEST_TIMEOUT
    else:
        took = f"The run took {seconds:.1f} s"
        timeout = min(max(math.ceil(2 * seconds), SHORTEST_TIMEOUT), LONGEST_TIMEOUT)
    path = root / CONFIG_FILE
    try:
        if not path.is_file() or path.read_bytes() != written:
            return f"{took}. The file changed meanwhile, so set [hook] timeout = {timeout} yourself."
        if timeout != SHORTEST_TIMEOUT:
            write_atomically(path, render_config(detection, timeout).encode(), durable=True)
    except OSError as error:
        raise _unwritable(path, error) from None
    return f"{took}, and [hook] timeout is {timeout} s.{_advice_on_waiting(seconds)}"


def _advice_on_waiting(seconds: float) -> str:
    if seconds <= WAIT:
        return ""
    advice = f" You wait at most {WAIT} s at a stop ([hook] wait), and the rest finishes in the background."
    if 2 * seconds > LONGEST_TIMEOUT:
        advice += (
            f" There it may take {BACKGROUND_TIMEOUT} s ([hook] background_timeout)."
            " An unattended agent's stop has only the timeout, which is the most that init sets."
        )
    return advice
