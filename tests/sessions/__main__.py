"""Plays many generated sessions, and prints a tally. Exits 1 if any broke a rule."""

import argparse
import multiprocessing
import os
import sys
import tempfile
from collections import Counter, defaultdict
from contextlib import ExitStack
from pathlib import Path

from tests.sessions.play import play, scratch_world

_worker = ExitStack()


def start_worker(folder):
    global world
    world = _worker.enter_context(scratch_world(Path(folder, str(os.getpid()))))


def play_seed(seed):
    return play(world, seed)


def main():
    parser = argparse.ArgumentParser(prog="python -m tests.sessions", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=3 * os.cpu_count(), help="more than the cores, as sessions sleep")
    parser.add_argument("--show", type=int, default=1, help="how many scripts to print for each kind of violation")
    parser.add_argument("--replay", type=int, metavar="SEED", help="play one session, and print its script")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        if options.replay is None:
            return play_many(folder, options)
        with scratch_world(Path(folder)) as world:
            outcome = play(world, options.replay)
        print(outcome)
        return bool(outcome.violations)


def play_many(folder, options):
    tally, seeds = Counter(), defaultdict(list)
    with multiprocessing.Pool(options.jobs, start_worker, [folder]) as pool:
        try:
            for outcome in pool.imap(play_seed, range(options.first, options.first + options.count)):
                tally += outcome.tally
                for kind, _ in outcome.violations[:1]:
                    seeds[kind].append(outcome.seed)
                    if len(seeds[kind]) <= options.show:
                        print(outcome, end="\n\n", flush=True)
                if tally["sessions"] % 500 == 0:
                    print(f"up to seed {outcome.seed}: {sum(map(len, seeds.values()))} violations", flush=True)
            pool.close()
            pool.join()
        except KeyboardInterrupt:
            print(f"Go on with --first {options.first + tally['sessions']}")
    for name, count in sorted(tally.items(), key=lambda item: (":" in item[0], item[0])):
        print(f"{count:7} {name}")
    for kind, found in seeds.items():
        print(f"{kind}: seeds {' '.join(map(str, found[:30]))}")
    times = os.times()
    print(f"{sum(times[:4]) / max(tally['sessions'], 1):.2f} s of CPU for a session")
    return bool(seeds)


if __name__ == "__main__":
    sys.exit(main())
