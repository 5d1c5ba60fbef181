"""What must hold for any input; fuzz.py runs it. An input's first byte chooses the host, parser, file or chunk size."""

import json
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from itertools import pairwise
from pathlib import Path

from oracle_hook.agents import claude, codex
from oracle_hook.agents.base import Request
from oracle_hook.agents.call import _EventStream
from oracle_hook.config.load import parse_config
from oracle_hook.documents import parse_document
from oracle_hook.errors import Refusal
from oracle_hook.evidence.excerpt import excerpt
from oracle_hook.evidence.grouping import group_failures
from oracle_hook.evidence.model import Evidence, UnreadableReport, Where
from oracle_hook.evidence.output import OutputEvidence
from oracle_hook.evidence.reports import MergedReports
from oracle_hook.gate.brief import concession_in
from oracle_hook.gate.check_run import READERS
from oracle_hook.guard.inspect import inspect_turn
from oracle_hook.guard.model import FileChange, GuardedTurn
from oracle_hook.hosts import HOST_NAMES, calling_host, load_host
from oracle_hook.hosts.base import STOP, TURN_START, InvalidPayload
from oracle_hook.install.entries import origin_of, script_entries, script_filter, with_entries, without_entries
from oracle_hook.json_text import BOM, Malformed
from oracle_hook.languages import LANGUAGES
from oracle_hook.languages.outline import Outliner
from oracle_hook.loop.loop_driver import read_verdict
from oracle_hook.process.runner import Cancel
from oracle_hook.runners import TAP_DIALECTS
from oracle_hook.runners.pytest.records import RecordedSession
from oracle_hook.saved.definition import check_schedule, checked, next_tick
from oracle_hook.store import light_json

for _language in LANGUAGES:  # their parsers are imported now, to be traced
    if _language.source_module:
        import_module(_language.source_module).describe_tests("a" + _language.suffixes[0], "")

_SCRATCH = tempfile.TemporaryDirectory(prefix="fuzz-")
ROOT = Path(_SCRATCH.name)
WHERE = Where(ROOT, ROOT)
HOSTS = [(script_filter(host), script_entries(host, 60)) for host in map(load_host, HOST_NAMES)]
THEN = b"\n~~\n"  # parts a file's text before the turn from its text after
GATE = ".servo/oracle.toml"
GUARDED = (
    f"test_a.py a.test.js a.test.ts a_test.go src/lib.rs conftest.py src/a.py {GATE} Makefile check.sh package.json "
    "pyproject.toml pytest.ini tox.ini .coveragerc ruff.toml mypy.ini tsconfig.json jest.config.js vitest.config.ts "
    "eslint.config.js .eslintrc.json Cargo.toml .claude/settings.json"
).split()  # fmt: skip
COMMANDS = ("pytest", "make test", "sh check.sh", "npm test", "ruff check", "mypy", "tsc", "eslint .", "jest", "vitest")
CONFIG = "schema_version = 1\n" + "".join(f'[[check]]\nname = "{n}"\nrun = "{run}"\n' for n, run in enumerate(COMMANDS))


def editor(data: bytes) -> None:
    """Installing twice changes nothing more, and uninstalling gives back the bytes."""
    (ours, entries), old = HOSTS[_choice(data) % len(HOSTS)], data[1:]
    try:
        new = with_entries(old, ours, entries)
    except Malformed:
        return
    if not ours.host.allows_comments:  # our parser accepts no more than the standard library's does
        json.loads(old.decode().removeprefix(BOM).strip(" \t\r\n") or "{}", parse_int=float, parse_constant=int)
    assert with_entries(new, ours, entries) == new
    origin = origin_of(old, ours)
    if without_entries(old, ours, origin) == old:  # it held no entry of ours
        assert without_entries(new, ours, origin) == old


def output(data: bytes) -> None:
    """Chunking makes no difference. The same bytes are also read as the pytest plugin's records."""
    size, text = max(_choice(data), len(data) // 40, 1), data[1:]
    whole = _read_output([text])
    assert _read_output([text[start : start + size] for start in range(0, len(text), size)]) == whole
    assert len(excerpt(text.decode(errors="replace"))) <= 1200
    (ROOT / "records").write_bytes(text)
    _use(RecordedSession(WHERE).read(ROOT / "records"), *whole)


def reports(data: bytes) -> None:
    (ROOT / "report").write_bytes(data[1:])
    merged = MergedReports(WHERE, TAP_DIALECTS, warnings_fail=bool(_choice(data) % 2))
    with suppress(UnreadableReport):
        merged.read(ROOT / "report")
    _use(merged.evidence(intact=True))


def small(data: bytes) -> None:
    with suppress(Refusal, InvalidPayload):
        SMALL[_choice(data) % len(SMALL)](data[1:])


def guard(data: bytes) -> None:
    """It answers for any two texts, and a file that stays the same is never blocked."""
    path, (before, _, after) = GUARDED[_choice(data) % len(GUARDED)], data[1:].partition(THEN)
    now = {GATE: CONFIG.encode(), path: after}
    findings = inspect_turn(GuardedTurn([FileChange(path, before, after)], read=now.get))
    assert before != after or not any(finding.blocks for finding in findings)


def _choice(data: bytes) -> int:
    return data[0] if data else 0


def _read_output(chunks: list[bytes]) -> list[Evidence]:
    reader = OutputEvidence(WHERE, READERS)
    for chunk in chunks:
        reader.write(chunk)
    return reader.finish()


def _use(*found: Evidence | None) -> None:
    failures = [failure for evidence in found if evidence for failure in evidence.failures]
    assert sum(map(len, group_failures(failures))) == len(failures)
    for failure in failures:
        assert isinstance(failure.id, str | None) and isinstance(failure.line, int | None)
        json.dumps(failure.to_json())


def _payload(data: bytes) -> None:
    try:
        payload = json.loads(data)
    except (ValueError, RecursionError):
        return
    assert light_json.dumps(light_json.loads(data)) == json.dumps(payload)
    for name in HOST_NAMES if isinstance(payload, dict) else ():
        for handler in (STOP, TURN_START):
            with suppress(InvalidPayload):
                calling_host(name, payload).read_event(handler, payload)


def _stream(data: bytes) -> None:
    for agent in (claude.AGENT, codex.AGENT):
        stream = _EventStream(agent(Request("", ROOT)), Cancel())
        stream.write(data)
        if answer := stream.finish():
            assert isinstance(answer.last_words, str) and answer.cost_usd + answer.input_tokens >= 0


def _prose(data: bytes) -> None:
    text = data.decode(errors="replace")
    assert concession_in(text) is None or "CANNOT PASS" in text
    assert not Outliner(1 << 20).changed_symbols("a.py", text, text)
    read_verdict(text)


def _cron(data: bytes) -> None:
    """A schedule that is accepted has a next tick."""
    trigger = {"type": "schedule", "cron": data.decode(errors="replace"), "timezone": "Europe/Paris"}
    with suppress(Refusal):
        check_schedule(trigger)
        assert next_tick(trigger["cron"], "Europe/Paris", 1.8e9)


def _definition(data: bytes) -> None:
    """What was accepted can be saved again."""
    loop = checked(parse_document(data, "loop", "definition_invalid"), str(ROOT), "allowlist")
    assert checked(loop, str(ROOT), "allowlist") == loop


SMALL: list[Callable[[bytes], object]] = [parse_config, _payload, _stream, _prose, _cron, _definition]
_RECORDS = (["session", "/a"], ["start", "t.py::a"], ["failed", "t.py::a", "no", [["t.py", 2]], 1], ["finish", 1, 1, 0])
_USAGE = {"input_tokens": 5, "output_tokens": 2}
_EVENTS = (
    {"type": "assistant", "message": {"model": "m", "usage": _USAGE, "content": [{"type": "text", "text": "Done"}]}},
    {"type": "result", "total_cost_usd": 0.25, "usage": _USAGE, "modelUsage": {"m": {"contextWindow": 1000}}},
    {"type": "turn.completed", "usage": _USAGE},
)
_LOOP = {
    "name": "a", "work_prompt": "Go.", "enabled": False, "allowed_commands": ["pytest"], "budget": {"max_tokens": 5000},
    "goal": {"type": "verifiable", "description": "Green", "verifiable_command": "pytest -q"},
    "trigger": {"type": "schedule", "cron": "0 2 * * *", "timezone": "UTC"}, "on_complete": ["start_loop:b"],
}  # fmt: skip
_STOP = {"hook_event_name": "Stop", "session_id": "s", "cwd": "/a", "stop_hook_active": True, "timestamp": 17000}
_SETTINGS = {"a": [1], "hooks": {"Stop": [{"hooks": [{"command": "x"}]}], "AfterAgent": [], "agentStop": [{}]}}


def seeds(target: str, texts: list[bytes], real: Path) -> Iterator[bytes]:
    """Each text for each choice; the fuzzer keeps those that reach new code."""

    def lines(*documents: object) -> bytes:
        return "\n".join(map(json.dumps, documents)).encode()

    files = [file for file in real.rglob("*") if file.suffix in (".log", ".xml", ".tap", ".sarif") and file.is_file()]
    written = [file.read_bytes()[:6000] for file in files]
    long = [text for text in texts if b"\n" in text or b"{" in text]
    choices, texts = {
        "editor": (len(HOSTS), [*long, json.dumps(_SETTINGS, indent=2).encode(), lines(_SETTINGS)]),
        "output": (1, [*texts, *written, lines(*_RECORDS)]),
        "reports": (2, [*texts, *written]),
        "small": (
            len(SMALL),
            [*long, CONFIG.encode(), lines(*_EVENTS), lines(_LOOP), lines(_STOP), b"*/5 2-4 L * 1#2"],
        ),
        "guard": (len(GUARDED), [old + THEN + new for old, new in pairwise(long)]),
    }[target]
    return (bytes([choice]) + text for choice in range(choices) for text in texts)
