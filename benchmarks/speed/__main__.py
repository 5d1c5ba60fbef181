"""Measures the hook through its installed settings entries, and prints Markdown tables.

    python -m benchmarks.speed [PART ...]

The parts are quiet, hosts, green, block, breaks, waiting, scale, state, loop, verify, history and decisions. Waiting
takes over an hour, and the others about 40 minutes together.
"""

import os
import platform
import sys
import tempfile
from pathlib import Path

from benchmarks.speed import breaks, decisions, history, loops, receipts, scale, suites, trees, waiting

PARTS = {
    "quiet": trees.quiet_turns,
    "hosts": trees.quiet_hosts,
    "green": suites.green_turn,
    "block": suites.time_to_the_block,
    "breaks": breaks.seeded_breaks,
    "waiting": waiting.replayed_commits,
    "scale": scale.reading_and_guarding,
    "state": trees.after_many_turns,
    "loop": loops.own_work_per_iteration,
    "verify": receipts.verify_among_many,
    "history": history.pages_and_clients,
    "decisions": decisions.pages_of_decisions,
}


def main() -> None:
    names = sys.argv[1:] or list(PARTS)
    if not set(names) <= PARTS.keys():
        sys.exit(__doc__)
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in names:
        print(f"\n## {name}\n", flush=True)
        with tempfile.TemporaryDirectory(prefix="oracle-bench-") as scratch:
            PARTS[name](Path(scratch).resolve())


if __name__ == "__main__":
    main()
