"""Runs `oracle-hook init --dry-run` on pinned public repositories, and compares it with the checks that their CI runs.

    python -m benchmarks.detection [tuning|unseen] [NAME ...]

The repositories are fetched into .bench/detection. DETECTION_CHECKOUTS may name a folder that already holds them, each
under its name; a labels.toml there replaces the set's own. None of their code is installed or run. The labels are
model-labelled, and score.py states the rule for "right". Only a rate on repositories that were not tuned on counts.
"""

import os
import statistics
import subprocess
import sys
import time
import tomllib
from pathlib import Path

from benchmarks.detection.proposal import read_file
from benchmarks.detection.score import Label, Verdict, judge

HERE = Path(__file__).parent
SETS = ("tuning", "unseen")
INIT = [sys.executable, "-m", "oracle_hook", "init", "--dry-run"]
TIMED_RUNS = 5


def git(folder: Path, *arguments: str) -> str:
    return subprocess.run(["git", "-C", folder, *arguments], check=True, stdout=subprocess.PIPE, text=True).stdout


def check_out(folder: Path, label: Label) -> None:
    if not (folder / ".git/index").exists():
        folder.mkdir(parents=True, exist_ok=True)
        git(folder, "init", "--quiet")
        git(folder, "fetch", "--quiet", "--depth=1", f"https://github.com/{label['github']}", label["commit"])
        git(folder, "checkout", "--quiet", "--detach", label["commit"])
    if git(folder, "rev-parse", "HEAD").strip() != label["commit"]:
        sys.exit(f"{folder} is not at {label['commit']}; check that commit out, or remove the folder.")


def try_init(folder: Path, label: Label) -> Verdict:
    result = subprocess.run(INIT, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, text=True)
    file, is_empty, _ = result.stdout.partition("oracle-hook: status=env_error reason=no_checks_found")
    if result.returncode == 0 or is_empty:
        return judge(label, read_file(file))
    return Verdict([f"init ended with {result.returncode}: {result.stderr.strip()[-300:]}"], 0)


def median_seconds(command: list[str], folder: Path) -> float:
    times = []
    for _ in range(TIMED_RUNS):
        started = time.perf_counter()
        subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True)
        times.append(time.perf_counter() - started)
    return statistics.median(times)


def print_speed(folders: list[Path]) -> None:
    sizes = {folder: git(folder, "ls-files", "-z").count("\0") for folder in folders}
    largest = max(folders, key=sizes.__getitem__)
    status = median_seconds(["git", "status"], largest)
    detection = median_seconds(INIT, largest)
    print(
        f"Largest: {largest.name}, {sizes[largest]:,} files. Detection takes {detection:.2f} s; "
        f"the limit is {3 * status + 1:.2f} s (3 times {status:.2f} s of `git status`, plus 1 s)."
    )


def print_rates(labels: dict[str, Label], verdicts: dict[str, Verdict]) -> None:
    by_ecosystem: dict[str, list[bool]] = {}
    for name, verdict in verdicts.items():
        by_ecosystem.setdefault(labels[name]["ecosystem"], []).append(not verdict.faults)
    right = sum(not verdict.faults for verdict in verdicts.values())
    print(f"\nRight: {right} of {len(verdicts)} ({right / len(verdicts):.0%}).")
    print(", ".join(f"{name} {sum(results)}/{len(results)}" for name, results in sorted(by_ecosystem.items())))
    print(f"Destructive commands switched on: {sum(verdict.destructive for verdict in verdicts.values())}.")


def load_labels(chosen_set: str, checkouts: Path) -> dict[str, Label]:
    paths = list(checkouts.glob("labels.toml")) or sorted((HERE / chosen_set).glob("*.toml"))
    return {name: label for path in paths for name, label in tomllib.loads(path.read_text()).items()}


def main() -> None:
    names = sys.argv[1:]
    chosen_set = SETS[0]
    if names and names[0] in SETS:
        chosen_set = names.pop(0)
    checkouts = Path(os.environ.get("DETECTION_CHECKOUTS", HERE.parents[1] / ".bench/detection"))
    labels = load_labels(chosen_set, checkouts)
    if not set(names) <= set(labels):
        sys.exit(f"{__doc__}\nThe names are: {', '.join(labels)}.")

    verdicts = {}
    for name in names or labels:
        check_out(checkouts / name, labels[name])
        verdict = try_init(checkouts / name, labels[name])
        verdicts[name] = verdict
        print("WRONG" if verdict.faults else "right", name, flush=True)
        for fault in verdict.faults:
            print(f"        {fault}")
    print_rates(labels, verdicts)
    print_speed([checkouts / name for name in verdicts])


if __name__ == "__main__":
    main()
