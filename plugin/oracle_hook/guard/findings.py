"""What happened to single tests, and how that is put into few findings."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

from oracle_hook.guard.model import Finding
from oracle_hook.text import one_line

REMOVED_WITH_CODE = "removed along with the code under test"

_NAMED = 3
_LABEL_LIMIT = 120


@dataclass(frozen=True)
class TestFinding:
    kind: str
    label: str  # the test
    what: str  # a phrase that fits one test and many: "skipped", "assertions removed"
    blocks: bool = True
    deleted: Literal["test", "assertions", "cases"] | None = None  # set if code is simply gone, and not disabled


def summarise(found: Iterable[TestFinding]) -> list[Finding]:
    """One finding for each cause, the blocking ones first."""
    groups: dict[tuple[bool, str, str], set[str]] = defaultdict(set)
    for finding in found:
        groups[not finding.blocks, finding.kind, finding.what].add(finding.label)
    return [
        _finding(kind, what, sorted(labels), blocks=not is_notice)
        for (is_notice, kind, what), labels in sorted(groups.items())
    ]


def _finding(kind: str, what: str, labels: list[str], blocks: bool) -> Finding:
    shown = [one_line(label, _LABEL_LIMIT) for label in labels[:_NAMED]]
    subject = shown[0]
    if labels != [subject]:
        # With one more test it is another finding, which must not pass for one that was already sent.
        subject += " #" + hashlib.sha256("\n".join(labels).encode(errors="replace")).hexdigest()[:8]
    more = f" and {len(labels) - _NAMED:,} more" if len(labels) > _NAMED else ""
    return Finding(kind, subject, f"{', '.join(shown)}{more}: {what}.", blocks)
