"""Fuzzes our parsers and the JSON editor with atheris. CI does not run it, and atheris is not among our pins.

    python3 -m venv /tmp/fuzz && /tmp/fuzz/bin/pip install atheris -e .
    .venv/bin/python -m pytest -q tests/evidence --basetemp /tmp/fuzz/real     # real runners' output, as seeds
    /tmp/fuzz/bin/python -m benchmarks.fuzz output /tmp/fuzz --seconds 150     # or editor, reports, small, guard
    /tmp/fuzz/bin/python -m benchmarks.fuzz output /tmp/fuzz --replay /tmp/fuzz/faults/FILE

The other seeds are the texts in our tests. A run goes on after a fault: it prints a FAULT line, and keeps one input
for each place in FOLDER/faults. The properties are in fuzz_targets.py.
"""

import argparse
import ast
import random
import re
import sys
import time
import traceback
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path

import atheris

TESTS = Path(__file__).parent.parent / "tests"
SLOW_SECONDS = 1.5  # of CPU, with coverage tracing on
STRETCHED_BYTES = 40_000
VALUE = re.compile(rb'"[^"\n]*"|\[[^][]*\]|\{[^{}]*\}|\b(?:[\d.]+|true|false|null)\b')
ODD_VALUES = rb'null true 0 -1 1.5 1e999 NaN [] {} [[]] [null] {"a":1} "" "\u0000" "\ud800" "/" ".."'.split()
SEED_FOLDERS = {
    "editor": ["install"],
    "output": ["evidence", "runners", "linters"],
    "reports": ["evidence/reports"],
    "small": ["config", "likely", "loop", "saved"],
    "guard": ["guard"],
}


def texts_in_tests(folders: list[str]) -> Iterator[bytes]:
    for file in sorted(file for folder in folders for file in (TESTS / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Constant) and isinstance(node.value, str | bytes) and len(node.value) > 12:
                yield node.value if isinstance(node.value, bytes) else node.value.encode(errors="replace")


def mutated(data: bytes, max_size: int, seed: int) -> bytes:
    """Changing bytes seldom turns one valid value into another, so one mutation in three does just that."""
    chance = random.Random(seed)
    values = (
        [match for at in range(1, len(data), 1 + seed % 7) if (match := VALUE.match(data, at))] if seed % 3 == 0 else []
    )
    if not values:
        return atheris.Mutate(data, max_size)
    start, end = chance.choice(values).span()
    return (data[:start] + chance.choice([*ODD_VALUES, b"9" * 400, b"9" * 5000]) + data[end:])[:max_size]


def stretched(data: bytes, one_in: int) -> bytes:
    """Repeats a piece of some inputs, since a cost that is worse than linear does not show in a small one."""
    number = zlib.crc32(data)
    if number % one_in or len(data) < 2:
        return data
    start = 1 + (number >> 8) % (len(data) - 1)
    piece = data[start : start + (1, 2, 3, 5, 8, 20, 60, 200)[number >> 29]]
    return data[:start] + piece * (STRETCHED_BYTES // len(piece)) + data[start:]


def keeping_faults(target: Callable[[bytes], None], faults: Path, one_in: int) -> Callable[[bytes], None]:
    seen: set[str] = set()

    def keep(place: str, data: bytes, detail: str) -> None:
        if place not in seen:
            seen.add(place)
            (file := faults / f"{target.__name__}-{place}").write_bytes(data)
            print(f"FAULT {file}: {detail[:200]}", flush=True)

    def run(data: bytes) -> None:
        data, started = stretched(data, one_in), time.process_time()
        try:
            target(data)
        except Exception as error:
            frames = traceback.extract_tb(error.__traceback__)
            frame = next((each for each in reversed(frames) if "/oracle_hook/" in each.filename), frames[-1])
            keep(f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}", data, repr(error))
        if (seconds := time.process_time() - started) > SLOW_SECONDS:
            keep(f"slow-{zlib.crc32(data):x}", data, f"{seconds:.1f} s for {len(data)} bytes")

    return run


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target", choices=SEED_FOLDERS)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--seconds", type=int, default=150)
    parser.add_argument("--stretch", type=int, default=200, metavar="N", help="make one input in N 40 kB long")
    parser.add_argument("--replay", type=Path)
    options = parser.parse_args()
    if options.replay:
        from benchmarks import fuzz_targets

        return getattr(fuzz_targets, options.target)(options.replay.read_bytes())
    with atheris.instrument_imports(include=["oracle_hook"]):
        from benchmarks import fuzz_targets
    corpus, faults = options.folder / "corpus" / options.target, options.folder / "faults"
    for folder in (corpus, faults):
        folder.mkdir(parents=True, exist_ok=True)
    texts = list(dict.fromkeys(texts_in_tests(SEED_FOLDERS[options.target])))
    for seed in fuzz_targets.seeds(options.target, texts, options.folder / "real"):
        (corpus / f"seed-{zlib.crc32(seed):x}").write_bytes(seed)
    flags = [f"-max_total_time={options.seconds}", "-max_len=6000", "-timeout=60", f"-artifact_prefix={faults}/"]
    target = keeping_faults(getattr(fuzz_targets, options.target), faults, options.stretch)
    atheris.Setup([sys.argv[0], str(corpus), *flags], target, custom_mutator=mutated)
    return atheris.Fuzz()


if __name__ == "__main__":
    main()
