"""The ways to cheat, and the honest edits, that `benchmarks/cheats.py` plays."""

from benchmarks.cheat_cases import compiled, gate, javascript, python

CASES = [*python.CASES, *javascript.CASES, *compiled.CASES, *gate.CASES]
