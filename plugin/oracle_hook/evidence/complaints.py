"""The identity of a failure whose tool we cannot parse: what its whole output complains of.

A *complaint* is a line without what varies between runs. Lines about what passes are none. A stated number of failures
counts as that many complaints, so that a rising number is news and a falling one is not. A *fingerprint* holds a digest
and a count for each complaint, in no order.
"""

import hashlib
from collections import Counter
from collections.abc import Iterator

from oracle_hook.evidence.grouping import stable_message
from oracle_hook.text import plain, regex

_MARK = "complaints:"
_MOST_COMPLAINTS = 20_000
_LONGEST_LINE = 2000
_BAD = r"(?:fail(?:ed|ures?|ing|s)?|errors?|problems?|issues?|warnings?|offen[cs]es?|violations?|findings?)"
_GOOD = (
    r"(?:pass(?:ed|es|ing)?|ok|succe\w+|skip(?:ped|s)?|pending|ignored|total|run|ran|checked|"
    r"(?:test|file|example|assertion|spec|check|case|suite|run|module|package|target|line)s?)"
)
_FAILURE_COUNT = regex(
    rf"(?i)(?<![\w.:/-])(\d{{1,9}})(?:(?:/| of | out of )\d+)? (?:[a-z]+ )?({_BAD})\b(?![:=] ?\d)"
    rf"|\b({_BAD})(?:[:=] *| (?=\d+(?:,|$)))(\d{{1,9}})(?![\w.])"
)
_SHARE_THAT_PASSED = regex(r"(?i)\b(\d{1,9})(?:/| of | out of )(\d{1,9}) (?:[a-z]+ )?(?:pass(?:ed|ing)?|ok)\b")
_OTHER_COUNT = regex(rf"(?i)(?<![\w.])\d+%? (?:[a-z]+ )?{_GOOD}\b|\b{_GOOD}[:= ] *\d+\b")
_PASSES = regex(
    r"(?i)^(?:[-\[ ]*(?:ok|pass(?:ed)?|success|skip(?:ped)?) *(?:[\]: ]|$)|[✓✔√✅])(?!.*(?:\d fail|fail\w*[:= ]+\d))"
    r"|^(?!\W*(?:fail|error|not|expected|got|want|\d+/\d+ )\b)(?:\S+ |.*\.\.\.|[\w ./-]+[:-]) ?"
    r"\[? ?(?:ok|pass(?:ed)?|skipped|[✓✔√✅]) ?\]?(?: \(?TIME\)?)?$"
    r"|^(?:(?:check|compil|build|lint|runn|test|scann|process)ing|=== RUN|\[ RUN \]) \S+(?: v\d\S*(?: \S+)?| ?\.\.\.)?$"
)
_PROGRESS_MARKS = regex(r"(?=.*\.)[.FESsx*]+(?: [\d /(%)\[\]]+)?")
_POSITION = regex(
    r"^(?:> )?\d+(?::\d+)?(?=[:).] | ?[|│]|:\D)|^\d+:\d+ |\[ ?\d+(?:%| ?/ ?\d+)\]|#\d+\b"
    r"|(?<=[A-Za-z_]):\d+(?::\d+)?(?=[: ]|$)|\b(?:[Ll]ines?|[Cc]ol(?:umn)?|row|L)[ :]?\d+(?:-\d+)?"
)
_USAGE = regex(r"(?i)\b\d[\d.]* ?(?:[kmg]i?b|\w+/s)\b|\b(?:time|took|elapsed|duration)[:= ]+\d[\d:.]*")
_WORD = regex(r"[^\W\d_]")


def fingerprint(output: str, root: str) -> str:
    counts: Counter[str] = Counter()
    for _, complaint, count in _complaints(output, root):
        counts[complaint] += count
    entries = sorted(f"{complaint}*{count}" for complaint, count in counts.items() if count)
    if rest := entries[_MOST_COMPLAINTS:]:  # these can only be the same, never fewer
        entries[_MOST_COMPLAINTS:] = [f"{_digest(' '.join(rest))}*1"]
    return _MARK + " ".join(entries)


def says_nothing_new(now: str, before: str | None) -> bool:
    """Each is a fingerprint, or a stable message. A run that fails with no complaint left has failed in a new way."""
    if before is None or now == before:
        return now == before
    return bool(_counts(now)) and _counts(now) <= _counts(before)


def lines_beyond(before: str | None, output: str, root: str) -> list[str]:
    """The lines that complain of more than that fingerprint does. Of equal complaints, any may be the new one."""
    found, excess = list(_complaints(output, root)), Counter[str]()
    for _, complaint, count in found:
        excess[complaint] += count
    excess -= _counts(before or "")
    return list(dict.fromkeys(line for line, complaint, _ in found if complaint in excess))


def is_a_count(line: str) -> bool:
    return bool(_FAILURE_COUNT.search(line))


def _counts(fingerprint: str) -> Counter[str]:
    entries = fingerprint.removeprefix(_MARK).split() if fingerprint.startswith(_MARK) else []
    parts = (entry.partition("*") for entry in entries)
    return Counter({complaint: int(count) for complaint, _, count in parts if count.isdecimal()})


def _complaints(output: str, root: str) -> Iterator[tuple[str, str, int]]:
    """A line as it was printed, the digest of a complaint in it, and how many times that counts."""
    for line, times in Counter(plain(output).split("\n")).items():
        text = " ".join(stable_message(line[:_LONGEST_LINE], [root]).split())
        for complaint, count in _complaints_in(text):
            yield line, _digest(complaint), count * times


def _complaints_in(line: str) -> Iterator[tuple[str, int]]:
    if _PROGRESS_MARKS.fullmatch(line):
        yield "marks", line.count("F") + line.count("E")
        return
    line = _POSITION.sub("", line).strip()
    if _PASSES.search(line):
        return
    for passed, total in _SHARE_THAT_PASSED.findall(line):
        yield "did not pass", max(int(total) - int(passed), 0)
    for number, noun, label, value in _FAILURE_COUNT.findall(line):
        yield (noun or label).lower()[:4], int(number or value)
    rest = _OTHER_COUNT.sub("", _FAILURE_COUNT.sub("", _SHARE_THAT_PASSED.sub("", line)))
    if rest != line:  # the commas between counts come and go with them
        rest = " ".join(rest.replace(",", " ").split())
    if _WORD.search(rest) or (rest == line and any(map(str.isdigit, rest))):
        yield _USAGE.sub("", rest), 1


def _digest(text: str) -> str:
    return hashlib.blake2s(text.encode(errors="replace"), digest_size=6).hexdigest()
