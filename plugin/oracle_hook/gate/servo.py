"""Runs a servo project's `oracle.sh`, which scores itself."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from oracle_hook.config import SERVO_ORACLE
from oracle_hook.evidence.model import Where
from oracle_hook.gate.check_run import RunContext, execute, failures_of, gather, record
from oracle_hook.gate.environment import check_environment, isolated
from oracle_hook.results import CheckResult, GateResult
from oracle_hook.runners.base import Launch
from oracle_hook.store.files import remove_if_present, write_atomically
from oracle_hook.text import one_line, plain, regex

_NUMBER = r"[-+]?(?:\d{1,9}\.?\d*|\.\d+)(?:[eE][-+]?\d{1,2})?"
_SCORE_LINE = regex(rf"oracle: composite=({_NUMBER}) threshold=({_NUMBER})(?!\S)")
_MISSING_LINE = regex(r"oracle: missing components: (.*)")
_OWN_LINE = regex(rb"oracle: [^\n]{0,1000}\n")


class _OwnLines:
    """A sink that picks the oracle's own lines out of any amount of output."""

    def __init__(self) -> None:
        self._unfinished = b""
        self.score: tuple[float, float] | None = None
        self.missing: list[str] = []

    def write(self, chunk: bytes) -> None:
        data = self._unfinished + chunk
        self._unfinished = data[data.rfind(b"\n") + 1 :][-1024:]
        for raw in _OWN_LINE.findall(data):
            line = plain(raw.decode(errors="replace"))
            if score := _SCORE_LINE.match(line):
                self.score = float(score[1]), float(score[2])
            elif missing := _MISSING_LINE.match(line):
                self.missing = missing[1].split()


@contextmanager
def _script(root: Path, pinned: bytes | None) -> Iterator[Path]:
    """An earlier text runs from beside the real script, since oracles find the project through `$0`."""
    if pinned is None:
        yield root / SERVO_ORACLE
        return
    copy = root / f".{SERVO_ORACLE}.{os.urandom(4).hex()}.oracle-tmp"
    try:
        write_atomically(copy, pinned, mode=0o700)
        yield copy
    finally:
        remove_if_present(copy)


def run_servo_oracle(context: RunContext, pinned: bytes | None) -> GateResult:
    root, timeout = context.root, context.seconds_left
    check = CheckResult("oracle", f"./{SERVO_ORACLE}", "missing")
    lines = _OwnLines()

    def could_not_judge(reason: str, message: str) -> GateResult:
        check.reason, check.message = reason, f"{SERVO_ORACLE} {message}"
        return GateResult("env_error", missing=lines.missing, checks=[check], reason=reason, message=check.message)

    if pinned is None and not os.access(root / SERVO_ORACLE, os.X_OK):
        return could_not_judge("oracle_not_executable", f"is not executable; run `chmod +x {SERVO_ORACLE}`.")
    where, env = Where(root, root), check_environment(root, root, {})
    if isolation := isolated(root, root, check.command, env, ()):
        if obstacle := isolation.isolate():
            return could_not_judge("check_missing", f"could not run, because {obstacle}.")
        check.exports = isolation.exports()
    try:
        with _script(root, pinned) as script:
            execution = execute(context, check.name, Launch([str(script)], where, env), timeout, lines.write)
    except OSError as error:
        return could_not_judge(
            "invocation_failed", f"could not start ({error.strerror}); check its #! line and its line endings."
        )
    lines.write(b"\n")
    check.duration_seconds, check.log = execution.finished.seconds, execution.log
    exit_code = execution.finished.exit_code
    last_line = one_line(execution.output_end.strip().rpartition("\n")[2], 200) or "no output"

    if execution.finished.timed_out:
        return could_not_judge("timeout", f"did not finish in {round(timeout, 1):g} s; {context.time_advice}.")
    if exit_code and isolation and (lack := isolation.lacking(execution.output_end, None)):
        return could_not_judge("check_missing", f"could not run, because {lack}.")
    if exit_code == 2 and lines.missing:
        return could_not_judge("check_missing", f"could not run {', '.join(lines.missing)}; install what is missing.")
    if exit_code == 2:
        return could_not_judge("check_missing", f"could not judge ({last_line}); run it by hand to see why.")
    if exit_code not in (0, 1):
        return could_not_judge("unexpected_exit", f"exited with {exit_code} ({last_line}); it must exit 0, 1 or 2.")
    if lines.score is None:
        return could_not_judge(
            "unparseable_oracle_output", "printed no score; it must print `oracle: composite=X threshold=Y`."
        )
    check.score, threshold = lines.score
    check.status = "failed" if exit_code else "passed"
    evidence = gather(execution)
    record(check, evidence, where)
    if exit_code:
        check.failures = failures_of(execution, evidence)
    return GateResult("below_threshold" if exit_code else "pass", check.score, threshold, lines.missing, [check])
