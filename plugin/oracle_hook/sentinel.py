"""The line by which a transcript shows the gate's verdict."""

import re

PASS_WORDS = "SERVO_ORACLE_VERDICT exit=0 status=pass"
# With its numbers, so that a prompt which quotes the opening words never counts.
_SENTINEL = r"SERVO_ORACLE_VERDICT exit=\d status=(?:pass|fail) composite=\d[\d.]* threshold=\d[\d.]*"


def format_sentinel(exit_code: int, composite: float | None, threshold: float | None) -> str:
    status = "fail" if exit_code else "pass"
    scores = f"composite={composite or 0.0} threshold={threshold or 0.0}"
    return f"SERVO_ORACLE_VERDICT exit={exit_code} status={status} {scores}"


def last_sentinel(text: str, whole_line: bool = False) -> str | None:
    found = re.findall(f"^{_SENTINEL}$" if whole_line else _SENTINEL, text, re.MULTILINE)
    return str(found[-1]) if found else None
