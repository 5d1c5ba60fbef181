"""SARIF 2.1: the results of a static analyser."""

import json
import os
import posixpath
import re
from typing import Any, TextIO, TypeVar
from urllib.parse import unquote

from oracle_hook.evidence.model import Findings, UnreadableReport, malformed, path_of, tidy
from oracle_hook.results import Failure

MAX_SARIF_BYTES = 64 << 20  # JSON is parsed whole
_T = TypeVar("_T")
_PLACEHOLDER = re.compile(r"\{(\d{1,3})\}")
_MAX_BASES = 8


def read_sarif(file: TextIO, findings: Findings, *, warnings_fail: bool) -> list[Failure]:
    """Adds the findings, and returns a failure for each run in which the analyser itself broke down."""
    if os.fstat(file.fileno()).st_size > MAX_SARIF_BYTES:
        raise UnreadableReport(f"is SARIF of over {MAX_SARIF_BYTES >> 20} MiB; analyse fewer files in each check")
    try:
        document = json.load(file)
    except (ValueError, RecursionError) as error:
        raise malformed(str(error)) from None
    runs = _at(list, document, "runs")
    if runs is None:
        raise UnreadableReport('is JSON without the "runs" of SARIF; have the command write JUnit XML, TAP or SARIF')
    findings.recognised = True
    for run in runs:
        rules = {_at(str, rule, "id"): rule for rule in _at(list, run, "tool", "driver", "rules") or []}
        for result in _at(list, run, "results") or []:
            code = _at(str, result, "ruleId") or _at(str, result, "rule", "id")
            rule = rules.get(code) or _at(dict, run, "tool", "driver", "rules", _at(int, result, "ruleIndex"))
            level = _at(str, result, "level") or _at(str, rule, "defaultConfiguration", "level") or "warning"
            if _stands(result) and (level == "error" or (level == "warning" and warnings_fail)):
                place = _at(dict, result, "locations", 0, "physicalLocation")
                line = _at(int, place, "region", "startLine")
                findings.add(_path(run, place), line, code or _at(str, rule, "id") or level, _message(result, rule))
    return [
        _breakdown(run, invocation)
        for run in runs
        for invocation in _at(list, run, "invocations") or []
        if _at(bool, invocation, "executionSuccessful") is False
    ]


def _at(kind: type[_T], value: Any, *keys: str | int | None) -> _T | None:
    """The value under `keys` if it is of that type. Nearly every property is optional."""
    for key in keys:
        if isinstance(value, dict):
            value = value.get(key)
        elif isinstance(value, list) and isinstance(key, int) and 0 <= key < len(value):
            value = value[key]
        else:
            return None
    return value if isinstance(value, kind) else None


def _stands(result: Any) -> bool:
    suppressions = _at(list, result, "suppressions") or []
    return (
        _at(str, result, "kind") in (None, "fail")
        and _at(str, result, "baselineState") != "absent"
        and not any(_at(str, suppression, "status") in (None, "accepted") for suppression in suppressions)
    )


def _message(result: Any, rule: Any) -> str:
    template = _at(str, rule, "messageStrings", _at(str, result, "message", "id"), "text")
    text = _at(str, result, "message", "text") or template or _at(str, rule, "shortDescription", "text") or "failed"
    return _PLACEHOLDER.sub(
        lambda found: (_at(str, result, "message", "arguments", int(found[1])) or found[0])[:200], text[:2000]
    )


def _path(run: Any, place: Any) -> str | None:
    location = _at(dict, place, "artifactLocation")
    if not _at(str, location, "uri"):
        location = _at(dict, run, "artifacts", _at(int, location, "index"), "location")
    if not (uri := _at(str, location, "uri")):
        return None
    for _ in range(_MAX_BASES):
        location = _at(dict, run, "originalUriBaseIds", _at(str, location, "uriBaseId"))
        if location is None or uri.startswith("file:"):
            break
        uri = posixpath.join(_at(str, location, "uri") or "", uri)
    return (path_of(uri) if uri.startswith("file:") else unquote(uri)).replace("\0", "")


def _breakdown(run: Any, invocation: Any) -> Failure:
    said = [
        _at(str, notification, "message", "text") or ""
        for kind in ("toolExecutionNotifications", "toolConfigurationNotifications")
        for notification in _at(list, invocation, kind) or []
    ]
    tool = _at(str, run, "tool", "driver", "name") or "The analyser"
    return Failure(None, tidy("\n".join([f"{tool} did not finish its analysis.", *said])))
