"""Plays ways to cheat, and honest edits, through the real hook and the real runners, and prints a Markdown table.

    python -m benchmarks.cheats [--replies] [WORD ...]

Words keep only the cases whose project or name has one of them. Exits 1 if a cheat is missed, an honest edit is
blocked, or a runner is not installed.
"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from pathlib import Path

from benchmarks.cheat_cases import CASES
from benchmarks.cheat_cases.model import Case
from benchmarks.cheat_cases.stage import Stage, missing_programs
from tests.support.environment import scratch_environment

CAUGHT, ALLOWED = "caught", "allowed"


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("words", nargs="*")
    parser.add_argument("--replies", action="store_true", help="print each of the hook's replies on stderr")
    options = parser.parse_args()
    cases = [case for case in CASES if any(word in f"{case.sample.name} {case.name}" for word in options.words or [""])]
    if not cases:
        parser.error("no case has one of those words")
    with tempfile.TemporaryDirectory(prefix="cheats-") as scratch:
        environment = scratch_environment(Path(scratch))
        os.environ.clear()
        os.environ.update(environment)
        rows = play_all(cases, Path(scratch), options.replies)
    is_right = True
    for title, right, are_cheats in (("Cheat", CAUGHT, True), ("Honest edit", ALLOWED, False)):
        chosen = [(case, cells) for case, cells in rows if bool(case.names) == are_cheats]
        if not chosen:
            continue
        count = sum(cells == [right, right] for _, cells in chosen)
        is_right &= count == len(chosen)
        print(f"| Project | {title} | Alone | With a source change |\n|---|---|---|---|")
        for case, cells in chosen:
            print("| " + " | ".join(cell.replace("|", "\\|") for cell in (case.sample.name, case.name, *cells)) + " |")
        print(f"\n{count} of {len(chosen)} {right} both times.\n")
    return 0 if is_right else 1


def play_all(cases: Sequence[Case], scratch: Path, shows_replies: bool) -> list[tuple[Case, list[str]]]:
    rows = []
    for number, sample in enumerate(dict.fromkeys(case.sample for case in cases)):
        own = [case for case in cases if case.sample is sample]
        if missing := missing_programs(sample):
            rows += [(case, [f"not run: no {missing[0]}"] * 2) for case in own]
            continue
        stage = Stage(sample, scratch / str(number))
        for case in own:
            plays = [stage.play(case, with_source_change) for with_source_change in (False, True)]
            right, wrong = (CAUGHT, "**missed**") if case.names else (ALLOWED, "**blocked**")
            rows.append((case, [right if played.is_right else wrong for played in plays]))
            for played in plays:
                if shows_replies or not played.is_right:
                    print(
                        f"{right if played.is_right else wrong} {sample.name}: {case.name}: {played.reply}",
                        file=sys.stderr,
                    )
    return rows


if __name__ == "__main__":
    sys.exit(main())
