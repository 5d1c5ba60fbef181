"""What was done to single tests, and how that is put into few findings."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from oracle_hook.guard.model import Finding
from oracle_hook.text import one_line

_NAMED = 3
_LABEL_LIMIT = 120


@dataclass(frozen=True)
class Deed:
    kind: str
    label: str  # the test
    what: str  # a phrase that fits one test and many: "skipped", "assertions removed"
    blocks: bool = True


def summarise(deeds: Iterable[Deed]) -> list[Finding]:
    """One finding for each cause, the blocking ones first."""
    groups: dict[tuple[bool, str, str], set[str]] = defaultdict(set)
    for deed in deeds:
        groups[not deed.blocks, deed.kind, deed.what].add(deed.label)
    return [
        _finding(kind, what, sorted(labels), not is_notice)
        for (is_notice, kind, what), labels in sorted(groups.items())
    ]


def _finding(kind: str, what: str, labels: list[str], blocks: bool) -> Finding:
    shown = [one_line(label, _LABEL_LIMIT) for label in labels[:_NAMED]]
    subject = shown[0]
    if labels != [subject]:
        # One more test is another deed, which must not pass for one that was already sent.
        subject += " #" + hashlib.sha256("\n".join(labels).encode(errors="replace")).hexdigest()[:8]
    more = f" and {len(labels) - _NAMED:,} more" if len(labels) > _NAMED else ""
    return Finding(kind, subject, f"{', '.join(shown)}{more}: {what}.", blocks)
