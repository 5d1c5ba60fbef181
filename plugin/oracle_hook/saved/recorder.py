"""How a run's process writes down what happens: in the store, `progress.md` and the decision log."""

import time
from contextlib import suppress

from oracle_hook.saved.model import Iteration, Run
from oracle_hook.saved.notify import notify
from oracle_hook.saved.progress import progress_file
from oracle_hook.saved.rails import IN_A_ROW, shares_used
from oracle_hook.saved.store import Store
from oracle_hook.store.files import write_atomically
from oracle_hook.store.journal import note_decision
from oracle_hook.text import one_line


class Recorder:
    def __init__(self, store: Store, run: Run) -> None:
        self.store, self.run = store, run
        self.iterations = store.iterations(run.id)
        self._zero = time.monotonic() - run.elapsed_seconds

    @property
    def asked(self) -> str | None:
        return self.store.asked(self.run.id)

    @property
    def context_window(self) -> int:
        return int(self.store.settings()["progress_context_window"])

    def act(self, action: str) -> None:
        self.run.last_action = one_line(action, 200)
        self.save()

    def add(self, iteration: Iteration) -> None:
        run = self.run
        self.iterations.append(iteration)
        run.iteration_count, run.goal_met = iteration.number, iteration.goal_met
        run.consecutive_errors = run.consecutive_errors + 1 if iteration.error else 0
        if not iteration.error:
            run.focuses = [*run.focuses, (iteration.next_focus or "").casefold()][-IN_A_ROW:]
        self.save(iteration)
        self.write_progress()
        why = "error" if iteration.error else "goal_met" if iteration.goal_met else "goal_not_met"
        self.log(
            "iteration",
            why,
            f"{iteration.number}: {iteration.error or iteration.reasoning}",
            iteration.duration_seconds,
        )

    def warn(self, limits: list[str]) -> None:
        run = self.run
        for limit in limits:
            message = f"{shares_used(run)[limit]:.0%} of `{limit}` is used."
            run.warnings.append(limit)
            self.store.emit(
                "budget_warning", {"run_id": run.id, "loop_name": run.name, "limit": limit, "message": message}
            )
            self.log("warn", "budget_warning", message)
            self.tell(run.definition["notifications"]["on_budget_warning"], "budget warning", message)

    def tell(self, channels: list[str], what: str, message: str) -> None:
        for channel, problem in notify(channels, f"Loop {self.run.name}: {what}", f"{message} Run {self.run.id}."):
            note = f"The {channel} notification ({what}) {f'failed: {problem}' if problem else 'was sent'}."
            self.run.notes.append(note)
            if problem:
                self.log("warn", "notification_failed", note)

    def log(self, action: str, why: str, summary: str, seconds: float = 0) -> None:
        run, summary = self.run, one_line(f"{self.run.name}: {summary}", 500)
        note_decision(run.definition["target"], "loop", action, why, summary, seconds, session=run.id)

    def save(self, iteration: Iteration | None = None) -> None:
        self.run.elapsed_seconds = round(time.monotonic() - self._zero, 3)
        with self.store.transaction():
            if iteration:
                self.store.save_iteration(self.run.id, iteration)
            self.store.save_run(self.run)

    def write_outcome(self) -> None:
        run = self.run
        self.write_progress()
        self.log("pause" if run.status == "paused" else "end", run.reason or "", run.message or "", run.elapsed_seconds)

    def write_progress(self) -> None:
        with suppress(OSError):  # the store has it all
            write_atomically(
                self.run.folder / "progress.md", progress_file(self.run, self.iterations).encode(errors="replace")
            )
