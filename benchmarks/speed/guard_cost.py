"""The guard's CPU time for a number of changed files. Every test file is renamed and edited."""

import time

from oracle_hook.guard.inspect import inspect_turn
from oracle_hook.guard.model import FileChange, GuardedTurn

TESTS = {
    "py": ("tests/test_{place}{n}.py", "def test_{name}():\n    assert add({n}, {case}) == {total}\n"),
    "ts": ("{place}{n}.test.ts", "it('{name}', () => {{ expect(add({n}, {case})).toBe({total}); }});\n"),
}


def changes(count: int, language: str | None) -> list[FileChange]:
    if language is None:
        return [FileChange(f"src/module_{n}.py", b"x = 1\n" * 100, b"x = 2\n" * 100) for n in range(count)]
    path, test = TESTS[language]

    def content(n: int, word: str, offset: int) -> bytes:
        return "".join(test.format(name=f"{word}{c}", n=n, case=c, total=n + c + offset) for c in range(3)).encode()

    old = [FileChange(path.format(place="old", n=n), content(n, "adds", 0), None) for n in range(count // 2)]
    return old + [FileChange(path.format(place="new", n=n), None, content(n, "sums", 1)) for n in range(count // 2)]


def seconds(count: int, language: str | None) -> float:
    turn = GuardedTurn(changes(count, language))
    started = time.process_time()
    inspect_turn(turn)
    return time.process_time() - started
